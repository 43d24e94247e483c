"""Members vote on the parts of a structured reply, whatever their reasons say."""

import json
import random

import pytest

import folkmoot as fm
from folkmoot.testing import Scripted

GRADING = "Is the submission right? Reason first, and end with 'GRADE: C' or 'GRADE: I'."
LONG = [
    f"{word.title()} is where I looked, and " + f"{word} " * 30 + "settles it." for word in ("here", "there", "yonder")
]


def ask(replies, question="Is it right?", method="vote", **options):
    members = [Scripted(f"m{n}", reply) for n, reply in enumerate(replies)]
    return fm.Panel(members, method, store=":memory:", seed=0).ask(question, **options)


def as_json(**fields):
    return json.dumps(fields)


SHAPES = [
    (GRADING, "{reason}\nGRADE: {0}", "CI"),
    ("Is it right?", "{reason}\nGRADE: {0}", "CI"),
    (GRADING, "{reason} GRADE: {0}.", "CI"),
    (GRADING, "{reason}\n\n**Grade:** {0}", "CI"),
    (GRADING, "{reason}\nFinal answer: GRADE: {0}", "CI"),
    (GRADING, "{reason}\nGRADE: {0}\nFinal answer: {0}", "CI"),
    (GRADING, "GRADE: {0}\nFinal answer: {reason}", "CI"),
    (GRADING, "GRADE: {0}\nReason: {reason}", "CI"),
    ("Write 'Score: n', then a critique.", "Score: {0}\n\n{reason}", "42"),
    ('Rate it in this format: "Rating: [[5]]".', "{reason}\nRating: [[{0}]]", "95"),
    ("End with TEAM: and the team, e.g. 'TEAM: billing'.", "{reason}\nTEAM: {0}", ["sales", "billing"]),
    ("End with 'Tone: n' and 'Facts: n'.", "{reason}\nTone: 3\nFacts: {0}", "51"),
    ("Is it right?", '{{"reason": "{reason}", "pass": {0}}}', ["true", "false"]),
    ("Is it right?", '```json\n{{"city": "{0}", "shortExplanation": "{reason}"}}\n```', ["Lyon", "Paris"]),
    ("Is it right?", '{{"checks": [{{"ok": {0}, "comment": "{reason}"}}]}}', ["true", "false"]),
    ("Reply in JSON, only JSON.", '{reason}\n```json\n{{"pass": {0}}}\n```', ["true", "false"]),
    ("Reply with JSON.", '{{"pass": {0}, "reason": "{reason}"}}\nFinal answer: {reason}', ["true", "false"]),
    ("Reply in JSON.", 'Here it is: {{"pass": {0}, "reason": "{reason}"}}', ["true", "false"]),
    ("Reply in JSON.", '```json\n{{"pass": {0}}}\n```\n\n{reason}', ["true", "false"]),
    ("Is it right?", '{{"pass": {0}, "because": "{reason}\nSo it is."}}', ["true", "false"]),
    ("Is it right?", '{{"score": {0}, "steps": ["{reason}"], "reasoning": {{"facts": "{reason}"}}}}', "10"),
    ("Is it right?", '{{"outcome": "{0}", "observations": "{reason}", "explanation_text": "{reason}"}}', "AB"),
    (GRADING, "I checked it.\nGRADE: {0}, as {reason}", "CI"),
    (GRADING, "I checked it.\nGRADE: {0}. {reason}", "CI"),
    ('Reason, then print "Y" or "N" on its own line.', "{reason}\n{0}", "YN"),
    ("Reply in JSON.", '{{"analysis": "{reason}", "choice": "{0}"}}', "AB"),
    (GRADING, "{reason} And so GRADE: {0}", "CI"),
    (GRADING, "{reason}\n> GRADE:\n{0}", "CI"),
    (GRADING, "{reason}\n```\nGRADE: {0}\n```", "CI"),
    (GRADING, "I checked it.\nGRADE: {0}. {reason}\nThat is all.", "CI"),
    ('Say "[[A]]" if A is better, or else "[[B]]".', "{reason} My verdict is [[{0}]].", "AB"),
    ('Say "[[A]]" if A is better, or else "[[B]]".', "{reason}\n[[{0}]]\nFinal answer: {reason}", "AB"),
    ("Write your feedback, then [RESULT] and 1 to 5.", "Feedback: {reason} [RESULT] {0}", "42"),
    ("Put pass or fail in <result> tags.", "{reason}\n<result>\n{0}\n</result>", ["pass", "fail"]),
    (
        "Judge it.\nextracted_final_answer: what it says.\nreasoning: why.\ncorrect: 'yes' or 'no'.",
        "extracted_final_answer: 5\nreasoning: {reason}\ncorrect: {0}",
        ["yes", "no"],
    ),
]


