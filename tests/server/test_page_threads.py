"""In a real browser: a follow-up carries all that is on screen, and a thread opens whole."""

# ruff: noqa: F811

import re
import socket
import subprocess
import sys
from contextlib import contextmanager, nullcontext

import pytest
from aiohttp import web
from browser import chromium, page  # noqa: F401
from server.pages import ask, attach, ended, expect, may_finish, speakers  # noqa: F401
from server.waiting import until

import folkmoot as fm
from folkmoot.core import prompt_text

NO_ANSWER = "(This question got no answer.)"


@pytest.fixture(autouse=True)
def echo(standin):
    """A reply names the question that it answers."""
    standin.reply = lambda _, body: f"Final answer: re {re.findall(r'Q[0-9]', prompt_text(body['messages']))[-1]}"


def told(standin):
    """Return the questions, files and replies that the last call carried, in order."""
    prompt = prompt_text(standin.requests[-1].body["messages"])
    return re.findall(rf"(?:re )?Q[0-9]|FILE[0-9]|{re.escape(NO_ANSWER)}", prompt)


def converse(page, *questions):
    for question in questions:
        turns = page.locator(".turn").count()
        ask(page, question)
        ended(page, turns + 1)


def ask_and_stop(page, standin, question):
    standin.delay, turns = 60, page.locator(".turn").count()
    ask(page, question)
    expect(page.locator(".fm-streaming")).to_have_count(3)
    page.get_by_role("button", name="Stop").click()
    ended(page, turns + 1)
    standin.delay = 0


def open_from_history(page, question, nth=0):
    page.get_by_role("link", name="New question").click()
    expect(page.locator(".turn")).to_have_count(0)
    page.locator("#history .title").get_by_text(question, exact=True).nth(nth).click()


def questions(page):
    return expect(page.locator(".asked h2"))


def restart(serve, served):
    served.stop()
    return serve(port=served.port)


def test_a_stopped_and_a_failed_question_go_with_a_follow_up_and_open_with_their_thread(page, serve, standin):
    served, answer = serve(), standin.reply
    page.goto(served.url)
    attach(page, one=b"FILE1")
    ask_and_stop(page, standin, "Q1")
    converse(page, "Q2")
    assert told(standin) == ["FILE1", "Q1", NO_ANSWER, "Q2"]

    standin.reply = lambda *_: web.Response(status=400)
    attach(page, three=b"FILE3")
    converse(page, "Q3")
    standin.reply = answer
    converse(page, "Q4")
    so_far = ["FILE1", "Q1", NO_ANSWER, "Q2", "re Q2", "FILE3", "Q3", NO_ANSWER, "Q4"]
    assert told(standin) == so_far

    served.stop()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#history")).to_contain_text("cannot be reached")
    serve(port=served.port)
    open_from_history(page, "Q2")
    questions(page).to_have_text(["Q1", "Q2", "Q3", "Q4"])
    expect(page.locator(".asked li")).to_have_text(["one.txt", "three.txt"])
    converse(page, "Q5")
    assert told(standin) == [*so_far, "re Q4", "Q5"]


def test_asking_an_earlier_question_again_is_afresh_and_loses_no_later_one(page, serve, standin):
    served = serve()
    page.goto(served.url)
    converse(page, "Q1")
    attach(page, two=b"FILE2")
    converse(page, "Q2")
    page.get_by_role("button", name="Ask again").first.click()
    ended(page, 3)
    assert told(standin) == ["Q1"]
    converse(page, "Q3")
    assert told(standin) == ["Q1", "re Q1", "FILE2", "Q2", "re Q2", "Q1", "re Q1", "Q3"]

    address = page.url
    restart(serve, served)
    for question, nth in [("Q1", 0), ("Q1", 1), ("Q2", 0), ("Q3", 0)]:
        open_from_history(page, question, nth)
        expect(page).to_have_url(address)
        questions(page).to_have_text(["Q1", "Q2", "Q1", "Q3"])
    expect(page.locator(".asked h2").last).to_be_in_viewport()


def test_a_question_that_is_stopped_and_asked_again_is_carried_once(page, serve, standin):
    page.goto(serve().url)
    attach(page, one=b"FILE1")
    ask_and_stop(page, standin, "Q1")
    page.get_by_role("button", name="Ask again").click()
    ended(page, 2)
    converse(page, "Q2")
    assert told(standin) == ["FILE1", "Q1", "re Q1", "Q2"]


def test_a_question_that_failed_to_load_still_goes_with_a_follow_up(page, serve, standin):
    page.goto(serve().url)
    converse(page, "Q1")
    attach(page, two=b"FILE2")
    converse(page, "Q2")
    events = f"**/{page.url.rpartition(',')[2]}/events"
    page.route(events, lambda route: route.fulfill(status=502))
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("502")
    page.unroute(events)
    ask(page, "Q3")
    ended(page, 3)
    assert told(standin) == ["Q1", "re Q1", "FILE2", "Q2", "re Q2", "Q3"]


