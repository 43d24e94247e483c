"""A model that is never called."""

from collections.abc import Callable

from folkmoot.core import Completion, Model, Request


class Placeholder(Model):
    """Fills a seat in a rehearsal, where it stands for a model of any kind."""

    def __init__(self, name: str) -> None:
        self.name = name

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        raise NotImplementedError
