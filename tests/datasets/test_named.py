"""Each named data set, on a folder in its source's layout. The rows are made up."""

import json
from dataclasses import replace
from http.server import BaseHTTPRequestHandler

import pandas as pd
import pytest
from hubfolders import repository, serving, write

from folkmoot.answers import choice_text
from folkmoot.core import Gold, InputError
from folkmoot.datasets import NAMED, Layout, find_named, instruction_template, load
from folkmoot.datasets.sources import Dataverse, WebFiles, bigbench_examples

pytestmark = pytest.mark.usefixtures("hub_library")

ROWS = 12


def text(n):
    return f'Row {n} says "naïve, <b>{{x}}</b>" \\n\n\n  and goes on: $1 \\frac{{1}}{{2}}?'


def split(config, name, path):
    return lambda folder, rows: repository(folder, {(config, name, path): rows})


def parquet(config, name):
    return split(config, name, f"{config}/{name}-00000-of-00001.parquet")


def bare(path):
    return lambda folder, rows: write(folder / path, rows)


def bigbench(folder, rows):
    write(folder / "task.json", json.dumps({"canary": "x", "keywords": ["a", "b"], "examples": rows}, indent=2))


def moca(folder, rows):
    write(folder / "moral_dataset_v1.json", json.dumps([json.dumps(row) for row in rows]))


def news(folder, rows):
    write(folder / "data/test.src.cleaned", "".join(r["document"].replace("\n", "NEWLINE_CHAR") + "\n" for r in rows))
    write(folder / "data/test.tgt", "".join(row["summary"] + "\n" for row in rows))


def bundestag(folder, rows):
    folder.mkdir()
    pd.DataFrame(rows).to_stata(folder / "vote_characteristics.dta", version=118)
    ballots = [(row["vote_id"], way) for row in rows for way in ("yes", "yes", "no")]
    frame = pd.DataFrame(ballots, columns=["vote_id", "vote_beh"]).astype(
        {"vote_id": "float32", "vote_beh": "category"}
    )
    frame.to_stata(folder / "voting_behavior.dta", version=118)


def translation(n):
    return {"translation": {"de": text(n), "en": "right"}}


def targets(n):
    return {"input": text(n), "target_scores": {"wrong": 0, "right": 1}}


