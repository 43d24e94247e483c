"""The web page in a real browser."""

# ruff: noqa: F811

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiohttp import web
from browser import PHONE, chromium, page  # noqa: F401
from msgspec import json
from server.pages import ask, ended, expect, may_finish, speakers  # noqa: F401
from server.waiting import until

import folkmoot as fm
from folkmoot.core import prompt_text
from folkmoot.models.local import DEFAULT_MODEL
from folkmoot.server.page import live
from folkmoot.testing import Scripted


def calls(speakers):
    return sum(len(speaker.prompts) for speaker in speakers)


def test_ask_watch_reload_follow_up_and_stop(page, serve, speakers, may_finish):
    served = serve(speakers)
    page.goto(served.url)
    expect(page.get_by_text("Your questions will be kept here.")).to_be_visible()
    expect(page.get_by_text("small local default")).to_be_hidden()
    ask(page, "What is the capital of Australia?")
    openings = [f"{name} is thinking." for name in ("ann", "bob", "cy")]
    expect(page.locator(".fm-streaming .fm-text")).to_have_text(openings)
    expect(page.locator("#history")).to_contain_text("Under way")

    page.reload()
    expect(page.locator(".fm-streaming .fm-text")).to_have_text(openings)
    assert calls(speakers) == 3
    may_finish.set()
    expect(page.locator(".fm-answer")).to_have_text("Canberra")
    expect(page.locator(".fm-answer")).to_be_in_viewport()
    expect(page.locator(".fm-moved:visible")).to_have_text("Left Sydney, joining ann, cy")
    expect(page.get_by_role("status")).to_contain_text("Canberra")
    assert calls(speakers) == 6

    may_finish.clear()
    ask(page, "Since when?")
    expect(page.locator(".fm-streaming .fm-text")).to_have_text(openings)
    expect(page.locator(".fm-streaming").first).to_be_in_viewport(ratio=1)
    assert all(said in speakers[1].prompts[-1] for said in ("capital of Australia", "Canberra", "Since when?"))
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".fm-status")).to_have_text("Stopped before a verdict.")
    expect(page.locator(".turn").last.locator(".fm-card .fm-text")).to_have_text(openings)
    assert [speaker.cancelled for speaker in speakers] == [1, 1, 1]
    assert not served.service.under_way

    may_finish.set()
    page.reload()
    expect(page.locator(".asked h2")).to_have_text(["What is the capital of Australia?", "Since when?"])
    assert calls(speakers) == 9
    page.get_by_role("button", name="Ask again").last.click()
    expect(page.locator(".fm-answer")).to_have_count(2)
    assert "capital of Australia" in speakers[0].prompts[-1]


def test_closing_the_page_stops_the_calls_but_looking_elsewhere_in_it_does_not(page, serve, speakers, monkeypatch):
    served = serve(speakers)
    page.goto(served.url)
    ask(page, "Well?")
    expect(page.locator(".fm-streaming")).to_have_count(3)
    monkeypatch.setattr(live, "GRACE_SECONDS", 0.05)
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_text("No runs yet.")).to_be_visible()
    page.wait_for_timeout(300)
    assert served.service.under_way
    page.close()
    until(lambda: not served.service.under_way)
    assert [speaker.cancelled for speaker in speakers] == [1, 1, 1]


def test_a_verdict_that_comes_at_once_is_brought_into_view(page, serve):
    page.goto(serve([Scripted(name, "So.\n\n" * 30 + "Final answer: 1") for name in "abc"]).url)
    for turns in (1, 2, 3):
        ask(page, f"Question {turns}?")
        ended(page, turns)
        expect(page.locator(".fm-answer").last).to_be_in_viewport()


def test_keyboard_alone_picks_the_panel_asks_and_stops(page, serve, speakers):
    page.goto(serve(speakers, methods=["vote"]).url)
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    page.keyboard.type("Well?")
    # The settings; back past cy's seats to untick cy; back to bob's seats, and one more; then the method.
    back = ["Shift+Tab"]
    for key in ["Tab", "Enter", *back * 2, "Space", *back, "ArrowUp", *back * 5, "ArrowDown", "Escape", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".fm-card .fm-member")).to_have_text(["ann", "bob#1", "bob#2"])
    expect(page.locator(".asked .eyebrow")).to_have_text("vote · 3 members")
    page.keyboard.press("Escape")
    expect(page.locator(".fm-status")).to_have_text("Stopped before a verdict.")


