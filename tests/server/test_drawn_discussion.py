"""The web page and the report draw what happened in a discussion, in a real browser."""

# ruff: noqa: F811

import asyncio
import re

import pytest
from browser import PHONE, chromium, page  # noqa: F401
from command import folkmoot

import folkmoot as fm
from folkmoot.core import prompt_text
from folkmoot.engine import watch
from folkmoot.testing import Scripted

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=15_000)


class Frozen(fm.Model):
    def __init__(self, name, begins=""):
        self.name, self.begins, self.price = name, begins, fm.Price(0, 0)

    async def complete(self, request, on_text=None):
        if self.begins:
            on_text(self.begins)
        await asyncio.Event().wait()


def saying(**answers):
    return [Scripted(name, f"Because.\nFinal answer: {answer}", price=(0, 0)) for name, answer in answers.items()]


def ask(page, url, text="What is it?"):
    page.goto(url)
    page.get_by_label("Question", exact=True).fill(text)
    page.keyboard.press("Enter")


def open_report(page, run, folder):
    assert folkmoot("report", run.summary.run, "--out", folder / "report.html").returncode == 0
    page.goto((folder / "report.html").as_uri())
    page.locator("#list button").first.click()


@pytest.fixture(params=["page", "report"])
def draw(request, page, serve, tmp_path):
    """Put a question to a panel, and open what was stored."""

    def draw(panel, **form):
        if request.param == "page":
            page.goto(f"{serve().url}/#/q/{panel.ask('What is it?', **form).id}")
        else:
            open_report(page, panel.run([{"question": "What is it?"}], **form), tmp_path)
        expect(page.locator(".fm-result")).to_be_visible()

    return draw


def fact(page, label):
    return page.locator(f".fm-facts dt:text-is('{label}') + dd")


@pytest.mark.parametrize("method", ["single", "self-refine"])
def test_one_member_shows_no_agreement(page, draw, method):
    draw(fm.Panel(saying(a=42, b=42, c=42), method), answer_type="number")
    expect(page.locator(".fm-confidence")).to_have_text("Confidence unknown, as only one member was asked")
    expect(page.locator(".fm-gauge")).to_have_count(0)
    assert " · 3 members" not in page.locator(".asked").first.text_content()


def test_equal_mathematics_is_one_answer(page, draw):
    draw(fm.Panel(saying(a=r"$\frac{1}{2}$", b="0.5", c="1/2")), answer_type="math")
    expect(page.locator(".fm-round .fm-gist")).to_have_text("each alone · all agree")
    expect(page.locator(".fm-card.fm-hue-0")).to_have_count(3)
    expect(page.locator(".fm-answer mfrac")).to_have_text("12")


def test_a_spent_budget_shows_no_answer_that_was_not_given(page, draw):
    # Only c is paid, and the budget holds its first call but not its second.
    def dear(request):
        return fm.Completion("Final answer: 41", 10, 10, 0.95)

    c = fm.Member(Scripted("c", dear, price=(1, 1000)), params={"max_tokens": 100})
    draw(fm.Panel([*saying(a=42, b=42), c], "debate", budget=1), answer_type="number")
    expect(page.locator(".fm-stand").last.locator(".fm-cell")).to_have_text(["42", "42", "no reply"])
    expect(page.locator(".fm-round .fm-gist").last).to_have_text("after reading others · 2 of 3 agree")
    expect(page.locator(".fm-status")).to_have_text("Partial verdict: the budget ran out.")


def test_at_a_deadline_the_silent_keep_their_cards(page, serve):
    ask(page, serve([*saying(a=42), Frozen("b", "Let me see"), Frozen("c")], deadline=1).url)
    expect(page.locator(".fm-status")).to_have_text(
        "Partial verdict: the deadline passed, and only 1 of 3 members spoke."
    )
    for _ in ("as it ended", "from the store"):
        expect(page.locator(".fm-card .fm-member")).to_have_text(["a", "b", "c"])
        expect(page.locator(".fm-round .fm-gist")).to_have_text("each alone · 1 of 3 answered")
        expect(page.locator(".fm-gauge")).to_have_text("33%")
        page.reload()


def test_samples_that_a_budget_stopped_are_not_called_members(page, draw):
    member = fm.Member(Scripted("ann", "Because.\nFinal answer: 42", price=(0, 1000)), params={"max_tokens": 10})
    draw(fm.Panel(member, "self-consistency", budget=0.02))
    expect(page.locator(".fm-status")).to_contain_text("only 2 of 3 samples came")


