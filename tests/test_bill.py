"""A budget is a ceiling on the bill, as the provider's own ledger has it."""

import asyncio
import http.client
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from billing import PRICE, Biller
from command import COMMAND, folkmoot, read_rows, start, sums, wait_until

import folkmoot as fm
from folkmoot.testing import Scripted

QUESTIONS = [f"What is {n} + 7?" for n in range(100)]


@pytest.fixture
def biller():
    with Biller() as server:
        yield server


@pytest.fixture
def job(tmp_path):
    def arguments(*options, rows=100, out="out.jsonl"):
        return "run", sums(tmp_path / "in.jsonl", rows), "--out", tmp_path / out, "--method", "vote", *options

    return arguments


@contextmanager
def serving(*options):
    command = [*COMMAND, "serve", "--port", "0", "--method", "vote", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            yield next(int(found[1]) for line in server.stdout if (found := re.search(r"http://[\d.]+:(\d+)", line)))
        finally:
            server.kill()


def send(port, number):
    client = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    body = {"model": "folkmoot", "messages": [{"role": "user", "content": f"What is {number} + 7?"}]}
    client.request("POST", "/v1/chat/completions", json.dumps(body), {"Content-Type": "application/json"})
    return client


def status_of(port, number):
    with closing(send(port, number)) as client:
        return client.getresponse().status


def priced(biller, **params):
    return [fm.Member(f"{name}@{biller.url}", price=PRICE, params=params) for name in "abc"]


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_three_stops_keep_to_the_budget_and_leave_half_of_it_for_answers(biller, job, tmp_path, stop):
    arguments = job(*biller.members(), "--budget", 5)
    for _ in range(3):
        biller.hold_after, biller.held = len(biller.caps) + 2, 0
        with start(*arguments) as process:
            wait_until(lambda: biller.held >= 4)
            getattr(process, stop)()
            process.communicate()
        biller.is_open.set()
    folkmoot(*arguments)
    rows = read_rows(tmp_path / "out.jsonl")
    on_answers = sum(row["cost_usd"] for row in rows if row["status"] == "answered")
    assert biller.billed <= 5 and on_answers >= 2.5 and rows[-1]["status"] == "over_budget"


def test_two_processes_on_one_job_share_its_budget(biller, job):
    biller.is_open.clear()
    both = [job(*biller.members(), "--budget", 2, out=name) for name in ("one.jsonl", "two.jsonl")]
    with start(*both[0]) as one, start(*both[1]) as two:
        wait_until(lambda: biller.held > 2)  # more than one of them may have in flight
        biller.is_open.set()
        one.communicate()
        two.communicate()
    assert 1.7 < biller.billed <= 2


def test_a_job_waits_for_the_calls_of_another_that_lives(biller):
    biller.longest, panel = 10, fm.Panel(priced(biller)[:1], "single", budget=0.2, seed=1)
    biller.is_open.clear()
    with ThreadPoolExecutor() as threads:
        first = threads.submit(panel.ask, QUESTIONS[0])
        wait_until(lambda: biller.held)
        second = threads.submit(fm.Panel(priced(biller)[:1], "single", budget=0.2, seed=1).ask, QUESTIONS[0])
        with pytest.raises(TimeoutError):
            second.result(0.5)
        assert len(biller.caps) == 1
        biller.is_open.set()
        assert first.result().status == second.result().status == "answered"


def test_two_servers_on_one_store_share_the_day(biller):
    options = *biller.members(), "--daily-budget", 2
    with serving(*options) as one, serving(*options) as two, ThreadPoolExecutor(8) as threads:
        statuses = set(threads.map(status_of, [one, two] * 20, range(40)))
    assert 1.7 < biller.billed <= 2 and statuses > {200}


def test_clients_that_hang_up_cannot_spend_more_than_the_day(biller):
    biller.is_open.clear()
    with serving(*biller.members(), "--daily-budget", 2) as port:
        for number in range(50):
            before = biller.held
            with closing(send(port, number)) as client:
                client.sock.settimeout(0.01)
                wait_until(lambda client=client, before=before: biller.held > before or has_answered(client))
        biller.is_open.set()
        assert status_of(port, 50) != 200
    assert 0 < biller.billed <= 2


def has_answered(client):
    try:
        return client.sock.recv(1)
    except TimeoutError:
        return False


def test_calls_that_mcps_deadline_breaks_off_count_toward_the_day(biller):
    mcp = pytest.importorskip("mcp")
    arguments = [*COMMAND[1:], "mcp", *biller.members(), "--daily-budget", "2", "--deadline", "0.3"]

    async def ask_until_refused():
        server = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with mcp.Client(server) as client:
            for question in QUESTIONS[:50]:
                if "daily budget" in str(await client.call_tool("ask", {"question": question})):
                    return True
        return False

    biller.is_open.clear()
    assert asyncio.run(ask_until_refused()) and 0 < biller.billed <= 2


def test_a_gateways_time_outs_count_and_are_reported(biller, job):
    biller.gateway_timeouts = 0.3
    done = folkmoot(*job(*biller.members(), "--budget", 2))
    assert 0.5 < biller.billed <= 2 and "may also bill" in done.stderr


@pytest.mark.parametrize("budget", [2, 5])
def test_thinking_that_no_cap_bounds_is_reserved(biller, job, monkeypatch, budget):
    biller.uncapped_thinking = 30_000
    monkeypatch.setenv("XAI_BASE_URL", biller.url)
    monkeypatch.setenv("XAI_API_KEY", "not-a-real-key")
    done = folkmoot(*job(*["-m", "xai/grok-4"] * 3, "--price", "xai/grok-4=3,15", "--budget", budget))
    assert biller.billed <= budget and bool(biller.billed) == (budget == 5) and "budget" in done.stderr


def test_a_gateway_on_this_machine_with_a_key_may_cost_money(biller, job, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "not-a-real-key")
    done = folkmoot(*job(*biller.members("a", price=None), "--key-env", "a=GATEWAY_KEY"))
    assert (done.returncode, biller.billed) == (2, 0) and "unknown price" in done.stderr


def test_the_unasked_dollar_is_for_all_starts_of_a_job(biller, job, tmp_path):
    biller.shortest = 5000
    for _ in range(3):
        folkmoot(*job(*biller.members(), rows=8))
    assert 0.8 < biller.billed <= 1
    folkmoot(*job(*biller.members(), "--budget", 3, rows=8))
    assert {row["status"] for row in read_rows(tmp_path / "out.jsonl")} == {"answered"} and biller.billed <= 3


@pytest.mark.parametrize(("budget", "questions", "together"), [(0.5, 1, 3), (0.5, 2, 1), (100, 20, 60)])
def test_an_eighth_is_in_flight_but_one_questions_members_go_together(budget, questions, together):
    class Counting(Scripted):
        now = peak = 0

        async def complete(self, request, on_text=None):
            Counting.now += 1
            Counting.peak = max(Counting.peak, Counting.now)
            while Counting.peak < together:
                await asyncio.sleep(0.001)
            await asyncio.sleep(0.01)
            Counting.now -= 1
            return await super().complete(request, on_text)

    panel = fm.Panel([Counting(name, "7", price=PRICE) for name in "abc"], "vote", budget=budget)
    assert panel.run(QUESTIONS[:questions]).summary.statuses == {"answered": questions} and Counting.peak == together


def test_brief_calls_have_a_low_cap_so_that_a_small_budget_is_usable(biller):
    biller.longest = 10
    table = fm.Panel(priced(biller), "vote", budget=0.05).run(QUESTIONS[:10], brief=True)
    assert table.summary.statuses == {"answered": 10} and set(biller.caps) == {1024}


def test_a_brief_member_that_thinks_at_length_gets_the_full_cap(biller):
    biller.thinking, biller.longest = 3000, 10
    panel = fm.Panel(priced(biller)[:1], "single", budget=0.6, concurrency=1)
    table = panel.run(QUESTIONS[:5], brief=True)
    assert [row["answer"] for row in table] == ["7"] * 5 and biller.caps == [1024] + [8192] * 5
    assert table.summary.usage.cost_usd == pytest.approx(biller.billed)


@pytest.mark.parametrize("params", [{"max_tokens": 3000}, {"reasoning_effort": "high"}])
def test_brief_obeys_a_cap_or_a_wish_for_thinking(biller, params):
    biller.longest = 10
    fm.Panel(priced(biller, **params), "vote", budget=1).ask(QUESTIONS[0], brief=True)
    assert set(biller.caps) == {params.get("max_tokens", 8192)}


def test_a_brief_member_that_refuses_the_low_cap_gets_the_full_one():
    def reply(request):
        if request.max_tokens < 2000:
            raise fm.ModelError("The cap must be greater than the thinking budget.", "refused")
        return "Final answer: 7"

    assert fm.Panel([Scripted("a", reply, price=PRICE)], "single").ask(QUESTIONS[0], brief=True).answer == "7"


def test_a_cut_off_brief_reply_counts_as_paid_though_the_full_cap_does_not_fit(biller):
    biller.thinking = 3000
    summary = fm.Panel(priced(biller)[:1], "single", budget=0.05).run(QUESTIONS[:1], brief=True).summary
    assert summary.statuses == {"over_budget": 1} and summary.paid.cost_usd == pytest.approx(biller.billed) != 0


@pytest.mark.parametrize(("budget", "warnings"), [(1, 1), (100, 0)])
def test_a_budget_that_slows_a_job_says_so_once(monkeypatch, caplog, budget, warnings):
    class Slow(Scripted):
        async def complete(self, request, on_text=None):
            for _ in range(15):
                await asyncio.sleep(0.002)
            return await super().complete(request, on_text)

    monkeypatch.setattr("folkmoot.engine.budget._POST_SECONDS", 0.001)
    fm.Panel([Slow("a", "7", price=PRICE)], "single", budget=budget).run(QUESTIONS[:4])
    assert caplog.text.count("The budget holds calls back") == warnings
