"""The endpoint through the official client, which checks every response against its own types."""

import json
import re

import openai
import pytest
from aiohttp import web
from openai.types.chat import ChatCompletion, ChatCompletionChunk

import folkmoot as fm
from folkmoot.engine import retries
from folkmoot.server import endpoint

SUM = [{"role": "user", "content": "What is 2 + 3?"}]
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 2_000_000, "detail": "low"}}
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
FORMAT = {"type": "json_schema", "json_schema": {"name": "sum", "schema": SCHEMA}}


CLIENT = openai.OpenAI(api_key="none", max_retries=0, _strict_response_validation=True)  # a new one loads certificates


def client(served):
    return CLIENT.with_options(base_url=f"{served.url}/v1")


def chat(served, messages=SUM, model="folkmoot", **fields):
    return client(served).chat.completions.create(model=model, messages=messages, **fields)


def content(served, text="Who?", **fields):
    return chat(served, [{"role": "user", "content": text}], **fields).choices[0].message.content


def call(id, arguments, name="weather"):
    return {
        "content": None,
        "tool_calls": [{"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}],
    }


def test_a_completion_sums_usage_and_tells_the_verdict(serve, standin):
    standin.reply = lambda model, _: f"It is {6 if model == 'c' else 5}.\nFinal answer: {6 if model == 'c' else 5}"
    raw = client(serve(price=(1, 2))).chat.completions.with_raw_response.create(model="vote", messages=SUM)
    reply = ChatCompletion.model_validate_json(raw.text, strict=True)
    sent, written = standin.stats["prompt_tokens"], standin.stats["completion_tokens"]
    assert (reply.model, reply.choices[0].message.content, reply.choices[0].finish_reason) == (
        "vote",
        "It is 5.",
        "stop",
    )
    assert (reply.usage.prompt_tokens, reply.usage.total_tokens) == (sent, sent + written)
    verdict = reply.folkmoot
    assert (verdict["answer"], verdict["confidence"]) == ("5", 2 / 3)
    assert [(lost["answer"], lost["members"]) for lost in verdict["dissent"]] == [("6", ["c"])]
    assert verdict["cost_usd"] == pytest.approx((sent + 2 * written) / 1e6)


def test_a_stream_stays_alive_and_can_show_the_talk(serve, standin, monkeypatch):
    monkeypatch.setattr(endpoint, "QUIET_SECONDS", 0.02)
    standin.delay, standin.agree = 0.1, 0
    fields = {"stream_options": {"include_usage": True}, "extra_body": {"folkmoot": {"show_discussion": True}}}
    create = client(serve()).chat.completions.with_streaming_response.create
    with create(model="folkmoot", messages=SUM, stream=True, **fields) as response:
        lines = list(filter(None, response.iter_lines()))
    assert any(line.startswith(":") for line in lines) and lines[-1] == "data: [DONE]"
    *chunks, last = [ChatCompletionChunk.model_validate_json(x[6:], strict=True) for x in lines if "data: {" in x]
    deltas = [chunk.choices[0].delta for chunk in chunks]
    talk = "".join(getattr(delta, "reasoning_content", "") for delta in deltas)
    assert len(re.findall(r"\*\*[abc], ", talk)) == standin.stats["calls"] == 6
    assert "".join(delta.content or "" for delta in deltas).endswith("\n\n5")
    assert (deltas[0].role, chunks[-1].choices[0].finish_reason, chunks[-1].folkmoot["answer"]) == (
        "assistant",
        "stop",
        "5",
    )
    assert (last.choices, last.usage.completion_tokens) == ([], standin.stats["completion_tokens"])


def test_a_failure_has_its_status_before_a_stream_and_is_an_event_within_one(serve, standin, monkeypatch):
    standin.reply = lambda *_: web.json_response({"error": {"message": "No credits."}}, status=402)
    served = serve()
    with pytest.raises(openai.InternalServerError, match="No credits") as raised:
        chat(served, stream=True)
    assert (raised.value.status_code, raised.value.response.headers["x-should-retry"]) == (502, "false")
    monkeypatch.setattr(endpoint, "QUIET_SECONDS", 0.01)
    standin.delay = 0.2
    stream = chat(served, stream=True)
    with pytest.raises(openai.APIError, match="No credits"):
        list(stream)
    standin.reply, standin.delay = None, 0
    assert chat(served).folkmoot["answer"] == "5", "one request's dead members are asked again by the next"


def test_a_member_that_is_down_gets_one_attempt_until_it_answers(serve, standin, monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_WAIT", 0)
    served = serve(method="vote")

    def attempts_on_c(reply):
        standin.reset()
        standin.reply = reply
        assert chat(served).folkmoot["answer"] == "5"
        return sum(received.body["model"] == "c" for received in standin.requests)

    def down(model, _):
        return web.Response(status=500) if model == "c" else None

    assert [attempts_on_c(reply) for reply in (down, down, None, down)] == [10, 1, 1, 10]
    monkeypatch.setattr(retries, "_OUTAGE_SECONDS", 0)
    assert [attempts_on_c(down) for _ in range(2)] == [1, 10]


@pytest.mark.parametrize("stream", [False, True])
def test_a_panel_that_only_refuses_returns_the_refusal(serve, standin, stream):
    sorry = "I'm sorry, but I can't help with that."
    standin.reply = lambda *_: sorry
    served = serve()

    def said(**fields):
        if not stream:
            message = chat(served, **fields).choices[0].message
            return message.content, message.refusal
        deltas = [chunk.choices[0].delta for chunk in chat(served, stream=True, **fields)]
        return tuple("".join(getattr(delta, key) or "" for delta in deltas) or None for key in ("content", "refusal"))

    assert said() == said(tools=[WEATHER]) == (sorry, None)
    assert said(extra_body={"folkmoot": {"answer_type": "number"}}) == (sorry, None)
    assert said(response_format=FORMAT) == said(tools=[WEATHER], tool_choice="required") == (None, sorry)


def test_models_are_panels_and_methods(serve, standin):
    served = serve(others={"solo": fm.Panel([standin.spec("z")], "single")}, methods=["vote"])
    assert [model.id for model in client(served).models.list()] == ["folkmoot", "solo", "vote", "debate"]
    assert client(served).models.retrieve("solo").owned_by == "folkmoot"
    assert list(chat(served, model="solo").folkmoot["answers"][0]) == ["z"]
    with pytest.raises(openai.NotFoundError) as raised:
        chat(served, model="single")
    assert (raised.value.code, raised.value.param) == ("model_not_found", "model")


def test_a_fitted_panel_is_asked_as_it_was_fitted_and_may_abstain(serve, fitted):
    served = serve(others={"sums": fm.Panel.load(fitted, max_error=0.06)})
    sure, unsure = (chat(served, [{"role": "user", "content": f"What is {n} + 7?"}], "sums") for n in (204, 205))
    assert (sure.choices[0].message.content, sure.folkmoot["confidence_kind"]) == ("They make 211.", "calibrated")
    assert (unsure.folkmoot["status"], unsure.folkmoot["answer"]) == ("abstained", None)
    assert unsure.choices[0].message.content == "The panel is not sure enough to answer."
    assert chat(served, model="sums", extra_body={"folkmoot": {"method": "vote"}}).folkmoot["answer"] == "5"
    with pytest.raises(fm.InputError, match="do not show an error rate"):
        serve(others={"sums": fm.Panel.load(fitted, max_error=0.001)})


def test_every_method_gives_a_clean_reply_or_refuses_unspent(serve, standin):
    standin.agree = 0
    served, answered = serve(), []
    for name in sorted(served.service.methods.keys() - {"review"}):
        standin.reset()
        try:
            text = chat(served, model=name).choices[0].message.content
        except openai.BadRequestError:
            assert standin.stats["calls"] == 0, name
        else:
            assert not re.search(r"Final answer|AGREE|Member \d", text) and re.search(r"\d", text), (name, text)
            answered.append(name)
    assert {"debate", "vote", "single", "mixture"} <= set(answered)
    assert not {"fitted", "router"} & served.service.methods.keys(), "they could only refuse"


def test_the_whole_conversation_and_its_settings_reach_every_member(serve, standin):
    messages = [
        {"role": "system", "content": "Be kind."},
        {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
        {"role": "user", "content": "Hello", "name": "ann"},
        {"role": "assistant", "content": "Hi"},
        *SUM,
    ]
    members = [fm.Member(standin.spec("a"), params={"temperature": 0.1, "max_tokens": 90}), "b", "c"]
    chat(serve(members), messages, temperature=0.7, max_completion_tokens=100, user="ann", n=1, logprobs=False)
    bodies = sorted((received.body for received in standin.requests), key=lambda body: body["model"])
    assert [(body["temperature"], body["max_tokens"]) for body in bodies] == [(0.1, 90), (0.7, 100), (0.7, 100)]
    for system, *turns in (body["messages"] for body in bodies):
        assert system["content"].startswith("Be kind.\n\nBe brief.")
        assert turns == [{"role": "user", "content": "Hello"}, messages[3], *SUM]


def test_a_request_is_discussed_afresh_unless_it_gives_a_seed(serve, standin):
    served, calls = serve(), []
    for seed in (None, None, 7, 7, 8):
        chat(served, seed=seed)
        calls.append(standin.stats["calls"])
    assert calls == [3, 6, 9, 9, 12]


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("Canberra is the capital.\nFinal answer: Canberra", "Canberra is the capital."),
        ("Canberra is it.\n\n**Final Answer:** Canberra.", "Canberra is it."),
        ("Canberra is it.\n\n**Final answer: Canberra**", "Canberra is it."),
        ("Add them. Final answer: 5", "Add them.\n\n5"),
        ("Half of 15 is 7.5.\n### Final answer\n5", "Half of 15 is 7.5.\n\n5"),
        ("Final answer: Canberra", "Canberra"),
        ("Here:\n```\nFinal answer: 1\n```", "Here:\n```\nFinal answer: 1\n```"),
        ("Roses are red.\n\nQuestion: why?\nAnswer: light.", "Roses are red.\n\nQuestion: why?\nAnswer: light."),
        ("Vote [AGREE] or not.", "Vote [AGREE] or not."),
        ("Qwen opens with <think>. Turn it off.", "Qwen opens with <think>. Turn it off."),
        ("```\nFinal answer: 1\n```\nSo 2.\nFinal answer: 2", "```\nFinal answer: 1\n```\nSo 2."),
        ("Here it is.\nFinal answer:\n```py\nx = 1\n```", "Here it is.\n\n```py\nx = 1\n```"),
    ],
)
def test_the_content_has_no_scaffolding_and_loses_nothing(serve, standin, said, shown):
    standin.reply = lambda *_: said
    assert content(serve()) == shown


def test_a_marker_that_the_user_asked_for_stays(serve, standin):
    standin.reply = lambda *_: "So 5.\nFinal answer: 5"
    assert content(serve(), 'End with "Final answer: N".') == "So 5.\nFinal answer: 5"


@pytest.mark.parametrize(("settled", "shown"), [("b", "I say b."), ("z", "Member 1 has a point. It is z.")])
def test_a_reply_that_speaks_of_other_members_gives_way_to_one_that_does_not(serve, standin, settled, shown):
    def reply(model, body):
        if len(body["messages"]) > 2:
            return f"Member 1 has a point. It is {settled}.\nFinal answer: {settled}"
        return f"I say {model}.\nFinal answer: {model}"

    standin.reply = reply
    assert content(serve()) == shown


def test_a_reply_after_talk_is_served_uncut(serve, standin):
    advice = "Hire the second applicant. Candidate 1 has no licence and must not drive. Member 2 of the board agrees."
    standin.reply = lambda model, body: advice if len(body["messages"]) > 2 else f"Final answer: {model}"
    assert content(serve()) == advice


def test_words_after_a_choice_are_served_too(serve, standin):
    standin.reply = lambda *_: "Blue it is.\nFinal answer: B\nMind the glare."
    assert "Mind the glare." in content(serve(), extra_body={"folkmoot": {"choices": ["red", "blue"]}})


@pytest.mark.parametrize(("reasoning", "sent"), [({"effort": "low"}, "low"), ({"enabled": False}, "none"), ({}, None)])
def test_a_reasoning_object_reaches_members_as_their_effort(serve, standin, reasoning, sent):
    chat(serve(), extra_body={"reasoning": reasoning | {"exclude": True}})
    assert {request.body.get("reasoning_effort") for request in standin.requests} == {sent}


def test_stop_and_the_output_cap_show_in_the_reply(serve, standin):
    standin.reply = lambda *_: "one two three four five six"
    served = serve()
    assert content(served, stop=[" three"]) == "one two"
    assert chat(served, max_tokens=2).choices[0].finish_reason == "length"


@pytest.mark.parametrize("stream", [False, True])
def test_members_vote_on_the_tool_call(serve, standin, stream):
    arguments = {
        "a": '{"city": "rome", "days": 1}',
        "b": '{ "days":1.0,"city":"Rome" }',
        "c": '{"city":"Rome","days":1}',
    }
    standin.reply = lambda model, _: call(f"call_{model}", arguments[model])
    create = client(serve()).chat.completions
    if stream:
        with create.stream(model="vote", messages=SUM, tools=[WEATHER]) as events:
            choice = events.get_final_completion().choices[0]
    else:
        choice = create.create(model="vote", messages=SUM, tools=[WEATHER]).choices[0]
    (made,) = choice.message.tool_calls
    assert (made.id, made.function.name, made.function.arguments) == ("call_b", "weather", arguments["b"])
    assert choice.finish_reason == "tool_calls" and not choice.message.content
    assert [received.body["tools"] for received in standin.requests] == [[WEATHER]] * 3


def test_members_who_differ_on_a_call_read_each_others(serve, standin):
    standin.reply = lambda model, body: call(model, json.dumps({"city": model if len(body["messages"]) == 2 else "x"}))
    reply = chat(serve(), tools=[WEATHER])
    assert (reply.choices[0].message.tool_calls[0].function.arguments, reply.folkmoot["rounds"]) == ('{"city": "x"}', 1)
    assert standin.requests[-1].body["messages"][-1]["content"].count('weather({"city": ') == 2


def test_a_tool_result_follows_its_call_to_every_member(serve, standin):
    made = {"role": "assistant", **call("call_1", "{}")}
    result = {"role": "tool", "tool_call_id": "call_1", "content": ""}
    assert chat(serve(), [*SUM, made, result], tools=[WEATHER]).folkmoot["answer"] == "5"
    assert [received.body["messages"][1:] for received in standin.requests] == [[*SUM, made, result]] * 3


@pytest.mark.parametrize("wrong", ["It is sunny.", call("1", "{}", "rain"), call("1", '{"city": ')])
def test_a_required_call_must_be_a_valid_one(serve, standin, wrong):
    served = serve()
    standin.reply = lambda _, body: call("2", "{}") if "Give it again" in body["messages"][-1]["content"] else wrong
    assert chat(served, tools=[WEATHER], tool_choice="required").choices[0].message.tool_calls[0].id == "2"
    standin.reply = lambda *_: wrong
    with pytest.raises(openai.InternalServerError, match="tool_choice"):
        chat(served, tools=[WEATHER], tool_choice="required")


def test_response_format_is_passed_on_and_checked(serve, standin):
    said = {"a": '{"n": "five"}', "b": '```json\n{"why": "sum", "n": 5}\n```', "c": '{"n":5,"why":"sum"}'}
    standin.reply = lambda model, _: said[model]
    served = serve()
    reply = chat(served, model="vote", response_format=FORMAT)
    assert (reply.choices[0].message.content, reply.folkmoot["confidence"]) == ('{"why": "sum", "n": 5}', 2 / 3)
    assert all(received.body["response_format"] == FORMAT for received in standin.requests)
    standin.reply = lambda *_: "[5]"
    with pytest.raises(openai.InternalServerError, match="response_format"):
        chat(served, response_format={"type": "json_object"})


def test_images_go_to_the_members_that_take_them(serve, standin):
    refusal = {"error": {"message": "This model does not support image input."}}
    standin.reply = lambda model, _: None if model == "c" else web.json_response(refusal, status=400)
    served = serve(price=(3, 15))  # were its bytes counted as tokens, the image would not fit the budget
    messages = [{"role": "user", "content": [IMAGE, {"type": "text", "text": "What is 2 + 3?"}]}]
    verdict = chat(served, messages).folkmoot
    assert (verdict["answer"], list(verdict["failures"])) == ("5", ["a", "b"])
    assert standin.requests[-1].body["messages"][1:] == messages
    with pytest.raises(openai.BadRequestError, match="No member takes this image_url"):
        chat(served, messages, extra_body={"folkmoot": {"members": ["a"]}})


def test_an_answer_type_can_be_asked_for(serve):
    verdict = chat(serve(), extra_body={"folkmoot": {"choices": ["4", "5"]}}).folkmoot
    assert (verdict["answer"], verdict["choice"]) == ("B", "5")


def test_what_cannot_be_honoured_is_refused_by_name(serve, standin):
    served = serve()
    audio = {"type": "input_audio", "input_audio": {"data": "", "format": "wav"}}
    for fields, param in [
        ({"n": 2}, "n"),
        ({"logprobs": True}, "logprobs"),
        ({"functions": [{"name": "f"}]}, "functions"),
        ({"web_search_options": {}}, "web_search_options"),
        ({"temperature": 3}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"tools": [{"type": "custom", "custom": {"name": "f"}}]}, "tools[0].type"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"response_format": {"type": "json_schema"}}, "response_format"),
        ({"response_format": FORMAT | {"json_schema": {"schema": {"type": "nothing"}}}}, "response_format"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "user", "content": " "}]}, "messages"),
        ({"messages": [*SUM, {"role": "assistant", "content": "It is"}]}, "messages"),
        ({"messages": [*SUM, {"role": "tool", "tool_call_id": "1", "content": ""}]}, "messages[1].tool_call_id"),
        ({"messages": [{"role": "user", "content": [audio]}]}, "messages[0].content[0]"),
    ]:
        with pytest.raises(openai.BadRequestError) as raised:
            chat(served, **fields)
        assert (raised.value.param, raised.value.type) == (param, "invalid_request_error")
    assert standin.stats["calls"] == 0
