import json
import os
import socket
import subprocess
import sys

import pytest
from command import folkmoot, members, on_terminal, sums

from folkmoot.testing import StandIn


def test_ask_prints_progress_apart_from_the_answer_and_show_finds_it(standin):
    done = folkmoot("ask", "What is 2 + 3?", *members(standin, price="1,2"))
    assert done.returncode == 0 and "round 1  b: 5" in done.stderr
    assert all(text in done.stdout for text in ("Answer: 5", "100% of members agree", "Dissent", "6 calls", "$0.00"))
    transcript = folkmoot("show", done.stderr.partition("folkmoot show ")[2].split()[0]).stdout
    assert transcript.count("Final answer:") == 6 and "What is 2 + 3?" in folkmoot("show").stdout


def test_json_holds_the_documented_keys(standin):
    done = folkmoot("ask", "-", "--choice", "red", "--choice", "blue", *members(standin), "--json", stdin="Which?")
    verdict = json.loads(done.stdout)
    assert verdict["choice"] == {"A": "red", "B": "blue"}[verdict["answer"]] and verdict["cost_usd"] is None
    assert verdict.keys() >= {"id", "confidence", "status", "calls", "input_tokens", "output_tokens"}


def test_a_document_a_follow_up_and_a_saved_panel(standin, tmp_path):
    (tmp_path / "notes.txt").write_text("From the file.")
    contexts = ("--context", "-", "--context", tmp_path / "notes.txt")
    first = folkmoot(
        "ask", "Is it safe?", *contexts, "-m", standin.spec("a"), "--save", "default", "--json", stdin="A diff."
    )
    assert folkmoot("ask", "Something else?").returncode == 0
    assert folkmoot("ask", "--continue", json.loads(first.stdout)["id"], "Why?").returncode == 0
    assert folkmoot("ask", "--continue", "Sure?").returncode == 0
    turns = [message["content"] for message in standin.requests[-1].body["messages"]]
    assert len(turns) == 5 and "A diff." in turns[0] and "From the file." in turns[0] and turns[2] == "Why?"


@pytest.mark.parametrize("question", ["100000", "facade", "123456789012"])
def test_a_follow_up_that_looks_like_an_id_is_the_question(standin, question):
    first = json.loads(folkmoot("ask", *members(standin), "--json", "What is 2 + 3?").stdout)["id"]
    for words in (["--continue", question], [question, "--continue", first[:6]]):
        assert json.loads(folkmoot("ask", *members(standin), "--json", *words).stdout)["question"] == question
        assert "What is 2 + 3?" in str(standin.requests[-1].body)
    assert "Give one question" in folkmoot("ask", *members(standin), "--continue", "0123456789ab").stderr


