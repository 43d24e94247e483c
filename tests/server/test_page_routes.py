"""The routes behind the web page, over real sockets."""

import itertools
import json
import random
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest
from aiohttp import web
from server.waiting import until

import folkmoot as fm
from folkmoot.server.page import discussions, live


def send(served, path, body=None, **headers):
    data = None if body is None else json.dumps(body).encode()
    try:
        response = urlopen(Request(served.url + path, data, {"Content-Type": "application/json", **headers}))
    except HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.read().decode()


def get(served, path):
    return json.loads(send(served, path)[1])


def start(served, **form):
    return json.loads(send(served, "/page/discussions", form)[1])["id"]


def events(served, id):
    return [json.loads(line) for line in send(served, f"/page/discussions/{id}/events")[1].split("\n") if line]


def titles(served, words):
    return [entry["title"] for entry in get(served, f"/page/history?{urlencode({'search': words})}")["questions"]]


def test_a_late_listener_and_the_store_get_the_same_verdict(serve):
    served = serve()
    id = start(served, text="Well?")
    first = events(served, id)
    assert events(served, id)[-1] == first[-1]
    served.stop()
    stored = events(serve(), id)[-1]
    assert stored["verdict"] == first[-1]["verdict"] and stored["verdict"]["id"] == id
    assert stored["view"] == first[-1]["view"]


def test_a_discussion_that_nobody_listens_to_is_stopped(serve, standin, monkeypatch):
    monkeypatch.setattr(live, "GRACE_SECONDS", 0.3)
    standin.delay = 60
    served = serve()
    id = start(served, text="Well?")
    until(lambda: not served.service.under_way)
    assert ["Stopped", "no page was listening"] in events(served, id)[-1]["view"]["outcome"]["facts"]
    assert standin.stats["answered"] == 0


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"members": ["openai/gpt-5"]}, "Unknown member"),
        ({"members": []}, "1 to 16 members"),
        ({"members": ["a"] * 17}, "1 to 16 members"),
        ({"method": "./mine.py:method"}, "Unknown method"),
        ({"panel": "panel.toml"}, "Unknown panel"),
        ({"answer_type": "choice", "choices": "labels.txt"}, "Expected `array`"),
        ({"files": [{"name": "a", "text": ""}] * 11}, "length <= 10"),
        ({"thread": [{"id": "0123456789ab"}]}, "not in this server's store"),
        ({"again": "0123456789ab"}, "not in this server's store"),
        ({"thread": [{"id": ""}]}, "length >= 1"),
        ({"text": "\ud800"}, "cannot be read"),
        ({"budget": 100}, "unknown field"),
    ],
)
def test_what_was_not_offered_is_refused_before_any_call(serve, standin, form, message):
    status, body = send(serve(), "/page/discussions", {"text": "Well?", **form})
    assert status == 400 and message in body
    assert standin.stats["calls"] == 0


def test_a_form_post_a_foreign_origin_and_a_foreign_host_are_refused(serve, standin):
    served, form = serve(), {"text": "Well?"}
    assert send(served, "/page/discussions", form, **{"Content-Type": "text/plain"})[0] == 415
    assert send(served, "/page/discussions", form, Origin=standin.url.removesuffix("/v1"))[0] == 403
    assert send(served, "/page/history", Host="other.example")[0] == 403
    assert send(served, "/page/history", Origin="https://other.example")[0] == 403
    assert standin.stats["calls"] == 0


def test_a_fault_in_a_method_is_a_500_that_quotes_no_prompt(serve, caplog):
    async def faulty(d):
        raise KeyError(d.question.text)

    assert send(serve(method=faulty), "/page/discussions", {"text": "Is it private?"})[0] == 500
    assert "KeyError at" in caplog.text and "private" not in caplog.text


def test_a_refusal_is_the_reply_and_is_not_debated(serve, standin):
    standin.reply = lambda *_: "I can't help with that."
    served = serve()
    end = events(served, start(served, text="Well?"))[-1]
    assert (end["view"]["outcome"]["reply"], end["verdict"]["calls"]) == ("I can't help with that.", 3)


def test_a_full_queue_is_a_429(serve, standin):
    standin.delay = 60
    served = serve(queue=1)
    start(served, text="First?")
    assert send(served, "/page/discussions", {"text": "Second?"})[0] == 429


def test_only_the_page_s_own_files_and_names_are_given_out(serve, standin):
    served = serve()
    assert send(served, "/static/shared/transcript.js")[0] == 200
    assert send(served, "/static/..%2Fservice.py")[0] == 404
    assert send(served, "/page/runs/nonesuch/report")[0] == 404
    assert standin.url not in send(served, "/page/offer")[1]


def test_search_takes_words_as_text_in_any_order_and_case(serve, standin, monkeypatch):
    served = serve()
    standin.reply = lambda *_: "A zebra knows.\nFinal answer: yes"
    asked = ["Is ÉCOLE French?", "Is 100% of a_b all?", "It's '); DROP TABLE runs; --"]
    fm.Panel(standin.spec("a")).ask(asked[0])
    for text in asked[1:]:
        events(served, start(served, text=text))
    assert titles(served, "") == titles(served, "ZEBRA") == asked[::-1]
    assert titles(served, "french école") == asked[:1]
    assert titles(served, "%") == titles(served, "_") == [asked[1]]
    assert titles(served, "'); drop") == asked[2:]
    assert titles(served, "' OR 1=1 --") == titles(served, "transcript") == []
    assert send(served, f"/page/history?search={'x' * 201}")[0] == 400
    monkeypatch.setattr(discussions, "MOST_LISTED", 2)
    assert titles(served, "") == asked[:0:-1] and get(served, "/page/history")["more"]


@pytest.mark.parametrize("seed", range(3))
def test_any_thread_is_carried_whole_and_found_again_in_the_store(serve, standin, seed):
    """Two threads with the same opening grow side by side. Questions fail, repeat, and are asked again."""
    dice, served, numbers = random.Random(seed), serve("a"), itertools.count()
    threads, texts = ([], []), {}

    def ask(thread, fails=False, **form):
        reply = f"Final answer: R{next(numbers)}."
        standin.reply = lambda *_: web.Response(status=400) if fails else reply
        id = start(served, thread=[{"id": id} for id in thread], **form)
        events(served, id)
        if "text" in form:
            sent = str(standin.requests[-1].body)
            assert all(said in sent for earlier in thread for said in texts[earlier])
        texts[id] = [form.get("text") or texts[form["again"]][0], *([] if fails else [reply])]
        thread.append(id)

    for thread in threads:
        ask(thread, text="Hello.")
    for n in range(16):
        thread = dice.choice(threads)
        if dice.random() < 0.3:
            ask(thread, again=dice.choice(thread))
        else:
            ask(thread, fails=dice.random() < 0.3, text=dice.choice(["Go on.", f"Q{n}."]))
    for thread in threads:
        ask(thread, text="Sum up.")
    served.stop()
    served = serve("a")
    for thread in threads:
        assert all(get(served, f"/page/discussions/{id}/thread")["ids"] == thread for id in thread)


def test_an_unfinished_run_shows_how_far_it_got(serve, standin):
    served = serve()
    standin.reply = lambda _, body: web.Response(status=400) if "Question 2" in str(body) else "Final answer: A"
    rows = [{"question": f"Question {n}?", "choices": ["x", "y"]} for n in range(3)]
    fm.Panel(standin.spec("a"), "single").run(rows)
    (run,) = get(served, "/page/runs")["runs"]
    assert (run["finished"], run["questions"], run["accuracy"]) == (2, 3, None)
    assert titles(served, "") == []
