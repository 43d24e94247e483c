"""In a real browser: what is forgotten stays in neither the store, the server nor the browser."""

# ruff: noqa: F811

import json
import urllib.request

import pytest
from browser import chromium, page  # noqa: F401
from server.pages import ask, attach, ended, expect
from server.test_page_threads import ask_and_stop, converse, questions
from server.waiting import until

import folkmoot as fm

IN_THE_BROWSER = """async () => {
  const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const kept = await done((await done(indexedDB.open("folkmoot"))).transaction("kept").objectStore("kept").getAll());
  return JSON.stringify([kept, sessionStorage, localStorage, document.title, document.body.innerHTML]);
}"""


def is_stored(served, text):
    return any(text.encode() in path.read_bytes() for path in served.service.store.parent.glob("*.*"))


def forget(page, button, scope=None):
    button.click()
    if scope:
        page.get_by_label(scope).check()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def buttons(page):
    return page.get_by_role("button", name="Forget")


def test_a_question_goes_with_its_file_and_follow_ups_in_every_tab(page, serve, standin):
    served = serve()
    page.goto(served.url)
    converse(page, "Harmless?")
    attach(page, notes=b"My diagnosis. " * 100)
    converse(page, "Is Quentin ill?")
    ask_and_stop(page, standin, "Since Lammas?")
    ids, other = page.url.rpartition("/")[2].split(","), page.context.new_page()
    other.goto(page.url)
    ended(other, 3)
    buttons(page).nth(1).click()
    expect(page.get_by_role("dialog")).to_contain_text("Since Lammas?")
    page.keyboard.press("Escape")
    assert is_stored(served, "Quentin") and "Lammas" in page.evaluate(IN_THE_BROWSER)

    forget(page, buttons(page).nth(1))
    for tab in (page, other):
        questions(tab).to_have_text(["Harmless?"])
        expect(tab.locator("#history .title")).to_have_text(["Harmless?"])
    for text in ("Quentin", "diagnosis", "Lammas"):
        assert not is_stored(served, text) and text not in page.evaluate(IN_THE_BROWSER)
    assert [page.request.get(f"{served.url}/page/discussions/{id}/events").status for id in ids] == [200, 404, 404]
    converse(page, "And now?")
    assert "Quentin" not in str(standin.requests[-1].body)


@pytest.mark.parametrize("store", [None, ":memory:"])
def test_a_whole_thread_goes_though_it_began_with_a_stopped_question(page, serve, standin, store):
    served = serve(store=store)
    page.goto(served.url)
    ask_and_stop(page, standin, "Is Quentin ill?")
    converse(page, "Since Lammas?")
    address = page.url
    forget(page, buttons(page).last, "The whole thread")
    expect(page.get_by_text("What should the panel settle?")).to_be_visible()
    page.goto(address)
    expect(page.get_by_text("This discussion is not here.")).to_have_count(2)
    assert "Quentin" not in page.evaluate(IN_THE_BROWSER)
    assert store or not (is_stored(served, "Quentin") or is_stored(served, "Lammas"))


def test_what_another_process_forgot_is_neither_shown_nor_followed_up(page, serve):
    served = serve()
    page.goto(served.url)
    converse(page, "Is Quentin ill?")
    expect(page.locator("#history .title")).to_have_count(1)
    with fm.History() as history:
        history.forget(page.url.rpartition("/")[2])
    ask(page, "Since Lammas?")
    expect(page.get_by_text("not in this server's store")).to_be_visible()
    page.reload()
    expect(page.get_by_text("This discussion is not here.")).to_be_visible()
    assert not is_stored(served, "Quentin")


def test_nothing_goes_while_a_follow_up_is_under_way(page, serve, standin):
    page.goto(serve().url)
    converse(page, "Is Quentin ill?")
    standin.delay = 60
    ask(page, "Since Lammas?")
    expect(page.locator(".fm-streaming")).to_have_count(3)
    buttons(page).click()
    expect(page.get_by_role("dialog")).to_contain_text("still talking")
    expect(page.get_by_role("dialog").get_by_role("button", name="Forget")).to_be_disabled()


def test_runs_say_how_they_stand_and_can_be_forgotten(page, serve, standin):
    served = serve()
    fm.Panel([standin.spec("a")], "single").run(["Is Quentin ill?"])
    fm.Panel([fm.Member(standin.spec("a"), price=(1, 1))], "single", budget=1e-9).run(["What is 2 + 3?", "And 4?"])
    page.goto(f"{served.url}/#/runs")
    expect(page.locator(".state")).to_have_text(["stopped", "finished"])
    forget(page, buttons(page).last)
    expect(page.locator(".state")).to_have_text(["stopped"])
    assert not is_stored(served, "Quentin")


@pytest.mark.parametrize("stream", [False, True])
def test_a_request_with_store_false_leaves_no_text_but_is_paid_for(serve, standin, stream):
    standin.reply = lambda *_: "Final answer: Since Lammas."
    served = serve(price=(1, 1), seed=1)
    asked = {"model": "folkmoot", "messages": [{"role": "user", "content": "Is Quentin ill?"}], "stream": stream}
    body, headers = json.dumps(asked | {"store": False}).encode(), {"Content-Type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(f"{served.url}/v1/chat/completions", body, headers)) as response:
        assert b"Lammas" in response.read()
    until(lambda: served.service.day.spent > 0)
    served.stop()
    assert not is_stored(served, "Quentin") and not is_stored(served, "Lammas")
    assert is_stored(served, "ledger")
