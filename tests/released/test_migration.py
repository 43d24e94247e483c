"""A store of format 1 becomes one of today's, whatever happens on the way."""

import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from command import start

import folkmoot as fm
from folkmoot.store import Result, database
from folkmoot.testing import StandIn

HERE = Path(__file__).parent
OLD = HERE / "store-1.db"

# With room for few pages in memory, half-made changes reach the file, as they do in a large store.
KILLED = """
import itertools, os, signal, sqlite3, sys
import folkmoot as fm
connect, count = sqlite3.connect, itertools.count(1)
def doomed(*arguments, **options):
    db = connect(*arguments, **options)
    db.execute("PRAGMA cache_size = 2")
    db.set_progress_handler(lambda: next(count) == at and os.kill(os.getpid(), signal.SIGKILL), 50)
    return db
sqlite3.connect, History, folder = doomed, fm.History, sys.argv[1]
at = 0
History(f"{folder}/whole.db")
steps = next(count)
for number in range(40):
    count, at = itertools.count(1), 1 + (steps - 2) * number // 39
    if not (child := os.fork()):
        History(f"{folder}/{number}.db")
        os._exit(0)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1])
"""


@pytest.fixture
def store(tmp_path):
    (tmp_path / "old").mkdir()
    return Path(shutil.copyfile(OLD, tmp_path / "old" / "s.db"))


