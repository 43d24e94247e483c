"""From an OpenAI chat request to a question. What cannot be honoured is refused by name."""

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from folkmoot.answers import type_of
from folkmoot.answers.structured import check_references, check_schema, schema_of
from folkmoot.core import Chat, InputError, Question
from folkmoot.datasets import make_form
from folkmoot.server.chat_messages import ChatMessage, split_conversation
from folkmoot.server.responses import Refusal

MOST_NESTING = 100

_SAMPLING = ("temperature", "top_p", "frequency_penalty", "presence_penalty", "reasoning_effort", "verbosity")
# These tell OpenAI how to bill, cache or log, and change no reply.
_IGNORED = frozenset(
    {"user", "safety_identifier", "metadata", "service_tier", "prediction"}
    | {"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"}
)
# Clients often send a field with the value that turns it off.
_OFF: dict[str, object] = {"n": 1, "logprobs": False, "top_logprobs": 0, "logit_bias": {}, "modalities": ["text"]}

Penalty = Annotated[float, Meta(ge=-2, le=2)]
Effort = Annotated[str, Meta(pattern=r"^[a-z]{1,16}\Z")]
Cap = Annotated[int, Meta(ge=1)]


class Function(Struct):
    name: Annotated[str, Meta(pattern=r"^[\w.-]{1,128}\Z")]
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class Tool(Struct):
    """Also the form of a `tool_choice` that names one."""

    type: Literal["function"]
    function: Function


class JsonSchema(Struct):
    schema: dict[str, Any] | None = None


class ResponseFormat(Struct):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None


class StreamOptions(Struct):
    include_usage: bool | None = None


class Reasoning(Struct, forbid_unknown_fields=True):
    """How OpenRouter's clients and those of the Responses API write `reasoning_effort`."""

    effort: Effort | None = None
    enabled: bool | None = None
    # These say how much of a model's thinking to return, and none is.
    summary: str | None = None
    exclude: bool | None = None


class Extras(Struct, forbid_unknown_fields=True):
    """The request's `folkmoot` field."""

    members: list[str] | None = None
    method: str | None = None
    rounds: int | None = None
    answer_type: str | None = None
    choices: Annotated[list[str], Meta(max_length=1000)] = []
    show_discussion: bool | None = None


class ChatRequest(Struct):
    model: str
    messages: Annotated[list[ChatMessage], Meta(min_length=1)]
    stream: bool = False
    store: bool = True
    stream_options: StreamOptions = field(default_factory=StreamOptions)
    seed: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    max_tokens: Cap | None = None
    max_completion_tokens: Cap | None = None
    stop: str | Annotated[list[str], Meta(max_length=4)] = []
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    frequency_penalty: Penalty | None = None
    presence_penalty: Penalty | None = None
    reasoning_effort: Effort | None = None
    reasoning: Reasoning = field(default_factory=Reasoning)
    verbosity: Literal["low", "medium", "high"] | None = None
    tools: list[Tool] = []
    tool_choice: Literal["none", "auto", "required"] | Tool | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    folkmoot: Extras = field(default_factory=Extras)

    def params(self) -> dict[str, Any]:
        """Return the request fields that go on to the members."""
        given = {name: getattr(self, name) for name in _SAMPLING}
        effort = "none" if self.reasoning.enabled is False else self.reasoning.effort
        given["reasoning_effort"] = self.reasoning_effort or effort
        given["max_tokens"] = self.max_completion_tokens or self.max_tokens
        return {name: value for name, value in given.items() if value is not None}


def read_request(data: bytes) -> tuple[ChatRequest, Chat]:
    try:
        body = msgspec.json.decode(data, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise Refusal(400, f"The body is not a JSON object: {error}.") from None
    body = {name: value for name, value in body.items() if value is not None and name not in _IGNORED}
    for name, value in body.items():
        if name not in ChatRequest.__struct_fields__ and value != _OFF.get(name):
            message = f"A panel cannot honour {name[:100]!r}. Leave it out."
            raise Refusal(400, message, code="unsupported_parameter", param=name[:100])
    try:
        request = msgspec.convert(body, ChatRequest)
    except msgspec.ValidationError as error:
        place = re.search(r"at `\$\.(.+)`$", str(error)) or re.search(r"field `(\w+)`", str(error))
        raise Refusal(400, f"{str(error)[-300:]}.", code="invalid_value", param=place and place[1]) from None
    return request, _chat(request, body)


def question_of(request: ChatRequest, chat: Chat, usual_answer_type: str) -> Question:
    extras, is_structured = request.folkmoot, chat.response_format or chat.tools
    usual = None if extras.choices or is_structured else usual_answer_type
    form = make_form(answer_type=extras.answer_type or usual, choices=extras.choices)
    if not type_of(form).free_text and is_structured:
        raise Refusal(400, "An answer type cannot go with tools or a response_format.", param="folkmoot.answer_type")
    return Question(**split_conversation(request.messages), chat=chat, **asdict(form))


def _chat(request: ChatRequest, body: dict[str, Any]) -> Chat:
    """Members get the tools and the format as the client wrote them."""
    choice, shape = request.tool_choice, request.response_format
    names = [tool.function.name for tool in request.tools]
    if (choice == "required" and not names) or (isinstance(choice, Tool) and choice.function.name not in names):
        raise Refusal(400, "tool_choice asks for a tool that is not among the tools.", param="tool_choice")
    if shape and (shape.type == "json_schema") != (shape.json_schema is not None):
        raise Refusal(400, "Give json_schema with the type json_schema, and only then.", param="response_format")
    for name in ("tools", "tool_choice", "response_format"):
        if _depth(body.get(name)) > MOST_NESTING:
            raise Refusal(400, f"{name} is nested more than {MOST_NESTING} deep.", param=name)
    chat = Chat(
        tools=tuple(body.get("tools", ())),
        tool_choice=body.get("tool_choice"),
        parallel_tool_calls=request.parallel_tool_calls,
        response_format=body["response_format"] if shape and shape.type != "text" else None,
    )
    of_tools = (("tools", tool.function.parameters, tool.function.strict) for tool in request.tools)
    for param, schema, enforced in (("response_format", schema_of(chat), True), *of_tools):
        try:
            if schema:
                check_references(schema)
            if schema and enforced:
                check_schema(schema)
        except InputError as error:
            raise Refusal(400, str(error), code="invalid_json_schema", param=param) from None
    return chat


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while level := [held for held in level if isinstance(held, dict | list)]:
        depth += 1
        level = [inner for held in level for inner in (held.values() if isinstance(held, dict) else held)]
    return depth
