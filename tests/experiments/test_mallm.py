import json
from pathlib import Path

import pytest
from aiohttp import web
from hubfolders import repository

from folkmoot.experiments.mallm.evaluation import evaluate
from folkmoot.experiments.mallm.keys import KEYS
from folkmoot.experiments.outcomes import load_outcomes, rescore
from folkmoot.report import analyse
from folkmoot.testing import StandIn

KEY = "sk-first-secret-0123456789"
RECORD = {
    *("dataset", "exampleId", "datasetId", "instruction", "input", "context", "references", "metadata"),
    *("coordinatorId", "paradigm", "personas", "persona_diversity", "finalAnswer", "decisionSuccess", "turns"),
    *("clockSeconds", "agreements", "votesEachTurn", "challengedAnswers", "globalMemory", "agentMemory"),
    *("judgements", "judged_solutions"),
}
MESSAGE = {
    *("message_id", "turn", "agent_id", "persona", "contribution", "message", "agreement", "solution"),
    *("memory_ids", "additional_args"),
}
CHALLENGES = {
    *("answer", "wrong_answer", "irrelevant_answer", "additional_information"),
    *(f"challenged_answers{end}" for end in ("", "_history", "_wrong", "_irrelevant", "_additional_information")),
}


def write(name, value):
    Path(name).write_text(json.dumps(value, indent=2))
    return name


def read(name):
    return json.loads(Path(name).read_text())


def example(n):
    return {
        "example_id": f"e{n}",
        "dataset_id": str(n),
        "inputs": [f"What is {n} + 7?\n\nA) {n + 7}\nB) {n + 8}\nC) {n + 9}"],
        "context": ["Whole numbers."],
        "references": [f"A) {n + 7}"],
        "metadata": {"n": n},
    }


@pytest.fixture
def common(cli, standin):
    """The input is spread over many lines, which MALLM would take for the name of a hub data set."""
    return {
        "input_json_file_path": write("in.json", [example(n) for n in range(6)]),
        "output_json_file_path": "out.json",
        "task_instruction_prompt": "Pick the sum.",
        "endpoint_url": standin.url,
        "model_name": "a",
        "agent_generator": "nopersona",
        "num_samples": 2,
    }


