"""Read what went wrong from a server's status, headers and body, or from a broken connection."""

import math
import re
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from folkmoot.core import Fault, ModelError

_LONGEST_REASON = 4000
_BUSY = (402, 403, 429, 498, 503, 529)  # what a status means here if the fault is transient
_GATEWAY_GAVE_UP = (408, 502, 504, 520, 524)  # the model behind it may have run the call all the same

_OVERFLOW = re.compile(
    r"context[ _-]?(length|window|size|limit)|prompt is too long|input token count|too large for model"
    r"|maximum (prompt|model) length|reduce the length|input is too long|`inputs` tokens|request too large"
)
# "Quota" and "billing" alone prove nothing: Gemini and Azure say both of a rate limit.
_SPENT = re.compile(
    r"insufficient_quota|insufficient[ _](balance|credit|funds)|credit balance|billing_(hard_limit|not_active)"
    r"|(out of|no|more|available|purchase|prepaid|prepayment) credits|(spend|spending|usage) (limit|cap)"
    r"|\btop[ -]up\b|\brecharge\b|(credits?|balance).{0,20}(exhausted|depleted|used up)"
)
# A limit that passes by itself, whatever else it is called: Scaleway and Alibaba say "insufficient quota" of theirs.
# "Rate limit" is not enough, as gateways put that before every 429 that they pass on.
_PASSING = re.compile(
    r"concurren|simultaneous|at once|at the same time|in parallel|parallel (request|call)|too (fast|quickly|frequent)"
    r"|(per|each|every|a|this)[ _-]?(min(ute)?|sec(ond)?)\b|/ ?(min|sec)|\b(rpm|tpm|rps|qps|qpm)\b|slow down"
    r"|(retry|try again) (in|after) [\d.]+ ?(ms|s)|(?<!free )allocated quota|#token-limit"
)
_BAD_KEY = re.compile(
    r"(invalid|incorrect|missing|valid)[ _](x-)?api[ _-]?key|api[ _]key.{0,12}(invalid|not valid|expired)"
)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such)[ _]model|not a valid model|decommissioned"
    r"|model\b.{0,120}(not exist|not found|been (deprecated|retired)|no longer)"
)
_RATE = re.compile(r"rate[ _-]?limit|too many requests|resource_exhausted|overloaded")
_LIMIT = re.compile(r"quota|(rate|usage|concurrency)[ _-]?limit")
_FILTERED = re.compile(r"content[ _](filter|policy|management)|moderation|flagged")
_LOADING = re.compile(r"loading (the )?model|model.{0,80} (is )?(currently |still )?loading|still loading")
_ADVISED_WAIT = re.compile(r"(?:retry|try again) in ([\d.]+) ?(ms|s)")


