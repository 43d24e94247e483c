import asyncio
import signal
import sqlite3
from contextlib import closing

import pytest
from command import members, read_rows, start, sums, wait_until

import folkmoot as fm
from folkmoot.core import Image
from folkmoot.core.messages import ImageSource
from folkmoot.server.service import Service
from folkmoot.store import Disk
from folkmoot.testing import Scripted


def query(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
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


def state(store):
    with fm.History(store) as history:
        return history.runs()[0].state


def test_only_the_owner_can_read_the_store_and_panels(tmp_path):
    panel = fm.Panel(["a@http://127.0.0.1:9/v1"], store=tmp_path / "new" / "deep" / "s.db")
    panel.save("team"), panel.save(tmp_path / "new" / "team.toml")
    panel.save("old").chmod(0o644)
    fm.Panel.load("old")
    fm.Panel([Scripted("m", "1")], store=panel.store).ask("How many?")
    made = list(tmp_path.rglob("*"))
    assert {"s.db", "s.db-journal", "team.toml", "deep"} <= {path.name for path in made}
    assert [path for path in made if path.stat().st_mode & 0o077 and path.parent.name != "written"] == []


def test_a_run_says_how_it_ended(tmp_path):
    store, seen = tmp_path / "s.db", []

    def refuse(request):
        raise fm.ModelError("No.", "fatal")

    async def crash(discussion):
        raise ZeroDivisionError

    fm.Panel([Scripted("m", lambda _: seen.append(state(store)) or "1")], "single", store=store).run(["One?"])
    assert (seen[0], state(store)) == ("running", "finished")
    fm.Panel([Scripted("m", "1", price=(1, 1))], "single", store=store, budget=0.0001).run(["Two?"])
    assert state(store) == "stopped"
    fm.Panel([Scripted("m", refuse)], "single", store=store).run(["Three?"])
    assert state(store) == "failed"
    with pytest.raises(ZeroDivisionError):
        fm.Panel([Scripted("m", "1")], crash, store=store).run(["Four?"])
    assert state(store) == "failed"
    assert query(store, "SELECT DISTINCT version FROM runs") == (fm.__version__,)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_run_whose_process_ended_is_stopped(standin, tmp_path, how):
    standin.delay, store = 0.05, tmp_path / "s.db"
    with start("run", sums(tmp_path / "q.jsonl", 3000), *members(standin), "--store", store) as process:
        wait_until(lambda: standin.stats["calls"])
        assert state(store) == "running"
        process.send_signal(how)
        process.communicate()
    assert state(store) == "stopped"


@pytest.mark.parametrize(("silent", "expected"), [(20, "running"), (200, "stopped")])
def test_a_run_on_another_machine_is_judged_by_its_silence(tmp_path, silent, expected):
    fm.Panel([Scripted("m", "1")], store=(store := tmp_path / "s.db")).ask("How many?")
    query(store, f"UPDATE runs SET state = 'running', process = 'far:1', seen_at = seen_at - {silent}")
    assert state(store) == expected


def test_a_rerun_keeps_the_scores_of_unchanged_answers(tmp_path):
    down = {"Two?"}

    def reply(request):
        if any(text in request.messages[-1].text for text in down):
            raise fm.ModelError("No.", "refused")
        return "Final answer: 1"

    panel = fm.Panel([Scripted("m", reply)], "single", store=tmp_path / "s.db")
    run = panel.run(["One?", "Two?"]).summary.run
    with fm.History(panel.store) as history:
        history.add_scores(run, {0: {"length": 0.5}, 1: {"length": 0}})
        down.clear()
        panel.run(["One?", "Two?"])
        assert [result.scores for result in history.results(run)] == [{"length": 0.5}, {}]


@pytest.mark.parametrize("corrected", ["7", ["1", "one"]])
def test_a_rerun_drops_the_scores_of_a_corrected_reference(tmp_path, corrected):
    panel = fm.Panel([Scripted("m", "Final answer: 1")], "single", store=tmp_path / "s.db")
    rows = [{"question": f"Who is number {n}?", "answer": "1"} for n in range(2)]
    run = panel.run(rows, answer_type="text").summary.run
    with fm.History(panel.store) as history:
        history.add_scores(run, {0: {"squad": 1.0}, 1: {"squad": 1.0}})
        assert panel.run([rows[0] | {"answer": corrected}, rows[1]], answer_type="text").summary.run == run
        assert [result.scores for result in history.results(run)] == [{}, {"squad": 1.0}]


def test_a_context_or_image_is_stored_once_and_read_back_whole(tmp_path):
    context, image = (
        "Ä <context>\nx\n</context> " * 20_000,
        Image(ImageSource("data:image/png;base64," + "A" * 400_000)),
    )
    panel = fm.Panel([Scripted("m", "Final answer: 1")], "single", store=tmp_path / "s.db")
    run = panel.run([f"Row {n}?" for n in range(20)], context=context.strip()).summary.run
    last = panel.ask(fm.Question("What is it?", context=context.strip(), images=(image,)))
    for _ in range(3):
        last = panel.ask("Why?", follows=last)
    assert panel.store.stat().st_size < 1.3 * (len(context) + 400_000)
    with fm.History(panel.store) as history:
        assert len({id(result.question.context) for result in list(history.results(run))}) == 1
        opening = history.result(last.id).question.turns[0]
    assert context.strip() in opening.text and opening.attachments == (image,)


def test_a_newer_release_that_upgrades_the_store_stops_this_one(tmp_path):
    def reply(request):
        query(tmp_path / "s.db", "PRAGMA user_version = 3")
        return "1"

    with pytest.raises(fm.InputError, match="Upgrade folkmoot"):
        fm.Panel([Scripted("m", reply)], "single", store=tmp_path / "s.db").run(["One?"])
    assert query(tmp_path / "s.db", "SELECT count(*) FROM calls") == (0,)
