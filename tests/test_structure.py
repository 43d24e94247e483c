"""The shape of the source, where the layer check does not see it."""

import ast
import inspect
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import folkmoot

SOURCE = Path(folkmoot.__file__).parent


def name_of(file):
    return ".".join(("folkmoot", *file.relative_to(SOURCE).with_suffix("").parts)).removesuffix(".__init__")


def imports():
    """Each module's imports of ours, wherever in the file they stand."""
    files = {name_of(file): file for file in SOURCE.rglob("*.py")}
    graph = {name: set() for name in files}
    for name, file in files.items():
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                named = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[name] |= {each if each in files else node.module for each in named} & files.keys()
    return graph


def test_no_files_import_each_other_in_a_circle():
    graph, circles = imports(), []
    while True:
        try:
            TopologicalSorter(graph).prepare()
            break
        except CycleError as error:
            circle = error.args[1][::-1]
            circles.append(" > ".join(circle))
            graph[circle[0]].remove(circle[1])
    assert not circles, "\n".join(circles)


def annotations_of(name, value):
    """All that a user reads in the signature of a function, or of a class and its public parts."""
    if not inspect.isclass(value):
        yield name, inspect.signature(value) if callable(value) else None
        return
    for owner in (each for each in value.__mro__ if each.__module__.startswith("folkmoot")):
        yield name, vars(owner).get("__orig_bases__")
        yield from ((f"{name}.{field}", hint) for field, hint in inspect.get_annotations(owner).items())
        for part, found in vars(owner).items():
            for holder in ("fget", "func", "__func__"):
                found = getattr(found, holder, found)
            if inspect.isfunction(found):
                yield f"{name}.{part.strip('_') if part.endswith('__') else part}", found.__annotations__


def test_no_public_signature_has_any_but_for_fields_of_open_data():
    hints = [each for name in folkmoot.__all__ for each in annotations_of(name, getattr(folkmoot, name))]
    assert {"Panel.run", "Grid.init", "debate"} <= dict(hints).keys()
    untyped = {name for name, hint in hints if "._" not in name and re.search(r"\bAny\b", str(hint))}
    own_data = {"Reply.value", "Verdict.details"}  # whatever a method puts there
    raw_json = {"Member.params", "Request.params", "Message", "Question.turns", "Question.tool_turns"}
    assert untyped <= own_data | raw_json
