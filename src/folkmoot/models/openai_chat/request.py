"""Write a request as one model takes it, and learn from what the model refuses."""

import re
from typing import Any

from folkmoot.core import Request, prompt_text
from folkmoot.core.messages import alternating
from folkmoot.models.openai_chat.errors import ProviderError
from folkmoot.models.providers import MAX_COMPLETION_TOKENS, MAX_TOKENS, Provider

CAP_FIELDS = (MAX_TOKENS, MAX_COMPLETION_TOKENS)
# Set as request fields, these would change what is asked or lift the cost past what was reserved.
OWN_FIELDS = frozenset({"model", "messages", "stream", "stream_options", "n", "best_of", "n_predict"})
_NEVER_DROPPED = frozenset({"model", "messages", "tools", *CAP_FIELDS})
_RIVALS = 5
_LEAST_CAP = 128  # with less room than this, the prompt is what must shrink

_NAMES_CAP = re.compile(
    r"max_?(completion_|new_|output_?)?tokens|in the (completion|output)|(output|completion) tokens"
)
_TOO_LARGE = re.compile(r"too (large|high|big)|at most|less than|greater than|exceed|range|maximum|[<>]")
_WINDOW = re.compile(
    r"(?:context (?:length|window|size) (?:is|of)(?: only)?|max_model_len\D{0,20}|must be <=|\+ \d+ >) ?(\d+)"
)
_PROMPT = re.compile(r"(\d+) (?:in the messages|in your prompt|of text input|input tokens|`inputs` tokens|\+ \d+ >)")
_NO_SYSTEM = re.compile(
    r"system (role|message|prompt)s? .{0,12}not supported|not support 'system'|developer instruction"
)


class Dialect:
    """What is known of how one model wants to be asked."""

    def __init__(self, provider: Provider, model: str) -> None:
        self._provider = provider
        self._model = model
        self._cap_field = provider.cap_field
        self._largest_cap: int | None = None
        self._takes_system = True
        self._refused: set[str] = set()
        self.window: int | None = None  # only where the server refuses a cap that would pass it

    def cap(self, request: Request) -> int:
        cap = min(request.max_tokens, self._largest_cap or request.max_tokens)
        if self.window:
            cap = min(cap, max(self.window - len(prompt_text(request.messages)) // 3 - 64, self.window // 4))
        return cap

    def body(self, request: Request, cap: int, stream: bool) -> tuple[dict[str, Any], list[str]]:
        """Return the body to send, and the fields that were asked for but are left out."""
        provider = self._provider
        body: dict[str, Any] = dict(provider.fields)
        for name, value in request.params.items():
            if name not in OWN_FIELDS and name not in CAP_FIELDS:
                body[provider.seed_field if name == "seed" else name] = value
        if request.logprobs:
            body["logprobs"] = True
            body.setdefault("top_logprobs", _RIVALS)
        if provider.counts_logprobs and body.get("logprobs") is True:
            body["logprobs"] = body.pop("top_logprobs", 0)
        dropped = [name for name in body if name in self._refused]
        if stream and "stream" not in self._refused:
            body["stream"] = True
            if provider.stream_options and "stream_options" not in self._refused:
                body["stream_options"] = {"include_usage": True}
        for name in dropped:
            del body[name]
        body["model"], body[self._cap_field] = self._model, cap
        body["messages"] = alternating(request.messages, self._takes_system)
        return body, dropped

    def adapt(self, refusal: ProviderError, body: dict[str, Any]) -> int | None:
        """Learn from the refusal of `body`. Return the cap to resend with, or None if nothing would help."""
        if refusal.fault not in ("refused", "overflow"):
            return None
        text = f"{refusal.field.lower()} {refusal.text}"
        field = next(name for name in CAP_FIELDS if name in body)
        cap: int = body[field]
        if _NAMES_CAP.search(text) and _TOO_LARGE.search(text):
            return self._lower(cap, text)
        if refusal.fault == "overflow":
            return None
        if field in text:
            self._refused.add(field)
            untried = [name for name in CAP_FIELDS if name not in self._refused]
            self._cap_field = untried[0] if untried else self._provider.cap_field
            return cap if untried else None
        if _NO_SYSTEM.search(text) and body["messages"][0]["role"] == "system":
            self._takes_system = False
            return cap
        return cap if self._drop_named_field(refusal, body) else None

    def _lower(self, cap: int, text: str) -> int | None:
        window, prompt = _WINDOW.search(text), _PROMPT.search(text)
        if window and prompt:
            self.window = int(window[1])
            room = self.window - int(prompt[1])
            # A server that stops counting at the first token too many gives only a lower bound for the prompt.
            lower = room if room < cap and "at least" not in text else min(room, cap // 2)
        elif window:
            self.window = int(window[1])
            lower = min(cap, self.window) // 2
        else:
            stated = [int(number) for number in re.findall(r"(?<![\w.-])\d{3,9}(?![\w-])", text)]
            self._largest_cap = max((n for n in stated if 512 <= n < cap), default=self._largest_cap)
            lower = self._largest_cap if self._largest_cap and self._largest_cap < cap else cap // 2
        return lower if lower >= _LEAST_CAP else None

    def _drop_named_field(self, refusal: ProviderError, body: dict[str, Any]) -> bool:
        places = {}
        for name in body.keys() - _NEVER_DROPPED:
            # These two are everyday words as well, so they count only in quotes.
            pattern = rf"['\"`]{name}['\"`]" if name in ("user", "stop") else rf"\b{re.escape(name)}\b"
            if name == refusal.field:
                places[name] = -1
            elif found := re.search(pattern, refusal.reason, re.IGNORECASE):
                places[name] = found.start()
        if not places:
            return False
        name = min(places, key=places.__getitem__)
        self._refused.update(("logprobs", "top_logprobs") if name == "logprobs" else (name,))
        return True
