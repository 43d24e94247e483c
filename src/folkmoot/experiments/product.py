"""From lists of panels, methods and request fields to every arm that they make."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

from msgspec.structs import replace

from folkmoot.core import InputError, Member
from folkmoot.engine import Method
from folkmoot.engine import method as as_method
from folkmoot.methods import find_method
from folkmoot.panel import MethodLike, Panel
from folkmoot.runs import Runtime

MOST_ARMS = 10_000

Methods: TypeAlias = Sequence[MethodLike | Mapping[str, object]]


def expand_methods(given: Methods) -> list[Method]:
    """Return a method for each combination of options that are given as lists."""
    methods = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        options = {key.replace("-", "_"): value for key, value in entry.items()} if isinstance(entry, Mapping) else {}
        named = options.pop("method", None) if isinstance(entry, Mapping) else entry
        if not (isinstance(named, str) or callable(named)):
            raise InputError('A method has no name. Write "vote", or { method = "debate", rounds = [1, 2] }.')
        method = find_method(named) if isinstance(named, str) else as_method(named)
        levels = {name: [value] if _is_one_value(method, name, value) else value for name, value in options.items()}
        methods += [method(**chosen) for chosen in _combinations(levels)]
    return methods


def cross(
    panels: Mapping[str, Panel | list[Member]],
    methods: Sequence[Method],
    params: Mapping[str, Any],
    runtime: Runtime,
    quorum: int | None,
) -> dict[str, tuple[Panel, dict[str, str]]]:
    """Return each arm's panel and factors, named by what sets it apart. A whole `Panel` is an arm as it stands."""
    fields = list(_combinations(params))
    whole = sum(isinstance(given, Panel) for given in panels.values())
    check_size(whole + (len(panels) - whole) * len(methods) * len(fields))
    varied_options, varied_fields = _varied_options(methods), varied(fields)
    several = {"panel": len(panels) > 1, "method": whole > 0 or len({method.name for method in methods}) > 1}
    arms: dict[str, tuple[Panel, dict[str, str]]] = {}

    def add(name: str, panel: Panel, factors: dict[str, str]) -> None:
        if name in arms:
            raise InputError(f"The grid has the arm {name!r} twice. Remove one; `repeats` runs arms again.")
        arms[name] = panel, factors

    for name, given in panels.items():
        if isinstance(given, Panel):
            add(name, given, {"panel": name, "method": given.method.name})
            continue
        for method, chosen in product(methods, fields):
            levels = {option: level(_option(method, option)) for option in varied_options[method.name]}
            levels |= {key: level(chosen[key]) for key in varied_fields}
            words = [*[f"{name}:"] * several["panel"], method.name, *(f"{k}={v}" for k, v in levels.items())]
            factors = {k: v for k, v in (("panel", name), ("method", method.name)) if several[k]} | levels
            members = [replace(member, params=chosen | member.params) for member in given]
            add(" ".join(words), Panel(members, method, runtime=runtime, quorum=quorum), factors)
    return arms


def check_size(arms: int) -> None:
    if arms > MOST_ARMS:
        raise InputError(f"The grid has {arms:,} arms, over the limit of {MOST_ARMS:,}. Vary fewer things at once.")


def varied(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the keys whose values are not the same everywhere."""
    keys = dict.fromkeys(key for setting in settings for key in setting)
    return [key for key in keys if len({level(setting.get(key)) for setting in settings}) > 1]


def level(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=repr, separators=(",", ":"))


def _combinations(options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    levels = {key: value if isinstance(value, list) else [value] for key, value in options.items()}
    if empty := [key for key, values in levels.items() if not values]:
        raise InputError(f"{empty[0]} is an empty list, so it makes no arm. Give it a value, or leave it out.")
    check_size(math.prod(map(len, levels.values())))
    return (dict(zip(levels, values, strict=True)) for values in product(*levels.values()))


def _is_one_value(method: Method, name: str, value: Any) -> bool:
    """An option that takes a list is crossed only over a list of lists."""
    takes_list = name in method.options and isinstance(method.options[name].default, list | tuple)
    return takes_list and isinstance(value, list) and not any(isinstance(each, list | tuple) for each in value)


def _option(method: Method, name: str) -> Any:
    return method.plain(name, method.chosen.get(name, method.options[name].default))


def _varied_options(methods: Sequence[Method]) -> dict[str, list[str]]:
    by_name: defaultdict[str, list[Method]] = defaultdict(list)
    for method in methods:
        by_name[method.name].append(method)
    found = {}
    for name, group in by_name.items():
        if len({method.function for method in group}) > 1:
            raise InputError(f"Two different methods are called {name}. Rename one of them.")
        chosen = dict.fromkeys(option for method in group for option in method.chosen)
        found[name] = varied([{option: _option(method, option) for option in chosen} for method in group])
    return found
