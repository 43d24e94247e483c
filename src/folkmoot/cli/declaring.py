"""From a function's annotated parameters to a click command. Typer does the same, but takes 50 ms longer to start."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

import click


class Declared(NamedTuple):
    """What `Annotated` holds beside a parameter's type."""

    kind: type[click.Parameter]
    names: tuple[str, ...]
    settings: dict[str, Any]
    limits: tuple[float | None, float | None] = (None, None)


def option(
    *names: str,
    help: str,
    min: float | None = None,
    max: float | None = None,
    autocompletion: Callable[[], list[str]] | None = None,
    **settings: Any,
) -> Declared:
    """With no names, it is named for its parameter."""
    if autocompletion:
        settings["shell_complete"] = lambda _, __, typed: [word for word in autocompletion() if word.startswith(typed)]
    return Declared(click.Option, names, {"help": help, **settings}, (min, max))


def argument(*, metavar: str, help: str) -> Declared:
    return Declared(click.Argument, (), {"metavar": metavar, "help": help})


def as_command(function: Callable[..., None]) -> click.Command:
    """A parameter may be a dataclass, whose fields then become options."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(function).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            parameters.append(parameter)

    def call(**parsed: Any) -> None:
        values = {name: list(value) or None if isinstance(value, tuple) else value for name, value in parsed.items()}
        made = {name: group(**{f: values.pop(f) for f in group.__dataclass_fields__}) for name, group in groups.items()}
        function(**values, **made)

    return click.Command(function.__name__, callback=call, params=[*map(_parameter, parameters)], help=function.__doc__)


def _parameter(parameter: inspect.Parameter) -> click.Parameter:
    hint, declared = get_args(parameter.annotation)
    hint = get_args(hint)[0] if isinstance(hint, UnionType) else hint
    repeats = get_origin(hint) is list
    settings = {"type": _converter(get_args(hint)[0] if repeats else hint, declared.limits), **declared.settings}
    settings["required"] = parameter.default is parameter.empty
    if parameter.default not in (parameter.empty, None):
        settings["default"] = parameter.default
    if declared.kind is click.Argument:
        return click.Argument([parameter.name], nargs=-1 if repeats else 1, **settings)
    names = declared.names or [f"--{parameter.name.replace('_', '-')}"]
    settings.setdefault("is_flag", hint is bool or None)
    return click.Option([*names, parameter.name], multiple=repeats, **settings)


def _converter(kind: type, limits: tuple[Any, Any]) -> Any:
    if kind is Path:
        return click.Path(path_type=Path)
    if limits == (None, None):
        return kind
    return (click.IntRange if kind is int else click.FloatRange)(*limits)