def test_options_reach_only_the_member_that_they_name(standin):
    options = ["--param", f"{standin.spec('a')}:temperature=0", "--param", "temperature=1", "--persona", "b#2=A poet."]
    assert folkmoot("ask", "What is 1 + 1?", *members(standin, "abb"), "--method", "vote", *options).returncode == 0
    sent = sorted((r.body["model"], r.body["temperature"], r.body["messages"][0]["role"]) for r in standin.requests)
    assert sent == [("a", 0, "user"), ("b", 1, "system"), ("b", 1, "user")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-m", "opnai/gpt-5"], "Did you mean 'openai'"),
        (["-m", "openai/gpt-5"], "OPENAI_API_KEY"),
        (["--method", "debait"], "Did you mean 'debate'"),
        (["--set", "round=1"], "Did you mean 'rounds'"),
        (["--set", "rounds=-1"], ">= 0"),
        (["--price", "z=1,1"], "Unknown member 'z'"),
        (["--budget", "1"], "--price a=IN,OUT"),
        (["--budget", "lots"], "--budget"),
        (["--field", "topic:colour"], "Unknown answer type"),
        (["--context", "missing.txt"], "Cannot read missing.txt"),
        (["--continue"], "no earlier question"),
        (["--continue=0123456789ab"], "No run has an id"),
        (["--colour"], "No such option"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(standin, options, cause):
    done = folkmoot("ask", "Why?", *members(standin), *options)
    assert (done.returncode, done.stdout, standin.stats["calls"]) == (2, "", 0)
    assert cause in done.stderr and done.stderr.count("\n") == 1


def test_a_key_reaches_only_its_own_host_and_is_written_nowhere(standin, tmp_path, monkeypatch):
    key = "sk-proj-0123456789abcdef"
    with StandIn(key="another-key") as provider:  # refuses the key, and echoes it back
        monkeypatch.setenv("OPENAI_API_KEY", key)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        panel = ["-m", "openai/gpt-4o-mini", *members(standin, "ab"), "--budget", "inf", "--save", "mine"]
        runs = [
            folkmoot("ask", "Why?", *panel),
            folkmoot("run", sums(tmp_path / "q.jsonl", 3), *panel, "--out", tmp_path / "out.csv"),
        ]
        assert provider.requests[0].headers["Authorization"] == f"Bearer {key}"
    assert all("Incorrect API key" in done.stdout and key not in done.stdout + done.stderr for done in runs)
    assert not any("Authorization" in request.headers for request in standin.requests)
    assert not any(key.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_models_control_characters_reach_neither_a_terminal_nor_a_pipe(standin):
    standin.reply = lambda model, body: f"\x1b]0;owned\x07 \x9b2J [red]{model}\nFinal answer: \x1b[5m{model}\x9b"
    arguments = ("ask", "Why?", *members(standin, "ab"))
    status, screen = on_terminal(*arguments)
    assert status == 0 and "[red]a" in screen and "\x1b[1m" in screen
    assert not any(code in screen for code in ("\x1b]0", "\x07", "\x9b", "\x1b[5m"))
    assert "\x1b[1m" not in on_terminal(*arguments, NO_COLOR="1")[1]
    for done in (folkmoot(*arguments), folkmoot(*arguments, "--json"), folkmoot("show")):
        assert done.stdout and not any(code in done.stdout + done.stderr for code in "\x1b\x07\x9b")


@pytest.mark.parametrize(("keys", "status", "calls"), [(b"y\n", 0, 6), (b"\n", 2, 0)])
def test_a_dear_question_asks_first_on_a_terminal(standin, keys, status, calls):
    found, screen = on_terminal("ask", "What is 1 + 1?", *members(standin, price="100,500"), keys=keys)
    assert (found, standin.stats["calls"]) == (status, calls) and "Go on?" in screen


def test_models_and_methods_say_what_can_be_named(standin):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        listing = folkmoot(
            "models", "-m", standin.spec("standin"), "-m", f"x@http://127.0.0.1:{closed.getsockname()[1]}/v1"
        )
    assert ["no answer" in line for line in listing.stdout.splitlines()] == [False, True]
    assert "debate" in folkmoot("methods").stdout
    assert folkmoot("methods", "debate", "--set", "rounds=3").stdout.split()[-1] == "12"


def test_the_shell_completes_method_names(tmp_path):
    variables = {"_FOLKMOOT_COMPLETE": "bash_complete", "COMP_WORDS": "folkmoot ask --method deb", "COMP_CWORD": "3"}
    assert folkmoot(env=os.environ | variables).stdout.split() == ["plain,debate"]


def test_help_and_import_load_nothing_heavy():
    script = "import sys, folkmoot.cli; print(*{'aiohttp', 'numpy', 'rich', 'folkmoot.core'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.embedded
def test_a_real_model_answers():
    seats = ["-m", "local/HuggingFaceTB/SmolLM2-135M-Instruct"] * 3
    options = ["--choice", "Mars", "--choice", "Paris", "--param", "max_tokens=32", "--set", "rounds=1", "--json"]
    verdict = json.loads(folkmoot("ask", "Which is a city?", *seats, *options).stdout)
    assert verdict["answer"] in "AB" and verdict["cost_usd"] == 0 and verdict["output_tokens"] > 0
