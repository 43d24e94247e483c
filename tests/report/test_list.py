"""The HTML report's list of questions, in a real browser."""

import pytest
from browser import chromium, page  # noqa: F401
from msgspec.structs import replace
from report.runs import judge, judged, member, questions, run, show

from folkmoot import Panel
from folkmoot.engine import method
from folkmoot.engine.budget import OverBudgetError
from folkmoot.experiments.outcomes import load_outcomes
from folkmoot.report import analyse

# ruff: noqa: F811

PREAMBLE = "You check the stock of a shop, and answer with care. " * 30


def listed(page, part="id"):
    return page.locator(f"#list .{part}").all_inner_texts()


@pytest.fixture(scope="module")
def talked(tmp_path_factory):
    """Talk turns q1 wrong and q2 right. On q3 a member fails, on q4 one holds out, and on q5 all three differ."""
    members = [
        member("a", lambda n: n not in (2, 5), later=lambda n: n not in (1, 5), error=100),
        member("b", lambda n: n not in (2, 5), later=lambda n: n not in (1, 5), error=100),
        member("c", lambda n: n not in (1, 4), error=100, fails=lambda n: n == 3),
    ]
    plain = members[1]._reply
    members[1]._reply = lambda request: plain(request).replace("105", "205")
    return analyse(run(tmp_path_factory.mktemp("list") / "store.db", members, "debate", questions(7)))


def test_each_filter_finds_its_questions(page, talked, tmp_path):
    show(page, talked, tmp_path)
    wanted = {"Turned wrong by talk": "q1", "Turned right by talk": "q2", "A member failed": "q3", "Tied": "q5"}
    for label, question in wanted.items():
        page.select_option("#outcome", label=label)
        assert (listed(page), page.inner_text("#found")) == ([question], "1 of 7")


def test_least_sure_first_with_each_row_s_confidence(page, talked, tmp_path):
    show(page, talked, tmp_path)
    page.get_by_label("Least sure first").check()
    rows = dict(zip(listed(page), listed(page, "confidence"), strict=True))
    assert [question for question in rows if question != "q3"] == ["q5", "q4", "q0", "q1", "q2", "q6"]
    assert (rows["q5"], rows["q4"]) == ("33% of members agree; a tie was broken", "67% of members agree")
    page.select_option("#outcome", "wrong")
    assert listed(page) == ["q5", "q1"]


@pytest.mark.parametrize(
    "row",
    [
        lambda n: {"question": f"{PREAMBLE}\nWhat is item {n}?\n{PREAMBLE}"},
        lambda n: {"question": f"{PREAMBLE}What is item {n}?"},
        lambda n: {"question": PREAMBLE, "context": f"What is item {n}?"},
    ],
    ids=["lines of a template", "one long line", "context"],
)
def test_a_row_shows_its_own_text_and_not_the_template(page, tmp_path, row):
    data = [row(n) for n in range(60)]
    show(page, analyse(run(tmp_path / "store.db", [member("a", lambda n: True)], "single", data)), tmp_path)
    assert all(text.endswith(f" {n}?") and len(text) < 20 for n, text in enumerate(listed(page, "question")))
    assert set(listed(page, "confidence")) == {"unknown, as only one member was asked"}
    page.fill("#search", "57?")
    assert listed(page) == ["58"]


def test_partial_declined_and_unasked_rows_say_what_they_are(page, tmp_path):
    @method
    async def troubled(d):
        """It runs out of money before q1 and after q0's answers, and declines q2."""
        talk = None if d.question.id == "q1" else await d.open()
        if d.question.id != "q2":
            raise OverBudgetError(1)
        return replace(d.verdict(talk), status="abstained", answer=None)

    store = tmp_path / "store.db"
    Panel([member(name, lambda n: True) for name in "abc"], troubled, store=store, budget=9).run(questions(3))
    show(page, analyse(load_outcomes(None, store)), tmp_path)
    assert listed(page, "answer") == [
        "verdict: partial: 0",
        "verdict: no answer: the budget ran out",
        "verdict: abstained",
    ]
    assert listed(page, "mark") == ["✓", "–", "?"]
    for outcome, found in {"wrong": [], "missing": ["q1"], "declined": ["q2"]}.items():
        page.select_option("#outcome", outcome)
        assert listed(page) == found


def test_a_swapped_transcript_says_which_order_each_card_saw(page, tmp_path):
    show(page, judged(tmp_path / "store.db", [judge(name, lambda n: True) for name in "abc"])[1], tmp_path)
    page.click("#list button")
    page.wait_for_selector(".fm-card")
    rounds = page.locator(".fm-round").all()
    assert [("swapped" in each.inner_text(), each.locator(".fm-card").count()) for each in rounds] == [
        (False, 3),
        (True, 3),
    ]