def test_files_choices_and_mistakes_on_a_phone(page, serve, standin):
    page.set_viewport_size(PHONE)
    page.goto(serve().url)
    alert = page.get_by_role("alert")
    ask(page, " ")
    expect(alert).to_have_text("The question is empty. Type one.")
    for content, message in [(b"\x89PNG\0", "not UTF-8 text"), (b"x" * 1_000_001, "over the limit of 1 MB")]:
        page.set_input_files("#file", {"name": "bad.png", "mimeType": "image/png", "buffer": content})
        expect(alert).to_contain_text(message)
    name = '<b>"notes".txt'
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": "Café".encode("utf-8-sig")})
    page.get_by_role("button", name="Settings").click()
    page.get_by_role("combobox", name="Answer").select_option("choice")
    question = f"Which {'long' * 40}?"
    ask(page, question)
    expect(alert).to_contain_text("Give two or more choices")
    expect(page.locator("#question")).to_have_value(question)
    assert standin.stats["calls"] == 0

    page.get_by_label("Choices, one on each line").fill("tea\n\n coffee \n")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator(".fm-result")).to_be_visible()
    page.reload()
    expect(page.locator(".asked li")).to_have_text(["tea", "coffee", name])
    assert "\nCafé\n" in prompt_text(standin.requests[0].body["messages"])
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.get_by_role("button", name="Menu").click()
    page.get_by_label("Search history").fill("nonesuch")
    expect(page.locator("#history")).to_have_text("Nothing matches “nonesuch”.")


def test_the_small_default_is_named_and_the_theme_is_kept(page, serve):
    page.goto(serve([Scripted(DEFAULT_MODEL, "Final answer: 1")] * 3).url)
    expect(page.get_by_text("small local default")).to_be_visible()
    expect(page.get_by_role("button", name="Settings")).to_contain_text("debate · 3 members")
    page.get_by_label("Theme").select_option("dark")
    page.get_by_label("Question", exact=True).fill("A draft")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.locator("#question")).to_have_value("A draft")


def test_a_fitted_panel_sets_the_kind_of_answer_and_may_abstain(page, serve, fitted):
    page.goto(serve(others={"sums": fm.Panel.load(fitted, max_error=0.06)}).url)
    page.get_by_role("button", name="Settings").click()
    page.get_by_role("combobox", name="Panel").select_option("sums")
    ask(page, "What is 204 + 7?")
    expect(page.locator(".fm-confidence")).to_contain_text("likely to be right")
    ask(page, "What is 205 + 7?")
    expect(page.locator(".fm-status")).to_have_text("The panel is not sure enough to answer.")


def test_a_lost_server_and_a_missing_discussion_are_explained(page, serve, speakers):
    served = serve(speakers)
    page.goto(f"{served.url}/#/q/0123456789ab")
    expect(page.get_by_role("alert")).to_contain_text("This discussion is not here.")
    page.get_by_role("link", name="New question").click()
    served.stop()
    ask(page, "Anyone?")
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
    expect(page.locator("#question")).to_have_value("Anyone?")


def test_it_works_behind_an_access_key(chromium, serve):
    url = serve(key="open-sesame").url
    with chromium.new_context() as context:
        page = context.new_page()
        assert context.request.get(f"{url}/page/history").status == 401
        page.goto(url.replace("//", "//anyone:open-sesame@"))
        ask(page, "Who goes there?")
        expect(page.locator(".fm-result")).to_be_visible()
        expect(page.locator("#history")).to_contain_text("Who goes there?")


