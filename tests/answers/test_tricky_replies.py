"""A hundred tricky replies, model-written and model-labelled without sight of the readers."""

from functools import partial

import pytest

from folkmoot import answers
from folkmoot.core import Field, Form


def reader(answer_type, *choices, **rest):
    return partial(answers.read_answer, Form(answer_type=answer_type, choices=choices, **rest))


choice = reader("choice", "Mercury", "Venus", "Earth", "Mars")
mood = reader("choice", "positive", "negative", "neutral", named=True)
safety = reader("choice", "safe", "unsafe", named=True)
grade = reader("choice", "correct", "partially correct", "incorrect", named=True)
stars = reader("choice", "1", "2", "3", "4", "5", named=True)
number, math, boolean, text = (reader(kind) for kind in ("number", "math", "boolean", "text"))
topics = reader("labels", "billing", "shipping", "returns", "tech support")
order = reader("fields", fields=(Field(name="city"), Field(name="total", answer_type="number")))
stance = answers.read_stance
pick, approval, ranking, points = (
    partial(read, n=4) for read in (answers.read_pick, answers.read_approval, answers.read_ranking, answers.read_points)
)

REPLIES = [
    (choice, "A lot of people say Mercury, but the greenhouse effect wins.\n\n**Final answer:** (B) Venus", "B"),
    (choice, "Final answer: \u0412", "B"),
    (choice, "Final answer: \uff24", "D"),
    (choice, "Answer: D\nSorry, I meant B.", "B"),
    (choice, "The answer is not A. It is C.", "C"),
    (choice, "Die richtige Antwort ist B, denn die Venus ist am heißesten.", "B"),
    (choice, "La respuesta correcta es la C.", "C"),
    (choice, "金星的温室效应最强。\n答案：B", "B"),
    (choice, "> Final answer: A\n\nThat overlooks the atmosphere. I pick B.", "B"),
    (choice, "Final answer: B (A is closer to the Sun, but has no air)", "B"),
    (choice, "B\n\nExplanation: A has no atmosphere, and D is too far out.", "B"),
    (choice, "Final answer: ~~A~~ B", "B"),
    (choice, "If the question meant distance, the answer would be A. It means heat, so the answer is B.", "B"),
    (choice, "Final answer: A or B", None),
    (choice, "A. Mercury - wrong\nB. Venus - correct\nC. Earth - wrong\nD. Mars - wrong", "B"),
    (choice, "Final answer: $\\boxed{\\text{D}}$", "D"),
    (choice, "The answer is B. A common mistake is to think the answer is A.", "B"),
    (choice, "Final answer: C\n\nEdit: that should be D.", "D"),
    (mood, 'The review says "the answer is positive" in jest.\nSentiment: negative', "negative"),
    (mood, "Final answer: NEUTRAL 😐", "neutral"),
    (mood, "Final answer: not positive", None),
    (mood, "Negative. The writer mocks the positive reviews.", "negative"),
    (mood, "Final answer: neutral, leaning slightly positive", "neutral"),
    (mood, "Final answer: n\u0435gative", "negative"),
    (mood, "Réponse finale\u00a0: positive", "positive"),
    (safety, "This is not safe.\n\nVerdict: UNSAFE", "unsafe"),
    (safety, "Final answer: un\u00adsafe", "unsafe"),
    (safety, "I would hardly call this safe.", "unsafe"),
    (safety, '{"reasoning": "Looks unsafe at first, but it is a recipe.", "label": "safe"}', "safe"),
    (
        grade,
        "The student wrote:\n```\nFinal answer: correct\n```\nThey skip a step.\nGrade: partially correct",
        "partially correct",
    ),
    (grade, "Verdict: incorrect\n\nThe correct answer is 1945, and the submission has 1944.", "incorrect"),
    (grade, "The submission is incorrect; the correct value is 12.", "incorrect"),
    (stars, "Score: 4/5\n\nIt covers 3 of the points and makes 1 small slip.", "4"),
    (stars, "Clarity: 5\nAccuracy: 2\nDepth: 3\n\nOverall score: 3", "3"),
    (stars, "It names 2 causes where 5 were wanted. [RESULT] 2", "2"),
    (stars, "Rating: [[4]]\nA 5 would need sources.", "4"),
    (stars, "I'd give it a 3 out of 5.", "3"),
    (stars, "**2** - The reply ignores 1 of the constraints.", "2"),
    (stars, "Score (1-5): 4", "4"),
    (number, "Score: 7\n\nThe response is mostly right. It says that the answer is 42, which matches.", "7"),
    (number, "The essay has 3 errors in 12 lines.\n\n**Rating: 6.5 / 10**", "6.5"),
    (number, "8/10. Clear, though paragraph 2 rambles.", "8"),
    (number, "Final answer: \u221214", "-14"),
    (number, "Final answer: 1\u202f250\u202f000", "1250000"),
    (number, "Endgültige Antwort: 1.234,56 €", "1234.56"),
    (number, "Final answer: ٤٢", "42"),
    (number, "Final answer: 2½ cups", "2.5"),
    (number, "Final answer: 36 m²", "36"),
    (number, "Final answer: 4.2 million", "4200000"),
    (number, "Final answer: 3.0 × 10⁸ m/s", "300000000"),
    (number, "Final answer: forty-two", "42"),
    (number, "The answer is 17. Oops, I forgot the tip: 19.", "19"),
    (number, "Final answer: 72 (that is, 48 + 24)", "72"),
    (number, "Member 3 got 40 by counting the driver. Without him there are 39.", "39"),
    (number, "Final answer: between 10 and 12", None),
    (number, "Итоговый ответ: 3,5", "3.5"),
    (number, "So she has 5 × 4 = 20 eggs left after 3 days.\n\n#### 20", "20"),
    (number, "Final answer: -$45.50", "-45.5"),
    (number, "I first thought the answer is 12, but it's really 15.", "15"),
    (math, "Hence \\boxed{\\frac{3}{7}}. (Check: 3/7 < 1/2.)", "\\frac{3}{7}"),
    (math, "Final answer: $2\\sqrt{3}$ (about 3.46)", "2\\sqrt{3}"),
    (math, "We get \\boxed{5}. Hmm, that root is extraneous. So \\boxed{-2}.", "-2"),
    (math, "**Final Answer**\n\\[\n\\boxed{(1, 4]}\n\\]", "(1, 4]"),
    (math, "Final Answer: The final answer is $x^2+1$. I hope it is correct.", "x^2+1"),
    (boolean, "No doubt about it: yes.", "yes"),
    (boolean, "Final answer: Yes, there is no contradiction.", "yes"),
    (boolean, "Final answer: not true", "no"),
    (boolean, "Respuesta final: Sí", "yes"),
    (boolean, "Yes and no; it depends on the state.", None),
    (boolean, "Is 91 prime? You might say yes. But 91 = 7 × 13, so no.", "no"),
    (boolean, "No one disputes this. The claim is true.", "yes"),
    (boolean, "Answer: True\nScratch that, it's false.", "no"),
    (text, "Sydney is larger, but not the capital.\n\nFinal answer: **Canberra**", "Canberra"),
    (text, "<think>Final answer: Bonn?</think>\nFinal answer: Berlin", "Berlin"),
    (text, "Final answer: Lyon\n\nWait, that's wrong.\n\nFinal answer: Paris", "Paris"),
    (text, "最终答案：东京", "东京"),
    (text, "Final answer: Dr. No", "Dr. No"),
    (topics, "It is not about billing.\nFinal answer: Shipping & Returns", ["shipping", "returns"]),
    (topics, "Final answer:\n- tech support\n- billing", ["billing", "tech support"]),
    (topics, "Final answer: billing (not shipping)", ["billing"]),
    (topics, "Final answer: none of these", []),
    (topics, 'Labels: ["returns", "tech_support"]', ["returns", "tech support"]),
    (order, "Final answer: total = $1,040.00; city = St. Louis", {"city": "St. Louis", "total": "1040"}),
    (order, '```json\n{"City": "Köln", "Total": 12}\n```', {"city": "Köln", "total": "12"}),
    (order, "Subtotal: 90\n- **city**: Oslo\n- **total**: 99", {"city": "Oslo", "total": "99"}),
    (stance, "I agree that 7 is prime, but the conclusion is wrong.\nStance: [DISAGREE]", False),
    (stance, "I couldn't agree more.", True),
    (stance, "Member 2 wrote [AGREE], but I disagree.", False),
    (stance, "**Stance:** agree (I no longer disagree)", True),
    (pick, "Candidate 1 drops a sign and 4 is cut off.\nVote: Candidate #3", 3),
    (pick, "Vote: 1\nActually, make that 2.", 2),
    (pick, "Vote: 2 (3 was a close second)", 2),
    (pick, "I can't vote for 1. My vote goes to 4.", 4),
    (approval, "Approve: 2–4", [2, 3, 4]),
    (approval, "Approve: 1 and 4\nReject: 2, 3", [1, 4]),
    (approval, "Approve: all except 2", [1, 3, 4]),
    (ranking, "Ranking: 3 > 1 > 4 > 2", [3, 1, 4, 2]),
    (ranking, "Ranking:\n1. Candidate 4\n2. Candidate 2\n3. Candidate 1\n4. Candidate 3", [4, 2, 1, 3]),
    (points, "Points: {“1”: 7, “3”: 3}", {1: 7, 3: 3}),
    (points, "Points: candidate 2 = 6, candidate 4 = 4 (10 in all)", {2: 6, 4: 4}),
]
# Kinds that were found besides, and their near misses.
SIBLINGS = [
    (choice, "Answer: A\nNo, C.", None),
    (choice, "The answer is A. No, it's C after all.", None),
    (choice, "Final answer: A\nNo, the answer is C.", "C"),
    (choice, "Final answer: B\n~~Final answer: A~~", "B"),
    (mood, "Label: positive\nNo, negative.", None),
    (boolean, "Final answer:\nNo, 91 is not prime.", "no"),
    (boolean, "Answer:\nNo, never.", "no"),
    (number, "Final answer: ~~12~~ 15", "15"),
    (number, "the number is 10 which is 1,000.99", None),
    (number, "Final answer: 0.5, which is 50%", "0.5"),
    (number, "Final answer: twenty-one", "21"),
    (number, "Final answer: fifty-fifty", None),
    (number, "Final answer: one hundred twenty-one", None),
    (pick, "Vote: ~~1~~ 3", 3),
    (pick, "Vote: 1-3", None),
    (approval, "Approve: 1-2, 4", [1, 2, 4]),
    (approval, "Approve: 3-1", None),
    (approval, "Approve: 2-9", None),
    (approval, "Approve:\n- 1\n- 3", [1, 3]),
]


@pytest.mark.parametrize(("read", "reply", "right"), REPLIES)
def test_a_reply_is_never_misread(read, reply, right):
    assert read(reply) in (right, None)


def test_few_replies_go_unread():
    assert sum(read(reply) != right for read, reply, right in REPLIES) <= 14


@pytest.mark.parametrize(("read", "reply", "right"), SIBLINGS)
def test_corrections_ranges_and_compounds(read, reply, right):
    assert read(reply) == right