def test_a_batch_writes_every_field(cli, standin, common):
    runs = [
        {"output_json_file_path": "results/base.json", "use_baseline": True},
        {
            "output_json_file_path": "results/vote.json",
            "decision_protocol": "ranked_voting",
            "agent_generators_list": ["expert", "nopersona", "ipip"],
            "max_turns": 2,
            "all_agents_generate_draft": True,
            "voting_protocols_with_alterations": True,
            "challenge_final_results": True,
            "judge_intervention": "policy",
            "judge_always_intervene": True,
            "judge_metric": "multichoice",
            "use_ablation": True,
        },
    ]
    letters = iter("ABC" * 999)
    standin.reply = lambda _, body: None if "Candidate" in str(body) else f"So.\nFinal answer: {next(letters)}"
    batch = {"name": "trial", "repeats": 2, "common": common | {"num_samples": 1}, "runs": runs}
    done = cli("run", "--config", write("batch.json", batch), "--extensive")
    assert done.status == 0, done.err
    assert {request.body["max_tokens"] for request in standin.requests} == {1024}
    stems = [f"{run}_trial_repeat{k}" for run in ("base", "vote") for k in (1, 2)]
    stems += [f"{stem}-ablation" for stem in stems[2:]]
    written = {f"{stem}{end}.json" for stem in stems for end in ("", "-eval", "-stats")}
    assert {path.name for path in Path("results").iterdir()} == written

    [record] = read("results/vote_trial_repeat2.json")
    assert record.keys() == RECORD | {"folkmoot"}
    given = example(0)
    assert [record[k] for k in ("exampleId", "datasetId", "input", "context", "references", "metadata")] == [
        *given.values()
    ]
    assert record["finalAnswer"] in ("A) 7", "B) 8", "C) 9")
    assert [set(p) for p in record["personas"]] == [{"agentId", "model", "persona", "personaDescription"}] * 3
    agents = [persona["agentId"] for persona in record["personas"]]
    messages = record["globalMemory"]
    assert [set(message) for message in messages] == [MESSAGE] * 6
    assert [(m["message_id"], m["turn"], m["agent_id"]) for m in messages] == [
        (n, 1 + n // 3, agents[n % 3]) for n in range(6)
    ]
    assert len(record["agentMemory"]) == 3 and record["turns"] == 2
    stance = {"agreement", "response", "solution", "agent_id", "persona", "message_id"}
    assert [set(each) for each in record["agreements"]] == [stance] * 3
    votes = record["votesEachTurn"]["2"]
    assert set(votes) == {"answers", "type", "voting_process_string", "alterations"}
    assert {"anonymous", "public", "history", "confidence"} <= set(votes["alterations"])
    ballot = votes["alterations"]["anonymous"]
    assert set(ballot) == {"votes", "most_voted", "final_answer", "agreed"}
    assert votes["answers"][ballot["most_voted"]] == ballot["final_answer"] == record["finalAnswer"]
    assert [vote[0] for vote in ballot["votes"]] == [ballot["most_voted"]] * 3
    assert set(record["challengedAnswers"]) == CHALLENGES
    assert list(record["challengedAnswers"]["challenged_answers"]) == agents
    assert (len(record["judgements"]), len(record["judged_solutions"])) == (1, 2)

    [base] = read("results/base_trial_repeat1.json")
    assert base.keys() == record.keys() and base["globalMemory"] is None and base["finalAnswer"]
    [scored] = read("results/vote_trial_repeat2-eval.json")
    assert scored["scores"]["correct"] is scored["scores"]["correct-anonymous"] is (record["finalAnswer"] == "A) 7")
    stats = read("results/vote_trial_repeat2-stats.json")["correct"]
    assert list(stats) == [
        *("dataSize", "sampleSize", "scores", "averageScore", "stdDevScore", "averageScoresPerTurnAggregated")
    ]
    assert stats["averageScoresPerTurnAggregated"] == {"1": 0.3333, "2": 0.3333}

    outcomes = load_outcomes("results")
    assert [(arm.name, arm.repeats) for arm in outcomes.arms] == [("base", 2), ("vote", 2), ("vote-ablation", 2)]
    assert cli("report", "results").status == 0


def test_all_42_keys_work_as_flags(cli, standin, common):
    unset = ("task_instruction_prompt_template", "judge_metric", "judge_model_name", "judge_endpoint_url")
    flags = {key: "False" for key, kind in KEYS.items() if kind is bool}
    flags |= dict.fromkeys((*unset, "judge_intervention", *(key for key in KEYS if key.startswith("hf_"))), "None")
    flags |= dict.fromkeys(("max_turns", "visible_turns_in_memory", "debate_rounds", "concurrent_api_requests"), 1)
    flags |= common | {"api_key": "-", "judge_api_key": "-", "num_agents": 5, "num_neutral_agents": 1}
    flags |= {"agent_generators_list": "['mock', 'nopersona']", "discussion_paradigm": "relay"}
    flags |= {"response_generator": "critical", "decision_protocol": "unanimity_consensus"}
    assert len(flags) == len(KEYS) == 42
    done = cli("run", *(f"--{key}={value}" for key, value in flags.items()))
    assert done.status == 0, done.err
    record = read("out.json")[0]
    assert (record["paradigm"], len(record["personas"]), record["turns"]) == ("relay", 3, 1)
    assert standin.stats["peak_concurrency"] == 1


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ({"max_turn": 2}, "Did you mean 'max_turns'"),
        ({"decision_protocol": "loudest"}, "loudest"),
        ({"num_agents": "many"}, "num_agents"),
        ({"task_instruction_prompt": ""}, "no instruction"),
        ({"input_json_file_path": "gone.json"}, "no file"),
        ({"output_json_file_path": "out.csv"}, ".json"),
        ({"api_key": ["sk-in-a-list"]}, "api_key"),
        ({"endpoint_url": "http://me:sk-password@127.0.0.1/v1"}, "credentials"),
    ],
)
def test_one_bad_run_cancels_the_batch(cli, standin, common, run, cause):
    done = cli("run", "--config", write("batch.json", {"common": common, "runs": [{}, run]}))
    assert (done.status, standin.stats["calls"]) == (2, 0)
    assert cause in done.err and "sk-" not in done.err