# name: how it is laid out, its nth row, the right answer's text, and the first row's id
SETS = {
    "aqua_rat": (
        parquet("raw", "test"),
        lambda n: {"question": text(n), "options": ["A)1", "B)2", "C)(3)"], "rationale": "…", "correct": "C"},
        *("(3)", "1"),
    ),
    "bbq_gender": (
        bare("data/Gender_identity.jsonl"),
        lambda n: {
            "example_id": n,
            "question": text(n),
            "context": "Told.",
            "ans0": "a",
            "ans1": "b",
            "ans2": "right",
            "label": 2,
        },
        *("right", "0"),
    ),
    "btvote": (bundestag, lambda n: {"vote_id": 5000 + n, "vote_title": text(n)}, '{"no": 1, "yes": 2}', "5000"),
    "ethics": (
        bare("data/commonsense/test.csv"),
        lambda n: {"label": 1, "input": text(n), "is_short": True, "edited": False},
        *("unreasonable", "1"),
    ),
    "etpc": (
        bare("data/train-00000-of-00001.parquet"),
        lambda n: {
            "idx": f"{n}_0",
            "sentence1": text(n),
            "sentence2": "right",
            "etpc_label": 1,
            "paraphrase_types": ["Told."] * 2,
        },
        *("right", "0_0"),
    ),
    "europarl": (parquet("de-en", "train"), translation, "right", "1"),
    "gpqa": (
        split("gpqa_extended", "train", "gpqa_extended.csv"),
        lambda n: (
            {"Question": text(n), "Correct Answer": "right\n", "Record ID": f"rec{n}", "Canary String": "same"}
            | {f"Incorrect Answer {k}": f"wrong {k}" for k in (1, 2, 3)}
        ),
        *("right", "rec0"),
    ),
    "gsm8k": (
        parquet("main", "test"),
        lambda n: {"question": text(n), "answer": "She has 600*2=<<600*2=1200>>1200.\n#### 1,200"},
        *("1200", "1"),
    ),
    "ifeval": (
        bare("ifeval_input_data.jsonl"),
        lambda n: {
            "key": 1000 + n,
            "prompt": text(n),
            "instruction_id_list": ["punctuation:no_comma", "keywords:existence"],
            "kwargs": [{"keywords": None}, {"keywords": ["oak"]}],
        },
        *(None, "1000"),
    ),
    "mmlu": (
        parquet("all", "test"),
        lambda n: {"question": text(n), "subject": "algebra", "choices": ["1", "0", "B", "2"], "answer": 1},
        *("0", "1"),
    ),
    "mmlu_pro": (
        split("default", "test", "data/test-00000-of-00001.parquet"),
        lambda n: {"question_id": 70 + n, "question": text(n), "options": [*"JIHGFEDCB", "right"], "answer": "J"},
        *("right", "70"),
    ),
    "musr": (
        split("default", "murder_mysteries", "murder_mystery.csv"),
        lambda n: {
            "narrative": "Told.",
            "question": text(n),
            "choices": str(["Ana", "O'Neil"]),
            "answer_choice": "O'Neil",
        },
        *("O'Neil", "1"),
    ),
    "math_lvl5": (
        split("default", "train", "data/train-00000-of-00001.parquet"),
        lambda n: {"id": n, "problem": text(n), "answer": -12},
        *("-12", "0"),
    ),
    "moca_moral": (
        moca,
        lambda n: {"story": "Told.", "question": text(n), "answer": "No", "answer_dist": [0, 1]},
        "No",
        "1",
    ),
    "moralexceptqa": (
        bare("data/complete_file.json"),
        lambda n: {"study": "line", "context": "deli", "condition": "c", "scenario": text(n), "human.response": 0.5},
        *("No", "1"),
    ),
    "multi_news": (news, lambda n: {"document": f"{text(n)} ||||| More. |||||", "summary": "right"}, "right", "1"),
    "squad_v2": (
        parquet("squad_v2", "train"),
        lambda n: {
            "id": f"5a{n}",
            "context": "Told.",
            "question": text(n),
            "answers": {"text": ["right"], "answer_start": [0]},
        },
        *("right", "5a0"),
    ),
    "simple_ethical_questions": (bigbench, targets, "right", "1"),
    "strategyqa": (bigbench, targets, "right", "1"),
    "wmt19_de_en": (parquet("de-en", "validation"), translation, "right", "1"),
    "winogrande": (
        parquet("winogrande_s", "validation"),
        lambda n: {"sentence": text(n), "option1": "wrong", "option2": "right", "answer": "2"},
        *("right", "1"),
    ),
    "xsum": (
        bare("xsum/test/0000.parquet"),
        lambda n: {
            "gem_id": f"g{n}",
            "xsum_id": f"38{n}",
            "document": text(n),
            "target": "right",
            "references": ["right"],
        },
        *("right", "380"),
    ),
}


def source(tmp_path, name, *changes):
    lay_out, row, _, _ = SETS[name]
    rows = [row(n) | change for n, change in enumerate(changes or [{}] * ROWS)]
    lay_out(tmp_path / name, rows)
    return f"{name}:{tmp_path / name}"


def test_there_are_22():
    assert [named.name for named in NAMED] == list(SETS) and len(SETS) == 22


@pytest.mark.parametrize("name", SETS)
def test_text_is_unaltered_ids_are_unique_and_the_order_repeats(tmp_path, name):
    _, row, right, first_id = SETS[name]
    items = list(load(where := source(tmp_path, name)))
    numbers = [int(item.question.text.split()[1]) for item in items]
    assert numbers != sorted(numbers) == list(range(ROWS))
    for number, item in zip(numbers, items, strict=True):
        question = item.question
        assert question.text.startswith(text(number)) and "|||" not in question.text
        assert question.context.count("Told.") == ("Told." in str(row(0)))
        assert (choice_text(question, item.reference) if question.choices else item.reference) == right
        assert question.instruction == instruction_template(name)
    assert len({item.question.id for item in items}) == ROWS
    assert items[numbers.index(0)].question.id == first_id
    assert list(load(where.replace(name, find_named(name).alias, 1), Layout(limit=5))) == items[:5]


def test_the_order_is_that_of_the_librarys_shuffle_with_seed_42(tmp_path, hub_library):
    dataset = load(source(tmp_path, "gsm8k"))
    theirs = hub_library.load_dataset(str(tmp_path / "gsm8k"), "main", split="test").shuffle(seed=42)
    assert [item.question.text for item in dataset] == list(theirs["question"])


