"""Model-written replies, each with a trap, and the answer that a careful reader finds in it."""

import pytest

from folkmoot.answers import is_correct, is_long, read_answer
from folkmoot.core import Field, Form

RIVERS = Form(answer_type="choice", choices=("Nile", "Amazon", "Danube", "Yellow River"))
TEN = Form(answer_type="choice", choices=tuple(f"item {n}" for n in range(10, 20)))
CELLS = Form(answer_type="choice", choices=("T cells", "A virus", "B cells", "1.5"))
TOPICS = ("card", "card arrival", "lost_or_stolen_card", "C", "C++", "Sales, retail")
NAMED = Form(answer_type="choice", choices=TOPICS, named=True)
LABELS = Form(answer_type="labels", choices=TOPICS)
FIELDS = Form(
    answer_type="fields",
    fields=(
        Field(name="mood", answer_type="choice", choices=("happy", "sad"), named=True),
        Field(name="is_urgent", answer_type="boolean"),
        Field(name="total", answer_type="number"),
    ),
)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("The answer is B", "B"),
        ("b", "B"),
        ("B.", "B"),
        ("(c)", "C"),
        ("**Final Answer:** [D]", "D"),
        ("Final answer: Option B - Amazon", "B"),
        ("Final answer:\r\n\r\n**C) Danube**\r\n", "C"),
        ("Final answer: A river in Europe, the Danube", None),
        ("Final answer: the yellow river.", "D"),
        ("Final answer: Amazon or Nile", None),
        ("Final answer: A, C", None),
        ("Final answer: (A) and (B)", None),
        ("Answer: A/B", None),
        ("Final answer: X", None),
        ("The answer is A.\nFinal answer: cannot be determined", None),
        ("Answer: Both are long.", None),
        ("Answer: A careful look shows that option C is right.", "C"),
        ("The answer is not A. It is C.", "C"),
        ("The correct option is (d).", "D"),
        ("I'll go with B, though C was close.", "B"),
        ("C is correct. A is wrong, and so is B.", None),
        ("Option A is too short and option D is too far east, which leaves B.", None),
        ("It isn't the Nile. The Amazon carries more water.", None),
        ("The Nile and the Amazon are both candidates.", None),
        ("A) Nile\nB) Amazon\nC) Danube\nD) Yellow River", None),
        ("A. too dry\nB. plausible\nC. too short\n\nSo B is the best fit.", "B"),
        ("Final answer: B\nWait, I misread. Actually it's C.", None),
        ("Final answer: B\nIf length were meant, the answer would be A.", "B"),
        ("Final answer: B\n\nThis answer is based on discharge.", "B"),
        ("Final answer: C\nMember 2 ended on Final answer: A", "C"),
        ("Final answer: C\n\nMember 2 wrote:\nFinal answer: A", "C"),
        ("Final answer: C\n\n**Member 1:** Final answer: A\n**Member 3:** Final answer: B", "C"),
        ("Member 1's answer is A, but mine is D.", "D"),
        ("Members 1 and 3 both chose A. I pick B.", "B"),
        ("Member 2 says the answer is A.", None),
        ("According to Member 2, the answer is A.", None),
        ("I agree with Member 2 that the answer is A.", "A"),
        ("As Member 3 said, the answer is D.", "D"),
        ("Member 2 said A and that holds. Final answer: A", "A"),
        ("The answer is (B).\n\nQuestion: Which is longest?\nA. x\nB. y\nAnswer: The answer is (A).", "B"),
        ("Final answer: B\n\nQ: And the shortest?\nFinal answer: C", None),
        ("Question: Which river?\nIt is in Brazil.\nFinal answer: B", "B"),
        ("Answer: D<|im_end|>\n<|im_start|>user\nAnswer: A", "D"),
        ("The answer is (B).\n\nNow, let's list all the answers:\nThe answer is (A).", "B"),
        ("The answer is B.\nNow, weighing all the answers, I switch.\nFinal answer: A", "A"),
        ("The answer is 'A and C'.", None),
        ("We weigh each river in turn. " * 12 + "The Nile is fed by", None),
        ("Answer: I would say B", "B"),
        ("Member 1 picked C. I disagree and pick A.", "A"),
        ('Final answer: C\n\n(Member 1: "Final answer: A")', "C"),
        ("The answer is A? No. It's B.", "B"),
        ("À mon avis, c'est B.", "B"),
        ("<answer>C</answer>", "C"),
        ("{'answer': 'b', 'why': 'A is dry'}", "B"),
        ("La bonne réponse est la C.", "C"),
        ("A resposta correta é a letra D.", "D"),
        ("Ответ: B", "B"),
        ("正解はＤです。", "D"),
        ("정답: A", "A"),
        ("Meiner Meinung nach ist die Antwort B.", None),
    ],
)
def test_choice(reply, expected):
    assert read_answer(RIVERS, reply) == expected


