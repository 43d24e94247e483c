"""A member that is silent or retrying is named, can be left out, and costs one time-out at most."""

import asyncio
import contextvars
import logging
import threading

import pytest
from aiohttp import web

import folkmoot as fm
from folkmoot.engine import retries, watch
from folkmoot.server.service import Service
from folkmoot.testing import Scripted, StandIn

FROZEN = 3600
QUESTION = "What is 2 + 3?"
ROWS = [{"question": f"What is {n} + 7?", "answer": n + 7} for n in range(40)]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(watch, "SILENT_SECONDS", 0.05)
    monkeypatch.setattr(watch, "_TICK_SECONDS", 0.01)


class Freezes(fm.Model):
    """Gives its replies in turn. After them it writes `begins`, and then nothing more."""

    name = "c"

    def __init__(self, *replies, begins=""):
        self.replies, self.begins, self.calls = list(replies), begins, 0

    async def complete(self, request, on_text=None):
        self.calls += 1
        if self.replies:
            return fm.Completion(self.replies.pop(0))
        if self.begins:
            on_text(self.begins)
        await asyncio.sleep(FROZEN)
        raise AssertionError


def sure(*names):
    return [Scripted(name, "Final answer: 5") for name in names]


def leaving_out(member, when=lambda event: True):
    def hear(event):
        if event.kind == "waiting" and event.reply.member == member and when(event):
            hear.said.append(event.text)
            threading.Thread(target=event.leave_out).start()

    hear.said = []
    return hear


def ask(members, hear, method="debate", **settings):
    return fm.Panel(members, method, seed=0, **settings).ask(QUESTION, answer_type="number", on_event=hear)


@pytest.mark.parametrize(
    "script",
    [([], ""), ([], "Let me"), (["Hm."], ""), (["Final answer: 6"], "")],
    ids=["at first", "in mid-stream", "in a repair request", "in a later round"],
)
def test_a_silent_member_is_named_and_can_be_left_out(script):
    frozen = Freezes(*script[0], begins=script[1])
    verdict = ask([*sure("a", "b"), frozen], hear := leaving_out("c"))
    assert hear.said[0].startswith("silent for ")
    assert (verdict.status, verdict.answer) == ("answered", "5")
    assert verdict.failures == {"c": "Left out on request, before it had answered."}
    assert frozen.calls == len(script[0]) + 1


def test_the_word_comes_again_while_the_silence_lasts():
    heard = []
    ask([*sure("a", "b"), Freezes()], leaving_out("c", lambda event: heard.append(event) or len(heard) >= 3))
    assert len(heard) >= 3


def test_the_rest_decide_however_few_they_are():
    assert ask([*sure("a"), Freezes()], leaving_out("c")).answer == "5"
    assert ask([Freezes()], leaving_out("c"), "single").status == "failed"


def test_leaving_out_a_member_that_has_answered_meanwhile_does_nothing(standin):
    standin.queue.append("500")
    offers = {}

    def hear(event):
        if event.kind == "waiting":
            offers[id(event.reply)] = event.leave_out
        elif event.kind == "reply" and id(event.reply) in offers:
            offers[id(event.reply)]()

    verdict = ask([standin.spec(name) for name in "abc"], hear)
    offers.popitem()[1]()
    assert (verdict.rounds, verdict.failures) == (1, {})


def test_a_retry_is_told_at_once_with_its_cause_and_again_after_its_start(standin, monkeypatch, caplog):
    monkeypatch.setattr(watch, "SILENT_SECONDS", FROZEN)
    standin.queue.append("500")
    events = []
    assert ask([standin.spec("a")], events.append, "single").status == "answered"
    assert [event.kind for event in events[:5]] == ["start", "waiting", "start", "waiting", "text"]
    assert events[1].text == "retrying, attempt 2: HTTP 500: The server had an error."
    assert caplog.messages == ["Retrying a: HTTP 500: The server had an error."]


def test_a_member_can_be_left_out_while_it_waits_for_a_rate_limit(standin):
    standin.reply = lambda *_: web.json_response({"error": "Slow down."}, status=429, headers={"Retry-After": "200"})
    hear = leaving_out("c", lambda event: "Slow down" in event.text)
    verdict = ask([*sure("a", "b"), fm.Member(standin.spec("c"), price=(1, 1))], hear)
    assert (verdict.answer, list(verdict.failures), verdict.calls) == ("5", ["c"], 2)
    assert "Slow down" in verdict.failures["c"]


def test_a_server_that_is_loading_is_said_to_be():
    with StandIn(loading=FROZEN) as server:
        verdict = ask([*sure("a", "b"), server.spec("c")], leaving_out("c", lambda event: "load" in event.text))
    assert list(verdict.failures) == ["c"]


def test_a_model_that_streams_its_reasoning_is_said_to_think():
    async def thoughts():
        while True:
            yield b'data: {"choices": [{"delta": {"reasoning_content": "Hm. "}}]}\n\n'
            await asyncio.sleep(0.01)

    with StandIn(reply=lambda *_: web.Response(body=thoughts(), content_type="text/event-stream")) as server:
        verdict = ask([*sure("a", "b"), server.spec("c")], leaving_out("c", lambda event: "thinking for" in event.text))
    assert list(verdict.failures) == ["c"]


