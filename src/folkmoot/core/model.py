"""What every model takes and gives, and the member that seats one."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

from msgspec import Struct, convert, json
from msgspec.structs import force_setattr

from folkmoot.core.messages import Image, Message, ToolCall

# Roomy enough for a reasoning model, whose hidden thinking counts against it.
DEFAULT_MAX_TOKENS = 8192
# Chat templates and providers' own system prompts add tokens that we never see.
_HIDDEN_TOKENS = 256
# An image is charged by its area, not its bytes, and providers scale a large one down.
_IMAGE_TOKENS = 50_000


class Price(Struct, frozen=True):
    """Dollars per million tokens."""

    input: float
    output: float
    cached: float | None = None  # input read from the provider's cache

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        """Return what a call with these counts costs, in dollars."""
        saved = 0.0 if self.cached is None else cached_tokens * (self.input - self.cached)
        return (input_tokens * self.input + output_tokens * self.output - saved) / 1e6


class Ending(Struct, frozen=True):
    """The last line of a reply, `marker: value`, for models whose output can be constrained."""

    marker: str
    grammar: str = ""  # a GBNF expression for the value; empty allows any text
    alone: bool = False  # the reply is this line and nothing else


class Request(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One call to a model."""

    messages: Sequence[Message]
    max_tokens: int
    params: dict[str, Any] = {}  # request fields that the user or the method set, such as temperature
    ending: Ending | None = None
    logprobs: bool = False
    # The rest comes from the call's address. It is never sent to a hosted model.
    seed: int = 0
    question_id: str = ""
    sample: int = 0

    @property
    def most_input_tokens(self) -> int:
        """No token is shorter than a byte."""
        size = len(json.encode((self.messages, self.params))) + _HIDDEN_TOKENS
        images = (part for message in self.messages for part in message.attachments if isinstance(part, Image))
        return size + sum(_IMAGE_TOKENS - len(json.encode(image)) for image in images)


class Token(Struct, frozen=True, array_like=True):
    """A generated token with its log-probability, and those of its likeliest rivals."""

    text: str
    logprob: float
    top: dict[str, float] = {}


class Completion(Struct, frozen=True, omit_defaults=True):
    """What a model returned. A count or cost that is not known is None, never zero."""

    text: str  # as written; thinking is set aside when it is read
    input_tokens: int | None = None
    output_tokens: int | None = None  # reasoning included, once
    cost_usd: float | None = None
    cut_off: bool = False  # it ran into the output cap
    tokens: tuple[Token, ...] = ()  # only when asked for and supported
    tool_calls: tuple[ToolCall, ...] = ()
    notes: tuple[str, ...] = ()  # what the verdict should say, such as a dropped request field
    seconds: float | None = None  # how long the model took, past any queue of ours

    def __post_init__(self) -> None:
        if self.tool_calls:  # a user's own model may pass on the dicts of its chat library
            force_setattr(self, "tool_calls", convert(self.tool_calls, tuple[ToolCall, ...]))


@runtime_checkable
class Model(Protocol):
    """Anything that can take a seat. Subclass it to inherit the defaults."""

    name: str
    price: Price | None = None
    paid: bool = False  # calls may cost real money
    recorded: bool = False  # says the same whatever it is asked, so it cannot revise, repair or vote
    max_tokens: int = DEFAULT_MAX_TOKENS
    context_tokens: int | None = None
    parallel: int = 64  # how many questions are worth having under way at once

    async def identify(self) -> str:
        """Return what the store knows this model by: never a key, a passing port or a replica."""
        return self.name

    async def ask_context_tokens(self) -> int | None:
        """Find out `context_tokens` where it is not known yet, if that costs nothing."""
        return self.context_tokens

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        """Make one attempt, streaming to `on_text` if given. Raise ModelError on failure; the engine retries."""
        ...

    def worst_cost(self, request: Request) -> float | None:
        """Return the most that this request can cost."""
        if self.price is None:
            return None
        return self.price.of(request.most_input_tokens, request.max_tokens)


class Member(Struct, frozen=True):
    """A model with an optional persona and settings. One model may sit several times."""

    model: str | Model
    persona: str = ""
    params: dict[str, Any] = {}
    key_env: str | None = None  # the name of the variable that holds the key, never the key
    price: Price | tuple[float, float] | None = None
    endpoint: str | None = None  # a name for the server, so that stored calls outlive its address
