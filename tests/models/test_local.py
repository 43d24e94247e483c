"""The embedded engine, on a real model."""

import asyncio
import json
import math
import os
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from folkmoot.core import Ending, Message, ModelError, Request
from folkmoot.models.local import LocalModel
from folkmoot.models.local.host import host_for
from folkmoot.models.local.weights import fetch, locate

pytestmark = pytest.mark.embedded
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
NUMBER = Ending("Final answer", "[0-9]{1,6}")


def request(text, max_tokens=16, **fields):
    return Request(messages=[Message.of({"role": "user", "content": text})], max_tokens=max_tokens, **fields)


def ask(text, on_text=None, **fields):
    return asyncio.run(LocalModel(SOURCE).complete(request(text, **fields), on_text))


def engine():
    return asyncio.run(host_for(fetch(locate(SOURCE)), 8192, 1)._engine.result())


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_a_reply_streams_and_is_free():
    pieces = []
    reply = ask("What is the capital of France?", pieces.append, params={"temperature": 0})
    assert "Paris" in reply.text
    assert len(pieces) > 1 and "".join(pieces) == reply.text
    assert reply.cost_usd == 0.0 and reply.input_tokens > 10 and 0 < reply.output_tokens <= 16


@linux
def test_a_frozen_engine_times_out(monkeypatch):
    monkeypatch.setattr("folkmoot.models.local.client._DEADLINE", 1)
    frozen = engine().pid
    os.kill(frozen, signal.SIGSTOP)
    try:
        with pytest.raises(ModelError, match="1 s"):
            ask("Hello?")
    finally:
        os.kill(frozen, signal.SIGCONT)


def test_the_seed_decides_the_reply_whatever_is_cached():
    story = "Invent a name for a dragon and describe it."
    first = ask(story, seed=1, logprobs=True)
    assert ask(story, seed=2**40 + 2).text != first.text
    ask("Invent a name for a boat.", max_tokens=2)
    again = ask(story, seed=9, params={"seed": 1}, logprobs=True)
    assert (again.text, again.tokens) == (first.text, first.tokens)


def test_reasoning_that_runs_into_the_cap_still_ends_on_a_value():
    pieces = []
    reply = ask("Explain at length how many legs 3 dogs have.", pieces.append, max_tokens=20, ending=NUMBER)
    assert re.fullmatch(r"(?s).{10,}\nFinal answer: \d+", reply.text)
    assert "".join(pieces).split() == reply.text.split()
    assert 12 < reply.output_tokens <= 20 and not reply.cut_off and "cap" in reply.notes[0]


def test_a_lone_letter_carries_its_rivals():
    letter = Ending("Vote", '"A" | "B" | "C"', alone=True)
    reply = ask("Which is a fruit?\nA) brick\nB) apple\nC) bus", ending=letter, logprobs=True)
    assert re.fullmatch("Vote: [ABC]", reply.text)
    (token,) = [token for token in reply.tokens if token.text == reply.text[-2:]]
    assert {" A", " B", " C"} <= token.top.keys()


def test_a_stated_fact_is_marked_and_a_poem_stays_whole():
    free = {"ending": Ending("Final answer"), "max_tokens": 32}
    fact = ask("What is the capital of France?", params={"temperature": 0, "stop": "."}, **free)
    assert fact.text == "The capital of France is Paris\nFinal answer: Paris"
    assert "Final answer" not in ask("Write a haiku.", **free).text


def test_a_response_format_takes_the_place_of_the_ending():
    schema = {"type": "object", "properties": {"wet": {"type": "boolean"}}, "required": ["wet"]}
    form = {"type": "json_schema", "json_schema": {"schema": {**schema, "additionalProperties": False}}}
    reply = ask("Is water wet?", max_tokens=32, ending=NUMBER, params={"response_format": form})
    assert json.loads(reply.text)["wet"] in (True, False)


@pytest.mark.parametrize("words", [400, 215], ids=["prompt", "reply"])
def test_overflow_is_a_fault(monkeypatch, words):
    monkeypatch.setenv("FOLKMOOT_CONTEXT", "256")
    with pytest.raises(ModelError) as raised:
        ask("word " * words, max_tokens=100, params={"ignore_eos": True})
    assert raised.value.fault == "overflow"


