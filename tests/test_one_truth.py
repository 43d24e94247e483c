"""Command, library, page data and report tell what the provider's own log says happened.

Members fail, stall and dissent, some references are blank, and on odd seeds the budget ends midway.
For a larger trial: TRUTH_SEEDS=40 pytest tests/test_one_truth.py
"""

import asyncio
import csv
import json
import os
import random
import re
from collections import Counter, defaultdict
from urllib.request import Request, urlopen

import pytest
from aiohttp import web
from command import folkmoot, members, read_rows
from server.conftest import running

import folkmoot as fm
from folkmoot.core import prompt_text
from folkmoot.server import Service
from folkmoot.testing import StandIn
from folkmoot.testing.completions import completion

SEEDS, QUESTIONS = range(int(os.environ.get("TRUTH_SEEDS", 4))), 40
NAMES, PRICE, CAP = "abcde", (1, 100), 20
FINISHED = ("answered", "no_answer")


class Provider:
    """What a member does depends on the seed, the question and the round alone. All that it does is logged."""

    def __init__(self, seed):
        self.seed = seed
        self.stalls_on = (NAMES[seed % len(NAMES)], 30)
        self.log = defaultdict(dict)  # by question, then by round and member: the answer given, or None
        self.costs = defaultdict(list)

    def __call__(self, model, body):
        prompt = prompt_text(body["messages"])
        number, round = int(re.search(r"What is (\d+) \+ 7", prompt)[1]), int("Member 1" in prompt)
        dice = random.Random(f"{self.seed} {number} {round} {model}")
        self.log[number][round, model] = None
        if (model, number) == self.stalls_on:
            return web.Response(body=never())
        # A member that refuses all of its first questions would be given up on.
        if number and dice.random() < (0.2 if model == "a" else 0.04):
            return web.json_response({"error": {"message": "Not this one."}}, status=400)
        answer = self.log[number][round, model] = str(number + 7 + dice.choice((0, 0, 0, 0, 1, 1, 2)))
        usage = completion(body, f"Final answer: {answer}", prompt)["usage"]
        self.costs[number].append((usage["prompt_tokens"] * PRICE[0] + usage["completion_tokens"] * PRICE[1]) / 1e6)
        return f"Final answer: {answer}"

    def answers(self, number, round=None):
        """Those given in a round; by default, in the last."""
        log = self.log[number]
        round = max((at for at, _ in log), default=0) if round is None else round
        return {model: answer for (at, model), answer in log.items() if at == round and answer is not None}

    def check(self, number, told):
        """`told` has a verdict's status, answer, confidence, calls, cost and the members that it left out."""
        last = self.answers(number)
        votes = Counter(last.values())
        assert told["calls"] == len(self.costs[number])
        assert told["cost_usd"] == pytest.approx(sum(self.costs[number]))
        if told["status"] == "over_budget":
            most = max(Counter(self.answers(number, round).values())[told["answer"]] for round in (0, 1))
            assert (told["confidence"] or 0) <= most / len(NAMES) + 1e-9
        elif 2 * len(last) <= len(NAMES):
            assert (told["status"], told["answer"], told["confidence"]) == ("failed", None, None)
        else:
            assert (told["status"], votes[told["answer"]]) == ("answered", max(votes.values()))
            assert told["confidence"] == pytest.approx(max(votes.values()) / len(NAMES))
            assert told["left_out"] == set(NAMES) - last.keys()


async def never():
    await asyncio.Event().wait()
    yield b""


class Figures:
    """A run's scores, from the log and from the answers that `Provider.check` has passed."""

    def __init__(self, provider, rows, references):
        for number, row in enumerate(rows):
            provider.check(number, row | {"left_out": set(re.findall(r"(?:^|; )(\w): ", row["left_out"] or ""))})
        self.finished = [n for n, row in enumerate(rows) if row["status"] in FINISHED]
        self.scored = [n for n in self.finished if references[n]]
        self.shared = [n for n in self.scored if len(provider.answers(n, 0)) == len(NAMES)]
        self.right = sum(rows[n]["answer"] == references[n] for n in self.scored)
        self.panel = sum(rows[n]["answer"] == references[n] for n in self.shared)
        self.alone = {m: sum(provider.answers(n, 0)[m] == references[n] for n in self.shared) for m in NAMES}
        self.cost = sum(sum(provider.costs[n]) for n in self.shared) / len(self.shared)
        self.failures = Counter(m for row in rows for m in re.findall(r"(?:^|; )(\w): ", row["left_out"] or ""))


@pytest.fixture(params=SEEDS)
def seed(request, monkeypatch):
    monkeypatch.setenv("FOLKMOOT_TIMEOUT", "2")
    return request.param


@pytest.fixture
def server():
    with StandIn(record=False) as started:
        yield started


def method_of(seed):
    return "vote" if seed % 4 < 2 else "debate"


def panel(server, seed, **settings):
    seats = [fm.Member(server.spec(name), params={"max_tokens": CAP}, price=PRICE) for name in NAMES]
    return fm.Panel(seats, fm.vote if method_of(seed) == "vote" else fm.debate(rounds=1), **settings)


