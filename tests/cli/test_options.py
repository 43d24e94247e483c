"""An option is obeyed or refused."""

from pathlib import Path

import pytest
from aiohttp import web
from command import members, read_rows, sums


@pytest.fixture(autouse=True)
def files(cli, standin):
    sums(Path("q.jsonl"), 2)
    Path("grid.toml").write_text('data = "q.jsonl"\nmethods = ["vote"]\n')
    cli("ask", *members(standin), "--method", "debate", "--set", "rounds=1", "--save", "mine")


def sent(standin, field):
    return {(request.body["model"], request.body.get(field)) for request in standin.requests}


@pytest.mark.parametrize("source", ["typed", "in the file", "default"])
def test_a_saved_panel_in_a_grid_takes_what_is_typed(cli, standin, source):
    if source == "in the file":
        Path("grid.toml").write_text('data = "q.jsonl"\n[panels]\nmine = "mine"\n')
    if source == "default":
        cli("ask", "--panel", "mine", "--save", "default")
    job = ["run", "--config", "grid.toml", *(["--panel", "mine"] if source == "typed" else []), "--out", "o.jsonl"]
    assert cli(*job, "--param", "temperature=0.25", "--persona", "b=A poet.", "--price", "c=1,1").status == 0
    assert sent(standin, "temperature") == {(name, 0.25) for name in "abc"}
    assert {r.body["model"] for r in standin.requests if r.body["messages"][0]["content"] == "A poet."} == {"b"}
    assert cli(*job, "--param", "max_tokens=50", *(f"--price={name}=10,0" for name in "abc")).status == 0
    assert standin.requests[-1].body["max_tokens"] == 50
    assert all(row["cost_usd"] == pytest.approx(row["input_tokens"] / 1e5) for row in read_rows(Path("o.jsonl")))
    assert cli(*job, "--method", "single").status == 0
    assert [row["calls"] for row in read_rows(Path("o.jsonl"))] == [1, 1]


def test_set_and_quorum_reach_a_saved_panel_in_a_grid(cli):
    job = ["run", "--config", "grid.toml", "--panel", "mine", "--out", "o.jsonl"]
    assert "keeps its own method" in cli(*job, "--set", "rounds=0").err
    assert [row["calls"] for row in read_rows(Path("o.jsonl"))] == [3, 3]
    assert "The quorum is 9" in cli(*job, "--quorum", 9).err


def test_what_is_typed_wins_over_a_data_sets_own_and_a_varied_field(cli, standin):
    Path("t.csv").write_text("ask,gold,other\nWhy?,1,2\n")
    own = '{ source = "t.csv", instruction = "Theirs.", columns = { question = "ask" } }'
    Path("grid.toml").write_text(f'methods = ["single"]\nparams = {{ temperature = [0, 1] }}\n[datasets]\nt = {own}\n')
    typed = ["--instruction", "Mine.", "--column", "answer=other", "--param", "temperature=0.5"]
    assert (
        cli("run", "--config", "grid.toml", "--panel", "mine", "--method", "single", *typed, "--out", "o.jsonl").status
        == 0
    )
    assert [(row["arm"], row["reference"]) for row in read_rows(Path("o.jsonl"))] == [("single", "2")]
    assert standin.requests[0].body["messages"][0]["content"].startswith("Mine.")


def test_a_judge_takes_only_the_fields_that_name_it(cli, standin):
    rubric = '[rubrics]\nclear = "Is it clear?"\n'
    Path("grid.toml").write_text(f'data = "q.jsonl"\njudge = "{standin.spec("j")}"\nmetrics = ["clear"]\n{rubric}')
    cli("run", "--config", "grid.toml", *members(standin, "a"), "--param", "top_p=0.5", "--param", "j:temperature=0.25")
    assert sent(standin, "top_p") == {("a", 0.5), ("j", None)} and ("j", 0.25) in sent(standin, "temperature")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run q.jsonl --panel mine --review-unsure 5", "Add --review FILE"),
        ("run q.jsonl --panel mine --column answer=id --column answer=answer", "two columns for answer"),
        ("run q.jsonl --panel mine --ray auto", "--ray does not go"),
        ("run gsm8k --panel mine --sheet A", "Only an XLSX file has sheets"),
        ("run q.jsonl --panel p.json --out p.json", "never overwritten"),
        ("run --config grid.toml --panel mine --ray auto", "--ray does not go"),
        ("run --config grid.toml --panel mine -m ollama/a", "both name the members"),
        ("run --config grid.toml --panel mine --same-spend", "--same-spend does not go"),
        ("run --config grid.toml -m ollama/a --set rounds=1", "--set does not go"),
        ("run --config grid.toml --panel mine --review r.csv", "not an experiment"),
        ("run --config grid.toml --panel mine --no-wait", "No such option"),
        ("run q.jsonl --model_name a -m ollama/a", "-m does not go with --model_name"),
        ("run q.jsonl --num_samples 1 --limit 2", "--limit does not go with --num_samples"),
        ("run q.jsonl --max_turns 1 --set max_turns=2", "--set max_turns does not go"),
        (
            "run q.jsonl --num_agents 1 --output_json_file_path o.json --task_instruction_prompt Add. "
            "-m ollama/a -m ollama/b",
            "2 models are named for 1",
        ),
        ("ask --panel mine --save other --instruction Hush", "--instruction does not go"),
        ("ask --panel mine --save other --seed 0", "--seed does not go"),
        ("ask --panel mine --save other --no-wait", "--no-wait does not go"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(cli, standin, line, cause):
    done = cli(*line.split())
    assert (done.status, standin.stats["calls"]) == (2, 0) and cause in done.err.splitlines()[-1]


def test_the_same_command_resumes_with_a_review_file(cli, standin):
    job = ["run", "q.jsonl", "--panel", "mine", "--out", "o.jsonl", "--review", "r.jsonl"]
    standin.reply = lambda _, body: web.json_response({}, status=400) if "What is 1" in str(body) else None
    assert cli(*job).status == 1
    standin.reply = lambda *_: None
    assert cli(*job).status == 0
    assert [len(read_rows(path)) for path in sorted(Path().glob("[or]*"))] == [2, 2]
