"""A model in the same process that says what it is told to."""

from collections.abc import Callable, Sequence

from folkmoot.core import Completion, Model, Price, Request, prompt_text
from folkmoot.testing.answers import count_tokens


class Scripted(Model):
    """`reply` is a string, a list used in turn (its last then repeats), or a function that may raise ModelError."""

    def __init__(
        self,
        name: str,
        reply: str | Sequence[str] | Callable[[Request], str | Completion],
        price: Price | tuple[float, float] | None = None,
    ) -> None:
        self.name = name
        self.price = Price(*price) if isinstance(price, tuple) else price
        self.paid = price is not None
        self.requests: list[Request] = []
        self._reply = [reply] if isinstance(reply, str) else reply

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        self.requests.append(request)
        script = self._reply
        said = script(request) if callable(script) else script[min(len(self.requests), len(script)) - 1]
        if isinstance(said, str):
            sent, written = count_tokens(prompt_text(request.messages)), min(count_tokens(said), request.max_tokens)
            said = Completion(said, sent, written, self.price.of(sent, written) if self.price else None)
        if on_text:
            on_text(said.text)
        return said
