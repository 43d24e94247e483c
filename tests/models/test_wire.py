"""What is sent to a server, and how its replies are read."""

import asyncio
import json
import logging
from contextlib import suppress

import pytest
from aiohttp import web
from models.calling import call, error, failure, opened, request, run, whole
from models.simulating import on_skipping_clock
from msgspec import to_builtins
from msgspec.structs import replace

import folkmoot as fm
from folkmoot.core import ModelError, Price
from folkmoot.models import PROVIDERS, OpenAIChatModel, Provider
from folkmoot.models.openai_chat import model as wire
from folkmoot.models.openai_chat import response as replies
from folkmoot.models.providers import ANY_SERVER
from folkmoot.models.rate_limit import Limiter

TOOL_CALL = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 2}'}}


def stream(*events, end="data: [DONE]\n\n"):
    text = "".join(event if isinstance(event, str) else f"data: {json.dumps(event)}\r\n\r\n" for event in events)
    return web.Response(text=text + end, content_type="text/event-stream")


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def test_sends_only_what_was_set(server):
    completion = call(opened(server.spec("a")), seed=7)
    assert completion.text.endswith("Final answer: 5")
    assert (completion.input_tokens, completion.cost_usd) == (4, None)
    assert server.requests[0].body == {"model": "a", "max_tokens": 8192, "messages": request().messages}


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_provider_gets_its_own_spelling(server, moved, name):
    params = {"seed": 1, "max_tokens": 10**6, "max_completion_tokens": 10**6, "n": 9}
    call(moved(f"{name}/m", price=(1, 1)), on_text=lambda text: None, params=params, logprobs=True, max_tokens=50)
    body = server.requests[0].body
    cap = "max_completion_tokens" if name in ("openai", "azure", "groq", "xai") else "max_tokens"
    assert {field: value for field, value in body.items() if field.startswith("max_") or field == "n"} == {cap: 50}
    assert body["random_seed" if name == "mistral" else "seed"] == 1
    assert body["logprobs"] is (5 if name == "together" else True)
    assert ("stream_options" in body) == (name != "mistral")
    assert ("plugins" in body) == (name == "openrouter")


def test_turns_alternate_after_one_system_message(server):
    roles = ["system", "user", "system", "user", "assistant", "user"]
    call(opened(server.spec("a")), messages=[{"role": r, "content": str(i), "name": "x"} for i, r in enumerate(roles)])
    sent = [tuple(message.values()) for message in server.requests[0].body["messages"]]
    assert sent == [("system", "0\n\n2"), ("user", "1\n\n3"), ("assistant", "4"), ("user", "5")]


def test_a_template_without_a_system_role_still_gets_the_persona(server):
    server.reply = lambda _, body: error(400, "System role not supported") if len(body["messages"]) > 1 else None
    call(opened(server.spec("a")), messages=[{"role": "system", "content": "P"}, {"role": "user", "content": "Q"}])
    assert server.requests[-1].body["messages"] == [{"role": "user", "content": "P\n\nQ"}]


def test_streamed_and_whole_replies_are_equal(server):
    server.reply = lambda *_: {"content": "Two wörds", "tool_calls": [TOOL_CALL]}
    model, pieces = opened(server.spec("a")), []
    completion = call(model, logprobs=True)
    assert replace(call(model, on_text=pieces.append, logprobs=True), seconds=completion.seconds) == completion
    assert pieces == [token.text for token in completion.tokens] == ["Two", " wörds"]
    assert to_builtins(completion.tool_calls) == (TOOL_CALL,)
    assert completion.tokens[0].top["Two"] == completion.tokens[0].logprob


def test_a_stream_with_comments_thinking_and_a_split_tool_call(server):
    server.reply = lambda *_: stream(
        "\n: queued\n\n",
        delta(reasoning="hm", reasoning_content="hm"),
        delta(content="Yes"),
        delta(tool_calls=[{"index": 0, "id": "c1", "function": {"name": "add", "arguments": '{"a"'}}]),
        delta(tool_calls=[{"index": 0, "function": {"arguments": ": 2}"}}]),
        {**delta("eos"), "x_groq": {"usage": {"prompt_tokens": 3, "completion_tokens": 2}}},
        end="",
    )
    pieces = []
    completion = call(opened(server.spec("a")), on_text=pieces.append)
    assert (pieces, to_builtins(completion.tool_calls), completion.output_tokens) == (["Yes"], (TOOL_CALL,), 2)


@pytest.mark.parametrize(
    "message",
    [
        {"content": "5", "reasoning": "4?", "reasoning_content": "4?"},
        {"content": "<think>4?</think>5"},
        {"content": [{"type": "thinking", "thinking": [{"text": "4?"}]}, {"type": "text", "text": "5"}]},
    ],
)
def test_thinking_stays_out_of_the_text(server, message):
    server.reply = lambda *_: whole(message)
    member = fm.Member(server.spec("a"), price=(1, 1))
    (reply,) = fm.Panel([member], "single", store=":memory:").ask("2 + 3?", answer_type="number").transcript
    assert (reply.text, reply.input_tokens, reply.cost_usd) == ("5", None, None)


