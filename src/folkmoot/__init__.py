"""Several language models discuss a question and return one answer, with how far to trust it and what it cost."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from folkmoot.api import *  # noqa: F403
else:
    # The names load on first use, so that the command's help and `import folkmoot` are quick.
    def __getattr__(name: str) -> Any:
        from importlib.util import find_spec

        if name.isidentifier() and find_spec(f"folkmoot.{name}"):
            return import_module(f"folkmoot.{name}")
        api = import_module("folkmoot.api")
        if name in (*api.__all__, "__all__"):
            return globals().setdefault(name, getattr(api, name))
        raise AttributeError(f"module 'folkmoot' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")


__version__ = "0.1.0"