def test_threads_that_begin_alike_stay_apart_and_the_library_s_own_open_whole(page, serve, standin):
    panel = fm.Panel(standin.spec("a"), "single")
    second = panel.ask("Q2", follows=panel.ask("Q1", context="FILE1"))
    panel.ask("Q3", follows=panel.ask("Q1", context="FILE1"))
    panel.ask("Q4", follows=second)
    panel.ask("Q5", follows=panel.ask("Q1", context="FILE5"))
    page.goto(serve().url)
    for nth, thread in enumerate([["Q1", "Q5"], ["Q1", "Q3"], ["Q1", "Q2", "Q4"]]):
        open_from_history(page, "Q1", nth)
        questions(page).to_have_text(thread)
    converse(page, "Q6")
    assert told(standin) == ["FILE1", "Q1", "re Q1", "Q2", "re Q2", "Q4", "re Q4", "Q6"]


def test_a_chat_from_the_endpoint_shows_and_carries_its_earlier_messages(page, serve, standin):
    url = serve().url
    messages = [{"role": role, "content": f"Q{n}"} for n, role in enumerate(["user", "assistant", "user"], 1)]
    assert page.request.post(f"{url}/v1/chat/completions", data={"model": "folkmoot", "messages": messages}).ok
    page.goto(url)
    open_from_history(page, "Q3")
    ended(page, 1)
    converse(page, "Q4")
    assert told(standin) == ["Q1", "Q2", "Q3", "re Q3", "Q4"]
    page.get_by_text("2 earlier messages").click()
    expect(page.locator(".earlier .fm-text")).to_have_text(["Q1", "Q2"])


def test_an_address_copied_during_the_talk_leads_to_the_verdict_after_a_restart(chromium, page, serve, speakers):
    served = serve(speakers)
    page.goto(served.url)
    ask(page, "Capital?")
    expect(page.locator(".fm-streaming")).to_have_count(3)
    address = page.url
    speakers[0].may_finish.set()
    ended(page, 1)
    restart(serve, served)
    with chromium.new_context() as context:
        other = context.new_page()
        other.goto(address)
        expect(other.locator(".fm-answer")).to_have_text("Canberra")


@contextmanager
def command(standin, port):
    members = [word for name in "abc" for word in ("-m", standin.spec(name))]
    arguments = [sys.executable, "-m", "folkmoot", "serve", "--port", str(port), *members]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: is_open(port))
            yield
        finally:
            process.kill()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("is_killed", [False, True])
def test_paid_replies_outlast_the_server_and_the_question_can_be_asked_again(page, serve, standin, is_killed):
    served = serve()
    page.goto(served.url)
    converse(page, "Q1")
    if is_killed:
        served.stop()
    with command(standin, served.port) if is_killed else nullcontext():
        page.reload()  # another process does not offer the answer types that other tests defined in this one
        ended(page, 1)
        standin.delay = {"c": 60}
        attach(page, two=b"FILE2")
        ask(page, "Q2")
        chips = page.locator(".turn").nth(1).locator(".fm-card-head .fm-chip")
        expect(chips).to_contain_text(["re Q2", "re Q2"])
    served.stop()
    standin.delay = 0
    expect(page.locator(".turn-foot").last).to_contain_text("cannot be reached" if is_killed else "The server stopped")
    served = serve(port=served.port)
    expect(page.locator(".turn").nth(1).get_by_role("button", name="Ask again")).to_be_visible()
    expect(chips).to_contain_text(["re Q2", "re Q2"])
    expect(page.locator(".fm-streaming")).to_have_count(0)

    page.reload()
    expect(chips).to_contain_text(["re Q2", "re Q2"])
    page.get_by_role("button", name="Ask again").nth(1).click()
    expect(page.locator(".turn").nth(2).locator(".fm-answer")).to_have_text("re Q2")
    assert told(standin) == ["Q1", "re Q1", "FILE2", "Q2"]
    expect(chips).to_contain_text(["re Q2", "re Q2"])


@pytest.mark.parametrize("settings", [{"seed": 1}, {"store": ":memory:"}], ids=str)
def test_a_thread_holds_under_a_seed_and_with_no_store(page, serve, standin, settings):
    page.goto(serve(**settings).url)
    converse(page, "Q1")
    ask_and_stop(page, standin, "Q2")
    page.get_by_role("button", name="Ask again").last.click()
    expect(page.locator(".fm-answer")).to_have_text(["re Q1", "re Q2"])
    converse(page, "Q3")
    assert told(standin) == ["Q1", "re Q1", "Q2", "re Q2", "Q3"]