@pytest.mark.parametrize(
    ("form", "reply", "expected"),
    [
        (TEN, "Answer: I think it is F.", "F"),
        (TEN, "Answer: I'm not sure.", None),
        (TEN, "The answer is I because it fits.", "I"),
        (TEN, "The answer is e.g. unclear", None),
        (CELLS, "Final answer: B cells", "C"),
        (CELLS, "Final answer: A virus", "B"),
        (CELLS, "Final answer: B", "B"),
        (CELLS, "Final answer: 1.50", "D"),
        (NAMED, "Final answer: card arrival", "card arrival"),
        (NAMED, "Final answer: **Card**", "card"),
        (NAMED, "Final answer: Lost or stolen card (the user was robbed)", "lost_or_stolen_card"),
        (NAMED, "Final answer: c++.", "C++"),
        (NAMED, "Final answer: sales, retail", "Sales, retail"),
        (NAMED, "This is about card arrival.", None),
        (NAMED, "Final answer: card or C++", None),
        (NAMED, "Final answer: B", None),
        (NAMED, "Final answer: cardigan", None),
        (Form(answer_type="choice", choices=tuple(f"n{i}" for i in range(27))), "Final answer: N26", "n26"),
        (LABELS, "Final answer: C++, card", ["card", "C++"]),
        (LABELS, "Final answer: Sales, retail; Card Arrival and C", ["card arrival", "C", "Sales, retail"]),
        (LABELS, "Final answer:\n- C\n- card\n\nC++ is absent.", ["card", "C"]),
        (LABELS, "Final answer: card, but not C++", ["card"]),
        (LABELS, "Final answer: card. The text never mentions C.", ["card"]),
        (LABELS, '{"answer": ["C", "card"]}', ["card", "C"]),
        (LABELS, '{"answer": []}', []),
        (LABELS, "It is no card.\nFinal answer: None.", []),
        (LABELS, "Final answer: weather", None),
        (LABELS, "Final answer:", None),
    ],
)
def test_options_that_resemble_words_or_each_other(form, reply, expected):
    assert read_answer(form, reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Final answer: 18.0", "18"),
        ("Final answer: 1e3", "1000"),
        ("Final answer: -0.0", "0"),
        ("Final answer: -$1,250.50", "-1250.5"),
        ("Final answer: 2.5 million people", "2500000"),
        ("Final answer: 2 1/2 cups", "2.5"),
        ("Final answer: 3½", "3.5"),
        ("Final answer: $-\\dfrac{1}{8}$", "-0.125"),
        ("Final answer: 3 × 10⁻²", "0.03"),
        ("Final answer: 6 * 7 = 42", "42"),
        ("Final answer: x = 9", "9"),
        ("Final answer: 0.25 or 25%", None),
        ("Final answer: 123456789012345678901234567890123", "123456789012345678901234567890123"),
        ("Final answer: Tom needs 14 boxes for 3 rooms.", None),
        ("Final answer: three hundred and forty-two", None),
        ("Final answer: 6 * 7", None),
        ("Final answer: 2\\pi", None),
        ("Final answer: 10-12", None),
        ("Final answer: between 10 and 12", None),
        ("Final answer: 1/0", None),
        ("Final answer: 3, 4, 5", None),
        ("It costs 5.\nFinal answer: unknown", None),
        ("Answer: Let us see. First there are 3. Doubling gives 6.", None),
        ("In 4 weeks she saves **$120**.", None),
        ("So he walks 12 km in 3 hours.", None),
        ("The total is 45, not 54.", "45"),
        ("That makes 64. I hope this helps!", "64"),
        ("I get 12. Member 2 got 15.", "12"),
        ("Member 2 is mistaken.", None),
        ("I count 30 in all, unlike Member 2.", "30"),
        ("Final answer: 7\nConfidence: 90%", "7"),
        ("The answer is 5. Oops, make that 6.", "6"),
        ("We multiply 12 by 4 and then", None),
        ("#### 18\n\nQuestion: Ann has 3 hens.\n#### 9", None),
        ("Q: How many hens?\nThe answer is 3.\nQ: And eggs?\nFinal answer: 12", "12"),
        ('{"reasoning": "a "bad" quote\nand 7", "answer": 1,200}', "1200"),
        ('{"reasoning": "First 12, and then 14', None),
        ("La réponse est 12 500,75 €.", "12500.75"),
        ("She pays 12 dollars.\n\nLet me know if you have 1 more question!", "12"),
        ("La respuesta es 1.500 euros", "1500"),
        ("Sorry, I won't do question 4.", None),
        ("Answer: 40k", "40000"),
        ("Answer: 300K", "300"),
        ("Answer: 4km", "4"),
        ("Ответ: 3,5 кг", "3.5"),
        ("答案是3万。", "30000"),
        ("Final answer: ١٢", "12"),
    ],
)
def test_number(reply, expected):
    assert read_answer(Form(answer_type="number"), reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Final answer: $\\frac{1}{2}$", "\\frac{1}{2}"),
        ("Final answer: 2*sqrt(3)", "2\\sqrt{3}"),
        ("Final answer: x**2 + 1", "x^2+1"),
        ("Final answer: 3π/4 radians", "\\frac{3\\pi}{4}"),
        ("**Final answer: \\(a_1 + a_2\\)**", "a_1+a_2"),
        ("Final answer:\n\\[\n2^{10} - x\n\\]", "1024-x"),
        ("Final answer: $x = 2$ or $x = 3$", "2, 3"),
        ("So $\\boxed{1}$ and $\\boxed{4}$.", "1, 4"),
        ("The set is $\\boxed{\\{1, 2\\}}$.", "\\{2,1\\}"),
        ("The slope is $2k$ for every $k$.", "2k"),
        ("So the area is 7/2.", "3.5"),
        ("$\\boxed{7}$. Member 3 ended with $\\boxed{8}$.", "7"),
        ("First $\\boxed{3}$, no: $\\boxed{\\sqrt{", None),
        ("Final answer: I do not know", None),
        ("Final answer: Evelyn", "\\text{Evelyn}"),
        ("Final answer: unknown", None),
        ("$\\boxed 5$", "5"),
        ("No idea", None),
    ],
)
def test_math(reply, expected):
    form = Form(answer_type="math")
    answer = read_answer(form, reply)
    assert answer is None if expected is None else is_correct(form, answer, expected)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Final answer: TRUE", "yes"),
        ("Final answer: \\boxed{\\text{No}}", "no"),
        ("Final answer: Probably not.", None),
        ("Final answer: yes/no", None),
        ("Final answer: No one can know.", None),
        ("No doubt the statement is true.", "yes"),
        ("Yes, there is no exception.", "yes"),
        ("No. It is true that whales swim, though.", "no"),
        ("That isn't false.", None),
        ("Is it true? Hard to tell.", None),
        ("It depends on whether the claim is true.", None),
        ("Penguins cannot fly, so no.", "no"),
        ("Member 1 says yes.", None),
        ("I don't think the statement is true.", None),
        ("Final answer: Yes bats fly", "yes"),
        ("Non, c'est impossible.", "no"),
        ("Да, конечно.", "yes"),
        ("答案：不是", "no"),
        ("Si llueve, depende.", None),
    ],
)
def test_boolean(reply, expected):
    assert read_answer(Form(answer_type="boolean"), reply) == expected


