"""MALLM is built as an outsider would have to build it."""

import ast
import functools
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from methods.panelists import agreeing, discuss, restless

from folkmoot.experiments import mallm
from folkmoot.experiments.mallm.talk.generators import GENERATORS
from folkmoot.experiments.mallm.talk.paradigms import PARADIGMS
from folkmoot.experiments.mallm.talk.protocols import PROTOCOLS

PARTS = {"response_generator": GENERATORS, "discussion_paradigm": PARADIGMS, "decision_protocol": PROTOCOLS}


def is_exported(module, name):
    if module in ("folkmoot.core.files", "folkmoot.core.sync"):  # `core` leaves them out, to start sooner
        return True
    return module.count(".") <= 1 and name in import_module(module).__all__


def test_it_uses_only_what_packages_export():
    private = []
    for file in Path(mallm.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                private += [(file.name, alias.name) for alias in node.names if alias.name.startswith("folkmoot.")]
            elif isinstance(node, ast.ImportFrom) and node.module.startswith("folkmoot"):
                names = [] if node.module.startswith(mallm.__name__) else [alias.name for alias in node.names]
                private += [(file.name, node.module, name) for name in names if not is_exported(node.module, name)]
            elif isinstance(node, ast.Attribute) and node.attr.startswith("_") and not node.attr.endswith("__"):
                private += [] if ast.unparse(node.value) == "self" else [(file.name, ast.unparse(node))]
    assert private == []


def test_naming_the_method_loads_no_experiment_machinery():
    code = "import sys; from folkmoot.methods import find_method; find_method('mallm'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "folkmoot.experiments.mallm.method" in loaded
    assert {name.split(".")[2] for name in loaded if name.startswith("folkmoot.experiments.")} == {"mallm"}
    assert not {"folkmoot.panel", "folkmoot.runs", "folkmoot.metrics", "folkmoot.datasets"} & set(loaded)


@pytest.mark.parametrize("members", [agreeing, restless])
@pytest.mark.parametrize(
    ("option", "name"),
    [
        *(("response_generator", name) for name in ("freetext", "reasoning", "splitfreetext")),
        *(("discussion_paradigm", name) for name in ("report", "debate", "collective_refinement")),
        *(("decision_protocol", name) for name in ("majority_consensus", "consensus_voting", "judge")),
    ],
)
def test_a_wrapped_part_behaves_as_the_part(option, name, members):
    def outcome(part):
        verdict = discuss(panel := members(), max_turns=4, **{option: part})
        return verdict.stop, verdict.calls, [[request.messages for request in one.requests] for one in panel]

    part = PARTS[option].find(name)
    assert outcome(functools.partial(part)) == outcome(part)