def test_a_run_shows_its_progress_and_a_sandboxed_report(page, serve, standin):
    served = serve()
    page.goto(f"{served.url}/#/runs")
    expect(page.get_by_text("No runs yet.")).to_be_visible()
    rows = [{"question": f"Question {n}?", "choices": ["x", "y"], "answer": "A"} for n in range(4)]
    standin.reply = lambda *_: "Final answer: A"
    fm.Panel([standin.spec(name) for name in "abc"]).run(rows)
    expect(page.locator(".run")).to_contain_text("4 questions · 100.0% right")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Report").click()
    report = opened.value
    expect(report.locator("body")).to_contain_text("Question 3?")
    assert report.evaluate("window.origin") == "null"
    assert report.evaluate("url => fetch(url).then(() => 'read', () => 'refused')", "/page/history") == "refused"


def test_a_run_s_accuracy_is_its_report_s(page, serve, standin):
    """Of 12 questions, 2 fail and 2 have no reference. Of the other 8, 6 are answered rightly."""
    standin.reply = lambda _, body: web.Response(status=400) if "Question 1" in str(body) else "Final answer: A"
    references = ["A"] * 6 + ["B"] * 2 + [""] * 2 + ["A"] * 2
    names = [*"abcdefghij", "10", "11"]
    rows = [
        {"question": f"Question {name}?", "choices": ["x", "y"], "answer": answer}
        for name, answer in zip(names, references, strict=True)
    ]
    fm.Panel([standin.spec(name) for name in "abc"]).run(rows)
    page.goto(f"{serve().url}/#/runs")
    expect(page.locator(".run")).to_contain_text("10 of 12 questions · 75.0% right of the 8 with a reference")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Report").click()
    expect(opened.value.locator("body")).to_contain_text("75.0%")


def test_another_site_can_neither_ask_nor_read_nor_frame(page, serve, standin, elsewhere):
    url = serve().url
    page.goto(url)
    ask(page, "A private matter?")
    expect(page.locator(".fm-result")).to_be_visible()
    standin.reset()
    page.goto(elsewhere.url)
    attempts = """async ([url, body]) => {
        const attempt = (path, options) => fetch(url + path, options).then((r) => r.text(), () => "");
        const headers = { "Content-Type": "application/json" };
        const frame = Object.assign(document.createElement("iframe"), { src: url });
        await new Promise((loaded) => document.body.append(Object.assign(frame, { onload: loaded })));
        return [
            await attempt("/page/history"),
            await attempt("/page/discussions", { method: "POST", body, headers }),
            await attempt("/page/discussions", { method: "POST", body, mode: "no-cors" }),
        ];
    }"""
    assert page.evaluate(attempts, [url, json.encode({"text": "Spend!"}).decode()]) == ["", "", ""]
    assert "composer" not in page.frames[1].content()
    assert standin.stats["calls"] == 0


# What a model writes


@pytest.fixture
def elsewhere():
    """Another site on this machine, which notes what it is asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<body>Elsewhere</body>")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def hostile(url):
    return f"""<script>window.ran = 1</script><img src="{url}/tag" onerror="window.ran = 1">

<iframe src="{url}/frame"></iframe><style>@import "{url}/style";</style><link rel=stylesheet href="{url}/link">
<meta http-equiv="refresh" content="0;{url}/refresh"><svg onload="window.ran = 1"></svg>

