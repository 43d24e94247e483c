"""Panels kept as files: TOML, or JSON for a fitted one."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from folkmoot.core import InputError, Member, Price, unknown
from folkmoot.core.files import check_replaceable, storing, written_whole
from folkmoot.core.folders import config_folder, make_private, make_private_folder
from folkmoot.engine import Method
from folkmoot.fitting import Policy
from folkmoot.fitting.fitted import following, policy_of, with_max_error
from folkmoot.fitting.router import router
from folkmoot.methods import find_method, saved_form

FORMAT_VERSION = 1
DEFAULT_NAME = "default"
_NAME = re.compile(r"\w[\w.-]*")
_LINE = 160


class SavedMember(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    model: str
    persona: str = ""
    params: dict[str, Any] = {}
    key_env: str | None = None
    price: list[float] | None = None
    endpoint: str | None = None

    @classmethod
    def of(cls, member: Member) -> "SavedMember":
        if not isinstance(member.model, str):
            raise InputError(f"The model {member.model.name} is an object, which cannot be saved. Name it by its spec.")
        price = msgspec.structs.astuple(member.price) if isinstance(member.price, Price) else member.price
        rates = [rate for rate in price if rate is not None] if price else None
        return cls(_from_anywhere(member.model), member.persona, member.params, member.key_env, rates, member.endpoint)

    def member(self) -> Member:
        if self.price is not None and len(self.price) not in (2, 3):
            raise InputError(
                f"The price of {self.model} is {self.price}. Write [IN, OUT] in dollars per million tokens."
            )
        price = Price(*self.price) if self.price else None
        return Member(self.model, self.persona, self.params, self.key_env, price, self.endpoint)


class SavedPanel(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT_VERSION
    method: str = "debate"
    budget: float | msgspec.UnsetType = msgspec.UNSET
    quorum: int | msgspec.UnsetType = msgspec.UNSET
    options: dict[str, Any] = {}
    members: list[SavedMember | str]


class FittedFile(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    format: int
    members: list[SavedMember]
    max_error: float | None = None
    policy: Policy


def panel_path(name: str | Path) -> Path:
    """A bare name is a file in the user's config folder. Anything else is a path."""
    if isinstance(name, str) and _NAME.fullmatch(name) and not name.endswith((".toml", ".json")):
        return config_folder() / "panels" / f"{name}.toml"
    return Path(name).expanduser()


def saved_names() -> list[str]:
    return sorted(path.stem for path in panel_path(DEFAULT_NAME).parent.glob("*.toml"))


def check_fitted_path(out: str | Path, members: Sequence[Member]) -> None:
    """Refuse now what could not be saved once the fitting is paid for."""
    path = Path(out).expanduser()
    if path.suffix != ".json":
        raise InputError(f"A fitted panel is a JSON file. Give it a name such as panel.json, not {path.name!r}.")
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"Cannot write {str(out)!r}. Name a file in a folder that exists.")
    check_replaceable(path)
    for member in members:
        SavedMember.of(member)


def write_panel(name: str | Path, members: Sequence[Member], method: Method, **limits: float | None) -> Path:
    path = panel_path(name)
    if path.suffix not in (".toml", ".json"):
        raise InputError(f"{str(name)!r} will not do as a panel's name. Use letters and digits, or a path to a .toml.")
    saved = [SavedMember.of(member) for member in members]
    if policy_of(method) and isinstance(talk := method.chosen.get("talk"), Method):
        saved_form(talk)  # if it can be named at all, the policy names it
        method = method(talk=None)
    if path.suffix == ".toml":
        text = _as_toml(saved, method, {limit: value for limit, value in limits.items() if value is not None})
    elif policy := policy_of(method):
        file = FittedFile(format=FORMAT_VERSION, members=saved, max_error=method.chosen.get("max_error"), policy=policy)
        text = f"{_laid_out(msgspec.to_builtins(file))}\n".encode()
    else:
        raise InputError(f"Only a fitted panel is saved as JSON. Use a plain name or a .toml, not {path.name!r}.")
    with storing(path):
        make_private_folder(path.parent)
    with written_whole(path, private=True) as whole:
        whole.write(text)
    return path


def _as_toml(members: Sequence[SavedMember], method: Method, limits: dict[str, Any]) -> bytes:
    name, options = saved_form(method)
    panel = SavedPanel(method=name, options=options, members=list(members), **limits)
    try:
        return msgspec.toml.encode(panel)
    except TypeError as error:
        raise InputError(f"The panel cannot be written as TOML: {error}. Leave out null values.") from None


def read_panel(name: str | Path) -> dict[str, Any]:
    """Return the arguments that make the saved panel."""
    path = panel_path(name)
    if not path.exists() and path != Path(name).expanduser():
        raise unknown("saved panel", str(name), saved_names())
    if path.parent == panel_path(DEFAULT_NAME).parent:
        make_private(path.parent, path)  # an earlier release left them open to all
    is_fitted = path.suffix == ".json"
    try:
        plain = (msgspec.json if is_fitted else msgspec.toml).decode(path.read_text(encoding="utf-8-sig"), type=dict)
        if plain.get("format", FORMAT_VERSION) != FORMAT_VERSION:
            raise InputError(f"It has format {plain['format']!r}, not {FORMAT_VERSION}. Upgrade folkmoot.")
        if is_fitted:
            file = msgspec.convert(plain, FittedFile)
            method = router(policy=file.policy) if file.policy.route else following(file.policy)
            method = with_max_error(method, file.max_error)
            return {"members": [member.member() for member in file.members], "method": method, "quorum": 1}
        panel = msgspec.convert(plain, SavedPanel)
        members = [Member(m) if isinstance(m, str) else m.member() for m in panel.members]
        limits = {limit: getattr(panel, limit) for limit in ("budget", "quorum") if limit in plain}
        return {"members": members, "method": find_method(panel.method)(**panel.options), **limits}
    except InputError as error:
        raise InputError(f"In the panel {path}: {error}") from None
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        cure = "Write it anew with `folkmoot fit`." if is_fitted else "Mend the file, or save the panel anew."
        raise InputError(f"Cannot read the panel {path}: {error}. {cure}") from None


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


def _from_anywhere(spec: str) -> str:
    """Make the path in a spec absolute, as a saved panel is used from any folder."""
    found = re.fullmatch(r"(local/|replay/[^@]*@)(.+)", spec)
    return f"{found[1]}{Path(found[2]).resolve()}" if found and Path(found[2]).exists() else spec
