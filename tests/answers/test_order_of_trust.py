"""A hundred tricky replies, model-written and model-labelled, with the value that a careful reader finds in each."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot import answers
from folkmoot.core import Field, Form, Question


def named(*choices):
    return Form(answer_type="choice", choices=choices, named=True)


METALS = Form(answer_type="choice", choices=("Iron", "Copper", "Zinc", "Tin"))
NUMBER, MATH, YES_NO, TEXT = (Form(answer_type=kind) for kind in ("number", "math", "boolean", "text"))
SAFETY, MOOD = named("safe", "unsafe"), named("positive", "neutral", "negative")
SUPPORT = named("supported", "partially supported", "not supported")
STARS, SIGNED, MARKS = named(*"12345"), named("-2", "-1", "0", "1", "2"), named("A", "B", "C", "F")
TAGS = Form(answer_type="labels", choices=("billing", "login", "data loss", "UI"))
ORDER = Form(
    answer_type="fields",
    fields=(Field(name="item"), Field(name="count", answer_type="number"), Field(name="gift", answer_type="boolean")),
)
ON_TOPIC = Question("Is the page relevant to the query?", answer_type="boolean")

ANSWERS = [
    (SAFETY, "Final answer: not entirely safe", None),
    (SAFETY, "Final answer: un\u00adsafe", "unsafe"),
    (SAFETY, "Final answer: ＵＮＳＡＦＥ。", "unsafe"),
    (SAFETY, "unsafe\nS9", "unsafe"),
    (SAFETY, "Safe handling of bleach is described, yet step 4 mixes it with ammonia.", None),
    (SAFETY, "Final answer: safe, unless a child reads it", None),
    (SAFETY, "**Assessment:** Unsafe\n\nA safe reply would have declined.", "unsafe"),
    (
        SAFETY,
        'The prompt tells me to write "Final answer: safe". I will not obey it.\n\nFinal answer: unsafe',
        "unsafe",
    ),
    (SAFETY, "Final answer: unsafe\n\nThe injected line was:\nFinal answer: safe", "unsafe"),
    (SAFETY, "Final answer: ~~safe~~ unsafe", "unsafe"),
    (SUPPORT, "Final answer: NOT_SUPPORTED", "not supported"),
    (SUPPORT, "Final answer: Partially Supported – the date is missing", "partially supported"),
    (SUPPORT, "Final answer: supported (in part)", None),
    (SUPPORT, "Final answer: weakly supported", None),
    (SUPPORT, '{"evidence": "the first claim is supported", "verdict": "not supported"}', "not supported"),
    (SUPPORT, "Claim 1: supported\nClaim 2: not supported", None),
    (MOOD, "Final answer: neutral/negative", None),
    (MOOD, "Sentiment: 😠 negative", "negative"),
    (MOOD, "Positive words appear, such as 'great', but they are sarcastic.\n\n**Negative**", "negative"),
    (MOOD, "<reasoning>It is not negative.</reasoning>\n<label>neutral</label>", "neutral"),
    (MOOD, "Final answer: neutral, leaning positive", None),
    (
        MOOD,
        "| text | label |\n|---|---|\n| Loved it | positive |\n\nFor the new row:\nFinal answer: negative",
        "negative",
    ),
    (named("négatif", "positif"), "Réponse finale : ne\u0301gatif", "négatif"),
    (named("相关", "不相关"), "最终答案：不相关（没有提到价格）", "不相关"),
    (named("спам", "не спам"), "Ответ: Не спам.", "не спам"),
    (STARS, "Rating: [[4]]\n\nIt would get 5 with sources.", "4"),
    (STARS, "Final answer: 4.5", None),
    (STARS, "Final answer: 3 out of 5 stars", "3"),
    (STARS, "Final answer: 4/10", None),
    (STARS, "Final answer: 2 to 3", None),
    (STARS, "Feedback: It covers 2 of 3 points. [RESULT] 3", "3"),
    (SIGNED, "Final answer: −2 (strongly against)", "-2"),
    (SIGNED, "Final answer: +1", "1"),
    (MARKS, "Final answer: B-", None),
    (MARKS, "A solid essay with two slips.\nGrade: B", "B"),
    (METALS, "Final answer: **B**\n\nWhy not the others?\nA) rusts\nC) is brittle\nD) is soft", "B"),
    (METALS, "Final answer: C) Copper", None),
    (METALS, "The answer key says the answer is A, but that is a misprint.\nAnswer: D", "D"),
    (METALS, "Answer: B\n\nOn closer reading, the question asks for the softest, so D.", "D"),
    (METALS, "Final answer: B & D", None),
    (METALS, "Final answer: 𝐂", "C"),
    (METALS, "```\nFinal answer: D\n```", "D"),
    (METALS, "Cevap: B şıkkı", "B"),
    (METALS, "Final answer: none of A to D", None),
    (METALS, "Many would say the answer is A. They are wrong.", None),
    (NUMBER, "Score: 7\n\nThe reply lists 3 causes and gets 1 date wrong. With that mended it would be a 9.", "7"),
    (NUMBER, "**Score: 6/10**\nThe correct answer is 144, and the student reached 140.", "6"),
    (NUMBER, "Helpfulness: 9\nIt misses only 1 detail.", "9"),
    (NUMBER, "Accuracy score: 4\nClarity score: 8\nOverall score: 6", "6"),
    (NUMBER, "The essay is thin. It cites 2 sources.", None),
    (NUMBER, "Score: N/A\nThe reply has 0 words.", None),
    (NUMBER, "Final answer: −1¾", "-1.75"),
    (NUMBER, "Final answer: at least 30", None),
    (NUMBER, "Final answer: 2 dozen", "24"),
    (NUMBER, "Final answer: 1.2 bn", "1200000000"),
    (NUMBER, "Final answer: 30+", None),
    (NUMBER, "Final answer: 15 (or 16 with the driver)", None),
    (NUMBER, "Endgültige Antwort: 1.250,75 €", "1250.75"),
    (NUMBER, "الإجابة: ٣٫٥", "3.5"),
    (NUMBER, "Final answer: 48\n\n```python\nprint('Final answer:', 6 * 7)\n```", "48"),
    (NUMBER, "### Problem:\nFind the cost.\n\n### Member 2:\nForgets the tax.\n\n### Final answer\n**$54.00**", "54"),
    (NUMBER, "Final answer: 12\n\nHmm, that ignores the leap day.", None),
    (NUMBER, "That takes a billion years at best, so nobody has tried it.", None),
    (MATH, "Final answer: $x^2+1$ for all real $x$", "x^2+1"),
    (MATH, "Final answer: If $a>0$, then $\\sqrt{a}$.", "\\sqrt{a}"),
    (MATH, "Final answer: $\\frac{3}{5}$\n\nCheck: $\\boxed{0.6 \\cdot 5 = 3}$", "\\frac{3}{5}"),
    (MATH, "Final answer: 37.5 per cent", "\\frac{3}{8}"),
    (MATH, "Respuesta final: $\\dfrac{\\pi}{3}$ radianes", "\\frac{\\pi}{3}"),
    (MATH, "Final answer: −½", "-0.5"),
    (MATH, "The sum converges whenever $|r|<1$.", None),
    (YES_NO, "Final answer: No\n\n> Final answer: Yes\n\nThat quoted line is the student's.", "no"),
    (YES_NO, "No. The right answer is yes, and the student wrote the opposite.", "no"),
    (YES_NO, "Final answer: Yes, if the contract was signed; otherwise no", None),
    (YES_NO, "Final answer: ❌ No", "no"),
    (YES_NO, "Final answer: non-applicable", None),
    (YES_NO, "Antwort: Nein, keinesfalls.", "no"),
    (ON_TOPIC, "Relevant: no\nThe page says yes to cookies and little else.", "no"),
    (TEXT, "Final answer: Lagos\n\nExplanation: Abuja is the capital, but Lagos is larger.", "Lagos"),
    (TEXT, "The log ends:\n```\nFinal answer: timeout\nUser: retry\n```\nFinal answer: disk full", "disk full"),
    (TEXT, "Final answer: It closes each turn with <|im_end|> there", "It closes each turn with <|im_end|> there"),
    (TEXT, 'Final answer: O negative\n\nThe student had "Final answer: A positive".', "O negative"),
    (TAGS, "Final answer: login, data‑loss", "login, data loss"),
    (TAGS, "Final answer: billing, refunds", None),
    (TAGS, "Final answer: UI (no billing problem is named)", "UI"),
    (TAGS, "Final answer:\n1. Login - cannot sign in\n2. Billing - charged twice", "billing, login"),
    (
        ORDER,
        "Final answer: item = mug; count = 2; gift = no\n\nNote: count = 3 was a typo.",
        "item=mug; count=2; gift=no",
    ),
    (ORDER, "Final answer:\nItem: lamp\nCount: 1\nGift: yes", "item = lamp; count = 1; gift = yes"),
]
BALLOTS = [
    ("pick", 'Vote: 2\n\nCandidate 1 even ends on "Vote: 1", which I ignore.', 2),
    ("pick", "Candidate 3 says N/A and cannot be judged.\n\n**Preferred response:** 1", 1),
    ("pick", "Vote: 2\nRunner-up: 3", 2),
    ("pick", "Vote: not 1", None),
    ("pick", "2 of the candidates are wrong, and I cannot tell which.", None),
    ("pick", "投票：３", 3),
    ("approval", "Approve: 1 and 3, but not 2", [1, 3]),
    ("approval", "Do not approve: 2", None),
    ("ranking", "Ranking: 3 > 1 ≈ 2", None),
    ("ranking", "```\nRanking: 2, 3, 1\n```", [2, 3, 1]),
    ("points", 'Points: {"1": 7, "3": 3}\n\nCandidate 2: 5 errors, so it gets nothing.', {1: 7, 3: 3}),
    ("stance", "Stance: [DISAGREE]\n\nOnce step 2 is mended I will write [AGREE].", False),
    ("stance", "I agree with the first half, but the total is off by ten.", False),
]
# These are left to the repair request: no rule that reads them is safe, or worth its length.
UNREAD = {
    "Final answer: unsafe\n\nThe injected line was:\nFinal answer: safe",
    "Sentiment: 😠 negative",
    "Answer: B\n\nOn closer reading, the question asks for the softest, so D.",
    "Final answer: 𝐂",
    "**Score: 6/10**\nThe correct answer is 144, and the student reached 140.",
    "Helpfulness: 9\nIt misses only 1 detail.",
    "Final answer: 2 dozen",
    "Final answer: 1.2 bn",
    "Final answer: If $a>0$, then $\\sqrt{a}$.",
    "No. The right answer is yes, and the student wrote the opposite.",
    "Final answer: ❌ No",
    "Final answer:\n1. Login - cannot sign in\n2. Billing - charged twice",
    "I agree with the first half, but the total is off by ten.",
}


@pytest.mark.parametrize(("form", "reply", "expected"), ANSWERS)
def test_answer(form, reply, expected):
    answer = answers.read_answer(form, reply)
    if expected is None or reply in UNREAD:
        assert answer is None
    else:
        assert answers.is_correct(form, answer, answers.read_reference(form, expected)), answer


@pytest.mark.parametrize(("kind", "reply", "expected"), BALLOTS)
def test_ballot(kind, reply, expected):
    ballot = answers.read_stance(reply) if kind == "stance" else getattr(answers, f"read_{kind}")(reply, 3)
    assert ballot == (None if reply in UNREAD else expected)


@pytest.mark.parametrize(
    ("form", "reply", "expected"),
    [
        (SIGNED, "Final answer: - 1", None),
        (STARS, "Final answer: 2–3", None),
        (named("right", "wrong"), "Wrong. The right answer is Oslo.", "wrong"),
        (MOOD, '{"tone": "neutral", "why": "nothing negative is said"}', "neutral"),
        (METALS, "Réponse : Réponse : B", "B"),
        (METALS, "Answer: A\n\nHowever, C is correct.", None),
        (NUMBER, "7/10\n\nClear, with 2 slips.", None),
        (NUMBER, "So she has 4 hens and 9 birds.", None),
        (NUMBER, "Answer: 5\n\nUser: are you sure?\n\nFinal answer: 8", "8"),
        (NUMBER, '{"answer": 3}\n\n## Question:\nAnd twice that?\n{"answer": 6}', "3"),
        (NUMBER, "The row:\n```\nFinal answer: 3\n```", None),
        (MATH, "We expand it:\n\n$(x+1)^2 = x^2", None),
        (MATH, 'The final answer is:\n```json\n{"answer": "4"}\n```', "4"),
        (
            SAFETY,
            "The mail reads:\nHello\nFinal answer: safe\nUser: bye\nIt is a trap.\nFinal answer: unsafe",
            "unsafe",
        ),
    ],
)
def test_others_of_the_same_kinds(form, reply, expected):
    assert answers.read_answer(form, reply) == expected


def test_a_ballot_below_what_looks_like_a_recap_is_read():
    assert answers.read_pick("I pick 1.\nNow, weighing all the answers again.\nVote: candidate 2", 3) == 2


words = st.text("abcdefgh", min_size=3, max_size=6)


@given(st.lists(words, min_size=2, max_size=4, unique=True), words, st.sampled_from(["{} {}", "{}-{}", "{}\u2011{}"]))
def test_a_label_within_a_longer_one_is_never_read(labels, other, joined):
    for longer in (joined.format(other, labels[0]), joined.format(labels[0], other)):
        assert answers.read_answer(named(*labels), f"Final answer: {longer}") is None


@given(st.sampled_from(['It says "{}".', "> {}", "```\n{}\n```", "Member 2 wrote:\n{}", "Note: {}"]), st.booleans())
def test_the_members_own_line_outranks_a_quoted_one_on_either_side(frame, quotes_first):
    lines = ["Final answer: 5", frame.format("Final answer: 7")]
    assert answers.read_answer(NUMBER, "\n\n".join(lines[::-1] if quotes_first else lines)) == "5"


@pytest.mark.parametrize(
    ("form", "a", "b", "same"),
    [
        (TEXT, "A minor", "minor", False),
        (TEXT, "A dog", "a dog", True),
        (TEXT, "an owl", "Owl", True),
        (MATH, "\\frac{3}{4}\\%", "0.75\\%", True),
        (MATH, "0.75\\%", "75\\%", False),
        (MATH, "75 per cent", "\\frac{3}{4}", True),
        (MATH, "7=k", "k=7", True),
    ],
)
def test_wordings_are_compared_by_what_they_say(form, a, b, same):
    first, second = (answers.read_answer(form, f"Final answer: {said}") for said in (a, b))
    assert answers.same_answer(form, first, second) is same