def sql(store, statement, *values):
    with closing(sqlite3.connect(store, isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = OFF")  # as most builds have it
        return db.execute(statement, values).fetchall()


def upgraded(store):
    with fm.History(store), closing(sqlite3.connect(store)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return sorted(db.iterdump())


def holds(store, text):
    return any(text.encode() in file.read_bytes() for file in store.parent.iterdir())


def test_every_result_call_and_dollar_is_as_it_was(store):
    calls = "SELECT key, run, model, made_at, cost_usd, completion FROM calls ORDER BY key"
    were, results = sql(store, calls), sql(store, "SELECT run, result FROM results ORDER BY run, position")
    sql(store, "UPDATE runs SET unrecorded_usd = 0.25")
    spent = dict(sql(store, "SELECT id, 0.25 + (SELECT total(cost_usd) FROM calls WHERE run = id) FROM runs"))
    with fm.History(store) as history:
        now = [(run, result) for run in sorted(spent) for result in history.results(run)]
        assert [run.state for run in history.runs()[::-1]] == ["finished"] * 5 + ["stopped", "finished"]
    assert now == [(run, msgspec.json.decode(result, type=Result)) for run, result in results]
    assert sql(store, calls) == were and sql(store, "PRAGMA foreign_key_check") == []
    expected = {f"run {id}": usd for id, usd in spent.items()} | {"serve 2027-01-04": 0.0008}
    assert dict(sql(store, "SELECT account, spent_usd FROM ledger")) == pytest.approx(expected)


def test_it_gets_the_same_tables_and_questions_as_a_new_store(store, tmp_path):
    with StandIn(agree=0.5) as server:
        runpy.run_path(HERE / "make.py")["finished_jobs"](server, new := tmp_path / "new.db")
    upgraded(store)
    schema, links = (
        "SELECT name, replace(sql, ' ', '') FROM sqlite_master ORDER BY 1",
        "SELECT key, question FROM calls",
    )
    assert sql(store, schema) == sql(new, schema) and set(sql(new, links)) < set(sql(store, links))
    assert sql(store, "SELECT count(*) FROM calls WHERE question IS NULL") == [(0,)]
    assert sql(store, "SELECT count(*) FROM blobs WHERE content LIKE '%Quillfeather%'") <= [(2,)]


def test_a_kill_at_any_point_loses_nothing(tmp_path):
    for name in ("whole", *range(40)):
        shutil.copyfile(OLD, tmp_path / f"{name}.db")
    subprocess.run([sys.executable, "-c", KILLED, tmp_path], check=True)
    assert sum(journal.stat().st_size > 0 for journal in tmp_path.glob("*-journal")) > 20
    whole = upgraded(tmp_path / "whole.db")
    assert all(upgraded(tmp_path / f"{number}.db") == whole for number in range(40))


def test_processes_that_open_it_at_once_upgrade_it_once(store, tmp_path):
    with closing(sqlite3.connect(store, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")  # so that all have read the old format before any can change it
        processes = [start("show", "--store", store) for _ in range(3)]
        assert all("locked" in process.stderr.readline() for process in processes)
    assert [(process.communicate()[1], process.returncode) for process in processes] == [("", 0)] * 3
    assert upgraded(store) == upgraded(shutil.copyfile(OLD, tmp_path / "alone.db"))


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT OR IGNORE INTO calls VALUES (x'01', 'r', 'm', 0, 0, '{}')",
        "INSERT OR IGNORE INTO runs VALUES ('r', 'ask', 't', '{}', 1, 0, 0)",
        "INSERT OR REPLACE INTO results VALUES ('r', 0, 'q', 'answered', 1, 0, '{}')",
        "INSERT OR REPLACE INTO spending VALUES ('day', 'serve', 'p', 1)",
        "UPDATE results SET result = '{}'",
        "UPDATE runs SET unrecorded_usd = 1",
    ],
)
def test_an_old_process_that_has_it_open_can_write_nothing(store, statement):
    with closing(sqlite3.connect(store, isolation_level=None)) as old:
        old.execute(f"EXPLAIN {statement}").fetchall()
        whole = upgraded(store)
        with pytest.raises(sqlite3.OperationalError):
            old.execute(statement)
    assert upgraded(store) == whole


def test_damaged_rows_do_not_stop_it(store, caplog):
    sql(store, "UPDATE results SET result = CAST(x'7bff' AS TEXT) WHERE position = 1")
    sql(store, "UPDATE results SET result = '{\"question\": 1}' WHERE position = 2")
    sql(store, "UPDATE runs SET setup = '[' WHERE kind = 'ask'")
    with fm.History(store) as history:
        assert len(list(history.results("76625e80bd70"))) == 4 and "q1 is damaged" in caplog.text


def test_it_becomes_its_owners_alone(store):
    for name in ("s.db", "s.db-journal", "s.db-spare"):
        store.with_name(name).touch()
        store.with_name(name).chmod(0o644)
    upgraded(store)
    assert {file.name: file.stat().st_mode & 0o777 for file in store.parent.iterdir()} == {
        "s.db": 0o600,
        "s.db-journal": 0o600,
    }


def test_a_read_only_store_gets_a_clear_answer(store, monkeypatch):
    connect = sqlite3.connect

    def read_only(path, **options):  # a file's mode would not bind root
        return connect(f"file:{path}?mode=ro", uri=True, **options)

    with monkeypatch.context() as patch, pytest.raises(fm.InputError, match=r"older format 1.*read-only.*copy"):
        patch.setattr(database.sqlite3, "connect", read_only)
        fm.History(store)
    assert store.read_bytes() == OLD.read_bytes() and upgraded(store)
    monkeypatch.setattr(database.sqlite3, "connect", read_only)
    with fm.History(store) as history:
        assert len(history.runs()) == 7
    with StandIn() as server, pytest.raises(fm.StorageError, match="read-only"):
        fm.Panel([server.spec("a")], store=store).ask("How many?")
    assert not server.stats["calls"]


def test_an_old_question_is_forgotten_with_its_calls_follow_up_and_old_copies(store):
    sql(store, "INSERT INTO calls VALUES (x'00', '', '', 0, 0, ?)", "What is 2 + 3? " * 9000)
    sql(store, "DELETE FROM calls WHERE key = x'00'")
    with fm.History(store) as history:
        forgotten = history.forget("bbc78434fdff")
        assert ([run.title for run in forgotten.runs], forgotten.calls) == (["What is 2 + 3?", "Why?"], 12)
        assert not holds(store, "2 + 3") and history.forget("76625e80bd70/q3").calls == 3
        assert not holds(store, "is 3 + 7") and holds(store, "Quillfeather")
        history.forget("76625e80bd70")
    assert not holds(store, "Quillfeather")