def test_a_card_says_why_it_waits_and_stays_in_place_while_others_speak(page, serve, monkeypatch):
    monkeypatch.setattr(watch, "SILENT_SECONDS", 0.05)
    ask(page, serve([*saying(a=42, b=42), Frozen("c")]).url)
    card = page.locator(".fm-card").last
    expect(card.locator(".fm-note")).to_contain_text("silent for")
    expect(card.locator(".fm-chip")).to_have_text("waiting")
    page.locator(".fm-card").first.evaluate("card => card.querySelector('p:not(:empty)').dataset.seen = 'before'")
    card.get_by_role("button", name="Decide without it").click()
    expect(page.locator(".fm-gauge")).to_have_text("67%")
    expect(page.locator("[data-seen]")).to_have_count(1)


def test_dissent_shows_the_text_of_its_choice(page, draw):
    draw(fm.Panel(saying(a="A", b="A", c="B"), "vote"), choices=["Paris", "Rome"])
    expect(fact(page, "Dissent").locator("summary")).to_contain_text("Rome c")


def test_a_review_is_told_in_words(page, draw):
    checks = "Finding 1: agree\nFinding 2: disagree, it is fine\nFinding 3: disagree, it is fine"
    found = {"a": "It divides by zero.", "b": "The name misleads.", "c": "No test covers errors."}
    draw(fm.Panel([Scripted(name, [f"- {finding}", checks]) for name, finding in found.items()], "review"))
    expect(page.locator(".fm-round .fm-heading")).to_have_text(["Findings", "Round 1: checks of the findings"])
    expect(page.locator(".fm-confidence")).to_have_text("33%of members back a finding, on average")


def test_a_card_says_which_order_it_saw(page, tmp_path):
    panel = fm.Panel(saying(a="A", b="A"), "vote")
    pair = {"question": "{x} or {y}?", "choices": ["left", "right"], "swap": ("x", "y")}
    open_report(page, panel.run([{"x": "tea", "y": "coffee"}], **pair), tmp_path)
    expect(page.locator(".fm-round .fm-heading")).to_contain_text(["Round 0", "Round 0, order swapped"])
    expect(page.locator(".fm-note").first).to_have_text("Saw the pair in the given order.")
    expect(page.locator(".fm-note").last).to_contain_text("Saw the pair swapped, so its")
    expect(page.locator(".fm-card .fm-chip")).to_contain_text(["left", "left", "right", "right"])
    expect(page.locator(".fm-status")).to_have_text("No answer: the members are evenly split.")


def test_a_vote_says_what_its_numbers_stood_for(page, draw):
    voters = [Scripted(name, [f"Final answer: {n}", "Vote: 1"]) for name, n in zip("abc", (11, 22, 33), strict=True)]
    draw(fm.Panel(voters, fm.vote(decision="simple_voting")), answer_type="number")
    ballot = page.locator(".fm-round").last
    expect(ballot.locator(".fm-heading")).to_have_text("Ballot")
    prompts = [prompt_text(voter.requests[-1].messages) for voter in voters]
    orders = [re.findall(r"Candidate \d\D+(\d\d)", prompt) for prompt in prompts]
    keys = ["; ".join(f"Candidate {n}: {answer}" for n, answer in enumerate(order, 1)) for order in orders]
    expect(ballot.locator(".fm-note")).to_have_text(keys)


def test_a_long_final_line_hides_nothing_and_every_text_has_its_source(page, draw):
    answer = r"It is \frac{1}{2} of $x^2$, " + "which the code above works out for any number that it is given, " * 2
    reply = f"**Use** __init__.py:\n```python\nprint(2*3*4)\n```\nFinal answer: {answer.strip()}"
    draw(fm.Panel([Scripted("a", reply)], "vote"), answer_type="text")
    expect(page.locator(".fm-answer-long math")).to_have_text(["12", "x2"])
    expect(page.locator(".fm-reasoning pre")).to_have_text("print(2*3*4)", use_inner_text=True)
    expect(page.locator(".fm-card strong")).to_have_text("Use")
    page.locator(".fm-card").get_by_role("button", name="Source").click()
    assert page.locator(".fm-card .fm-text").text_content() == reply


def test_names_can_be_told_apart_on_a_phone(page, draw):
    page.set_viewport_size(PHONE)
    names = [f"openrouter/meta-llama/llama-3.1-instruct-turbo-{size}b" for size in (8, 70, 405)]
    draw(fm.Panel(saying(**dict(zip(names, (1, 2, 2), strict=True))), "debate"), answer_type="number")
    expect(page.locator(".fm-names .fm-member")).to_have_text(names)
    is_cut = "(name) => name.scrollWidth > name.clientWidth || name.scrollHeight > name.parentNode.clientHeight"
    assert page.locator(".fm-member").evaluate_all(f"(names) => names.filter({is_cut}).length") == 0
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
