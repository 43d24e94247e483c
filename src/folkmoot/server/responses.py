"""JSON responses, and errors in the shape that OpenAI's clients read."""

import logging
import traceback
from typing import Any

from aiohttp import web
from msgspec import json

from folkmoot.core import FolkmootError, InputError, Verdict
from folkmoot.core.account import account_of
from folkmoot.server.service import BusyError

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_SUMMARY = (
    *("id", "status", "answer", "choice", "confidence_kind", "tie", "dissent", "stop", "rounds"),
    *("answers", "failures", "notes", "calls", "input_tokens", "output_tokens", "cost_usd"),
)

log = logging.getLogger("folkmoot")


class Refusal(FolkmootError):
    """Raise it in any route to answer with this status. An InputError is a 400."""

    def __init__(
        self, status: int, message: str, *, code: str | None = None, param: str | None = None, **headers: str
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}

    @classmethod
    def of(cls, error: BaseException) -> "Refusal":
        if isinstance(error, Refusal):
            return error
        if isinstance(error, BusyError):
            return cls(429, str(error), code="rate_limit_exceeded", Retry_After="1")
        if isinstance(error, FolkmootError):
            return cls(400 if isinstance(error, InputError) else 500, str(error))
        # Its message may quote a prompt, so the log gets only its kind and place.
        place = traceback.extract_tb(error.__traceback__)[-1]
        log.error("%s at %s:%s", type(error).__name__, place.filename, place.lineno)
        return cls(500, f"The server failed with {type(error).__name__}. Its log says where.")

    def body(self) -> dict[str, Any]:
        kind = _TYPES.get(self.status, "server_error" if self.status >= 500 else "invalid_request_error")
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    def response(self) -> web.Response:
        response = json_response(self.body(), self.status)
        response.headers.update(self.headers)
        return response


def summary(verdict: Verdict) -> dict[str, Any]:
    """Return what a client is told beside the reply. `folkmoot show ID` has the transcript."""
    account = account_of(verdict)
    told = {"confidence": account.confidence, "partial": bool(account.partial), "account": account.as_text()}
    return {name: getattr(verdict, name) for name in _SUMMARY} | told


def known_tokens(verdict: Verdict) -> tuple[int, int]:
    """Sum the tokens in and out that members counted. The verdict's own sums are None if one of them did not."""
    replies = verdict.transcript
    return sum(reply.input_tokens or 0 for reply in replies), sum(reply.output_tokens or 0 for reply in replies)


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(body=json.encode(value), status=status, content_type="application/json")