def options(server, seed):
    method = ["--method", method_of(seed), *["--set", "rounds=1"] * (method_of(seed) == "debate")]
    return [*members(server, NAMES, "{},{}".format(*PRICE)), "--param", f"max_tokens={CAP}", *method]


def fetch(url, body=None):
    data = body and json.dumps(body).encode()
    with urlopen(Request(url, data, {"Content-Type": "application/json"})) as response:
        return [json.loads(line) for line in response.read().splitlines() if line][-1]


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_run_is_told_alike_everywhere(seed, server, tmp_path):
    dice = random.Random(seed)
    references = [str(n + 7) if dice.random() < 0.8 else "" for n in range(QUESTIONS)]
    data, out = tmp_path / "sums.csv", tmp_path / "out.jsonl"
    data.write_text("question,answer\n" + "".join(f"What is {n} + 7?,{r}\n" for n, r in enumerate(references)))
    budget = (0.055 if method_of(seed) == "vote" else 0.11) if seed % 2 else 10

    server.reply = provider = Provider(seed)
    table = panel(server, seed, budget=budget, store=tmp_path / "library.db", concurrency=5).run(data)
    truth, summary = Figures(provider, table, references), table.summary
    assert bool(summary.statuses["over_budget"]) == seed % 2 and len(truth.shared) < len(truth.scored)
    assert (summary.accuracy.count, summary.accuracy.of) == (truth.right, len(truth.scored))
    for name, pair in summary.beside.items():
        assert (pair.member.count, pair.panel.count) == (truth.alone[name], truth.panel)
        assert pair.member.of == pair.panel.of == len(truth.shared)
    assert list(summary.beside) == list(NAMES) and summary.left_out == truth.failures

    server.reply = provider = Provider(seed)
    done = folkmoot("run", data, "--out", out, "--budget", budget, "--concurrency", 5, *options(server, seed))
    truth, said = Figures(provider, read_rows(out), references), " ".join((done.stdout + done.stderr).split())
    assert done.returncode == (len(truth.finished) < QUESTIONS)
    assert f"Accuracy {truth.right / len(truth.scored):.1%} ({truth.right} of {len(truth.scored)})" in said
    assert f"Compared {truth.panel / len(truth.shared):.1%} the panel, on the {len(truth.shared)} questions" in said
    assert all(f"Alone {right / len(truth.shared):.1%} {name}" in said for name, right in truth.alone.items())

    assert folkmoot("report", "--out", tmp_path / "report.csv").returncode == 0
    (arm,) = read_csv(tmp_path / "report.csv")
    assert int(arm["questions"]) == len(truth.shared)
    assert float(arm["accuracy"]) == pytest.approx(truth.panel / len(truth.shared), abs=1e-5)
    assert float(arm["cost_usd"]) == pytest.approx(truth.cost, rel=1e-4)
    alone = {row["member"]: float(row["accuracy"]) for row in read_csv(tmp_path / "report-members.csv")}
    assert {name: round(alone[name] * len(truth.shared)) for name in NAMES} == truth.alone
    assert {r["member"]: int(r["failed"]) for r in read_csv(tmp_path / "report-failures.csv")} == truth.failures

    with running(Service(panel(server, seed)), None) as url:
        (listed,) = fetch(f"{url}/page/runs")["runs"]
    assert (listed["finished"], listed["scored"]) == (len(truth.finished), len(truth.scored))
    assert listed["accuracy"] == pytest.approx(truth.right / len(truth.scored))


def test_a_discussion_is_told_alike_everywhere(seed, server):
    budget = (0.0035 if method_of(seed) == "vote" else 0.006) if seed % 2 else 1
    statuses = set()
    for number in (1, 2, 30):
        text = f"What is {number} + 7?"

        def checked(verdict, provider, number=number):
            statuses.add(verdict["status"])
            provider.check(number, verdict | {"left_out": set(verdict["failures"])})
            return verdict

        server.reply = provider = Provider(seed)
        verdict = panel(server, seed, budget=budget).ask(text, answer_type="number")
        checked({name: getattr(verdict, name) for name in verdict.__struct_fields__}, provider)

        server.reply = provider = Provider(seed)
        done = folkmoot("ask", text, "--answer-type", "number", "--json", "--budget", budget, *options(server, seed))
        asked = checked(json.loads(done.stdout), provider)

        server.reply = provider = Provider(seed)
        with running(Service(panel(server, seed, budget=budget)), None) as url:
            id = fetch(f"{url}/page/discussions", {"text": text, "answer_type": "number"})["id"]
            end = fetch(f"{url}/page/discussions/{id}/events")
            stored = fetch(f"{url}/page/discussions/{asked['id']}/events")["view"]["outcome"]
        assert end["view"]["outcome"]["confidence"]["share"] == checked(end["verdict"], provider)["confidence"]

        shown = " ".join(folkmoot("show", asked["id"]).stdout.split())
        assert stored["confidence"]["share"] == asked["confidence"]
        for words in (stored["status"], stored["confidence"]["means"], *(text for _, text in stored["facts"])):
            assert words in shown
    assert ("over_budget" in statuses) == seed % 2
