"""Fixtures that every test shares."""

import logging
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from folkmoot.answers import answer_type

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test can reach a paid model, or the developer's store and saved panels."""
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_BASE_URL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("FOLKMOOT_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout, where there is one."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no ../shared folder")
    return folder


@pytest.fixture
def standin():
    """A server on which differently named models differ at first, and converge once they read each other."""
    from folkmoot.testing import StandIn

    with StandIn(agree=0) as server:
        yield server


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run the command in this process, from the test's own folder."""
    from folkmoot.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)  # so that it is put back
    log = logging.getLogger("folkmoot")
    monkeypatch.setattr(log, "handlers", [])
    level, on_term = log.level, signal.getsignal(signal.SIGTERM)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["folkmoot", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=ended.value.code or 0, out=out, err=err)

    yield run
    log.setLevel(level)
    signal.signal(signal.SIGTERM, on_term)


@pytest.fixture(autouse=True)
def own_answer_types():
    """A type registers itself for the whole process, and must not outlive the test that defined it."""
    before = dict(answer_type._TYPES)
    yield
    answer_type._TYPES.clear()
    answer_type._TYPES.update(before)
