"""A method: a plain async function whose keyword arguments are its options."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property, partial, update_wrapper
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Concatenate,
    Generic,
    NamedTuple,
    ParamSpec,
    get_args,
    get_origin,
    get_type_hints,
    overload,
)

import msgspec

from folkmoot.core import Catalog, InputError, Verdict, fingerprint, unknown
from folkmoot.core.registry import unwrapped
from folkmoot.engine.discussion import Discussion

if TYPE_CHECKING:  # so that a bare `Method` is one with any options
    import typing_extensions

    Options = typing_extensions.ParamSpec("Options", default=...)
else:
    Options = ParamSpec("Options")

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_FUNCTIONS = Catalog[object]("function", "functions")


class Option(NamedTuple):
    """Read from the function's signature: `msgspec.Meta` gives limits and help, and a `Catalog` marks a part.

    With a `Catalog` and a tuple for its default, it is a list of parts.
    """

    type: object
    default: object
    help: str
    catalog: Catalog[Callable[..., object]] | None


class Method(Generic[Options]):
    """Call it with options to get a method that has them, and with a Discussion to run it."""

    def __init__(
        self,
        function: Callable[Concatenate[Discussion, Options], Awaitable[Verdict]],
        chosen: Mapping[str, object] | None = None,
    ) -> None:
        inner = unwrapped(function)
        self._code = inner if inspect.isroutine(inner) else type(inner).__call__
        if not (inspect.iscoroutinefunction(self._code) and (signature := inspect.signature(function)).parameters):
            raise InputError(f"{function!r} is not a method. Write it as `async def name(d: Discussion) -> Verdict`.")
        update_wrapper(self, function, updated=())
        self.function: Callable[..., Awaitable[Verdict]] = function
        self.__doc__ = inner.__doc__
        self.name: str = getattr(inner, "__name__", type(inner).__name__).replace("_", "-")
        self._parameters = [one for one in list(signature.parameters.values())[1:] if one.kind not in _VARIADIC]
        self.chosen = {name: self._checked(name, value) for name, value in (chosen or {}).items()}
        self.__signature__ = signature.replace(
            parameters=[
                one.replace(annotation=_bare(one.annotation), default=self.chosen.get(name, one.default))
                if one.kind is one.KEYWORD_ONLY
                else one
                for name, one in signature.parameters.items()
            ]
        )

    @overload
    def __call__(  # type: ignore[overload-overlap]  # options are given by name
        self, d: Discussion, /, *args: Options.args, **options: Options.kwargs
    ) -> Awaitable[Verdict]: ...
    @overload
    def __call__(self, /, *args: Options.args, **options: Options.kwargs) -> "Method[Options]": ...
    def __call__(self, /, *args: object, **options: object) -> "Method | Awaitable[Verdict]":
        method: Method = Method(self.function, self.chosen | options) if options else self
        if not args:
            return method
        if len(args) > 1 or not isinstance(args[0], Discussion):
            raise InputError(f"Give {self.name}'s options by name. It has: {', '.join(self.options) or 'none'}.")
        for one in method._parameters:
            if one.default is one.empty and one.name not in method.chosen:
                cure = f"Give it as {self.name}({one.name}=VALUE), or with --set {one.name}=VALUE."
                raise InputError(f"{self.name}'s option {one.name} has no default. {cure}")
        return method.function(args[0], **method.chosen)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in self.settings().items())})"

    @cached_property
    def options(self) -> dict[str, Option]:
        hints = get_type_hints(self._code, include_extras=True)
        return {one.name: _option(hints.get(one.name), one.default) for one in self._parameters}

    def settings(self, *, saving: bool = False) -> dict[str, object]:
        """Return the chosen options as plain values, with parts by name: for `saving`, names that load them again."""
        return {name: self.plain(name, value, saving=saving) for name, value in self.chosen.items()}

    def resolved(self) -> dict[str, object]:
        """Like `settings`, with the defaults too."""
        given = (one for one in self._parameters if one.default is not one.empty)
        return {one.name: self.plain(one.name, one.default) for one in given} | self.settings()

    def plain(self, option: str, value: object, *, saving: bool = False) -> object:
        catalog = self.options[option].catalog
        if catalog and isinstance(value, tuple):
            return [self.plain(option, part, saving=saving) for part in value]
        if not callable(value) or (saving and not catalog):
            return value
        return catalog.reference(value) if catalog and saving else (catalog or _FUNCTIONS).name_of(value)

    def sources(self) -> dict[str, str]:
        """Return a fingerprint of each function that a user wrote."""
        functions = {"method": self.function, **self.chosen}
        for name, parts in self.chosen.items():
            if self.options[name].catalog and isinstance(parts, tuple):
                functions |= {f"{name}[{place}]": part for place, part in enumerate(parts)}
        hashes = {name: fingerprint(value) for name, value in functions.items() if callable(value)}
        return {name: found for name, found in hashes.items() if found}

    def _checked(self, name: str, value: object) -> Any:
        if name not in self.options:
            raise unknown(f"option of {self.name}:", name, self.options)
        option = self.options[name]
        if option.catalog and isinstance(option.default, tuple):
            listed = value if isinstance(value, list | tuple) else [] if value is None else [value]
            return tuple(_part(option.catalog, one) for one in listed)
        if option.catalog:
            return None if option.default is None and value in (None, "none") else _part(option.catalog, value)
        try:
            return msgspec.convert(value, option.type, strict=False)
        except msgspec.ValidationError as error:
            problem = f"{value!r} will not do for {self.name}'s {name}: {error}."
            raise InputError(f"{problem} `folkmoot methods {self.name}` describes its options.") from None


def method(function: Callable[Concatenate[Discussion, Options], Awaitable[Verdict]]) -> Method[Options]:
    """Make a method of `async def name(d: Discussion, *, option=default) -> Verdict`."""
    if isinstance(function, partial) and isinstance(function.func, Method):
        return Method(function.func.function, function.func.chosen | function.keywords)
    return function if isinstance(function, Method) else Method(function)


def _part(catalog: Catalog[Any], given: object) -> object:
    return catalog.checked(given if callable(given) else catalog.find("none" if given is None else str(given)))


def _bare(hint: object) -> object:
    return get_args(hint)[0] if get_origin(hint) is Annotated else hint


def _marks(hint: Any) -> tuple[Any, ...]:
    return get_args(hint)[1:] if get_origin(hint) is Annotated else ()


def _option(hint: Any, default: Any) -> Option:
    if hint is None:
        hint = type(default) if isinstance(default, bool | int | float | str) else Any
    marks = _marks(hint)
    help = next((mark.description for mark in marks if isinstance(mark, msgspec.Meta) and mark.description), "")
    return Option(hint, default, help, next((mark for mark in marks if isinstance(mark, Catalog)), None))
