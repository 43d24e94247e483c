"""The HTML report and the transcript view, in a real browser."""

import pytest
from browser import DESKTOP, PHONE, chromium, page  # noqa: F401
from report.runs import HOSTILE, expert_and_followers, grid, questions, show

from folkmoot.report import analyse

# ruff: noqa: F811


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    members = expert_and_followers(says=f"{HOSTILE} {'word ' * 200}{'x' * 300}")
    members[0].name += HOSTILE
    store = tmp_path_factory.mktemp("page") / "store.db"
    return analyse(grid(store, members, ["vote", "debate"], questions(60, HOSTILE), title=HOSTILE))


def overflows(page, selector):
    return page.eval_on_selector(selector, "node => node.scrollWidth > node.clientWidth")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_html_and_script_stay_text_and_nothing_overflows(chromium, report, tmp_path, size):
    # With the page's own policy off, so that only its escaping is on trial.
    with chromium.new_context(viewport=size, bypass_csp=True) as context:
        page, fetched = context.new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        show(page, report, tmp_path)
        page.locator("#list button").nth(7).click()
        page.select_option("#which", "1")
        page.wait_for_selector(".fm-map svg")
        for selector in ("h1", ".findings", "#list", "#asked", ".fm-card .fm-text", ".fm-card .fm-member"):
            assert HOSTILE in page.locator(selector).first.text_content()
        assert page.evaluate("window.hit") is None
        assert page.locator("img, b").count() == 0
        assert len(fetched) == 1
        assert not overflows(page, "html")
        assert not overflows(page, "dialog")
        assert page.locator("figure svg:visible").count() == 6


def test_search_filter_and_open_by_keyboard(page, report, tmp_path):
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    show(page, report, tmp_path)
    assert page.locator("#list li").count() == 50
    page.click("#more")
    assert page.locator("#list li").count() == 60
    page.select_option("#outcome", "wrong")
    assert page.inner_text("#found") == "24 of 60"
    page.select_option("#arm", "1")
    assert page.inner_text("#found") == "6 of 60"
    page.select_option("#outcome", "moved")
    page.fill("#search", "ITEM 57?")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text(".fm-answer") == "57"
    assert page.locator(".fm-card").count() == 6
    assert "Left 1057, joining expert" in page.locator(".fm-moved").nth(4).text_content()
    assert page.locator(".fm-pull").count() == 2
    page.keyboard.press("Escape")
    assert not page.is_visible("dialog")
    assert not complaints


def test_past_its_size_limit_a_file_says_where_the_transcripts_are(page, report, tmp_path, monkeypatch):
    monkeypatch.setattr("folkmoot.report.page.MOST_PACKED_BYTES", 1)
    show(page, report, tmp_path)
    page.fill("#search", "q59")
    page.click("#list button")
    page.wait_for_selector("dialog[open]")
    assert f"folkmoot show {report.outcomes.run}" in page.inner_text("#talk")
