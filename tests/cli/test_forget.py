"""`folkmoot forget`, and the states that `show` lists."""

import json
from datetime import date, timedelta
from pathlib import Path

import pytest
from aiohttp import web
from command import members, on_terminal, start, sums, wait_until

from folkmoot.store import default_store


def is_kept(text):
    return any(text.encode() in path.read_bytes() for path in default_store().parent.iterdir() if path.is_file())


@pytest.fixture
def ask(cli, standin):
    return lambda *words: json.loads(cli("ask", *members(standin), "--json", *words).out)["id"]


def test_it_says_what_would_go_and_with_no_terminal_needs_yes(cli, ask):
    Path("notes.txt").write_text("My diagnosis. " * 100)
    private, _ = ask("Is Quentin ill?", "--context", "notes.txt"), ask("--continue", "Since Lammas?")
    ask("What is 2 + 3?")
    refused = cli("forget", private)
    assert refused.status == 2 and "--yes" in refused.err.splitlines()[-1]
    assert "Quentin" in refused.err and "Lammas" in refused.err and "2 + 3" not in refused.err
    assert all(map(is_kept, ("Quentin", "diagnosis", "Lammas")))
    assert cli("forget", private, "--yes").status == 0
    assert not any(map(is_kept, ("Quentin", "diagnosis", "Lammas")))
    assert [run["about"] for run in json.loads(cli("show", "--json").out)] == ["What is 2 + 3?"]


@pytest.mark.parametrize(("keys", "status"), [(b"y\n", 0), (b"\n", 2)])
def test_on_a_terminal_it_asks(ask, keys, status):
    ended, screen = on_terminal("forget", ask("Is Quentin ill?"), keys=keys)
    assert ended == status and "for good? [y/N]" in screen and is_kept("Quentin") == bool(status)


def test_a_follow_up_goes_alone_or_with_its_thread(cli, ask):
    first = ask("Is Quentin ill?")
    cli("forget", ask("--continue", first, "Since Lammas?"), "--yes")
    assert is_kept("Quentin") and not is_kept("Lammas")
    cli("forget", ask("--continue", first, "Since Easter?"), "--thread", "--yes")
    assert not is_kept("Quentin")


def test_one_row_of_a_run_and_all_before_a_date(cli, standin):
    cli("run", sums(Path("q.jsonl"), 3), *members(standin), "--out", "o.jsonl")
    [run] = json.loads(cli("show", "--json").out)
    assert "Loses rows" in cli("forget", f"{run['id']}/q1", "--yes").out
    assert [is_kept(f"What is {n} + 7") for n in range(3)] == [True, False, True]
    assert "nothing to forget" in cli("forget", "--before", date.today() - timedelta(1)).out
    assert cli("forget", "--before", date.today() + timedelta(2), "--yes").status == 0
    assert not is_kept("+ 7") and "Nothing yet" in cli("show").out


@pytest.mark.parametrize("size", [1, 3])
def test_a_run_says_which_other_keeps_its_questions_and_leaves_it_whole(cli, standin, size):
    for rows in (2, size):
        cli("run", sums(Path(f"q{rows}.jsonl"), rows), *members(standin), "--out", f"o{rows}.jsonl")
    going, staying = json.loads(cli("show", "--json").out)
    said = cli("forget", going["id"], "--yes").out
    assert f"Keeps a copy  q2.jsonl (run {staying['id']})" in said and "but for the copies" in said
    assert json.loads(cli("show", "--json").out) == [staying]
    assert cli("forget", staying["id"], "--yes").out.endswith("Forgotten.\n") and not is_kept("+ 7")


@pytest.mark.parametrize(
    ("words", "cause"), [([], "Name what to forget"), (["abc"], "No run has"), (["--before", "May"], "%Y-%m-%d")]
)
def test_bad_input_is_one_line(cli, words, cause):
    done = cli("forget", *words, "--yes")
    assert done.status == 2 and cause in done.err and done.err.count("\n") == 1


def test_show_says_how_each_run_stands_and_a_running_one_stays(cli, ask, standin):
    def newest():
        return next(iter(json.loads(cli("show", "--json").out)), {})

    standin.delay = 600
    with start("run", sums(Path("q.jsonl"), 2), *members(standin), "--out", "o.jsonl") as job:
        wait_until(lambda: newest().get("state") == "running")
        assert "still running" in cli("forget", newest()["id"], "--yes").err
        job.kill()
    assert newest()["state"] == "stopped" and "stopped" in cli("show", newest()["id"]).out
    with start("ask", "What is 2 + 2?", *members(standin)) as job:
        wait_until(lambda: newest()["kind"] == "ask")
        job.kill()
    assert "no verdict. Its state is: stopped" in cli("show", newest()["id"]).err
    standin.delay = 0
    ask("What is 2 + 3?")
    assert newest()["state"] == "finished"
    standin.reply = lambda *_: web.json_response({}, status=400)
    ask("What is 2 + 4?")
    assert newest()["state"] == "failed" and "failed" in cli("show").out
