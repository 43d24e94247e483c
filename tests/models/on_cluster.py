"""A real model on a real cluster of two nodes. test_cluster.py runs this in a network namespace."""

import json
import socket
from pathlib import Path

import pytest
from command import folkmoot, sums
from model_hub import download_to, model_hub

from benchmarks.cluster import SEATS, SOURCE, Cluster, is_isolated, kill, run, stored
from folkmoot.models.local.weights import fetch, locate
from folkmoot.testing import StandIn

assert is_isolated()
MEMBER = f"--model=local/{SOURCE}"


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as started:
        yield started


def test_a_node_fetches_a_private_model_with_the_drivers_token(tmp_path, monkeypatch):
    weights = Path(fetch(locate(SOURCE)).path).read_bytes()
    monkeypatch.setenv("RAY_AUTH_TOKEN", "")  # so that this cluster's token is gone afterwards
    download_to(monkeypatch, tmp_path / "driver")
    with Cluster() as cluster, model_hub(monkeypatch, "some/private", ["model.gguf"], weights, token="hf_secret"):
        download_to(monkeypatch, tmp_path / "node")
        cluster.add_node()
        download_to(monkeypatch, tmp_path / "driver")
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
        seats = ["--model=local/some/private"] * 4
        done = folkmoot("ask", "Why?", *seats, "--method=vote", "--param=max_tokens=4", "--ray", cluster.address)
    assert done.returncode == 0, done.stdout + done.stderr
    assert list((tmp_path / "node").rglob("model.gguf"))


def test_a_wrong_address_is_one_line():
    with StandIn() as other, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (other.url.split("/")[2], f"127.0.0.1:{closed.getsockname()[1]}"):
            done = folkmoot("ask", "Why?", MEMBER, "--ray", address)
            assert (done.returncode, done.stderr.count("\n")) == (2, 1)
            assert f"No Ray cluster answers at {address}" in done.stderr


def test_a_dry_run_needs_no_cluster():
    assert folkmoot("ask", "Why?", MEMBER, "--ray=127.0.0.1:1", "--dry-run").returncode == 0


def test_a_killed_node_loses_no_question_and_doubles_none(cluster, tmp_path):
    second = cluster.add_node()
    alone = run(tmp_path / "alone.db", 12)
    killed = run(tmp_path / "killed.db", 12, "--ray", cluster.address, midway=lambda: kill(second))
    assert "on 2 Ray workers" in killed.said and "Skipping worker" in killed.said
    assert len(killed.rows) == 12 and len(killed.replies) >= 12 * SEATS
    assert killed.work() == alone.work()


def test_a_grid_runs_there_and_so_does_blend(cluster, tmp_path):
    data, grid = sums(tmp_path / "sums.jsonl", 1), tmp_path / "grid.toml"
    grid.write_text(f'methods = ["vote", "blend"]\nmodels = {json.dumps([f"local/{SOURCE}"] * 2)}')
    options = ["run", data, "--config", grid, "--param=max_tokens=12", "--store"]
    done = folkmoot(*options, tmp_path / "ray.db", "--ray", cluster.address)
    assert done.returncode == 0 and "Ray worker" in done.stderr, done.stderr
    assert folkmoot(*options, tmp_path / "alone.db").returncode == 0
    assert set(stored(tmp_path / "ray.db")) == set(stored(tmp_path / "alone.db")) != set()


def test_a_gpu_that_the_engine_cannot_use_is_named(cluster):
    cluster.add_node("--num-gpus=1")
    done = folkmoot("ask", "Why?", MEMBER, "--ray", cluster.address)
    assert done.returncode == 1 and "Install a GPU build of xllamacpp" in done.stdout + done.stderr