class ProviderError(Exception):
    """An error that a server sent, under any HTTP status. Its words may hold the key."""

    def __init__(self, status: int, error: Any, headers: Mapping[str, str], *, billed: bool = False) -> None:
        error = _innermost(error)
        details = error if isinstance(error, dict) else {}
        code = str(details.get("code") or details.get("status_code"))
        self.status = int(code) if status == 200 and re.fullmatch(r"[45]\d\d", code) else status
        self.reason = " ".join(_words(error)[:_LONGEST_REASON].split())
        self.field = str(details.get("param") or "")
        labels = (details.get(name) for name in ("type", "code", "status"))
        self.text = " ".join([self.reason, *(label for label in labels if isinstance(label, str))]).lower()
        self.retry_after = _retry_after(headers, self.text)
        self.billed = billed
        self.gateway_gave_up = self.status in _GATEWAY_GAVE_UP
        if 300 <= status < 400:
            self.reason = f"it redirects to {headers.get('Location')}. If you trust that address, name it instead"

    @classmethod
    def from_body(cls, status: int, body: bytes, headers: Mapping[str, str]) -> "ProviderError":
        try:
            return cls(status, msgspec.json.decode(body), headers)
        except (ValueError, RecursionError):
            page = body[: 4 * _LONGEST_REASON].decode(errors="replace")
            return cls(status, re.sub(r"<[^<>]*>", " ", page), headers)

    @property
    def loading(self) -> bool:
        return self.status == 503 and bool(_LOADING.search(self.text))

    @property
    def too_fast(self) -> bool:
        return self.fault == "transient" and (self.status in _BUSY or bool(_RATE.search(self.text)))

    @property
    def fault(self) -> Fault:
        status, text = self.status, self.text
        if status == 402 and self.retry_after is not None:
            return "transient"
        if status == 429 and _PASSING.search(text):
            return "transient"
        if status == 429 and (self.retry_after is not None or not _SPENT.search(text)):
            return "fatal" if "insufficient_quota" in text else "transient"
        if status == 413 or _OVERFLOW.search(text):
            return "overflow"
        if _FILTERED.search(text):
            return "refused"
        is_spent = _SPENT.search(text) or "insufficient quota" in text
        if _LIMIT.search(text) and _PASSING.search(text) and status in (200, 400, 403, 503):
            return "transient"
        if status == 403 and _RATE.search(text) and not is_spent:
            return "transient"
        if 300 <= status < 400 or status in (401, 402, 403, 404, 405, 407, 410) or is_spent:
            return "fatal"
        if status < 500 and (_BAD_KEY.search(text) or _NO_MODEL.search(text)):
            return "fatal"
        if status >= 500 or status in (200, 408, 409, 425, 498, 499) or _RATE.search(text):
            return "transient"
        return "refused"


def connection_fault(error: Exception, url: str, deadline: float) -> ModelError:
    """Describe a failure below HTTP. aiohttp's own errors can hold the request's headers, so none is kept."""
    import aiohttp

    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        why = getattr(error.certificate_error, "verify_message", "not trusted")
        cure = "If it comes from your own authority, set SSL_CERT_FILE to that authority's PEM file."
        return ModelError(f"The certificate of {url} was refused ({why}). {cure}", "fatal")
    if isinstance(error, aiohttp.ClientSSLError):
        return ModelError(f"No secure connection to {url} could be made. Does it speak plain http?", "unreachable")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        reason = f"The proxy answered HTTP {error.status} for {url}. Check HTTPS_PROXY, or add the host to NO_PROXY."
        return ModelError(reason, "fatal" if error.status < 500 else "unreachable")
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.InvalidURL):
        return ModelError(f"Cannot connect to the proxy for {url}. Check HTTP_PROXY and HTTPS_PROXY.", "unreachable")
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return ModelError(f"Cannot connect to {url}. Check the address, and that the server runs.", "unreachable")
    if isinstance(error, TimeoutError):
        return ModelError(f"No whole reply came within {deadline:g} s (FOLKMOOT_TIMEOUT).", "timeout", billed=True)
    return ModelError(f"The connection to {url} broke ({type(error).__name__}).", "transient", billed=True)


def _innermost(error: Any) -> Any:
    """Unwrap `[{"error": {...}}]` and its shorter forms."""
    while True:
        if isinstance(error, list) and len(error) == 1:
            error = error[0]
        elif isinstance(error, dict) and isinstance(error.get("error"), dict | list):
            error = error["error"]
        else:
            return error


def _words(error: Any) -> str:
    if isinstance(error, list):
        return "; ".join(map(_words, error))
    if not isinstance(error, dict):
        return "" if error is None else str(error)
    if "loc" in error:  # a validation error, whose `input` would echo the whole request
        return f"{error['loc']}: {error.get('msg')}"
    metadata = error.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None  # OpenRouter's own message says little
    said = [_words(part) for part in (error.get("error"), error.get("message"), error.get("detail"), upstream) if part]
    return ": ".join(said) or str(error)


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        if value := headers.get("retry-after-ms"):
            seconds = float(value) / 1000
        elif value := headers.get("retry-after"):
            seconds = parsedate_to_datetime(value).timestamp() - time.time() if ":" in value else float(value)
        elif advised := _ADVISED_WAIT.search(text):
            seconds = float(advised[1]) / (1000 if advised[2] == "ms" else 1)
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None
