"""Measure the answer readers: python benchmarks/readers.py FOLDER [cases] [equivalence] [tasks] [speed]

FOLDER holds `cases/` and `recorded/`. With --show, the misread cases are printed too.
"""

import argparse
import csv
import gzip
import json
import time
from functools import partial
from pathlib import Path

from folkmoot import answers
from folkmoot.core import Field, Form, InputError

TASKS = ("gsm8k", "math-l5", "cruxeval-o", "mmlu-pro", "medqa")
BALLOTS = {
    "agreement": lambda text, n: answers.read_stance(text),
    "pick": answers.read_pick,
    "approval": answers.read_approval,
    "ranking": answers.read_ranking,
    "points": answers.read_points,
}
COLOURS = ("red", "green", "blue")
FORMS = {
    "choice": (Form(answer_type="choice", choices=COLOURS), "B"),
    "500 names": (Form(answer_type="choice", choices=tuple(f"topic {i}" for i in range(500)), named=True), "topic 250"),
    "number": (Form(answer_type="number"), "18"),
    "math": (Form(answer_type="math"), "18"),
    "boolean": (Form(answer_type="boolean"), "yes"),
    "text": (Form(), "Paris"),
    "labels": (Form(answer_type="labels", choices=COLOURS), "red, blue"),
    "fields": (
        Form(answer_type="fields", fields=(Field(name="size", answer_type="number"), Field(name="city"))),
        "size = 3; city = Paris",
    ),
}
# Each is repeated to fill a reply: what a model stuck in a loop writes, and what trips careless patterns.
FILLERS = (
    *("So we add 12 to 30. ", "1", "1, ", " ", "\n", "{", "(", "*", "$", '"', "a", "\\", "\\boxed{", "<think>"),
    *("Final answer: ", "Member 1 said ", "Member 1: ", '{"answer": "', "Vote: 1 ", "size = ", "\nQ: ", "I agree "),
    *("```\n", "Score: 1\n", "Answer: 1\nWait. ", "red, ", "\\["),
)


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def answer_is_right(case):
    form = Form(answer_type=case["kind"], choices=tuple(case.get("choices", ())))
    answer = answers.read_answer(form, case["reply"])
    return answer is None if case["expect"] is None else answers.is_correct(form, answer, case["expect"])


def ballot_is_right(case):
    ballot = BALLOTS[case["kind"]](case["reply"], case["candidates"])
    return json.loads(json.dumps(ballot)) == case["expect"]


def equivalence_is_right(case):
    form = Form(answer_type="math")
    try:
        reference = answers.read_reference(form, case["reference"])
    except InputError:
        return False
    return answers.is_correct(form, answers.read_answer(form, case["text"]), reference) == case["equivalent"]


def score(path, is_right, show):
    cases = rows(path)
    wrong = [case for case in cases if not is_right(case)]
    print(f"{path.name}: {len(cases) - len(wrong)} of {len(cases)} ({1 - len(wrong) / len(cases):.1%})")
    for case in wrong if show else ():
        print("  ", {key: value[-200:] if isinstance(value, str) else value for key, value in case.items()})


def replay(folder):
    questions = rows(folder / "questions.jsonl.gz")
    kind = "choice" if "choices" in questions[0] else answers.suggest_type(row["answer"] for row in questions)
    forms = {row["id"]: Form(answer_type=kind, choices=tuple(row.get("choices", ()))) for row in questions}
    references = {row["id"]: answers.read_reference(forms[row["id"]], row["answer"]) for row in questions}
    print(f"\n{folder.name} ({kind}){'':20}ours  published  difference  unread")
    for model, published in list(csv.reader((folder / "accuracy.csv").read_text().splitlines()))[1:]:
        replies = rows(folder / "replies" / f"{model}.jsonl.gz")
        read = {row["id"]: answers.read_answer(forms[row["id"]], row["text"]) for row in replies}
        ours = 100 * sum(answers.is_correct(forms[key], read[key], references[key]) for key in read) / len(read)
        theirs, unread = 100 * float(published), sum(answer is None for answer in read.values())
        print(f"  {model:32}{ours:6.1f}{theirs:11.1f}{ours - theirs:+12.1f}{unread:8}")


def cpu_seconds(read, text, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        read(text)
    return (time.process_time() - start) / repeats


def speed():
    readers = {name: (partial(answers.read_answer, form), f"Final answer: {v}") for name, (form, v) in FORMS.items()}
    last_lines = ("Stance: [AGREE]", "Vote: 2", "Approve: 1, 3", "Ranking: 2, 1, 3", 'Points: {"1": 4, "2": 6}')
    readers |= {
        name: (partial(read, n=3), line) for (name, read), line in zip(BALLOTS.items(), last_lines, strict=True)
    }
    print("\nCPU time      clean reply   worst 100 kB   the same, 1 MB")
    for name, (read, last_line) in readers.items():
        clean = cpu_seconds(read, "We add 12 to 30, and then check the sum.\n" * 10 + last_line, 1000)
        small, filler = max((cpu_seconds(read, "x" + f * (100_000 // len(f))), f) for f in FILLERS)
        large = cpu_seconds(read, "x" + filler * (1_000_000 // len(filler)))
        print(f"  {name:12}{clean * 1e6:8.1f} us{small * 1e3:12.0f} ms{large * 1e3:14.0f} ms  {filler!r}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["cases", "equivalence", "tasks", "speed"])
    parser.add_argument("--show", action="store_true")
    args = parser.parse_args()
    if "cases" in args.parts:
        score(args.folder / "cases/answers.jsonl", answer_is_right, args.show)
        score(args.folder / "cases/ballots.jsonl", ballot_is_right, args.show)
    if "equivalence" in args.parts:
        score(args.folder / "recorded/equivalence/math-verify.jsonl", equivalence_is_right, args.show)
    for task in TASKS if "tasks" in args.parts else ():
        replay(args.folder / "recorded" / task)
    if "speed" in args.parts:
        speed()


if __name__ == "__main__":
    main()