def test_an_image_is_refused():
    with pytest.raises(ModelError, match="only text") as raised:
        ask([{"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}])
    assert raised.value.fault == "refused"


def test_token_by_token_decoding_gives_the_greedy_reply():
    async def decode():
        model = LocalModel(SOURCE)
        ids, said = await model.render(request("Say hello.").messages), []
        for _ in range(5):
            rivals = await model.next_tokens(ids + said, 10)
            assert len(rivals) == 10 and 0.1 < sum(map(math.exp, rivals.values())) <= 1.001
            said.append(max(rivals, key=rivals.get))
        assert 2 in await model.end_tokens()
        assert await model.next_tokens([*ids, 15107, 116])  # what follows is part of a character
        return await model.decode(said)

    assert asyncio.run(decode()) == ask("Say hello.", max_tokens=5, params={"temperature": 0}).text


def test_the_template_and_tokens_are_those_of_the_original():
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "naïve 東京 🦜 12,345  x\n"}]
    # From Jinja and Hugging Face's tokenizers, on the repository's own files.
    original = "1 9690 198 6077 5453 30 2 198 1 4093 198 3546 46494 17097 247 126 16736 122 15107 116 246 216 33 34"
    original += " 28 35 36 37 216 1792 198 2 198 1 520 9531 198"
    assert asyncio.run(LocalModel(SOURCE).render(messages)) == [int(token) for token in original.split()]


def test_a_cancelled_call_frees_the_engine():
    async def cancel_then_ask():
        model, speaking = LocalModel(SOURCE), asyncio.Event()
        endless = request("Count.", 8000, params={"ignore_eos": True})
        calls = [asyncio.create_task(model.complete(endless, lambda _: speaking.set())) for _ in range(3)]
        await speaking.wait()
        for call in calls:
            call.cancel()
        return await asyncio.wait_for(model.complete(request("Hello.", 2)), 30)

    assert asyncio.run(cancel_then_ask()).text


@linux
def test_threads_and_loops_share_one_engine_behind_a_key():
    def children():
        return {pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()}

    running = engine()
    before = children()
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda seed: ask("Hello.", max_tokens=2, seed=seed).text, range(3)))
    assert children() <= before

    assert running.url.startswith("http://127.0.0.1:")
    for shown in ("cmdline", "environ"):
        assert running.key.encode() not in Path(f"/proc/{running.pid}/{shown}").read_bytes()
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{running.url}/completion", b"{}")


@linux
def test_a_dead_engine_is_named_and_replaced():
    doomed = [engine().pid]
    with pytest.raises(ModelError, match=r"engine .* died") as raised:
        ask("Count.", lambda _: doomed and os.kill(doomed.pop(), 9), max_tokens=4000, params={"ignore_eos": True})
    assert raised.value.fault == "transient"
    assert ask("Hello.", max_tokens=2).text


USER = f"""
import asyncio, pathlib
from folkmoot.core import Request, user
from folkmoot.models.local import LocalModel

def tell(text):
    print(*(file.read_text() for file in pathlib.Path("/proc/self/task").glob("*/children")), flush=True)

request = Request(messages=[user("Count.")], max_tokens=4000, params=dict(ignore_eos=True))
try:
    asyncio.run(LocalModel({SOURCE!r}).complete(request, tell))
except KeyboardInterrupt:
    pass
"""


@linux
@pytest.mark.parametrize("end", ["SIGINT", "SIGKILL"])
def test_it_starts_offline_in_silence_and_stops_with_the_process(end):
    fetch(locate(SOURCE))
    with subprocess.Popen(
        [sys.executable, "-c", USER],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "HF_HUB_OFFLINE": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as user:
        pid = int(user.stdout.readline())
        user.send_signal(getattr(signal, end))
        assert user.communicate(timeout=10)[1] == b""
    deadline = time.monotonic() + 10
    while is_running(pid):
        assert time.monotonic() < deadline
        time.sleep(0.02)
