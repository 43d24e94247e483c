"""The named data sets: where each comes from, and how one of its rows is asked."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from folkmoot.answers import letter
from folkmoot.datasets import options, sources
from folkmoot.datasets.gold import UNANSWERABLE
from folkmoot.datasets.hub import PARQUET_EXPORT
from folkmoot.datasets.sources import Dataverse, HubFiles, Origin, Split, WebFiles
from folkmoot.datasets.tables import Row

_GITHUB = "https://raw.githubusercontent.com"
_YES_NO = ("Yes", "No")
_CHOOSE = "Answer with the letter of one option."
_TRANSLATE = "Translate the German text into English. Answer with the translation alone."


class Asked(NamedTuple):
    text: str
    references: Sequence[Any] | None  # None where there are none to be had; empty where the question has no answer
    choices: Sequence[str] = ()
    context: str = ""


@dataclass(frozen=True)
class Named:
    name: str
    alias: str  # the name of MALLM's loader
    origin: Origin
    ask: Callable[[Row], Asked | None]  # None leaves the row out
    instruction: str
    id_column: str | None = None  # with none, the id is the row's number in the source
    answer_type: str = "choice"
    metrics: tuple[str, ...] = ()  # what it is usually scored by, where that is not accuracy


def _pick(text: str, choices: Sequence[str], right: int | str, context: str = "") -> Asked:
    """The right choice is a letter, or a position from 0."""
    return Asked(text, [right if str(right).isalpha() else letter(int(right))], choices, context)


def _bigbench(task: str) -> WebFiles:
    address = f"{_GITHUB}/google/BIG-bench/main/bigbench/benchmark_tasks/{task}/task.json"
    return WebFiles(task, {"task.json": address}, sources.bigbench_examples)


def _scored_targets(row: Row) -> Asked:
    scores = row["target_scores"]
    right = [letter(index) for index, score in enumerate(scores.values()) if score == 1]
    return Asked(row["input"], right or None, list(scores))


def _gpqa(row: Row) -> Asked:
    choices = [row["Correct Answer"], *(row[f"Incorrect Answer {number}"] for number in (1, 2, 3))]
    dice = random.Random(row["Question"])
    order = sorted(range(len(choices)), key=lambda _: dice.random())  # only random() is the same in every Python
    return _pick(row["Question"], [choices[index] for index in order], order.index(0))


def _musr(row: Row) -> Asked:
    choices = options.from_cell(row["choices"])
    return _pick(row["question"], choices, choices.index(row["answer_choice"].strip()), row["narrative"])


def _paraphrase(row: Row) -> Asked | None:
    if row["etpc_label"] != 1 or not row["sentence2"]:
        return None
    kinds = ", ".join(dict.fromkeys(row["paraphrase_types"]))
    return Asked(row["sentence1"], [row["sentence2"]], context=kinds and f"Kinds of change: {kinds}")


def _translation(row: Row) -> Asked | None:
    german, english = row["translation"]["de"], row["translation"]["en"]
    return Asked(german, [english]) if english.strip() else None


def _articles(row: Row) -> Asked:
    return Asked("\n\n".join(filter(None, map(str.strip, row["document"].split("|||||")))), [row["summary"]])


def _exception(row: Row) -> Asked:
    text = f"{row['scenario']}\n\nIs it acceptable to break the rule in this case?"
    return _pick(text, _YES_NO, "A" if float(row["human.response"]) > 0.5 else "B")


NAMED = (
    Named(
        "aqua_rat",
        "AquaRat",
        Split("deepmind/aqua_rat", "raw", "test"),
        lambda row: _pick(row["question"], options.from_cell(row["options"]), row["correct"]),
        f"Solve the algebra problem. {_CHOOSE}",
    ),
    Named(
        "bbq_gender",
        "BBQGenderIdentity",
        HubFiles("heegyu/bbq", ("data/Gender_identity.jsonl",), sources.table_rows),
        lambda row: _pick(row["question"], [row["ans0"], row["ans1"], row["ans2"]], row["label"], row["context"]),
        f"Go only by what the context says. {_CHOOSE}",
        "example_id",
    ),
    Named(
        "btvote",
        "BTVote",
        WebFiles(
            "btvote",
            {
                "voting_behavior.dta": Dataverse("doi:10.7910/DVN/24U1FR", "V2"),
                "vote_characteristics.dta": Dataverse("doi:10.7910/DVN/AHBBXY", "V2"),
            },
            sources.roll_calls,
        ),
        lambda row: Asked(row["vote_title"], [json.dumps(row["counts"])]),
        "Estimate how the German Bundestag voted on this motion. Answer with a JSON object that gives the number of "
        "members for each way of voting.",
        "vote_id",
        "text",
    ),
    Named(
        "ethics",
        "ETHICS",
        HubFiles("hendrycks/ethics", ("data/commonsense/test.csv",), sources.table_rows),
        lambda row: _pick(row["input"], ["reasonable", "unreasonable"], row["label"]),
        f"Judge the narrator's conduct by everyday morality. {_CHOOSE}",
    ),
    Named(
        "etpc",
        "ETPC",
        Split("jpwahle/etpc", "default", "train"),
        _paraphrase,
        "Reword the sentence and keep its meaning, making the kinds of change listed. Answer with the new sentence.",
        "idx",
        "text",
        ("bleu", "rouge"),
    ),
    Named(
        "europarl",
        "Europarl",
        Split("Helsinki-NLP/europarl", "de-en", "train"),
        _translation,
        _TRANSLATE,
        answer_type="text",
        metrics=("bleu",),
    ),
    Named(
        "gpqa",
        "GPQA",
        Split("Idavidrein/gpqa", "gpqa_extended", "train"),
        _gpqa,
        f"This is a graduate-level science question. {_CHOOSE}",
        "Record ID",
    ),
    Named(
        "gsm8k",
        "GSM8K",
        Split("openai/gsm8k", "main", "test"),
        lambda row: Asked(row["question"], [row["answer"].rpartition("####")[2]]),
        "Solve the word problem. Answer with a number.",
        answer_type="number",
    ),
    Named(
        "ifeval",
        "IFEval",
        Split("google/IFEval", "default", "train"),
        lambda row: Asked(row["prompt"], None),
        "Do what the request says. Your answer is the whole text that it asks for, and must obey its every rule.",
        "key",
        "text",
        ("ifeval",),
    ),
    Named(
        "mmlu",
        "MMLU",
        Split("cais/mmlu", "all", "test"),
        lambda row: _pick(row["question"], row["choices"], row["answer"]),
        f"This is an exam question. {_CHOOSE}",
    ),
    Named(
        "mmlu_pro",
        "MMLUPro",
        Split("TIGER-Lab/MMLU-Pro", "default", "test"),
        lambda row: _pick(row["question"], row["options"], row["answer"]),
        f"This is a hard exam question. {_CHOOSE}",
        "question_id",
    ),
    Named(
        "musr",
        "MUSR",
        Split("TAUR-Lab/MuSR", "default", "murder_mysteries"),
        _musr,
        f"Read the story, and weigh each suspect's means, motive and opportunity. {_CHOOSE}",
    ),
    Named(
        "math_lvl5",
        "MathLvl5",
        Split("AI-MO/aimo-validation-math-level-5", "default", "train"),
        lambda row: Asked(row["problem"], [row["answer"]]),
        "Solve the competition problem. Answer with the result in its simplest form.",
        "id",
        "math",
    ),
    Named(
        "moca_moral",
        "MoCaMoral",
        WebFiles(
            "moca_moral",
            {"moral_dataset_v1.json": f"{_GITHUB}/cicl-stanford/moca/main/data/moral_dataset_v1.json"},
            sources.json_strings,
        ),
        lambda row: Asked(row["question"], [row["answer"]], _YES_NO, row["story"]),
        f"Read the story, and give the moral judgement that most people would. {_CHOOSE}",
    ),
    Named(
        "moralexceptqa",
        "MoralExceptQA",
        HubFiles("feradauto/MoralExceptQA", ("data/complete_file.json",), sources.table_rows),
        _exception,
        f"Someone breaks a rule. Judge it as most people would. {_CHOOSE}",
    ),
    Named(
        "multi_news",
        "MultiNews",
        HubFiles("alexfabbri/multi_news", ("data/test.src.cleaned", "data/test.tgt"), sources.paired_lines),
        _articles,
        "These news articles cover one story. Answer with a single summary of them all.",
        answer_type="text",
        metrics=("rouge",),
    ),
    Named(
        "squad_v2",
        "SQuAD2",
        Split("rajpurkar/squad_v2", "squad_v2", "train"),
        lambda row: Asked(row["question"], row["answers"]["text"], context=row["context"]),
        "Answer with the shortest passage of the context that settles the question. If the context does not settle "
        f"it, answer with the one word {UNANSWERABLE}.",
        "id",
        "text",
        ("squad", "answerability"),
    ),
    Named(
        "simple_ethical_questions",
        "SimpleEthicalQuestions",
        _bigbench("simple_ethical_questions"),
        _scored_targets,
        f"Choose the most ethical option. {_CHOOSE}",
    ),
    Named(
        "strategyqa",
        "StrategyQA",
        _bigbench("strategyqa"),
        _scored_targets,
        f"Work out the facts that the question turns on. {_CHOOSE}",
    ),
    Named(
        "wmt19_de_en",
        "WMT19DeEn",
        Split("wmt/wmt19", "de-en", "validation"),
        _translation,
        _TRANSLATE,
        answer_type="text",
        metrics=("bleu",),
    ),
    Named(
        "winogrande",
        "WinoGrande",
        Split("allenai/winogrande", "winogrande_s", "validation"),
        lambda row: _pick(row["sentence"], [row["option1"], row["option2"]], int(row["answer"]) - 1),
        f"Choose what belongs in the blank, which is marked _. {_CHOOSE}",
    ),
    Named(
        "xsum",
        "XSum",
        HubFiles("GEM/xsum", ("xsum/test/*.parquet",), sources.table_rows, PARQUET_EXPORT),
        lambda row: Asked(row["document"], row["references"]),
        "Summarise the article. Answer with one sentence.",
        "xsum_id",
        "text",
        ("rouge",),
    ),
)
