"""What can be imitated here of Windows, macOS and Alpine."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from command import COMMAND, sums
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from packaging.requirements import Requirement

from folkmoot.testing import StandIn

ANSWER = "x ≤ 3 für 李"


@pytest.fixture
def redirected(tmp_path):
    """The command's output as bytes, where pipes have a Windows code page."""
    with StandIn() as server:
        server.reply = lambda *_: f"Final answer: {ANSWER}"

        def run(*arguments):
            members = ["-m", server.spec("a")] if arguments[0] != "show" else []
            env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
            done = subprocess.run(
                [*COMMAND, *arguments, *members], input=b"", capture_output=True, env=env, timeout=300
            )
            assert done.returncode == 0, done.stderr
            return done.stdout.decode("utf-8")

        yield run


def test_redirected_output_holds_any_character(redirected, tmp_path):
    assert ANSWER in redirected("ask", "Solve x + 1 ≤ 4.")
    assert json.loads(redirected("ask", "Solve it.", "--json"))["answer"] == ANSWER
    assert "x + 1 ≤ 4" in redirected("show")
    rows = redirected("run", sums(tmp_path / "sums.jsonl", 1), "--answer-type", "text", "--out", "-")
    assert json.loads(rows)["answer"] == ANSWER


@pytest.mark.parametrize(
    ("system", "machine", "tag", "has_engine"),
    [
        ("linux", "x86_64", "manylinux_2_17_x86_64", True),
        ("linux", "aarch64", "manylinux_2_17_aarch64", True),
        ("darwin", "arm64", "macosx_13_0_arm64", True),
        ("win32", "AMD64", "win_amd64", True),
        ("win32", "ARM64", "win_arm64", False),
        ("linux", "x86_64", "musllinux_1_2_x86_64", False),
    ],
)
def test_the_engine_is_required_only_where_it_has_a_wheel(monkeypatch, system, machine, tag, has_engine):
    monkeypatch.setattr("packaging.tags.platform_tags", lambda: [tag])
    required = map(Requirement, ProjectMetadata(str(Path(__file__).parents[1]), PluginManager()).core.dependencies)
    there = {"sys_platform": system, "platform_machine": machine}
    names = {each.name for each in required if not each.marker or each.marker.evaluate(there)}
    assert "aiohttp" in names and ("xllamacpp" in names) == has_engine
