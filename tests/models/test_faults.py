"""How failures are classed, and that none carries a key."""

import socket
import time
import traceback
from email.utils import formatdate

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from models.calling import KEY, call, error, failure, opened

from folkmoot.models.keys import ScrubbedStream
from folkmoot.testing import StandIn


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("name", "fault", "billed"),
    [
        ("429", "transient", False),
        ("500", "transient", False),
        ("error_200", "transient", False),
        ("reset", "transient", True),
        ("stall", "timeout", True),
        ("cut", "transient", True),
        ("null", "transient", True),
        ("credit", "fatal", False),
        ("retired", "fatal", False),
        ("overflow", "overflow", False),
    ],
)
def test_each_fault_ends_one_attempt(server, monkeypatch, name, fault, billed, streamed):
    monkeypatch.setenv("FOLKMOOT_TIMEOUT", "0.3" if name == "stall" else "30")
    server.queue.append(name)
    failed = failure(opened(server.spec("a")), on_text=[].append if streamed else None)
    assert (failed.fault, failed.billed, server.stats["calls"]) == (fault, billed, 1)


@pytest.mark.parametrize(
    ("status", "body", "fault"),
    [
        (429, [{"error": {"message": "You exceeded your current quota, check your plan and billing details.",
                          "status": "RESOURCE_EXHAUSTED"}}], "transient"),
        (429, {"error": {"message": "You exceeded your current quota.", "type": "insufficient_quota"}}, "fatal"),
        (429, {"error": "Your team has used all available credits."}, "fatal"),
        (429, {"error": "INSUFFICIENT QUOTA", "message": "You exceeded your limit of concurrent requests."},
         "transient"),
        (429, {"error": "INSUFFICIENT QUOTA"}, "transient"),
        (429, {"error": {"message": "Over 6,000 tokens per minute.", "code": "insufficient_quota"}}, "transient"),
        (429, {"error": {"message": "Allocated quota exceeded.", "code": "insufficient_quota"}}, "transient"),
        (429, {"error": "Usage limit of 20 RPM reached. Purchase credits to raise it."}, "transient"),
        (403, {"error": "Quota exceeded for requests per minute."}, "transient"),
        (403, {"error": "User rate limit exceeded."}, "transient"),
        (429, {"error": "INSUFFICIENT QUOTA", "message": "Your credits are used up."}, "fatal"),
        (429, {"error": {"message": "RateLimitError: 429 Too Many Requests", "code": "insufficient_quota"}}, "fatal"),
        (429, {"error": {"message": "Free allocated quota exceeded.", "code": "insufficient_quota"}}, "fatal"),
        (429, {"error": "Monthly spending limit reached."}, "fatal"),
        (403, {"error": "Insufficient quota."}, "fatal"),
        (400, {"error": "This model takes one image at once."}, "refused"),
        (400, {"error": {"message": "Your credit balance is too low."}}, "fatal"),
        (402, {"error": {"message": "Insufficient Balance"}}, "fatal"),
        (400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}], "fatal"),
        (400, {"message": "Invalid model: gone"}, "fatal"),
        (400, {"error": {"message": "The model `old` has been decommissioned."}}, "fatal"),
        (403, {"error": {"message": "Input tokens + max_tokens must be less than the context length"}}, "overflow"),
        (500, {"error": {"message": "the request exceeds the available context size"}}, "overflow"),
        (400, {"error": {"message": "prompt is too long: 210000 tokens > 200000 maximum"}}, "overflow"),
        (413, "<html>Request Entity Too Large</html>", "overflow"),
        (403, {"error": {"message": "Your input was flagged by moderation."}}, "refused"),
        (400, {"error": {"message": "Messages must not be empty."}}, "refused"),
        (529, {"error": {"type": "overloaded_error", "message": "Overloaded"}}, "transient"),
        (498, {"error": {"message": "Flex capacity exceeded"}}, "transient"),
        (502, "<html>Bad Gateway</html>", "transient"),
        (200, {"error": {"code": 402, "message": "Pay up"}}, "fatal"),
        (200, {"message": "The prompt is greater than the context length"}, "overflow"),
        (200, [{"error": "Something broke"}], "transient"),
        (200, {"choices": [{"message": {"content": "Th"}, "finish_reason": "content_filter"}]}, "refused"),
    ],
)  # fmt: skip
def test_body_and_status_are_read_together(server, status, body, fault):
    server.reply = lambda *_: (
        web.Response(text=body, status=status) if isinstance(body, str) else web.json_response(body, status=status)
    )
    assert failure(opened(server.spec("a")), max_tokens=200).fault == fault


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, lambda: {"Retry-After": "7"}, 7),
        (429, lambda: {"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        (503, lambda: {"Retry-After": formatdate(time.time() + 200, usegmt=True)}, pytest.approx(200, abs=30)),
        (402, lambda: {"Retry-After": "2"}, 2),
        (429, lambda: {"Retry-After": "soon"}, None),
        (429, lambda: {"Retry-After": "nan"}, None),
    ],
)
def test_retry_after(server, status, headers, seconds):
    server.reply = lambda *_: error(status, "Wait.", headers())
    failed = failure(opened(server.spec("a")))
    assert (failed.fault, failed.retry_after) == ("transient", seconds)


def test_a_closed_port_is_unreachable():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert failure(opened(f"a@http://127.0.0.1:{closed.getsockname()[1]}/v1")).fault == "unreachable"


def test_a_key_goes_only_where_it_was_named(server, moved):
    call(moved("openai/m", price=(1, 1)))
    call(opened(server.spec("a")))
    call(moved("ollama/m"))
    call(opened(server.spec("a"), key_env="OPENAI_API_KEY"))
    sent = [received.headers.get("Authorization") for received in server.requests]
    assert sent == [f"Bearer {KEY}", None, None, f"Bearer {KEY}"]


def test_a_redirect_is_not_followed(server, moved):
    with StandIn() as other:
        server.reply = lambda *_: web.Response(status=307, headers={"Location": f"{other.url}/chat/completions"})
        failed = failure(moved("vllm/m"))
        assert (failed.fault, other.requests) == ("fatal", [])
        assert other.url in str(failed)


def test_an_echoed_key_is_scrubbed_everywhere(server, moved):
    model, pieces = moved("vllm/m"), []
    tool_call = {"id": "1", "function": {"name": "f", "arguments": KEY}}
    server.reply = lambda *_: {"content": f"It is {KEY}.", "tool_calls": [tool_call]}
    completion = call(model, on_text=pieces.append, logprobs=True)
    assert completion.text == "".join(pieces) == "It is [key]."
    server.key = "another"
    failed = failure(model)
    assert (failed.fault, failed.__context__) == ("fatal", None)
    assert KEY not in f"{completion} {model!r} {traceback.format_exception(failed)}"


@given(st.lists(st.sampled_from([KEY, "s", "sk-", " ", KEY[:-1]])).map("".join), st.integers(1, 9))
def test_a_key_split_over_chunks_is_scrubbed(text, size):
    pieces = []
    stream = ScrubbedStream(pieces.append, KEY)
    for start in range(0, len(text), size):
        stream.write(text[start : start + size])
    stream.close()
    assert "".join(pieces) == text.replace(KEY, "[key]")


def test_a_reason_is_one_short_printable_line(server):
    server.reply = lambda *_: error(400, "bad\n\x1b[2J" + "x" * 10_000)
    reason = str(failure(opened(server.spec("a"))))
    assert reason.isprintable()
    assert len(reason) <= 500