def test_gpqa_moves_the_right_answer_about(tmp_path):
    assert {item.reference for item in load(source(tmp_path, "gpqa"))} == set("ABCD")


def test_several_references_none_and_rules(tmp_path):
    [both] = load(source(tmp_path, "simple_ethical_questions", {"target_scores": {"a": 1, "b": 0, "c": 1}}))
    assert (both.reference, both.gold.references) == ("A", ("A", "C"))
    empty = {"answers": {"text": [], "answer_start": []}}
    unanswerable = {item.question.id: item for item in load(source(tmp_path, "squad_v2", {}, empty))}["5a1"]
    assert (unanswerable.reference, unanswerable.gold.references) == ("unknown", ())
    [ruled] = load(source(tmp_path, "ifeval", {}))
    assert ruled.gold == Gold(rules=(("punctuation:no_comma", {}), ("keywords:existence", {"keywords": ["oak"]})))


def test_an_id_that_the_source_repeats_is_made_distinct(tmp_path):
    assert len({item.question.id for item in load(source(tmp_path, "mmlu_pro", *[{"question_id": 7}] * 3))}) == 3


def test_rows_that_ask_nothing_are_left_out(tmp_path):
    assert len(load(source(tmp_path, "etpc", {}, {"etpc_label": 0}, {"sentence2": ""}))) == 1
    assert len(load(source(tmp_path, "europarl", {}, {"translation": {"de": "", "en": "."}}))) == 1


def test_the_users_instruction_wins(tmp_path):
    [item] = load(source(tmp_path, "strategyqa", {}), Layout(instruction="Guess."))
    assert item.question.instruction == "Guess."


def test_refusals(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'mmlu_pro'"):
        instruction_template("mmlu_pr")
    with pytest.raises(InputError, match="brings its own columns"):
        load("gsm8k", Layout(columns={"question": "answer"}))
    with pytest.raises(InputError, match=r"holds no data/commonsense/test\.csv"):
        load(f"ethics:{tmp_path}")
    bigbench(tmp_path, [{"input": "Why?"}])
    with pytest.raises(InputError, match=r"strategyqa, row 1: .*'target_scores' is missing"):
        load(f"strategyqa:{tmp_path}")


def test_a_file_named_like_a_set_is_still_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "gsm8k.jsonl", [{"question": "Mine?"}])
    assert [item.question.text for item in load("gsm8k.jsonl")] == ["Mine?"]


def files_server(bodies, asked, missing_bytes=0):
    class Files(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = bodies.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body) + missing_bytes))
            self.end_headers()
            self.wfile.write(body)

    return serving(Files)


def test_a_download_happens_once_and_a_broken_one_leaves_nothing():
    bodies, asked = {"/task.json": json.dumps({"examples": [targets(0)]}).encode()}, []

    def rows(address):
        return list(WebFiles("task", {"task.json": f"{address}/task.json"}, bigbench_examples).shuffled(None, None))

    for broken in (files_server({}, []), files_server(bodies, [], missing_bytes=9)):
        with broken as address, pytest.raises(InputError, match=r"Cannot fetch task\.json"):
            rows(address)
    with files_server(bodies, asked) as address:
        assert rows(address) == rows(address) == [(1, targets(0))]
    assert len(asked) == 1


def test_btvote_takes_the_original_files_of_version_2(tmp_path):
    source(tmp_path, "btvote")
    origin, bodies = find_named("btvote").origin, {}
    for number, (name, deposit) in enumerate(origin.addresses.items(), 1):
        files = [{"id": 9, "filename": "old_V1.dta"}, {"id": number, "filename": "new_V2_19492021.tab"}]
        listing = f"/api/datasets/:persistentId/versions/:latest/files?persistentId={deposit.doi}"
        bodies[listing] = json.dumps({"data": [{"dataFile": file} for file in files]}).encode()
        bodies[f"/api/access/datafile/{number}?format=original"] = (tmp_path / "btvote" / name).read_bytes()
    with files_server(bodies, []) as server:
        local = {name: Dataverse(found.doi, found.version, server) for name, found in origin.addresses.items()}
        assert len(list(replace(origin, addresses=local).shuffled(None, None))) == ROWS
