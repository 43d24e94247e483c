"""What a panel keeps between calls, and that it keeps it wherever it is called from."""

import asyncio
import copy
import gc
import os
import pickle
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import folkmoot as fm
from folkmoot.testing import Scripted, StandIn

SUM = {"question": "What is 2 + 3?", "answer_type": "number"}


@pytest.fixture
def server():
    with StandIn(agree=1) as started:
        yield started


def connections(server):
    return set(server._runner.server.connections)


def program(body, *arguments):
    start = "import asyncio, gc, os, sys\nimport folkmoot as fm\npanel = fm.Panel(sys.argv[1:], 'vote')\n"
    command = [sys.executable, "-W", "error::ResourceWarning", "-c", start + textwrap.dedent(body), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    return done.stdout.split(), done.stderr


def test_blocking_asks_share_one_connection(server):
    panel, seen = fm.Panel(server.spec("a"), "single"), set()
    for _ in range(5):
        assert panel.ask(**SUM).answer == "5"
        seen |= connections(server)
    assert len(seen) == 1 and panel.replace(method="vote").ask(**SUM).calls == 1 and connections(server) == seen


def test_a_connection_that_the_server_closed_meanwhile_costs_nothing(caplog):
    with StandIn(agree=1) as server:
        panel = fm.Panel(fm.Member(server.spec("a"), price=(1, 2)), "single", budget=1)
        panel.ask(**SUM)
    with StandIn(agree=1, port=int(server.url.rpartition(":")[2].removesuffix("/v1"))) as again:
        assert panel.ask(**SUM).answer == "5" and again.stats["calls"] == 1
    assert not caplog.records


def test_a_member_that_was_down_gets_another_chance():
    def reply(request):
        if down:
            raise fm.ModelError("No credit left.", "fatal")
        return "Final answer: 5"

    panel, down = fm.Panel(Scripted("a", reply), "single"), True
    assert panel.ask(**SUM).status == "failed"
    down = False
    assert panel.ask(**SUM).answer == "5"


def test_one_panel_serves_threads_loops_and_a_notebook(server):
    panel, heard = fm.Panel([server.spec("a"), server.spec("b")]), set()

    async def notebook():
        return panel.ask(**SUM)

    with ThreadPoolExecutor(4) as threads:
        verdicts = list(threads.map(lambda _: panel.ask(**SUM), range(8)))
    verdicts += [asyncio.run(panel.ask_async(**SUM)), asyncio.run(panel.ask_async(**SUM)), asyncio.run(notebook())]
    verdicts.append(panel.ask(**SUM, on_event=lambda _: heard.add(threading.current_thread())))
    assert [verdict.answer for verdict in verdicts] == ["5"] * 12 and heard == {threading.current_thread()}
    with fm.History() as history:
        assert {run.state for run in history.runs()} == {"finished"} and len(history.runs()) == 12


@pytest.mark.parametrize(
    "ask",
    [
        "panel.ask('What is 2 + 3?')",
        "asyncio.run(panel.ask_async('What is 2 + 3?'))",
        "(loop := asyncio.new_event_loop()).run_until_complete(panel.ask_async('Why?')); del panel; loop.close()",
    ],
)
def test_a_program_ends_without_a_word(server, ask):
    assert program(f"{ask}\nprint('done')", server.spec("a")) == (["done"], "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_and_its_parent_both_go_on_asking(server):
    body = """
    def ask():
        print(panel.ask('What is 2 + 3?', answer_type='number').answer, flush=True)
    ask()
    if not os.fork():
        sys.exit(ask())
    os.wait()
    ask()
    """
    printed, said = program(body, server.spec("a"))
    assert printed == ["5"] * 3 and "Traceback" not in said


@pytest.mark.skipif(sys.platform != "linux", reason="counts open files")
def test_neither_many_asks_at_once_nor_many_panels_run_out_of_files(server):
    body = """
    import resource
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    async def all_at_once():
        return await asyncio.gather(*(panel.ask_async(f'What is {n} + 3?') for n in range(1000)))
    print(sum(verdict.status == 'answered' for verdict in asyncio.run(all_at_once())))
    gc.disable()
    print(sum(fm.Panel(sys.argv[1], 'vote').ask('What is 2 + 3?').status == 'answered' for _ in range(100)))
    """
    assert program(body, server.spec("a")) == (["1000", "100"], "")


def test_an_interrupt_inside_a_finalizer_stops_the_run_without_noise():
    body = """
    import signal, weakref
    class Thing: pass
    async def interrupted(d):
        weakref.finalize(Thing(), signal.raise_signal, signal.SIGINT)
        await asyncio.sleep(300)
    try:
        panel.replace(method=interrupted).ask('Why?')
    except KeyboardInterrupt:
        with fm.History() as history:
            print(history.runs()[0].state)
    """
    assert program(body, "a@http://127.0.0.1:9/v1") == (["stopped"], "")


def test_the_garbage_collector_is_left_alone():
    thresholds = []
    fm.Panel(Scripted("a", "Yes."), "single").ask("Why?", on_event=lambda _: thresholds.append(gc.get_threshold()))
    assert set(thresholds) == {gc.get_threshold()}


def test_a_panel_does_not_change_but_gives_a_changed_one(tmp_path):
    panel = fm.Panel([Scripted("a", "Yes.")], "vote", budget=2, seed=1)
    with pytest.raises(AttributeError, match=r"panel.replace\(budget="):
        panel.budget = 3
    changed = panel.replace(budget=None, method="single")
    assert (changed.budget, changed.seed, changed.method.name, panel.budget) == (None, 1, "single", 2)
    assert changed.runtime is panel.runtime and panel.replace(store=tmp_path / "b.db").store == tmp_path / "b.db"
    with pytest.raises(fm.InputError, match=r"Panel\(..., seed=...\)"):
        panel.run(["Why?"], seed=3)


def test_a_run_has_events_results_and_frames():
    panel, events, results = fm.Panel([Scripted("a", "Final answer: 5")], "vote"), [], []
    rows = [{"id": name, "question": f"What is {name}?", "answer": 5} for name in "xy"]
    table = panel.run(rows, on_event=events.append, on_result=lambda item, result: results.append(result.correct))
    assert {(e.run, e.question) for e in events if e.kind == "reply"} == {(table.summary.run, name) for name in "xy"}
    assert results == [True, True] and [record.question_id for record in table.outcomes] == ["x", "y"]
    assert list(table.to_pandas()["answer"]) == table.to_polars()["answer"].to_list() == ["5", "5"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory")
def test_a_large_context_costs_its_size_once(tmp_path):
    body = f"""
    class Reader(fm.Model):
        name = 'reader'
        async def complete(self, request, on_text=None):
            await asyncio.sleep(0.01)
            return fm.Completion('Final answer: 5')
    panel = fm.Panel([Reader()] * 3, 'vote', store={str(tmp_path / "big.db")!r})
    table = panel.run([f'What is {{n}} + 3?' for n in range(24)], context='The goose’s counted. ' * 860_000)
    print(len(table), next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])
    """
    (rows, kilobytes), _ = program(body, "a@http://127.0.0.1:9/v1")
    assert rows == "24" and int(kilobytes) < 400_000
    assert sum(file.stat().st_size for file in tmp_path.glob("big.db*")) < 30e6


def test_a_table_can_be_pickled_and_a_panel_copied():
    panel = copy.deepcopy(fm.Panel([Scripted(name, "Final answer: 2") for name in "ab"], fm.debate(rounds=1)))
    table = panel.run([{"question": "What is 1 + 1?", "answer": 2}])
    assert len(list(table.outcomes)) == 1
    again = pickle.loads(pickle.dumps(table))
    assert again == table and again.summary.statuses["answered"] == 1


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_input_is_not_overwritten_under_another_name(tmp_path, link):
    (tmp_path / "in.csv").write_text("question\nWhy?\n")
    link(tmp_path / "in.csv", tmp_path / "out.csv")
    with pytest.raises(fm.InputError, match="never overwritten"):
        fm.Panel(Scripted("a", "So.")).run(tmp_path / "in.csv", out=tmp_path / "out.csv")
