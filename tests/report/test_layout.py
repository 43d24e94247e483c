"""The HTML report on a phone and on paper, with many arms of long names, in a real browser."""

import re
import shutil
import subprocess

import pytest
from browser import DESKTOP, PHONE, chromium, page  # noqa: F401
from msgspec.structs import replace
from report.runs import expert_and_followers, grid, member, questions, run, show

from folkmoot.experiments.outcomes import rescore
from folkmoot.report import analyse
from folkmoot.report.tables import tables

# ruff: noqa: F811

A4_TEXT = {"width": 700, "height": 1000}


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """The arms' names differ only in the middle."""
    members = expert_and_followers(fails=lambda n: n == 7)
    members[0] = member("openrouter/meta-llama/Llama-4-Maverick-17B", lambda n: n % 10 < 9, fails=lambda n: n == 3)
    params = {"presence_penalty": [0.25, 0.5, 0.75], "temperature": [0, 0.2, 0.4, 0.6, 0.8]}
    store = tmp_path_factory.mktemp("crowded") / "store.db"
    outcomes = grid(store, members, ["debate"], questions(20), params=params)
    for place, arm in enumerate(outcomes.arms):
        outcomes.arms[place] = replace(arm, name=f"debate style=critical {arm.name} topology=ring decision=plurality")
    return analyse(outcomes)


def paper(page, folder):
    if not shutil.which("pdftotext"):
        pytest.skip("no pdftotext on PATH")
    page.pdf(path=folder / "printed.pdf", format="A4", margin=dict.fromkeys(("top", "left", "right", "bottom"), "1cm"))
    return subprocess.run(["pdftotext", folder / "printed.pdf", "-"], capture_output=True, text=True, check=True).stdout


def sticking_out(page, inner, outer):
    script = """(nodes, outer) => nodes.filter((node) => {
      const [a, b] = [node, node.closest(outer)].map((each) => each.getBoundingClientRect());
      return a.width && (a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top - 1 || a.bottom > b.bottom + 1);
    }).map((node) => node.textContent)"""
    return page.eval_on_selector_all(inner, script, outer)


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_charts_of_15_arms_are_whole_and_name_each_arm(page, crowded, tmp_path, size):
    page.set_viewport_size(size)
    show(page, crowded, tmp_path)
    names = {arm.name for arm in crowded.outcomes.arms}
    charts = page.locator("figure svg:visible").all()
    assert (len(names), len(charts)) == (15, 6)
    for chart in charts:
        assert names <= set(chart.locator("text").all_text_contents())
    assert sticking_out(page, "figure text", "svg") == sticking_out(page, "figure svg", ".chart") == []
    numbers = charts[0].locator("text:has(title)").evaluate_all("texts => texts.map((text) => text.firstChild.data)")
    assert len(set(numbers)) == len(numbers) >= 15


def test_on_a_phone_every_figure_is_in_view_with_its_name_and_title(page, crowded, tmp_path):
    page.set_viewport_size(PHONE)
    show(page, crowded, tmp_path)
    assert sticking_out(page, "td", ".scroll") == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.eval_on_selector("td.number", "cell => getComputedStyle(cell, '::before').content") == '"accuracy"'


def test_a_table_that_scrolls_keeps_its_names_in_view(page, crowded, tmp_path):
    page.set_viewport_size({"width": 760, "height": 900})
    show(page, crowded, tmp_path)
    table = page.locator(".scroll").first
    assert table.evaluate("node => { node.scrollLeft = 9999; return node.scrollLeft }") > 0
    assert table.locator("td").first.bounding_box()["x"] == pytest.approx(table.bounding_box()["x"], abs=1)


@pytest.mark.parametrize("metrics", [[], ["squad", "includes_answer", "multichoice", "answerability"]])
def test_in_portrait_print_tables_lose_no_column(page, tmp_path, metrics):
    members = [
        *expert_and_followers(),
        member("a-member-with-a-long-name" * 2, lambda n: n % 2, fails=lambda n: n == 3),
    ]
    outcomes = grid(store := tmp_path / "store.db", members, ["vote", "debate"], questions(20))
    show(page, report := analyse(rescore(None, metrics, store=store) if metrics else outcomes), tmp_path)
    words = set(paper(page, tmp_path).split())
    for table in tables(report.sections[0]):
        assert {word for column in table.columns for word in column.title.split()} - {
            "arm",
            "member",
            "factor",
        } <= words
    page.set_viewport_size(A4_TEXT)
    page.emulate_media(media="print")
    assert sticking_out(page, "td", ".panel") == []


def test_an_open_transcript_prints_whole_and_once(page, tmp_path):
    def says(name):
        return "\n\n".join(f"{name}line{n}x" for n in range(80))

    members = [member(name, lambda n: True, says=says(name)) for name in "abc"]
    data = [{"question": "What is item 1?", "context": "Mind the gap."}]
    show(page, analyse(run(tmp_path / "store.db", members, "vote", data)), tmp_path)
    page.click("#list button")
    page.wait_for_selector(".fm-card")
    text = paper(page, tmp_path)
    assert text.count("\f") > 1
    assert re.findall(r"bline(\d+)x", text) == [str(n) for n in range(80)]
    assert (text.count("What is item 1?"), text.count("Mind the gap."), text.count("Arms")) == (1, 1, 0)