def test_a_paid_call_that_is_dropped_counts_against_the_budget(tmp_path):
    async def spent(server):
        members = [*sure("a", "b"), fm.Member(server.spec("c"), price=(0, 100), params={"max_tokens": 1000})]
        members[0].price = members[1].price = fm.Price(0, 0)
        async with Service(fm.Panel(members, seed=0, store=tmp_path / "s.db"), daily_budget=1) as service:
            hear = leaving_out("c", lambda _: server.stats["calls"])
            return await service.discuss(fm.Question(QUESTION), on_event=hear), service.day.spent

    with StandIn(delay=FROZEN) as server:
        verdict, usd = asyncio.run(spent(server))
    assert usd == pytest.approx(0.1) and (verdict.calls, verdict.cost_usd) == (3, None)


def test_a_call_that_is_dropped_does_not_pass_for_one_that_was_reused():
    def press_enter(silences):
        if [silence.model for silence in silences] == ["c"]:
            silences[0].leave_out()

    context, frozen = contextvars.copy_context(), Freezes()
    context.run(watch.on_silences.set, press_enter)
    summary = context.run(fm.Panel([*sure("a", "b"), frozen], "vote").run, ROWS[:1]).summary
    assert summary.paid.calls == summary.usage.calls == 2 + frozen.calls == 3


def test_a_listeners_error_ends_the_discussion():
    def hear(event):
        if event.kind == "waiting":
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        ask([*sure("a", "b"), Freezes()], hear)


@pytest.fixture
def frozen(monkeypatch):
    monkeypatch.setenv("FOLKMOOT_TIMEOUT", "0.5")
    with StandIn(agree=1, delay=FROZEN) as server:
        yield server


def test_a_question_waits_for_one_time_out_and_the_log_names_the_member(frozen, caplog):
    caplog.set_level(logging.INFO)
    verdict = ask([*sure("a", "b"), frozen.spec("c")], None)
    assert (verdict.answer, frozen.stats["calls"]) == ("5", 1) and "0.5 s" in verdict.failures["c"]
    assert caplog.messages[0].startswith("Waiting for c: silent for ")


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_run_waits_for_one_time_out_and_not_one_a_row(frozen, concurrency):
    table = fm.Panel([*sure("a", "b"), frozen.spec("c")], concurrency=concurrency).run(ROWS)
    assert table.summary.statuses == {"answered": 40}
    assert frozen.stats["calls"] <= max(concurrency, 2)


class HangsOn(Scripted):
    """Times out on one question. If it `stays` so, it is silent from then on."""

    def __init__(self, question, stays=False):
        super().__init__("m", "Final answer: 5")
        self.question, self.stays, self.has_hung, self.parallel = question, stays, False, 1

    async def complete(self, request, on_text=None):
        if self.has_hung and self.stays:
            await asyncio.sleep(FROZEN)
        if request.question_id == self.question:
            self.has_hung = True
            raise fm.ModelError("Too slow.", "timeout")
        return await super().complete(request, on_text)


def statuses(model):
    table = fm.Panel([model], "single", concurrency=1).run([row | {"id": f"q{n}"} for n, row in enumerate(ROWS)])
    return [row["status"] for row in table]


@pytest.mark.parametrize("at", [0, 5])
def test_a_lone_call_that_hangs_costs_only_its_question(at, monkeypatch):
    monkeypatch.setattr(retries, "_SHORTEST_TRIAL", FROZEN)
    assert statuses(HangsOn(f"q{at}")) == ["answered"] * at + ["failed"] + ["answered"] * (39 - at)


def test_the_call_after_a_lone_time_out_gets_no_whole_one(monkeypatch):
    monkeypatch.setattr(retries, "_SHORTEST_TRIAL", 0)
    assert statuses(HangsOn("q5", stays=True)) == ["answered"] * 5 + ["failed"] * 35


def test_one_call_that_hangs_does_not_stop_a_member_that_answers_the_others():
    class Hangs(Scripted):
        async def complete(self, request, on_text=None):
            if request.question_id == "q0":
                while len(self.requests) < 3:
                    await asyncio.sleep(0.001)
                raise fm.ModelError("Too slow.", "timeout")
            return await super().complete(request, on_text)

    model = Hangs("m", "Final answer: 5")
    model.parallel = 2
    table = fm.Panel([model], "single").run([row | {"id": f"q{n}"} for n, row in enumerate(ROWS)])
    assert [row["status"] for row in table] == ["failed"] + ["answered"] * 39


def test_a_member_that_only_fails_slowly_is_given_up_on(standin, monkeypatch):
    monkeypatch.setattr(retries, "_LONGEST_FAILING", 0)
    standin.faults = {"500": 1}
    fm.Panel([standin.spec("a")], "single", concurrency=1).run(ROWS)
    assert standin.stats["calls"] == 2


def test_a_server_waits_once_and_then_lets_one_request_at_a_time_try(frozen, tmp_path):
    async def serve():
        panel = fm.Panel([*sure("a", "b"), frozen.spec("c")], seed=0, concurrency=1, store=tmp_path / "s.db")
        async with Service(panel) as service:

            async def failures(*numbers):
                asked = (service.discuss(fm.Question(f"What is {n} + 7?", answer_type="number")) for n in numbers)
                return [verdict.failures.get("c", "") for verdict in await asyncio.gather(*asked)]

            assert all("0.5 s" in reason for reason in await failures(*range(8))) and frozen.stats["calls"] <= 1
            (outage,) = (o for o in (await service.runtime.session()).outages.values() if o.model.name == "c")
            outage.skipped_until += FROZEN
            assert (await failures(8))[0].startswith("Not asked")
            outage.skipped_until = 0
            assert sum(reason.startswith("Not asked") for reason in await failures(9, 10, 11)) == 2
            outage.skipped_until = frozen.delay = 0
            outage.model.deadline = FROZEN
            assert await failures(12) + await failures(13, 14) == ["", "", ""]

    asyncio.run(serve())
