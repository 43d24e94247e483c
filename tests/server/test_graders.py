"""A panel as the grader of an evaluation tool, through the endpoint and through MCP."""

import asyncio
import json
import os
import re
import sys

import openai
import pytest
from command import members

PROMPT = (
    "Compare the submission with the expert's answer.\n[Expert]: Paris\n[Submission]: Lyon\n"
    "Reason step by step, and then reply with 'GRADE: $LETTER', where LETTER is C for correct or I for incorrect."
)
REASONS = {"a": "Close enough.", "b": "It names the wrong city.", "c": "Lyon is not the capital."}
SCHEMA = {"type": "object", "properties": {"pass": {"type": "boolean"}, "reason": {"type": "string"}}}


def chat(served, messages=({"role": "user", "content": PROMPT},), **fields):
    with openai.OpenAI(base_url=f"{served.url}/v1", api_key="none") as client:
        reply = client.chat.completions.create(model="folkmoot", messages=messages, **fields)
    return reply.choices[0].message, reply.folkmoot


def graded(model, body):
    return f"{REASONS[model]}\nGRADE: {'C' if model == 'a' else 'I'}"


def judged(model, body):
    return json.dumps({"reason": REASONS[model], "pass": model == "a"})


@pytest.mark.parametrize("last_line", ["", "\nFinal answer: It is so."])
def test_a_client_that_reads_the_last_grade_gets_the_majoritys(serve, standin, last_line):
    standin.reply = lambda model, body: graded(model, body) + last_line
    message, verdict = chat(serve())
    assert re.findall(r"GRADE: (\w)", message.content) == ["I"] and verdict["confidence"] == 2 / 3
    assert message.content == graded("b", None)


@pytest.mark.parametrize("said", ["Final answer: {}. GRADE: I", "GRADE: I\nFinal answer: {}."])
def test_a_reason_after_our_marker_is_served(serve, standin, said):
    reason = "The submission names Lyon, whereas the expert's answer and every atlas name Paris"
    standin.reply = lambda *_: said.format(reason)
    content = chat(serve())[0].content
    assert reason in content and "GRADE: I" in content and "Final answer" not in content


def test_a_system_message_can_ask_for_the_closing_line(serve, standin):
    standin.reply = lambda model, _: f"{REASONS[model]}\nCITY: Paris"
    asked = [{"role": "system", "content": "End with 'CITY: <name>'."}, {"role": "user", "content": "The capital?"}]
    _, verdict = chat(serve(), asked)
    assert (verdict["confidence"], verdict["calls"]) == (1, 3)


@pytest.mark.parametrize(
    "shape", [{"type": "text"}, {"type": "json_object"}, {"type": "json_schema", "json_schema": {"schema": SCHEMA}}]
)
def test_json_is_decided_without_its_reason(serve, standin, shape):
    standin.reply = judged
    message, verdict = chat(serve(), response_format=shape)
    assert (message.content, verdict["confidence"]) == (judged("b", None), 2 / 3)


def test_a_reason_that_the_schema_makes_a_choice_is_voted_on(serve, standin):
    schema = {"type": "object", "properties": {"pass": {"type": "boolean"}, "reason": {"enum": ["late", "broken"]}}}
    standin.reply = lambda model, _: json.dumps({"pass": False, "reason": "late" if model == "a" else "broken"})
    message, verdict = chat(serve(), response_format={"type": "json_schema", "json_schema": {"schema": schema}})
    assert (json.loads(message.content)["reason"], verdict["confidence"]) == ("broken", 2 / 3)


def test_a_grade_given_by_a_tool_call_is_decided_without_its_reason(serve, standin):
    def call(model, body):
        function = {"name": "grade", "arguments": judged(model, body)}
        return {"content": None, "tool_calls": [{"id": model, "type": "function", "function": function}]}

    standin.reply = call
    tools = [{"type": "function", "function": {"name": "grade", "parameters": SCHEMA}}]
    message, verdict = chat(serve(), tools=tools, tool_choice="required")
    assert (message.tool_calls[0].id, message.content, verdict["confidence"]) == ("b", None, 2 / 3)


def test_mcp_gives_the_majoritys_grade(standin):
    mcp = pytest.importorskip("mcp")
    standin.reply = graded
    command = {"command": sys.executable, "args": ["-m", "folkmoot", "mcp", *members(standin)], "env": dict(os.environ)}

    async def ask():
        async with mcp.Client(mcp.StdioServerParameters(**command)) as client:
            return (await client.call_tool("ask", {"question": PROMPT})).structured_content

    opinion = asyncio.run(ask())
    assert (opinion["reply"], opinion["confidence"]) == (graded("b", None), 2 / 3)
