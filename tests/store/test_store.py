import asyncio
import sqlite3
from contextlib import closing

import pytest
from command import members, read_rows, start, sums

import folkmoot as fm
from folkmoot.server.service import Service
from folkmoot.store import Disk
from folkmoot.testing import Scripted


def query(path, statement):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchone()


def test_the_store_has_a_version_and_no_write_ahead_log(tmp_path):
    fm.Panel([Scripted("m", "1")], store=tmp_path / "s.db").ask("How many?")
    assert query(tmp_path / "s.db", "PRAGMA user_version") == (2,)
    assert query(tmp_path / "s.db", "PRAGMA journal_mode") == ("delete",)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("PRAGMA user_version = 99", "Upgrade folkmoot"), ("PRAGMA application_id = 0", "another program")],
)
def test_a_newer_or_foreign_database_is_left_alone(tmp_path, statement, cause):
    model = Scripted("m", "1")
    panel = fm.Panel([model], store=tmp_path / "s.db")
    panel.ask("How many?")
    query(panel.store, statement)
    before = panel.store.read_bytes()
    with pytest.raises(fm.InputError, match=cause):
        panel.ask("How many?")
    assert panel.store.read_bytes() == before and len(model.requests) == 1


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("My only copy. " * 100)
    with pytest.raises(fm.InputError, match="not a database"):
        fm.Panel([Scripted("m", "1")], store=notes).ask("How many?")
    assert notes.read_text() == "My only copy. " * 100


def test_processes_share_one_new_store(standin, tmp_path):
    data, store = sums(tmp_path / "q.jsonl", 60), tmp_path / "s.db"
    outs = [tmp_path / f"{seed}.jsonl" for seed in range(3)]
    jobs = [
        start("run", data, *members(standin), "--store", store, "--seed", s, "--out", out) for s, out in enumerate(outs)
    ]
    assert [(job.communicate()[1], job.returncode)[1] for job in jobs] == [0, 0, 0]
    assert all(row["correct"] for out in outs for row in read_rows(out))
    assert query(store, "SELECT count(*) FROM calls") == (3 * 60 * 6,)
    assert query(store, "PRAGMA integrity_check") == ("ok",)


@pytest.fixture
def small_disk(monkeypatch):
    """SQLite's limit on pages gives the real "disk is full" error. A test sets the limit for each write to come."""
    write, pages = Disk._write, [10**6]

    def limited(disk, batch):
        disk._db.execute(f"PRAGMA max_page_count = {pages[0]}")
        write(disk, batch)

    monkeypatch.setattr(Disk, "_write", limited)
    return pages


def test_a_full_disk_stops_the_run_and_loses_only_the_calls_in_flight(standin, tmp_path, small_disk):
    standin.delay, small_disk[0] = 0.01, 60
    data = sums(tmp_path / "q.jsonl", 300)
    panel = fm.Panel([standin.spec(name) for name in "abc"], store=tmp_path / "s.db", concurrency=4)
    with pytest.raises(fm.StorageError, match="disk is full"):
        panel.run(data, out=tmp_path / "out.csv")
    (kept,) = query(panel.store, "SELECT count(*) FROM calls")
    lost = standin.stats["calls"] - kept
    assert 0 < kept < 1800 and lost <= 3 * 8 and not (tmp_path / "out.csv").exists()
    small_disk[0] = 10**6
    panel.run(data)
    assert standin.stats["calls"] == 1800 + lost


def test_a_server_goes_on_and_loses_nothing_once_a_full_disk_has_room(tmp_path, small_disk):
    model = Scripted("m", "Final answer: 1")
    panel = fm.Panel([model], "single", store=tmp_path / "s.db")

    async def serve():
        async with Service(panel) as service:
            small_disk[0] = 1
            await service.discuss(fm.Question("During?", context="long " * 9000))
            with pytest.raises(fm.StorageError, match="disk is full"):
                await service.runtime.flush()
            with pytest.raises(fm.StorageError, match="disk is full"):
                await service.discuss(fm.Question("Refused?"))
            small_disk[0] = 10**6
            await service.discuss(fm.Question("After?"))

    asyncio.run(serve())
    with fm.History(panel.store) as history:
        assert [asked.text for asked in history.search("", ["serve"])] == ["After?", "During?"]
    assert len(model.requests) == 2
