"""A method: a plain async function whose keyword arguments are its options."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cached_property, update_wrapper
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints, overload

import msgspec

from folkmoot.core import Catalog, InputError, Verdict, fingerprint, unknown
from folkmoot.engine.discussion import Discussion

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Option(NamedTuple):
    """Read from the function's signature: `msgspec.Meta` gives limits and help, and a `Catalog` marks a part.

    With a `Catalog` and a tuple for its default, it is a list of parts.
    """

    type: Any
    default: Any
    help: str
    catalog: Catalog[Any] | None
    bundle: str = ""  # the parameter that it is a field of


class Without(tuple[str, ...]):
    """Marks the fields of a bundle that mean nothing to a method: `Annotated[Rules, Without(["rounds"])]`."""


class Method:
    """Call it with options to get a method that has them, and with a Discussion to run it.

    A parameter whose default is a dataclass is a bundle: each of its fields is an option.
    """

    def __init__(self, function: Callable[..., Awaitable[Verdict]], chosen: Mapping[str, Any] | None = None) -> None:
        if not (inspect.iscoroutinefunction(function) and inspect.signature(function).parameters):
            raise InputError(f"{function!r} is not a method. Write it as `async def name(d: Discussion) -> Verdict`.")
        update_wrapper(self, function)
        self.function = function
        self.name = function.__name__.replace("_", "-")
        self.chosen = {name: self._checked(name, value) for name, value in (chosen or {}).items()}

    @overload
    def __call__(self, discussion: Discussion, /, **options: Any) -> Awaitable[Verdict]: ...
    @overload
    def __call__(self, /, **options: Any) -> "Method": ...
    def __call__(self, discussion: Discussion | None = None, /, **options: Any) -> "Method | Awaitable[Verdict]":
        method = Method(self.function, self.chosen | options) if options else self
        return method if discussion is None else method.function(discussion, **method._arguments)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in self.settings().items())})"

    @cached_property
    def options(self) -> dict[str, Option]:
        hints = get_type_hints(self.function, include_extras=True)
        options: dict[str, Option] = {}
        for name, default in self._defaults.items():
            if is_dataclass(default):
                options |= _bundled_options(name, hints.get(name), default)
            else:
                options[name] = _option(hints.get(name), default)
        return options

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        _, *parameters = inspect.signature(self.function).parameters.values()
        return {parameter.name: parameter.default for parameter in parameters if parameter.kind not in _VARIADIC}

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        for name, value in self.chosen.items():
            if bundle := self.options[name].bundle:
                arguments[bundle] = replace(arguments.get(bundle, self._defaults[bundle]), **{name: value})
            else:
                arguments[name] = value
        for name, default in self._defaults.items():
            if default is inspect.Parameter.empty and name not in arguments:
                raise InputError(f"{self.name}'s option {name} has no default. Give it with --set {name}=VALUE.")
        return arguments

    def settings(self) -> dict[str, Any]:
        """Return the chosen options as plain values, with parts by name."""
        return {name: self.plain(name, value) for name, value in self.chosen.items()}

    def plain(self, option: str, value: Any) -> Any:
        catalog = self.options[option].catalog
        if catalog and isinstance(value, tuple):
            return [catalog.name_of(part) for part in value]
        return catalog.name_of(value) if catalog and callable(value) else value

    def sources(self) -> dict[str, str]:
        """Return a hash of the source of each function that a user wrote."""
        functions = {"method": self.function, **self.chosen}
        for name, parts in self.chosen.items():
            if self.options[name].catalog and isinstance(parts, tuple):
                functions |= {f"{name}[{place}]": part for place, part in enumerate(parts)}
        hashes = {name: fingerprint(value) for name, value in functions.items() if callable(value)}
        return {name: found for name, found in hashes.items() if found}

    def _checked(self, name: str, value: Any) -> Any:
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


def method(function: Callable[..., Awaitable[Verdict]]) -> Method:
    """Make a method of `async def name(d: Discussion, *, option=default) -> Verdict`."""
    return function if isinstance(function, Method) else Method(function)


def _part(catalog: Catalog[Any], given: Any) -> Any:
    return catalog.checked(given if callable(given) else catalog.find("none" if given is None else str(given)))


def _bundled_options(name: str, hint: Any, bundle: Any) -> dict[str, Option]:
    hints = get_type_hints(type(bundle), include_extras=True)
    left_out = {field for mark in _marks(hint) if isinstance(mark, Without) for field in mark}
    kept = (field.name for field in fields(bundle) if field.name not in left_out)
    return {field: _option(hints[field], getattr(bundle, field))._replace(bundle=name) for field in kept}


def _marks(hint: Any) -> tuple[Any, ...]:
    return get_args(hint)[1:] if get_origin(hint) is Annotated else ()


def _option(hint: Any, default: Any) -> Option:
    if hint is None:
        hint = type(default) if isinstance(default, bool | int | float | str) else Any
    marks = _marks(hint)
    help = next((mark.description for mark in marks if isinstance(mark, msgspec.Meta) and mark.description), "")
    return Option(hint, default, help, next((mark for mark in marks if isinstance(mark, Catalog)), None))
