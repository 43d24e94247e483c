"""A store that another process has locked, or that has a damaged row."""

import asyncio
import signal
import sqlite3
from contextlib import closing, contextmanager

import pytest
from command import folkmoot, members, read_rows, start, sums, wait_until

import folkmoot as fm
from folkmoot.server.service import Service
from folkmoot.store import History, database
from folkmoot.store.database import connect
from folkmoot.testing import Scripted

QUESTIONS = [f"What is {n} + 7?" for n in range(4)]
DAMAGE = ["'{\"text\": '", "CAST(x'7bff22' AS TEXT)", "'[1]'", "''"]


@pytest.fixture
def store(tmp_path):
    fm.Panel([Scripted("m", "1")], store=tmp_path / "s.db").ask("How many?")
    return tmp_path / "s.db"


@contextmanager
def locked(store, how="EXCLUSIVE"):
    with closing(sqlite3.connect(store, isolation_level=None, timeout=60, check_same_thread=False)) as db:
        db.execute(f"BEGIN {how}")
        db.execute("SELECT * FROM runs").fetchall()
        yield


def sql(store, statement):
    with closing(sqlite3.connect(store, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize("command", ["run", "ask", "show"])
def test_a_lock_is_told_of_and_ctrl_c_ends_the_wait(store, standin, tmp_path, command):
    given = {"run": [sums(tmp_path / "q.jsonl", 3), *members(standin)], "ask": ["Why?", *members(standin)], "show": []}
    with locked(store), start(command, *given[command], "--store", store) as process:
        assert "another process has locked" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130 and "Traceback" not in process.stderr.read()


def test_ctrl_c_ends_a_wait_that_blocks_the_event_loop(store, standin, tmp_path):
    # With no budget, a paid run first reads how much of it is done.
    arguments = ["run", sums(tmp_path / "q.jsonl", 300), *members(standin, price="10,30"), "--store", store]
    with locked(store), start(*arguments) as process:
        assert "locked" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


@pytest.mark.parametrize("how", ["EXCLUSIVE", "DEFERRED"], ids=["a writer", "a reader"])
def test_a_run_goes_on_once_a_lock_goes(store, standin, tmp_path, how):
    with locked(store, how):
        process = start("run", sums(tmp_path / "q.jsonl", 3), *members(standin), "--store", store)
        assert "locked" in process.stderr.readline()
    process.communicate()
    assert (process.returncode, standin.stats["calls"]) == (0, 18)


def test_ctrl_c_ends_a_run_whose_store_is_locked_midway(store, standin, tmp_path):
    with start("run", sums(tmp_path / "q.jsonl", 3000), *members(standin), "--store", store) as process:
        wait_until(lambda: standin.stats["calls"])
        with locked(store):
            assert any("another process has locked" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130 and "Traceback" not in process.stderr.read()


def test_a_lock_that_stays_is_one_line_and_no_full_disk(store, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0)
    with locked(store), pytest.raises(fm.StorageError, match="locked by another process"):
        fm.Panel([Scripted("m", "1")], store=store).run(QUESTIONS)


def test_a_server_outlasts_a_long_lock_and_loses_nothing(store):
    async def serve():
        async with Service(fm.Panel([Scripted("m", "Final answer: 1")], "single", store=store)) as service:
            service.disk._patience.seconds = 0
            with locked(store):
                assert (await service.discuss(fm.Question("During?"))).answer == "1"
                with pytest.raises(fm.StorageError, match="locked"):
                    await service.disk.commit()
                assert (await service.discuss(fm.Question("Still?"))).answer == "1"
            service.disk._patience.seconds = 60
            assert (await service.discuss(fm.Question("After?"))).answer == "1"
            return await service.read(lambda history: {asked.text for asked in history.search("", ["serve"])})

    assert asyncio.run(serve()) == {"During?", "Still?", "After?"}


def test_every_connection_has_the_same_journal_and_syncs_fully(store):
    with closing(connect(store, database.Patience(store))) as db:
        assert [db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "fullfsync")] == ["truncate", 1]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_reply_is_asked_anew_once_and_still_counts_as_spent(tmp_path, caplog, damage):
    model = Scripted("m", "Final answer: 1", price=(1, 1))
    panel = fm.Panel([model], "single", store=tmp_path / "s.db", budget=1)
    first = panel.run(QUESTIONS)
    sql(panel.store, f"UPDATE calls SET completion = {damage} WHERE rowid = 2")
    sql(panel.store, "DELETE FROM results")  # or the stored verdict would do
    assert panel.run(QUESTIONS) == first == panel.run(QUESTIONS)
    assert len(model.requests) == 5 and caplog.text.count("is damaged") == 1
    assert sql(panel.store, "SELECT total(spent_usd) FROM ledger") == [
        (pytest.approx(1.25 * first.summary.paid.cost_usd),)
    ]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_result_costs_no_other_and_a_rerun_mends_it(tmp_path, caplog, damage):
    model = Scripted("m", "Final answer: 1")
    panel = fm.Panel([model], "single", store=tmp_path / "s.db")
    run = panel.run([{"id": f"q{n}", "question": text} for n, text in enumerate(QUESTIONS)]).summary.run
    sql(panel.store, f"UPDATE results SET details = {damage} WHERE position = 0")
    with History(panel.store) as history:
        assert [result.verdict.id for result in history.results(run)] == ["q1", "q2", "q3"]
        assert history.settled(run) == 4 and f"{run}/q0 is damaged" in caplog.text
        assert [*history.search("", ["run"]), *history.with_same_opening(run, ["run"])] == []
        with pytest.raises(fm.StorageError, match="cannot be read"):
            history.result(f"{run}/q0")
        panel.run([{"id": f"q{n}", "question": text} for n, text in enumerate(QUESTIONS)])
        assert len(list(history.results(run))) == len(model.requests) == 4


def test_no_command_gives_a_traceback_on_damage(standin, tmp_path):
    store, out = tmp_path / "s.db", tmp_path / "out.jsonl"
    run = ["run", sums(tmp_path / "q.jsonl", 4), *members(standin), "--store", store, "--out", out]
    folkmoot(*run)
    ((id,),) = sql(store, "SELECT id FROM runs")
    sql(store, "UPDATE results SET details = '{' WHERE position = 1")
    for command in (["show", id], ["report", id, "--out", tmp_path / "report.html"]):
        done = folkmoot(*command, "--store", store)
        assert done.returncode == 0 and done.stderr.count("q1 is damaged") == 1, done.stderr
    sql(store, "UPDATE runs SET setup = '{'")
    assert "damaged" in folkmoot("show", "--store", store).stderr
    assert folkmoot(*run).returncode == 0 and len(read_rows(out)) == 4
    assert folkmoot("show", id, "--store", store).stderr == ""


def test_a_damaged_question_is_left_out_and_a_rerun_mends_it(tmp_path):
    panel = fm.Panel([Scripted("m", "Final answer: 1")], "single", store=tmp_path / "s.db")
    run = panel.run(QUESTIONS).summary.run
    sql(panel.store, "UPDATE questions SET details = '[' WHERE text LIKE '%2 + 7?'")
    with History(panel.store) as history:
        assert len(list(history.results(run))) == 3
        panel.run(QUESTIONS)
        assert len(list(history.results(run))) == 4


def test_a_damaged_title_hides_no_run(store):
    sql(store, "UPDATE runs SET title = CAST(x'ff41' AS TEXT)")
    with History(store) as history:
        assert [run.title for run in history.runs()] == ["\ufffdA"]


def test_a_damaged_file_is_refused_with_a_cure_before_any_call(store):
    ((page,),) = sql(store, "PRAGMA page_size")
    data, model = store.read_bytes(), Scripted("m", "1")
    store.write_bytes(data[:page].ljust(len(data), b"\xff"))
    with pytest.raises(fm.StorageError, match=r"is damaged\. .* --store"):
        fm.Panel([model], store=store).run(QUESTIONS)
    assert not model.requests