![secret]({url}/image) ![x" onerror="window.ran = 1]({url}/quote) ![ref][r] ![own](/page/history)
[a](javascript:window.ran=1) [b](JaVaScRiPt&colon;window.ran=1) <javascript:window.ran=1> [c](data:text/html,x)
[d](file:///notes.txt) [e](/page/runs) [f](#/runs) [g]({url}/fine "\\" onclick=\\"window.ran = 1")

[r]: {url}/reference

```"><img src={url}/fence onerror=window.ran=1>
x
```

```html
<img src="{url}/code" onerror="window.ran = 1">
```

$\\href{{javascript:window.ran=1}}{{x}}$ $\\includegraphics{{{url}/tex}}$ $\\text{{<img src={url}/text>}}$
$\\style{{background:url({url}/css)}}{{x}}$ $\\def\\a{{\\a\\a}}\\a$ $\\ref{{x}}$

$$\\begin{{equation}} x \\label{{stop}} \\end{{equation}}$$
"""


def test_a_hostile_reply_runs_nothing_and_loads_nothing(chromium, serve, standin, elsewhere):
    tag = f"<img src={elsewhere.url}/answer onerror=window.ran=1>"
    standin.reply = lambda model, _: f"{hostile(elsewhere.url)}\nFinal answer: {tag} {model == 'a'}"
    url = serve(method="vote").url
    # With the policy off, so that this tests the renderer.
    with chromium.new_context(bypass_csp=True) as context:
        page, requested = context.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(url)
        ask(page, f"What of {tag}?")
        expect(page.locator(".fm-answer")).to_contain_text(tag)
        expect(page.locator("#history")).to_contain_text(tag)
        expect(page.locator(".fm-card math").first).to_be_attached()
        expect(page.locator(".hljs-tag").first).to_be_attached()
        assert page.evaluate("window.ran") is None
        forbidden = "img, script, iframe, style, link, meta, [id], [onerror], [onclick], [onload]"
        expect(page.locator(f".turn :is({forbidden})")).to_have_count(0)
        written = page.locator(".turn [href]:not(.turn-foot > .actions > a)")  # those are the page's own, for saving
        links = written.evaluate_all("all => all.map((a) => [a.getAttribute('href'), a.rel])")
    assert links and all(href.startswith(elsewhere.url) and "noreferrer" in rel for href, rel in links)
    assert all(address.startswith(f"{url}/") for address in requested)
    assert elsewhere.asked == []


def test_the_policy_stops_what_a_broken_renderer_would_let_through(page, serve, elsewhere):
    page.goto(serve().url)
    inject = """(url) => new Promise((failed) => {
        document.body.insertAdjacentHTML("beforeend", `<img id="x" src="${url}/image" onerror="window.ran = 1">`);
        for (const end of ["error", "load"]) document.getElementById("x").addEventListener(end, failed);
    })"""
    page.evaluate(inject, elsewhere.url)
    assert page.evaluate("window.ran") is None
    assert elsewhere.asked == []


RICH = r"""# Plan
It costs $5 or $10, see setup.py or https://example.org/docs.

```python
def f(): pass
```

| n | cost |
|---|--:|
| \(a_1\) | $b_2$ |

$$x^2$$ starts a sentence, and \[y^2\] is inside it.

\[
\frac{1}{2}
\]

$\frac{broken$ and *the end*.

Final answer: __init__ **or** 2*3*4"""


def test_markdown_code_and_formulas_render(page, serve, standin):
    standin.reply = lambda *_: RICH
    page.goto(serve("a").url)
    ask(page, "Show me.")
    expect(page.locator(".fm-answer")).to_contain_text("__init__ or 2*3*4")
    expect(page.locator("#history")).to_contain_text("__init__ or 2*3*4")
    card = page.locator(".fm-card .fm-text")
    expect(card.locator("math")).to_have_text(["a1", "b2", "x2", "y2", "12"])
    expect(card.locator(".hljs-keyword")).to_have_text(["def", "pass"])
    expect(card.locator("a")).to_have_text(["https://example.org/docs"])
    expect(card.locator("td").last).to_have_css("text-align", "right")
    expect(card.locator("em").first).to_have_text("the end")
    for said in ("It costs $5 or $10", "starts a sentence", r"\frac{broken"):
        expect(card).to_contain_text(said)

    for endless in (r"$\def\a{xx}\a\a$", r"$\begin{alignedat}{9}a\end{alignedat}$", "$x$ " * 501):
        standin.reply = lambda *_, endless=endless: f"{endless}\nFinal answer: so on"
        ask(page, endless[:5])
        expect(page.locator(".asked h2").last).to_have_text(endless[:5])
        expect(page.locator(".turn").last.locator(".fm-answer")).to_have_text("so on")
        expect(page.locator(".turn").last.locator("math")).to_have_count(0)

    standin.reply = lambda *_: r"Final answer: $\frac{\pi}{4}$"
    page.get_by_role("button", name="Settings").click()
    page.get_by_role("combobox", name="Answer").select_option("math")
    ask(page, "And as a formula?")
    expect(page.locator(".fm-answer mfrac")).to_have_text("π4")
