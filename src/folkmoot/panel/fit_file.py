"""Fitted panels kept as JSON files."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from folkmoot.core import InputError, Member
from folkmoot.core.files import check_replaceable
from folkmoot.engine import Method
from folkmoot.fitting import Policy
from folkmoot.fitting.fitted import fitted, policy_of, with_max_error
from folkmoot.fitting.router import router
from folkmoot.panel.saved import SavedMember, write_whole

if TYPE_CHECKING:
    from folkmoot.panel.panel import Panel

FORMAT_VERSION = 1
_LINE = 160


class FittedFile(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    format: int
    members: list[SavedMember]
    max_error: float | None = None
    policy: Policy


def check_destination(out: str | Path, panel: "Panel", inputs: Sequence[Path]) -> None:
    path = Path(out).expanduser()
    if path.suffix != ".json":
        raise InputError(f"A fitted panel is a JSON file. Give --out a name such as panel.json, not {path.name!r}.")
    if path.resolve() in [file.resolve() for file in (*inputs, panel.store)]:
        raise InputError(f"{str(out)!r} is an input file or the store. Give --out another name.")
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"Cannot write {str(out)!r}. Give --out a file in a folder that exists.")
    check_replaceable(path)
    for member in panel.members:
        SavedMember.of(member)


def write_fitted(path: Path, members: Sequence[Member], method: Method) -> Path:
    if (policy := policy_of(method)) is None:
        raise InputError(f"Only a fitted panel is saved as JSON. Use a plain name or a .toml, not {path.name!r}.")
    saved = [SavedMember.of(member) for member in members]
    file = FittedFile(format=FORMAT_VERSION, members=saved, max_error=method.chosen.get("max_error"), policy=policy)
    return write_whole(path, f"{_laid_out(msgspec.to_builtins(file))}\n".encode())


def read_fitted(path: Path) -> dict[str, Any]:
    """Return the arguments that make the panel."""
    try:
        plain = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict)
        if plain.get("format", FORMAT_VERSION) != FORMAT_VERSION:
            raise ValueError(f"it has format {plain['format']!r}, and this folkmoot reads {FORMAT_VERSION}")
        file = msgspec.convert(plain, FittedFile)
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"Cannot read the panel {path}: {error}. Write it anew with `folkmoot fit`.") from None
    method = with_max_error((router if file.policy.route else fitted)(policy=file.policy), file.max_error)
    return {"members": [member.member() for member in file.members], "method": method, "quorum": 1}


def _laid_out(value: Any, indent: str = "") -> str:
    """Write JSON with whatever is short on one line."""
    line, inner = json.dumps(value, ensure_ascii=False), f"{indent}  "
    if len(line) <= _LINE or not isinstance(value, dict | list | tuple):
        return line
    if isinstance(value, dict):
        lines, marks = [f"{_laid_out(key)}: {_laid_out(each, inner)}" for key, each in value.items()], "{}"
    else:
        lines, marks = [_laid_out(each, inner) for each in value], "[]"
    return f"{marks[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{marks[1]}"
