"""Write docs/reference.md from the code. Run it after changing a public name, a docstring or an option."""

import ast
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import is_typeddict

import click

import folkmoot
from folkmoot.cli.app import app
from folkmoot.methods import METHODS, find_method
from folkmoot.panel.describing import describe_options

PAGE = Path(__file__).parents[1] / "docs/reference.md"
OPENING = """# Reference

`python scripts/reference.py` writes this page from the code, so edit the docstrings and not this file.

[Commands](#commands) · [Methods](#methods) · [Library](#library) · [Keyword options](#keyword-options) ·
[Other modules](#other-modules)"""
OTHER_MODULES = {
    "folkmoot.answers": ["read_answer"],
    "folkmoot.datasets": ["instruction_template"],
    "folkmoot.engine": ["declare"],
    "folkmoot.experiments.mallm.evaluation": ["evaluate"],
    "folkmoot.experiments.outcomes": ["load_outcomes", "rescore"],
    "folkmoot.metrics": ["Case", "find_metrics", "forecast_scoring", "score"],
    "folkmoot.models": ["ModelSpec", "Provider", "register_provider"],
    "folkmoot.parts": ["decide", "peers_of"],
    "folkmoot.report": ["analyse", "html_report", "text_report", "write_report"],
    "folkmoot.stats.pairing": ["Share"],
    "folkmoot.testing": ["Scripted", "StandIn"],
}


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * (lines[0].count(" | ") + 1) + "|", *lines[1:]]) if lines[1:] else ""


def prose(docstring: str | None) -> str:
    """A docstring as Markdown, in which lines such as `budget: the most dollars` make a list."""
    return re.sub(r"^([a-z_]+(?:, [a-z_]+)*): ", r"- `\1`: ", docstring or "", flags=re.MULTILINE)


def flags(command: click.Command) -> list[tuple[str, str]]:
    return [
        (f"`{' '.join(filter(None, [', '.join(one.opts) * isinstance(one, click.Option), one.metavar]))}`", one.help)
        for one in command.params
        if not getattr(one, "hidden", False)
    ]


def commands() -> Iterator[str]:
    uses = Counter(row for command in app.commands.values() for row in flags(command))
    shared = [row for row, count in uses.items() if count > 2]
    for name, command in app.commands.items():
        yield f"### folkmoot {name}"
        yield inspect.cleandoc(command.help)
        yield table(["Option", "Meaning"], (row for row in flags(command) if row not in shared))
        if names := [re.match(r"`[\w-]+", row[0])[0] + "`" for row in flags(command) if row in shared]:
            yield f"[Shared options](#shared-options): {', '.join(names)}."
    yield "### Shared options"
    yield table(["Option", "Meaning"], shared)


def methods() -> Iterator[str]:
    options = {name: describe_options(find_method(name)) for name in METHODS.names()}
    uses = Counter((option, meaning) for rows in options.values() for option, _, meaning in rows)
    shared = [row for row, count in uses.items() if count > 2]
    yield "Give an option as `--set rounds=3`, or as `fm.debate(rounds=3)`. [Methods](methods.md) compares them."
    for name, rows in options.items():
        yield f"### {name}"
        yield prose(inspect.getdoc(find_method(name)))
        own = [(f"`{option}`", f"`{default}`", what) for option, default, what in rows if (option, what) not in shared]
        yield table(["Option", "Default", "Meaning"], own)
        if defaults := [f"`{option}={default}`" for option, default, what in rows if (option, what) in shared]:
            yield f"[Shared options](#options-that-methods-share), with its defaults: {', '.join(defaults)}."
    yield "### Options that methods share"
    yield table(["Option", "Meaning"], ((f"`{option}`", meaning) for option, meaning in shared))


def parsed(thing: object) -> tuple[ast.stmt, list[str]]:
    source = textwrap.dedent(inspect.getsource(thing))
    return ast.parse(source).body[0], source.splitlines()


