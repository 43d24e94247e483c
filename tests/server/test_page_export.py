"""In a real browser: saving one discussion as a file."""

# ruff: noqa: F811

import pytest
from browser import chromium, page  # noqa: F401
from markdown_it import MarkdownIt
from server.pages import ask, attach, ended, expect

import folkmoot as fm

MARKUP = "</script><img src=x onerror=document.title=1> ![a](x.png)\n```\n# Loose\n````\n<b>bold</b>"


def save(page, kind, folder):
    with page.expect_download() as download:
        page.get_by_role("link", name=f"Save as {kind}").last.click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


@pytest.fixture(params=["from the store", "with no store"])
def discussed(request, page, serve, standin):
    standin.reply = lambda model, _: f"{MARKUP}\nFinal answer: {'<i>no</i>' if model == 'c' else '<i>yes</i>'}"
    members = [standin.spec("a"), standin.spec("*b*<u>"), standin.spec("c")]
    served = serve([*map(fm.Member, members)], method="vote", store=":memory:" if "no" in request.param else None)
    page.goto(served.url)
    ask(page, "First?")
    ended(page, 1)
    attach(page, notes=b"<h1>NOTES</h1>")
    ask(page, f"Why {MARKUP}")
    ended(page, 2)
    if "no" not in request.param:
        served.stop()
        served = serve(port=served.port)
        page.reload()
        ended(page, 2)
    return served


def test_markdown_holds_all_that_was_said_as_text(page, discussed, tmp_path):
    path = save(page, "Markdown", tmp_path)
    tokens = MarkdownIt().parse(path.read_text("utf-8"))
    assert path.suffix == ".md"
    assert {token.type for token in tokens} == {"heading_open", "inline", "heading_close", "fence"}
    assert {part.type for token in tokens for part in token.children or ()} == {"text"}
    earlier, context, question, verdict, *replies = (token.content for token in tokens if token.type == "fence")
    assert "First?" in earlier and "<h1>NOTES</h1>" in context and question == f"Why {MARKUP}\n"
    assert verdict.startswith("<i>yes</i>") and "67% of members agree" in verdict and "c: <i>no</i>" in verdict
    assert [reply.startswith(MARKUP) for reply in replies] == [True] * 3


def test_html_needs_no_server_and_shows_the_verdict_as_the_page_does(page, discussed, tmp_path):
    path, verdict = save(page, "HTML", tmp_path), page.locator(".fm-result").last.text_content()
    discussed.stop()
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))
    page.goto(path.as_uri())
    expect(page.locator(".fm-card")).to_have_count(3)
    assert page.locator(".fm-result").text_content() == verdict
    assert page.locator(".asked").text_content() == f"Why {MARKUP}"
    assert page.locator("img, b, i, u").count() == 0 and page.title().startswith("Why")
    assert loaded == [path.as_uri()]