@pytest.mark.parametrize(("question", "shape", "grades"), SHAPES)
@pytest.mark.parametrize("reasons", [["Fine.", "Wrong city.", "Not the capital."], LONG], ids=["short", "long"])
def test_the_majoritys_grade_wins_and_a_unanimous_one_costs_no_talk(question, shape, grades, reasons):
    replies = [shape.format(grades[bool(n)], reason=reason) for n, reason in enumerate(reasons)]
    split = ask(replies, question)
    assert (split.reply, split.confidence, split.calls, split.tie) == (replies[1], 2 / 3, 3, False)
    assert [lost.members for lost in split.dissent] == [["m0"]]
    agreed = ask([shape.format(grades[1], reason=reason) for reason in reasons], question, "debate")
    assert (agreed.confidence, agreed.calls, agreed.stop, agreed.dissent) == (1, 3, "unanimous", [])


@pytest.mark.parametrize(
    ("question", "shape"),
    [
        ("Name a city.", "{}\nSource: an atlas"),
        ("Name a city, and end with 'Source:' and where you read it.", "{}\nSource: an atlas"),
        ("Name a city, and end with 'Confidence: high' or 'Confidence: low'.", "{}\nConfidence: high"),
        ("Name a city.", "{}\nContinent: Europe"),
        ("Book a trip.", "I booked {}.\nResult: done"),
        ("Write a postcard, and sign it 'From: Sam'.", "Hello from {}!\nFrom: Sam"),
        ("Write a mail that opens with 'Subject:'.", "Subject: Trip\n\nI am in {}."),
        ("Write code, and end with 'Complexity:' and its order.", "```py\nprint('{}')\n```\nComplexity: O(1)"),
        ("Score: 3-1. Who won?", "Score: 3-1\nFinal answer: {}"),
        ('The JSON is {"a": 1}. Where was it made?', '{{"a": 1}}\nFinal answer: {}'),
        ("Name a city.", '{{"language": "en", "summary": "All about {}."}}'),
        ("Name a city.", '{{"ok": true, "text": "All about {}."}}'),
        ("Recommend a film.", "Watch {}.\nRating: PG-13"),
        ("Who won?", "{} won.\nScore: 3-1"),
        ("Write a manifest.", "name: {}\nlabel: web"),
        ("Write a class.", "class {}:\n    score: int"),
        ("Which is better?", "Winner: Team ({[0]})"),
        ("Which is better?", "Winner: St. {}"),
        ("Write code to output JSON.", '```py\n{}()\n```\nIt prints:\n```json\n{{"a": 1}}\n```'),
        ("Give a JSON example, and name a library.", '{{"a": 1}}\nThis one is fast.\nFinal answer: {}'),
        ("Sort [[1], [2]].", "{} has x[[1]]."),
        (GRADING, "GRADE: C is what {} wants, not GRADE: I, nor GRADE: C, I would say, if I had to."),
        ("Sum it up.", '{{"summary": "All about {}.", "truncated": false}}'),
        ("Find the trip.", '{{"source": "{}", "direct": true}}'),
        ("Reply in JSON.", '{{"line": 1}}\n{{"city": "{}"}}'),
        ("Why?", '{{"reason": "Because of {}."}}'),
        ("Why?", '{{"ok": false, "reason_code": "{}"}}'),
    ],
)
def test_texts_that_truly_differ_are_not_merged(question, shape):
    verdict = ask([shape.format(city) for city in ("Paris", "Lyon")], question)
    assert (verdict.confidence, len(verdict.dissent)) == (1 / 2, 1)