def signature(name: str, function: ast.FunctionDef) -> str:
    """As it stands in the source, which keeps the names of type aliases."""
    returns = ast.unparse(function.returns).replace("'", "") if function.returns else "None"
    if any("property" in ast.unparse(decorator) for decorator in function.decorator_list):
        return f"`{name}: {returns}`"
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(function.args)).replace("=", " = ")
    call = f"{'async ' * isinstance(function, ast.AsyncFunctionDef)}{name}({arguments})"
    return f"`{call}`" if function.name == "__init__" else f"`{call} -> {returns}`"


def fields(kind: type) -> Iterator[tuple[str, str, str]]:
    """Each annotated attribute: its name, its declaration, and the comment at the end of its line."""
    node, lines = parsed(kind)
    for one in node.body:
        if isinstance(one, ast.AnnAssign) and not one.target.id.startswith("_"):
            yield (
                one.target.id,
                ast.unparse(one).partition(" = field(")[0],
                lines[one.end_lineno - 1].partition("  # ")[2],
            )


def entry(name: str, thing: object) -> Iterator[str]:
    yield f"### {name}"
    if not callable(thing):
        yield f"A ready-made `{type(thing).__name__}`."
        return
    node, _ = parsed(thing)
    if not ast.get_docstring(node):
        raise SystemExit(f"{name} is public, so it needs a docstring.")
    if not inspect.isclass(thing):
        yield from (signature(node.name, node), prose(ast.get_docstring(node)))
        return
    listed = [base for base in thing.__mro__[1:] if base is folkmoot.Panel]
    kinds = [kind for kind in thing.__mro__ if kind.__module__.startswith("folkmoot") and kind not in listed]
    bodies = [one for kind in kinds for one in parsed(kind)[0].body]
    functions = [one for one in bodies if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef)]
    yield next((signature(node.name, one) for one in functions if one.name == "__init__"), "")
    attributes = {name: (declared, comment) for kind in kinds for name, declared, comment in fields(kind)}
    # What the docstring says of a keyword stands beside its type.
    docstring = ast.get_docstring(node)
    for said in re.finditer(r"^(\w+): (.*(?:\n {4}.*)*)\n?", docstring, re.MULTILINE):
        if said[1] in attributes and is_typeddict(thing):
            attributes[said[1]] = attributes[said[1]][0], " ".join(said[2].split())
            docstring = docstring.replace(said[0], "")
    yield prose(docstring.strip())
    if bases := [f"`{base.id}`" for base in node.bases if getattr(base, "id", "").endswith(("Options", "Panel"))]:
        yield f"It also has all of {' and '.join(bases)}."
    yield "\n".join(f"- `{declared}`{': ' * bool(comment)}{comment}" for declared, comment in attributes.values())
    # A member with no docstring is not meant for users.
    for one in functions:
        if not one.name.startswith("_") and (docstring := ast.get_docstring(one)):
            yield f"**{signature(one.name, one)}**\\\n{prose(docstring)}"


def library() -> Iterator[str]:
    yield "These come with `import folkmoot as fm`, and so do the [methods](#methods)."
    first = ["Panel", "Member", "Verdict", "Table", "Summary", "Grid"]
    for name in first + [name for name in folkmoot.__all__ if name not in first]:
        if not isinstance(thing := getattr(folkmoot, name), folkmoot.Method):
            yield from entry(f"fm.{name}", thing)


def keyword_options() -> Iterator[str]:
    yield "Where a signature says `**options: Unpack[NAME]`, these are the keywords that it takes."
    for name, thing in vars(import_module("folkmoot.panel.options")).items():
        if name.endswith("Options"):
            yield from entry(name, thing)


def other_modules() -> Iterator[str]:
    for module, names in OTHER_MODULES.items():
        for name in names:
            yield from entry(f"{module}.{name}", getattr(import_module(module), name))


def reference() -> str:
    pieces = [OPENING]
    for section in (commands, methods, library, keyword_options, other_modules):
        pieces += [f"## {section.__name__.replace('_', ' ').capitalize()}", *section()]
    return "\n\n".join(filter(None, pieces)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