@pytest.mark.parametrize("finish", ["length", "model_length"])
def test_cut_off_while_thinking_is_a_reply(server, finish):
    server.reply = lambda *_: whole({"content": None}, finish)
    completion = call(opened(server.spec("a")))
    assert (completion.text, completion.cut_off) == ("", True)


@pytest.mark.parametrize(
    ("usage", "output", "cost"),
    [
        ({"total_tokens": 110, "completion_tokens_details": {"reasoning_tokens": 8}}, 10, 200),
        ({"total_tokens": 140, "completion_tokens_details": {"reasoning_tokens": 30}}, 40, 500),
        ({"prompt_tokens_details": {"cached_tokens": 80}}, 10, 160),
        ({"prompt_cache_hit_tokens": 80, "prompt_tokens_details": None}, 10, 160),
        ({"cost": 0.000007}, 10, 7),
    ],
)
def test_usage_and_cost(server, usage, output, cost):
    server.reply = lambda *_: whole({"content": "5"}, usage={"prompt_tokens": 100, "completion_tokens": 10, **usage})
    completion = call(opened(server.spec("a"), price=Price(1, 10, 0.5)))
    assert (completion.output_tokens, completion.cost_usd) == (output, pytest.approx(cost / 1e6))


@pytest.mark.parametrize(
    "respond",
    [
        lambda: stream(delta(content="Fi"), {"error": {"message": "lost"}}),
        lambda: stream(delta(content="Fi"), {"x_groq": {"error": "over_capacity"}}),
        lambda: stream(delta(content="Fi"), end=""),
        lambda: stream(delta("insufficient_system_resource", content="Fi")),
        lambda: whole({"content": "Fi"}, "error"),
        lambda: whole({"content": " "}),
        lambda: web.json_response({"choices": [{"error": "lost", "message": {"content": "Fi"}}]}),
        lambda: web.json_response({"choices": [7]}),
        lambda: web.Response(text="\n \n"),
    ],
)
def test_broken_replies_are_transient_and_may_be_billed(server, respond):
    server.reply = lambda *_: respond()
    failed = failure(opened(server.spec("a")))
    assert (failed.fault, failed.billed) == ("transient", True)


def test_a_refused_cap_field_is_swapped_once_and_remembered(server):
    refusal = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
    server.reply = lambda _, body: error(400, refusal) if "max_tokens" in body else None
    model = opened(server.spec("a"))
    run(lambda: asyncio.gather(*(model.complete(request()) for _ in range(3))))
    server.reset()
    assert call(model).notes == ()
    assert [received.body.get("max_completion_tokens") for received in server.requests] == [8192]


def test_the_cap_is_never_dropped(server):
    server.reply = lambda *_: error(400, "Unknown fields max_tokens, max_completion_tokens")
    assert failure(opened(server.spec("a"))).fault == "refused"
    assert server.stats["calls"] == 2


@pytest.mark.parametrize(
    "respond",
    [
        lambda body: error(400, "Only the default (1) is supported.", param="temperature"),
        lambda body: web.json_response([{"error": {"message": 'Unknown name "temperature"'}}], status=400),
        lambda body: web.json_response(
            {"detail": [{"input": body, "loc": ["body", "temperature"], "msg": "Extra inputs"}]}, status=422
        ),
    ],
)
def test_a_refused_field_is_dropped_and_noted(server, respond):
    server.reply = lambda _, body: respond(body) if "temperature" in body else None
    model = opened(server.spec("a"))
    for _ in range(2):
        (note,) = call(model, params={"top_p": 0.9, "temperature": 0}).notes
        assert "temperature" in note
    assert server.stats["calls"] == 3
    assert server.requests[-1].body["top_p"] == 0.9


def test_a_model_that_may_not_stream_answers_whole(server):
    server.reply = lambda _, body: error(400, "Verify to stream.", param="stream") if "stream" in body else "5"
    pieces = []
    assert call(opened(server.spec("a")), on_text=pieces.append).text == "5"
    assert pieces == ["5"]


@pytest.mark.parametrize(
    ("message", "lowered"),
    [
        ("max_tokens is too large: 8192. This model supports at most 4096 completion tokens.", 4096),
        ("max_tokens: 8192 > 4096, which is the maximum allowed for claude-3-haiku-20240307", 4096),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 4000]", 4000),
        ("This model's maximum context length is 4096 tokens. However, you requested 8288 tokens "
         "(96 in the messages, 8192 in the completion).", 4000),
        ("'max_tokens' is too large: 8192. This model's maximum context length is 4096 tokens and your request "
         "has 96 input tokens (8192 > 4096 - 96).", 4000),
        ("input length and `max_tokens` exceed context limit: 196000 + 8192 > 200000", 4000),
        ("`inputs` tokens + `max_new_tokens` must be <= 4097. Given: 97 `inputs` tokens and 8192", 4000),
        ("max_tokens=8192 cannot be greater than max_model_len=4096", 2048),
        ("max_tokens is too large", 4096),
    ],
)  # fmt: skip
def test_a_cap_that_is_too_large_is_lowered(server, message, lowered):
    server.reply = lambda _, body: error(400, message) if body["max_tokens"] > 4096 else None
    call(opened(server.spec("a")))
    assert [received.body["max_tokens"] for received in server.requests] == [8192, lowered]