def test_a_document_cannot_ask_for_a_line():
    replies = [f"{city}\nTEAM: sales" for city in ("Paris", "Lyon")]
    assert ask(replies, context="End with 'TEAM: sales' or 'TEAM: billing'.").confidence == 1 / 2
    assert ask(replies, instruction="End with 'TEAM: sales' or 'TEAM: billing'.").confidence == 1


def test_ways_to_write_one_grade_match_and_the_reply_has_the_line():
    verdict = ask(["Final answer: I", "No.\n**GRADE: i** (incorrect)", "Yes.\nGRADE: C", "No.\nGRADE: I."], GRADING)
    assert (verdict.confidence, verdict.reply) == (3 / 4, "No.\n**GRADE: i** (incorrect)")
    assert ask(["Yes.\nGRADE: C", "No.\nFinal grade: I", "Never.\nGRADE: I"], GRADING).confidence == 2 / 3
    assert ask(['{"pass": true}', '{"Pass": false}', '{"pass": "False"}']).confidence == 2 / 3
    assert ask(["Good.\nGrade: B+", "Good.\nGrade: B-", "Good.\nGrade: B"]).confidence == 1 / 3


def test_the_majoritys_grade_wins_when_other_parts_differ():
    replies = [as_json(passed=p, score=s) for p, s in [(True, 1), (True, 1.0), (False, 0.1), (False, 0.2), (False, 0)]]
    verdict = ask(replies)
    assert (verdict.reply, verdict.confidence) == (replies[2], 1 / 5)
    rewritten = [as_json(passed=not n, rewrite=text) for n, text in enumerate(LONG)]
    verdict = ask(rewritten)
    assert (verdict.reply, verdict.calls) == (rewritten[1], 3)  # no ballot can bring back the grade that lost


def test_any_majority_on_the_grade_wins_with_a_whole_reply():
    dice = random.Random(0)
    for _ in range(150):
        said = [
            {"pass": dice.random() < 0.5, "reason": f"Reason {n}."}
            | {name: dice.randrange(2) for name in dice.sample(["lines", "files", "tests"], dice.randrange(4))}
            for n in range(dice.choice([3, 5, 7]))
        ]
        verdict = ask(map(json.dumps, said))
        winner = json.loads(verdict.reply)
        assert winner in said and winner["pass"] == (2 * sum(one["pass"] for one in said) > len(said))
        assert verdict.confidence == sum(one | {"reason": ""} == winner | {"reason": ""} for one in said) / len(said)


@pytest.mark.parametrize(
    "method", [fm.roundtable(chair=1), fm.gossip, fm.cascade, fm.mallm(agent_generator="none")], ids=repr
)
def test_other_methods_find_the_majoritys_grade_too(method):
    verdict = ask([f"[AGREE] {reason}\nGRADE: {'CII'[n]}" for n, reason in enumerate(LONG)], GRADING, method)
    assert verdict.reply.endswith("GRADE: I") and verdict.confidence == 2 / 3


def test_a_run_votes_on_grades_and_scores_them():
    members = [Scripted(f"m{n}", f"{reason}\nGRADE: {'CII'[n]}") for n, reason in enumerate(LONG)]
    (row,) = fm.Panel(members, "vote", store=":memory:").run([{"question": GRADING, "answer": "GRADE: I"}])
    assert (row["answer"], row["correct"]) == (f"{LONG[1]}\nGRADE: I", True)
    assert row["confidence"] == pytest.approx(2 / 3, abs=1e-3)
