"""The shape of the source, where the layer check does not see it."""

import ast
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