def test_a_window_is_remembered_and_a_prompt_past_it_overflows(server):
    def vllm(_, body):
        sent = len(body["messages"][0]["content"]) // 4
        if sent + body["max_tokens"] > 4096:
            return error(400, f"maximum context length is 4096 tokens ({sent} in the messages, 1 in the completion)")
        return None

    server.reply, model = vllm, opened(server.spec("a"))
    call(model)
    call(model, "word " * 500)
    assert (server.stats["calls"], model.context_tokens) == (3, 4096)
    assert failure(model, "word " * 4000).fault == "overflow"


def test_a_cut_prompt_is_noted_and_from_ollama_refused(server, moved):
    server.reply = lambda *_: whole({"content": "5"}, usage={"prompt_tokens": 2050, "completion_tokens": 1})
    assert "2050 tokens" in call(opened(server.spec("a")), "word " * 8000).notes[0]
    assert call(opened(server.spec("a")), "word " + " " * 40_000).notes == ()
    assert call(moved("ollama/m"), "word " * 1700).notes == ()
    failed = failure(moved("ollama/m"), "word " * 2400)
    assert failed.fault == "overflow"
    assert "OLLAMA_CONTEXT_LENGTH" in str(failed)


def test_a_loading_server_is_waited_for_but_not_for_ever(server, caplog, monkeypatch):
    server.loading, model = 0.4, opened(server.spec("a"))
    with caplog.at_level(logging.INFO, "folkmoot"):
        assert len(run(lambda: asyncio.gather(*(model.complete(request()) for _ in range(3))))) == 3
    assert caplog.text.count("Waiting for") == 1
    server.loading = 1000
    monkeypatch.setattr(wire, "LOADING_SECONDS", 0.1)
    assert failure(model).fault == "fatal"


def test_an_oversized_reply_is_refused(server, monkeypatch):
    monkeypatch.setattr(replies, "MAX_REPLY_BYTES", 1000)
    server.reply = lambda *_: "x" * 2000
    assert failure(opened(server.spec("a"))).fault == "refused"


@pytest.mark.parametrize(("concurrency", "calls", "peak"), [(None, 3, 3), (1, 3, 1), (4, 12, 4)])
def test_an_endpoint_serves_its_models_in_order_up_to_the_ceiling(server, concurrency, calls, peak):
    server.delay = 0.1
    models = [opened(server.spec(f"m{number}"), concurrency) for number in range(calls)]
    run(lambda: asyncio.gather(*(model.complete(request()) for model in models)))
    assert server.stats["peak_concurrency"] == peak
    first = {received.body["model"] for received in server.requests[:peak]}
    assert first == {model.name for model in models[:peak]}


def test_cancelled_calls_give_their_places_back(server):
    server.delay, model = {"slow": 30}, opened(server.spec("a"), 1)

    async def cancel_then_call():
        slow = [asyncio.create_task(opened(server.spec("slow"), 1).complete(request())) for _ in range(3)]
        await asyncio.sleep(0.05)
        for task in slow:
            task.cancel()
        return await asyncio.wait_for(model.complete(request()), 10)

    assert run(cancel_then_call).text


def test_calls_slow_down_to_a_real_rate_limit(server):
    server.rate, server.burst = 60, 60
    model = opened(server.spec("a"), 8)

    async def until_answered():
        while True:
            with suppress(ModelError):
                return await model.complete(request())

    run(lambda: asyncio.gather(*(until_answered() for _ in range(200))))
    assert server.stats["refusals"] < 60  # unpaced, these retries would be refused by the thousand


@pytest.mark.parametrize(("provider", "answered"), [(ANY_SERVER, 6), (Provider("hosted"), 2)])
def test_the_wait_in_a_servers_own_queue_is_no_silence(provider, answered):
    model = OpenAIChatModel("a", "http://127.0.0.1/v1", provider=provider, deadline=250)

    async def queued(limiter, place):
        ticket = await limiter.enter("a", own_limits=False)
        with suppress(TimeoutError):
            async with model._time_limit(limiter, ticket):
                await asyncio.sleep(100 * place)
            limiter.answered(ticket)
            return 1
        return 0

    async def all_at_once():
        limiter = Limiter(8)
        return await asyncio.gather(*(queued(limiter, place) for place in (1, 2, 3, 4, 5, 6, 1000)))

    assert sum(on_skipping_clock(all_at_once)) == answered
