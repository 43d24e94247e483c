"""Telling users' functions apart, in a way that is the same in every process."""

import dis
import hashlib
import inspect
import re
import sys
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

_DEEPEST = 10  # how far into the objects that a function holds


def fingerprint(function: object) -> str | None:
    """Return None for ours, which go by name, and for a plain function a hash of its file, as its helpers matter too.

    A closure, lambda, partial or callable object is known by its code and the values that it holds as well.
    """
    if isinstance(function, FunctionType) and _is_plain(function):
        if function.__module__.startswith("folkmoot."):
            return None
        if source := _source(inspect.unwrap(function)):
            return _hash(source)
    return _hash(repr(_described(function)))


def _is_plain(function: FunctionType) -> bool:
    found = getattr(sys.modules.get(function.__module__), function.__name__, None)
    return found is function or getattr(found, "function", None) is function  # a Method holds its function


def _described(value: object, within: tuple[int, ...] = ()) -> object:
    if isinstance(value, str | bytes | int | float | None):
        return value
    if isinstance(value, type | ModuleType) or id(value) in within or len(within) > _DEEPEST:
        return getattr(value, "__name__", None)
    if isinstance(value, Mapping | Set):
        items = value.items() if isinstance(value, Mapping) else value
        return sorted(repr(_described(item, (*within, id(value)))) for item in items)
    return [_described(part, (*within, id(value))) for part in _contents(value)]


def _contents(value: object) -> Iterable[object]:
    match value:
        case FunctionType() if _is_plain(value):
            return value.__name__, fingerprint(value) if _source(value) else value.__code__
        case FunctionType():
            named = (step.argval for step in dis.get_instructions(value) if step.opname == "LOAD_GLOBAL")
            held = [vars(value), value.__defaults__, value.__kwdefaults__, *map(value.__globals__.get, named)]
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # not yet assigned
                    held.append(cell.cell_contents)
            return _source(value), value.__code__, *held
        case CodeType():
            return value.co_code, value.co_names, *value.co_consts
        case partial():
            return value.func, value.args, value.keywords
        case MethodType():
            return value.__func__, value.__self__
        case list() | tuple():
            return value
    state = getattr(value, "__dict__", None) or {n: getattr(value, n, None) for n in getattr(value, "__slots__", ())}
    code = vars(type(value)).get("__call__")
    # An object's address differs from one process to the next.
    return type(value), state or re.sub(r" at 0x\w+", "", repr(value)), code


def _source(function: FunctionType) -> str:
    try:
        return "".join(inspect.findsource(function)[0])
    except (OSError, TypeError):  # typed at a prompt
        return ""


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
