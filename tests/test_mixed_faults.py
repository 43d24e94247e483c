"""A priced run through the command, while the server fails in many ways and the process is killed.

For a larger trial: FAULT_SEEDS=40 FAULT_QUESTIONS=400 pytest tests/test_mixed_faults.py -s
"""

import os
import random
import signal
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from aiohttp import web
from command import folkmoot, members, read_rows, start, sums
from msgspec import json

from folkmoot.core import Completion, prompt_text
from folkmoot.store import Result
from folkmoot.testing import StandIn
from folkmoot.testing.answers import answer
from folkmoot.testing.completions import completion, events

SEEDS, QUESTIONS = int(os.environ.get("FAULT_SEEDS", 2)), int(os.environ.get("FAULT_QUESTIONS", 60))
INPUT_PRICE, OUTPUT_PRICE = 1, 100  # mostly output, so that a call can cost nearly all that is reserved for it
KILLS = 4
STANDIN_FAULTS = ("reset", "stall", "cut", "null", "error_200", "500")
OWN_FAULTS = ("cut stream", "error in stream", "web page", "no usage", "gave up", "filtered", "no answer", "rambling")


class Provider:
    """Bills every reply that it starts on, whether or not it arrives, and kills the client at a given call."""

    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.billed, self.met = 0.0, Counter()
        self.fault_share, self.padding = 0.0, ""
        self.client, self.calls_to_live = None, 0

    def __call__(self, model, body):
        self.calls_to_live -= 1
        if self.calls_to_live == 0:
            self.client.kill()
        fault = self.dice.choice(OWN_FAULTS) if self.dice.random() < self.fault_share else None
        self.met[fault] += 1
        usual = self.padding + answer(model, [prompt_text([message]) for message in body["messages"]], 0.5)
        said = {"no answer": "Hm.", "rambling": "and so on " * 500}.get(fault, usual)
        whole = completion(body, said, prompt_text(body["messages"]))
        usage = whole["usage"]
        self.billed += (usage["prompt_tokens"] * INPUT_PRICE + usage["completion_tokens"] * OUTPUT_PRICE) / 1e6
        stream = b"".join(events(body, whole))
        match fault:
            case "cut stream":
                return self._send(stream[: self.dice.randrange(stream.rindex(b"data: {"))], "text/event-stream")
            case "error in stream":
                opening = b"".join(events(body, whole)[:3])
                return self._send(opening + b'data: {"error": {"message": "Lost."}}\n\n', "text/event-stream")
            case "web page":
                return self._send(b"<html>Bad gateway</html>", "text/html")
            case "no usage":
                return self._send(stream, "text/event-stream")
            case "gave up" | "filtered":
                whole["choices"][0]["finish_reason"] = "error" if fault == "gave up" else "content_filter"
                return self._send(json.encode(whole), "application/json")
        return said

    def _send(self, body, kind):
        return web.Response(body=body, content_type=kind)


def stored_calls(store):
    """Check that the store is whole, and return its calls by key."""
    with closing(sqlite3.connect(store)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for (result,) in db.execute("SELECT details FROM results"):
            json.decode(result, type=Result)
        return {
            key: json.decode(text, type=Completion) for key, text in db.execute("SELECT key, completion FROM calls")
        }


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_question_is_answered_or_marked_within_the_budget(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("FOLKMOOT_TIMEOUT", "1")
    dice, provider = random.Random(seed), Provider(seed)
    data, out, store = sums(tmp_path / "sums.jsonl", QUESTIONS), tmp_path / "out.jsonl", tmp_path / "store.db"
    # Odd seeds run out of money on the way, and half of those have replies that come close to the cap.
    budget = QUESTIONS * (dice.uniform(0.02, 0.04) if seed % 2 else 5)
    cap = 100 if seed % 4 < 2 else 1500
    provider.padding = "Let me see. " * (22 if seed % 2 else 0)
    provider.fault_share = dice.uniform(0.03, 0.15)
    faults = dict.fromkeys(STANDIN_FAULTS, provider.fault_share / len(STANDIN_FAULTS))
    with StandIn(faults=faults, seed=seed, reply=provider, record=False) as server:
        command = ["run", data, "--out", out, "--store", store, "--param", f"max_tokens={cap}"]
        command += ["--concurrency", QUESTIONS // 8, *members(server, price=f"{INPUT_PRICE},{OUTPUT_PRICE}")]
        kept, kills = {}, 0
        for lifetime in [*(dice.randint(1, dice.choice((10, QUESTIONS // 2))) for _ in range(KILLS)), 0, 0]:
            provider.calls_to_live = lifetime
            out.unlink(missing_ok=True)  # or a start in which a question fails would leave an earlier one's rows
            with start(*command, "--budget", budget) as provider.client:
                assert "Traceback" not in provider.client.stderr.read()
            kills += provider.client.returncode == -signal.SIGKILL
            assert provider.client.returncode in (0, 1, -signal.SIGKILL)
            assert kept.items() <= (kept := stored_calls(store)).items()
            assert provider.billed <= budget

        rows = read_rows(out)
        statuses = Counter(row["status"] for row in rows)
        assert [row["id"] for row in rows] == [f"q{n}" for n in range(QUESTIONS)]
        assert statuses.keys() <= {"answered", "no_answer", "failed", "over_budget"}
        assert all(row["answer"] is not None for row in rows if row["status"] == "answered")
        assert provider.client.returncode == bool(statuses["failed"] + statuses["over_budget"])
        assert kills and (statuses["over_budget"] if seed % 2 else statuses["answered"] > 0.9 * QUESTIONS)
        met = provider.met.total() - provider.met[None] + server.stats["faults"]
        print(f"{server.stats['calls']} calls, {met} faults, {kills} kills, {provider.billed / budget:.0%}, {statuses}")

        # Once the faults end and there is money, the rest is answered, and no stored call is paid for again.
        provider.fault_share, server.faults = 0, {}
        server.reset()
        monkeypatch.delenv("FOLKMOOT_TIMEOUT")
        assert folkmoot(*command, "--budget", "inf").returncode == 0
        assert server.stats["calls"] == len(stored_calls(store)) - len(kept)
        assert sum(row["correct"] for row in read_rows(out)) > 0.95 * QUESTIONS


def test_a_kill_among_the_first_calls_leaves_enough_to_finish(tmp_path):
    provider = Provider(0)
    with StandIn(reply=provider) as server:
        command = ["run", sums(tmp_path / "sums.jsonl", 60), "--budget", 2, *members(server, price="1,10")]
        provider.calls_to_live = 1
        with start(*command) as provider.client:
            assert provider.client.wait() == -signal.SIGKILL
        assert folkmoot(*command).returncode == 0
