"""Finding a method, part, provider or the like by name: ours, an installed package's, or one in a user's file."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from folkmoot.core.errors import InputError, unknown

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Entry = TypeVar("Entry")
Function = TypeVar("Function", bound=Callable[..., object])
_FILE_MODULE_PREFIX = "folkmoot_file_"


@dataclass(frozen=True, eq=False, repr=False)
class Catalog(Generic[Entry]):
    """The things of one kind. Packages add theirs under the entry point group `folkmoot.GROUP`."""

    kind: str
    group: str
    built_in: dict[str, Entry | str] = field(default_factory=dict)  # a string is `module:name`, to import late
    takes: tuple[str, ...] = ()  # the arguments that such a function is called with, where `checked` should test that
    awaited: bool = False  # it may be async
    accepts: Callable[[object], bool] = callable  # what `module:name` must lead to
    _loaded: dict[str, object] = field(default_factory=dict)

    def renamed(self, kind: str, built_in: Mapping[str, Entry | str]) -> "Catalog[Entry]":
        """Return a catalog that takes the same users' functions, with other built-in ones."""
        return replace(self, kind=kind, built_in=dict(built_in))

    def add(self, function: Function) -> Function:
        self.built_in[function.__name__] = cast(Entry, function)
        return function

    def names(self) -> list[str]:
        return [*self.built_in, *sorted(set(self._installed()) - set(self.built_in))]

    def find(self, name: str) -> Entry:
        if name in self.built_in:
            return self._load(known) if isinstance(known := self.built_in[name], str) else known
        if ":" in name:
            return self._load(name)
        if entry := self._installed().get(name):
            self._loaded[name] = entry.load()
            return cast(Entry, self._loaded[name])
        raise unknown(self.kind, name, self.names())

    def get(self, entry: Entry | str) -> Entry:
        """Take the thing itself, or its name."""
        return self.find(entry) if isinstance(entry, str) else entry

    def checked(self, function: Function) -> Function:
        """Refuse a function of the wrong shape now, as it may first be called after money is spent."""
        if not self.takes or function in self.built_in.values():
            return function
        cure = f"Write it as `def name({', '.join(self.takes)})`."
        if inspect.iscoroutinefunction(function) and not self.awaited:
            raise InputError(f"The {self.kind} {self.name_of(function)} cannot be async. {cure}")
        try:
            inspect.signature(function).bind(*self.takes)
        except TypeError as error:
            raise InputError(f"The {self.kind} {self.name_of(function)} cannot be called: {error}. {cure}") from None
        return function

    def name_of(self, entry: object) -> str:
        """Return a name to show. A wrapper goes by the name of what it wraps."""
        inner = unwrapped(entry)
        built_in = (name for name in self.built_in if unwrapped(self.find(name)) is inner)
        module = inner.__module__
        if module == "__main__" or module.startswith(_FILE_MODULE_PREFIX):
            module = getattr(sys.modules.get(module), "__file__", module)
        return next(built_in, f"{module}:{getattr(inner, '__qualname__', type(inner).__qualname__)}")

    def reference(self, entry: object) -> str:
        """Return the name by which another process finds this very thing, or refuse if there is none."""
        name, inner = self.name_of(entry), unwrapped(entry)
        if name in self.built_in:
            found = {name: self.find(name), **self._loaded}
        elif inner.__module__ != "__main__":
            found = {name: getattr(sys.modules.get(inner.__module__), name.rpartition(":")[2], None), **self._loaded}
        else:
            found = {}
        for known, thing in found.items():
            if entry is thing or entry is getattr(thing, "function", thing):  # a Method holds its function
                return known
        raise InputError(
            f"The {self.kind} {name} cannot be saved, as it could not be loaded again: it is a lambda, a closure or a "
            "wrapper, or lies in the running script. Put it in a file of its own, and name it as ./file.py:name."
        )

    def _load(self, reference: str) -> Entry:
        place, _, name = reference.rpartition(":")
        try:
            path = Path(place).expanduser().resolve() if place.endswith(".py") else None
            module = _run_file(path) if path else importlib.import_module(place)
        except Exception as error:
            cure = "Name a function as module:function or ./file.py:function."
            raise InputError(f"Cannot load {place!r}: {type(error).__name__}: {error}. {cure}") from error
        if not self.accepts(found := getattr(module, name, None)):
            own = (n for n, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__)
            raise unknown(f"function of {place}:", name, own)
        self._loaded[f"{path or place}:{name}"] = found
        return cast(Entry, found)

    def _installed(self) -> "dict[str, EntryPoint]":
        from importlib.metadata import entry_points

        return {entry.name: entry for entry in entry_points(group=f"folkmoot.{self.group}")}


def declare(**properties: object) -> Callable[[Function], Function]:
    """Give a part properties, which `functools.wraps` and `functools.partial` keep."""

    def mark(part: Function) -> Function:
        vars(part).update(properties)
        return part

    return mark


def declared(part: object, name: str) -> object:
    """Return a part's property, or None if it has not declared that one."""
    while isinstance(part, partial) and not hasattr(part, name):
        part = part.func
    return getattr(part, name, None)


def unwrapped(function: object) -> object:
    """Look through `functools.wraps` and `functools.partial`."""
    while inner := function.func if isinstance(function, partial) else getattr(function, "__wrapped__", None):
        function = inner
    return function


@cache
def _run_file(path: Path) -> ModuleType:
    script = sys.modules["__main__"]
    if path == Path(getattr(script, "__file__", "")).resolve():  # to run it again would repeat all that it does
        return script
    name = _FILE_MODULE_PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12]
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
