"""From options as typed to the library's arguments."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from folkmoot.cli.options import Many, PanelFlags, QuestionFlags, TableFlags
from folkmoot.cli.terminal import can_confirm, confirm_spending, log
from folkmoot.core import InputError, Member, unknown
from folkmoot.datasets import check_plain_text
from folkmoot.engine import Method
from folkmoot.methods import find_method
from folkmoot.panel import Panel, PanelOptions, QuestionOptions, TableOptions, default_panel
from folkmoot.panel.questions import MOST_BYTES
from folkmoot.panel.saved import read_panel
from folkmoot.runs import check_outputs


def make_panel(flags: PanelFlags, *, no_wait: bool = False) -> Panel:
    """Build the panel, and save it if asked. What is typed wins over what was saved."""
    options = panel_options(flags)
    given: dict[str, Any]
    given = {"members": flags.models} if flags.models else read_panel(flags.panel) if flags.panel else default_panel()
    members = adjusted(given["members"], flags)
    method = find_method(flags.method or "debate") if flags.method or "method" not in given else given["method"]
    check_ray(flags, members)
    given |= options | {"members": members, "method": with_settings(method, flags.settings)}
    panel = Panel(**given, wait_for_all=not no_wait)
    if flags.save:
        log.info("Saved the panel to %s.", panel.save(flags.save))
    return panel


def panel_options(flags: PanelFlags) -> dict[str, Any]:
    if flags.panel and flags.models:
        raise InputError("--panel and -m both name the members. Give one of them.")
    return _typed(flags, PanelOptions) | {"confirm": confirm_spending if can_confirm() else None}


def _typed(flags: object, options: type) -> dict[str, Any]:
    """Return those of the library's options that were typed under their own names."""
    return {name: value for name in options.__annotations__ if (value := getattr(flags, name, None)) is not None}


def with_settings(method: Method, settings: Many) -> Method:
    return method(**{key.replace("-", "_"): _value(text) for key, text in _pairs(settings, "--set KEY=VALUE")})


def adjusted(given: Sequence[Member | str], flags: PanelFlags, judges: Sequence[Member] = ()) -> list[Member]:
    """Apply the options that set something for one member. The judges follow, and change only when named."""
    everyone, members = range(len(given)), [*(m if isinstance(m, Member) else Member(m) for m in given), *judges]
    # One model's own field wins over one for all, in whatever order they were typed.
    for key, text in sorted(_pairs(flags.params, "--param [MODEL:]KEY=JSON"), key=lambda pair: ":" in pair[0]):
        model, _, name = key.rpartition(":")
        for index in _named(members, model) if model else everyone:
            members[index] = replace(members[index], params={**members[index].params, name: _value(text)})
    changes = [
        *(("persona", *pair) for pair in _pairs(flags.personas, "--persona MODEL=TEXT")),
        *(("key_env", *pair) for pair in _pairs(flags.key_variables, "--key-env MODEL=VARIABLE")),
        *(("endpoint", *pair) for pair in _pairs(flags.endpoints, "--endpoint MODEL=NAME")),
        *(("price", model, _price(text)) for model, text in _pairs(flags.prices, "--price MODEL=IN,OUT")),
    ]
    for setting, model, value in changes:
        named = _named(members, model)
        if setting == "key_env" and len({members[index].model for index in named}) > 1:
            raise InputError(f"Several servers have a model {model!r}. Give --key-env the whole spec of the one meant.")
        for index in named:
            members[index] = replace(members[index], **{setting: value})
    return members


def question_arguments(
    flags: QuestionFlags, outputs: Sequence[str | Path | None] = (), piped: str = ""
) -> dict[str, Any]:
    """Read the files that the options name, none of which may be among the `outputs`."""
    field_files = (spec.partition("=@")[2] for spec in flags.fields or ())
    check_outputs(outputs, [flags.choices, *(flags.context or ()), *field_files])
    if flags.choice and flags.choices:
        raise InputError("--choice and --choices both give the choices. Use one of them.")
    files = flags.context or []
    if files.count("-") > 1:
        raise InputError("Standard input can be read only once. Give --context - once.")
    texts = [read_text(file) for file in files]
    if piped:
        files, texts = [*files, "-"], [*texts, piped]
    if len(files) > 1:
        texts = [text if file == "-" else f"File {file}:\n{text}" for file, text in zip(files, texts, strict=True)]
    read = {"choices": flags.choices or flags.choice or (), "context": "\n\n".join(texts)}
    return _typed(flags, QuestionOptions) | read


def table_arguments(flags: TableFlags) -> dict[str, Any]:
    columns: dict[str, str] = {}
    for role, name in _pairs(flags.column, "--column ROLE=NAME"):
        if columns.setdefault(role, name) != name:
            raise InputError(f"--column names two columns for {role}. Give one, or for choices --column choices=A,B.")
    return _typed(flags, TableOptions) | {"columns": columns}


def refuse(what: str, typed: dict[str, Any]) -> None:
    """An option that cannot be obeyed is never passed over."""
    if names := [name for name, value in typed.items() if value]:
        raise InputError(f"{names[0]} does not go with {what}. Leave it out.")


def check_ray(flags: PanelFlags, members: Sequence[Member]) -> None:
    if not any(str(member.model).lower().startswith("local/") for member in members):
        refuse("members that are not local/", {"--ray": flags.ray})


def read_text(file: str, *, may_be_empty: bool = False) -> str:
    """Return a file's text, or for "-" that of standard input."""
    name = "Standard input" if file == "-" else file
    try:
        with sys.stdin.buffer if file == "-" else Path(file).expanduser().open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise InputError(f"{name} is over the limit of {MOST_BYTES // 10**6} MB. Give only the part that matters.")
        check_plain_text(name, data)
        text = data.decode("utf-8-sig").replace("\r\n", "\n").strip("\n")
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as plain text in UTF-8.") from None
    if not text.strip() and not may_be_empty:
        raise InputError(f"{name} is empty. Check the file, or the command that feeds it.")
    return text if text.strip() else ""


def _pairs(typed: Many, usage: str) -> Iterator[tuple[str, str]]:
    for text in typed or ():
        key, equals, value = text.partition("=")
        if not (key.strip() and equals):  # not quoted back, as it may be a key typed in the wrong place
            raise InputError(f"{usage.split()[0]} needs a name, an equals sign and a value. Write {usage}.")
        yield key.strip(), value.strip()


def _value(text: str) -> Any:
    """JSON where it parses, so that a plain word needs no quotes."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if text.startswith(("{", "[")):
            raise InputError(f"{text[:60]!r} is not valid JSON. Check its quotes and brackets.") from None
        return text


def _price(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(rate.strip().lstrip("$")) for rate in text.split(","))
    except ValueError:
        raise InputError(
            f"{text!r} is not a price. Write --price MODEL=IN,OUT in dollars per million tokens."
        ) from None


def _named(members: Sequence[Member], wanted: str) -> list[int]:
    """Find members by spec or name. `NAME#2` is the second seat of that model."""
    seats: Counter[str] = Counter()
    found = []
    for index, member in enumerate(members):
        spec = str(member.model)
        name = spec.partition("@")[0]
        seats[name] += 1
        names = (spec, name, name.partition("/")[2])
        if wanted in (*names, *(f"{each}#{seats[name]}" for each in names)):
            found.append(index)
    if not found:
        raise unknown("member", wanted, dict.fromkeys(seats))
    return found