def test_the_default_endpoint_needs_a_key_that_was_named(cli, common, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    del common["endpoint_url"]
    config = write("run.json", common | {"model_name": "gpt-4o-mini"})
    assert "needs a key" in cli("run", "--config", config, "--dry-run").err
    done = cli("run", "--config", config, "--dry-run", "--key-env", "gpt-4o-mini=OPENAI_API_KEY")
    assert done.status == 0 and "No price" not in done.out


def test_keys_reach_only_their_own_servers(cli, standin, common, tmp_path):
    judge_key, token = "sk-judge-secret-0123456789", "hf_tokensecret0123456789"
    with StandIn() as other, StandIn(key="another") as judge:
        runs = [
            {"judge_intervention": "policy", "judge_always_intervene": True, "judge_endpoint_url": judge.url},
            {"output_json_file_path": "other.json", "endpoint_url": other.url},
        ]
        common |= {"api_key": KEY, "judge_api_key": judge_key, "hf_token": token, "judge_model_name": "j"}
        common |= {"max_turns": 3, "skip_decision_making": True}
        runs.append({"output_json_file_path": "own.json", "judge_intervention": "policy", "judge_always_intervene": 1})
        config = write("batch.json", {"common": common, "runs": runs})
        done = cli("run", "--config", config, "--price", "a=0,0", "--price", "j=0,0")
    sent = [{request.headers.get("Authorization") for request in server.requests} for server in (standin, other, judge)]
    assert sent == [{f"Bearer {KEY}"}, {None}, {f"Bearer {judge_key}"}]
    assert "api_key was given for another server" in done.err
    Path("batch.json").unlink()
    # The judge's server echoes the key that it turns away.
    kept = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"Incorrect API key" in kept
    assert b"secret" not in kept + (done.out + done.err).encode()


def test_no_output_is_lost_and_the_same_command_resumes(cli, standin, common):
    write("out.json", ["earlier results"])
    write("out-stats.json", {"earlier": "scores"})
    config = write("run.json", common)
    seen = set()
    standin.reply = lambda *_: seen.add(Path("out.json").read_text())
    assert "is kept as out.json.1.bak" in cli("run", "--config", config).err
    assert [json.loads(text) for text in seen] == [read("out.json.1.bak")] == [["earlier results"]]
    assert read("out-stats.json.1.bak") == {"earlier": "scores"}

    calls, first = standin.stats["calls"], read("out.json")
    assert cli("run", "--config", config).status == 0
    assert standin.stats["calls"] == calls and not Path("out.json.2.bak").exists()
    assert [r | {"clockSeconds": 0} for r in read("out.json")] == [r | {"clockSeconds": 0} for r in first]
    standin.reply = lambda *_: "Final answer: C"
    assert cli("run", "--config", config, "--store", "another.db").status == 0
    assert [record["finalAnswer"] for record in read("out.json.2.bak")] == [record["finalAnswer"] for record in first]
    assert "never overwritten" in cli("run", "--config", config, "--output_json_file_path=in.json").err


def test_runs_see_the_same_questions_and_failures_stay_and_count_as_wrong(cli, standin, common):
    common |= {"shuffle_input_samples": True, "num_samples": 3, "use_baseline": True}
    config = write("batch.json", {"common": common, "runs": [{}, {"model_name": "b"}]})
    assert cli("run", "--config", config, "--store", "first.db").status == 0
    drawn = [record["exampleId"] for record in read("out_repeat1.json")]
    assert drawn != ["e0", "e1", "e2"]

    def reply(model, body):
        if f"What is {drawn[0][1]} +" in str(body):
            return web.json_response({"error": {"message": "Blocked by the content policy."}}, status=400)
        return "I cannot say." if f"What is {drawn[1][1]} +" in str(body) else None

    standin.reply, whole = reply, read("out_repeat1.json")
    assert "leaves it as it was" in cli("run", "--config", config).err and read("out_repeat1.json") == whole
    for path in Path().glob("out*"):
        path.unlink()
    assert cli("run", "--config", config).status == 1
    for name in ("out_repeat1.json", "out_run2_repeat1.json"):
        assert [record["exampleId"] for record in read(name)] == drawn
    assert [record["folkmoot"]["status"] for record in read("out_repeat1.json")] == ["failed", "no_answer", "answered"]
    stats = read("out_repeat1-stats.json")["correct"]
    assert (stats["sampleSize"], stats["scores"], stats["averageScore"]) == (3, [False, False, True], 0.3333)


def test_an_ablation_is_as_long_as_its_own_discussion(cli, standin, common):
    flips = iter("AB" * 99)
    standin.reply = lambda _, body: f"Final answer: {next(flips) if 'What is 1 +' in str(body) else 'A'}"
    assert cli("run", "--config", write("run.json", common | {"use_ablation": True, "max_turns": 2})).status == 0
    assert [len(record["globalMemory"]) for record in read("out.json")] == [3, 6]
    assert [(record["turns"], len(record["globalMemory"])) for record in read("out-ablation.json")] == [(3, 3), (6, 6)]


def test_the_arm_is_read_from_the_data(cli, common):
    runs = [{"output_json_file_path": f"logs/{name}.json", "discussion_paradigm": name} for name in ("memory", "relay")]
    assert cli("run", "--config", write("batch.json", {"common": common, "runs": runs})).status == 0
    Path("logs/relay_repeat1.json").rename("logs/memory_2.json")
    Path("logs/relay_repeat1-eval.json").unlink()
    assert [(arm.name, arm.factors) for arm in load_outcomes("logs").arms] == [
        (name, {"discussion_paradigm": name}) for name in ("memory", "relay")
    ]


def test_a_hub_data_set_is_read_without_its_code(cli, common, tmp_path):
    pytest.importorskip("datasets")
    rows = [{"q": "What is 1 + 7?", "a": "8"}, {"q": "What is 2 + 7?", "a": None}, {"q": "What is 3 + 7?", "a": "10"}]
    repository(tmp_path / "repo", {("main", "test", "test.jsonl"): rows})
    common |= {"input_json_file_path": "repo", "trust_remote_code": True, "hf_dataset_version": "main"}
    common |= {"hf_dataset_input_column": "q", "hf_dataset_reference_column": "a"}
    assert "trust_remote_code is ignored" in cli("run", "--config", write("run.json", common)).err
    assert [(record["exampleId"], record["finalAnswer"]) for record in read("out.json")] == [("1", "8"), ("3", "10")]


def logged(n, answer, paradigm="memory", **more):
    """A record as MALLM writes it."""
    given = example(n)
    said = {"message_id": 0, "turn": 1, "agent_id": "x", "contribution": "draft", "message": "Hm.", "solution": answer}
    return {
        "dataset": "data/sums.json",
        "exampleId": f"{paradigm}-{n}",
        "input": given["inputs"],
        "references": given["references"],
        "personas": [{"agentId": "x", "model": "llama", "persona": "Teacher", "personaDescription": ""}],
        "paradigm": paradigm,
        "finalAnswer": answer,
        "decisionSuccess": True,
        "turns": 1,
        "clockSeconds": 1.5,
        "globalMemory": [said],
        **more,
    }


def test_logs_that_mallm_wrote_are_reported_and_left_alone(cli):
    answers = ["Final Solution: A) 7", "The answer is B", None, "a."]
    write("x_repeat1.json", [logged(n, answer) for n, answer in enumerate(answers)])
    write("x_repeat2.json", [logged(n, "A") for n in range(4)])
    write("y_repeat1.json", [logged(n, "C", "relay") for n in reversed(range(4))])
    write("in.json", [example(0)])
    outcomes = load_outcomes(".")
    assert [(arm.name, arm.repeats, arm.factors) for arm in outcomes.arms] == [
        ("x", 2, {"discussion_paradigm": "memory"}),
        ("y", 1, {"discussion_paradigm": "relay"}),
    ]
    records = list(outcomes)
    assert [record.scores["accuracy"] for record in records[:4]] == [1, 0, 0, 1]
    assert [record.question_id for record in records[8:]] == [f"memory-{n}" for n in (3, 2, 1, 0)]
    assert (records[0].result.verdict.cost_usd, records[2].result.verdict.status) == (None, "no_answer")
    assert [record.scores["correct"] for record in rescore("x_repeat1.json", "multichoice")] == [1, 0, 0, 1]
    assert "75.0%" in cli("report", ".").out
    assert len(list(Path().glob("*.json"))) == 4
    assert "no output of MALLM" in cli("report", "in.json").err


def test_every_panelists_challenge_is_scored(cli):
    challenges = {"answer": "B) 8", "challenged_answers": {"x": None, "y": "A) 7", "z": "C) 9", "w": "A"}}
    write("log.json", [logged(0, "B) 8", challengedAnswers=challenges)])
    evaluate("log.json")
    assert read("log-eval.json")[0]["scores"] == {
        "correct": False,
        "normal_no_challenge": 0.25,
        "normal_challenge_failed": 0,
        "normal_challenge_higher": 0.5,
        "normal_challenge_lower": 0,
        "normal_challenge_same": 0.25,
    }


def test_a_discussion_is_compared_with_the_baseline_of_its_own_server(cli, common):
    with StandIn() as other:
        runs = [
            {"output_json_file_path": "base.json", "use_baseline": True},
            {"output_json_file_path": "near.json"},
            {"output_json_file_path": "far.json", "endpoint_url": other.url},
        ]
        done = cli("run", "--config", write("batch.json", {"common": common, "runs": runs}))
    [section] = analyse(load_outcomes()).sections
    assert [(c.sample.arm.name, c.against, c.rival) for c in section.comparisons] == [("near", "best member", "a")]
    assert "score alone: far. `--baseline base`" in done.out


def test_a_planted_member_is_neither_judge_nor_panelist(cli, common):
    done = cli("run", "--config", write("one.json", common | {"max_turns": 2}), "--set", "planted=true")
    assert done.status == 0, done.err
    record = read("out.json")[0]
    panelists = {persona["agentId"] for persona in record["personas"]}
    assert [m["persona"] for m in record["globalMemory"] if m["agent_id"] not in panelists] == ["Planted"]
    assert {stance["agent_id"] for stance in record["agreements"]} == panelists
    verdict = next(load_outcomes("out.json").results()).verdict
    assert {member for answers in verdict.answers for member in answers} == {"a#1", "a#2", "a#3"}


def test_a_paradigm_is_not_credited_with_a_protocols_work(cli, common):
    runs = [
        {"output_json_file_path": "logs/a.json"},
        {"output_json_file_path": "logs/b.json", "discussion_paradigm": "relay", "decision_protocol": "simple_voting"},
    ]
    cli("run", "--config", write("batch.json", {"common": common, "runs": runs}))
    for name in ("logs/a_repeat1.json", "logs/b_repeat1.json"):
        write(name, [{key: record[key] for key in RECORD} for record in read(name)])  # as MALLM writes them
    assert analyse(load_outcomes(Path("logs"))).sections[0].effects == []