ESSAY = (
    "Use a **queue** here, since the oldest job has to leave first.\n\nQuestion: why not a stack?\n- It starves jobs."
)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Final answer: **Marie Curie**", "Marie Curie"),
        ("**Final answer: Marie Curie**", "Marie Curie"),
        ("## Final Answer\n\nLisbon\n\nI hope this helps!", "Lisbon"),
        ("Final answer: Porto\nNo, wait.\nFinal answer: Lisbon", "Lisbon"),
        ('Final answer: Lisbon\n\nMember 2 said "Final answer: Porto", wrongly.', "Lisbon"),
        ("Final answer: Lisbon\n\nQuestion: And Spain?\nFinal answer: Madrid", None),
        ("Member 1: Final answer: Porto", None),
        (f"Some thought.\nFinal answer: {ESSAY}", ESSAY),
        (ESSAY, ESSAY),
        ("Final answer: `__init__`", "__init__"),
        ("Final answer: use <s>a</s> tags", "use <s>a</s> tags"),
        ("Member 2 argues well, and I add:\nFinal answer: Paris", "Paris"),
        ("Final answer: 2**3", "2**3"),
        ("Final answer: 'a  B'", "'a  B'"),
        ('Final answer: {"answer": 3}', '{"answer": 3}'),
        ('```json\n{"why": "Final answer: x", "answer": "[1, \'a\']"}\n```', "[1, 'a']"),
        ('{"answer": " padded "}', "' padded '"),
        ('{"why": "Nothing is left, so the string is empty.", "answer": ""}', "''"),
        ('{"answer": ""}', None),
        ("Final answer: <your answer>", None),
        ("Final answer:", None),
        ("<think>Final answer: Porto", None),
    ],
)
def test_text(reply, expected):
    assert read_answer(Form(), reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Final answer: mood = sad; is_urgent = yes; total = 1,200", ("sad", "yes", "1200")),
        ("Final answer: Mood: Happy, Is urgent: no, Total: $3", ("happy", "no", "3")),
        ("Final answer:\n- **total**: 4\n- **mood:** sad", ("sad", None, "4")),
        ('Final answer: {"mood": "sad", "is_urgent": false, "total": null}', ("sad", "no", None)),
        ('```json\n{"mood": "sad",\n "total": 2.50}\n```', ("sad", None, "2.5")),
        ("Final answer: happy; no; 7", None),
        ("| mood | sad |\n| total | 9 |", ("sad", None, "9")),
        ("Member 2: Final answer: mood = sad; total = 1\nFinal answer: mood = cross; total = 2", (None, None, "2")),
        ("Final answer: mood = cross", None),
    ],
)
def test_fields(reply, expected):
    assert read_answer(FIELDS, reply) == (expected and dict(zip(("mood", "is_urgent", "total"), expected, strict=True)))


def test_only_long_free_text_goes_to_a_ballot():
    sentence = "The sky looks blue because air scatters short waves of light far more than long ones."
    assert is_long(Form(), sentence)
    assert is_long(Form(), "天空之所以是蓝色的，是因为空气对短波长的光的散射远远强于对长波长的光的散射。")
    assert not is_long(Form(), "The Treaty of Westphalia")
    assert not is_long(Form(), str(list(range(200))))
    assert not is_long(Form(answer_type="math"), sentence)
