"""Local models on Ray. Whatever starts Ray is in on_cluster.py, and runs where only loopback can be reached."""

import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import folkmoot as fm
from folkmoot.models.ray.placement import places
from folkmoot.testing import Scripted

ROOT = Path(__file__).parents[2]


def node(name, alive=True, **resources):
    return {"NodeID": name, "NodeManagerAddress": name, "Alive": alive, "Resources": resources}


def placed(*nodes):
    return [(place.node, place.cpus, place.gpus) for place in places(nodes)]


def test_each_live_node_is_split_into_workers_that_fit_it():
    nodes = node("head"), node("a", CPU=4.0), node("b", CPU=40.0), node("gone", alive=False, CPU=8.0, GPU=1.0)
    assert placed(*nodes) == [("a", 4, 0), *[("b", 13, 0)] * 3]


def test_each_gpu_gets_a_worker_and_slower_nodes_none():
    nodes = node("a", CPU=64.0), node("b", CPU=32.0, GPU=2.0), node("c", CPU=1.0, GPU=1.0)
    assert placed(*nodes) == [("b", 4, 1), ("b", 4, 1), ("c", 1, 1)]


@pytest.mark.parametrize("address", ["", "local", "head", "ray://head:10001", "me:secret@head:6379", "head:99999"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(fm.InputError, match="HOST:PORT") as caught:
        fm.Panel("local/owner/repo", ray=address)
    assert "secret" not in str(caught.value)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(fm.InputError, match=r"pip install .*ray"):
        fm.Panel("local/owner/repo", ray="127.0.0.1:6379")


def test_a_grid_does_not_drop_a_panels_cluster():
    panel = fm.Panel([Scripted("a", "Final answer: 1")], ray="auto")
    with pytest.raises(fm.InputError, match="Give ray= to the grid"):
        fm.Grid([{"question": "One?"}], panels={"mine": panel})


@pytest.mark.embedded
@pytest.mark.skipif(not find_spec("ray"), reason="needs the extra `ray`")
def test_on_a_real_cluster():
    harness = runpy.run_path(ROOT / "benchmarks" / "cluster.py")
    if reason := harness["why_not_isolated"]():
        pytest.skip(f"needs a network namespace: {reason}")
    harness["fetch_model"]()
    command = [*harness["ISOLATED"], sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("on_cluster.py")]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
