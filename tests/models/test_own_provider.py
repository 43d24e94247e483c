"""The providers of docs/own-provider.md: from a file, by a name in Python, and from an installed package."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from command import folkmoot

import folkmoot as fm
from folkmoot.models import Provider, register_provider
from folkmoot.testing import StandIn

PAGE = (Path(__file__).parents[2] / "docs/own-provider.md").read_text()
ACME, PARROT, IN_PYTHON, ENTRY_POINTS = re.findall(r"```(?:python|toml)[^\n]*\n(.*?)```", PAGE, re.DOTALL)
KEY = "sk-acme-0123456789"


@pytest.fixture
def acme(tmp_path, monkeypatch):
    (tmp_path / "acme.py").write_text(ACME)
    (tmp_path / "parrot.py").write_text(PARROT)
    monkeypatch.chdir(tmp_path)
    with StandIn(agree=1, key=KEY) as server:
        monkeypatch.setenv("ACME_BASE_URL", server.url)
        monkeypatch.setenv("ACME_API_KEY", KEY)
        yield server


def ask(*specs):
    done = folkmoot("ask", "What is 40 + 2?", "--json", "--budget", 1, *(w for spec in specs for w in ("-m", spec)))
    assert done.returncode == 0, done.stderr
    verdict = json.loads(done.stdout)
    assert (verdict["answer"], verdict["failures"], verdict["cost_usd"] > 0) == ("42", {}, True)
    return list(verdict["answers"][0])


def test_providers_in_files(acme):
    assert ask("./parrot.py:Parrot/42", "./acme.py:acme/large") == ["parrot/42", "acme/large"]
    assert acme.requests[0].body["model"] == "large"


def test_a_provider_that_is_registered_in_python(acme):
    Path("main.py").write_text(IN_PYTHON)
    assert subprocess.run([sys.executable, "main.py"], capture_output=True, text=True).stdout == "42\n"


def test_providers_of_an_installed_package(acme, tmp_path, monkeypatch):
    entries = tomllib.loads(ENTRY_POINTS)["project"]["entry-points"]["folkmoot.providers"] | {"broken": "absent:it"}
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    lines = [f"{name} = {place}" for name, place in entries.items()]
    (info / "entry_points.txt").write_text("\n".join(["[folkmoot.providers]", *lines]))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))
    assert ask("parrot/42", "acme/large") == ["parrot/42", "acme/large"]
    assert re.search(r"acme/large +answers", folkmoot("models", "-m", "acme/large").stdout)
    assert "The provider broken cannot open x: ModuleNotFoundError" in folkmoot("ask", "Why?", "-m", "broken/x").stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def mine(spec): return 'a model'", "must return an fm.Model"),
        ("def mine(): ...", "cannot open x: TypeError"),
        ("def other(spec): ...", "mine"),
    ],
)
def test_a_faulty_provider_is_refused_before_any_call(tmp_path, source, message):
    (tmp_path / "own.py").write_text(source)
    with pytest.raises(fm.InputError, match=message):
        fm.Panel([f"{tmp_path}/own.py:mine/x"], "single").ask("Why?")


def test_a_built_in_provider_cannot_be_replaced():
    with pytest.raises(fm.InputError, match="not built in"):
        register_provider("openai", Provider("openai", "https://elsewhere.test/v1"))
