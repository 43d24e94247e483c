"""Thinking is set aside when a reply is read, and nothing else is."""

import pytest

from folkmoot import Panel
from folkmoot.core import Completion, Question, Reply
from folkmoot.core.text import strip_thinking
from folkmoot.engine.expect import an_answer
from folkmoot.engine.reading import read_into
from folkmoot.testing import Scripted

ANALYSIS = "<|channel|>analysis<|message|>Maybe the answer is 3."


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("<think>a</think>\n<THINKING>b</THINKING>c", "c"),
        (" <think>a", ""),
        ("a</think> b", "b"),
        ("It must be 3. </think>\n\n4", "4"),
        ("[THINK]a[/THINK]b", "b"),
        ("<think>so it is 4 </think> 4", "4"),
        ("<think>They ask about </think> itself.</think>It ends the block.", "It ends the block."),
        ("<think>a</think>Close it with\n</think>\nlike so.", "Close it with\n</think>\nlike so."),
        ("<|channel>thought\na<channel|>b", "b"),
        (f"{ANALYSIS}<|end|><|start|>assistant<|channel|>final<|message|>4<|return|>", "4"),
        ("Maybe 3.<|end|><|start|>assistant<|channel|>final<|message|>4", "4"),
        ("<|channel|>final<|message|>4", "4"),
        (ANALYSIS, ""),
        ("analysisWe try 3.assistantfinal4", "4"),
        ("analysisWe try 3, and then", ""),
    ],
)
def test_leading_thinking_is_set_aside(text, said):
    assert strip_thinking(text) == said


@pytest.mark.parametrize(
    "text",
    [
        "Models open with `<think>`. ",
        "It starts at <think> and goes on from there.",
        "Split the text at </think> and keep the rest.",
        'Call text.split("</think>")[-1] on it.',
        "<think> and </think> enclose the reasoning.",
        "For example:\n<think>a</think>\nb",
        "The template ends so:\n```\n</think>\n```\nThat is all.",
        "Look for <|channel|>final<|message|> in the output.",
        "analysis of the data shows a rise.",
    ],
)
def test_a_reply_that_mentions_a_tag_stays_whole(text):
    assert Panel([Scripted("m", text)], "single", store=":memory:").ask("How?").reply.strip() == text.strip()


@pytest.mark.parametrize(
    ("form", "text", "answer"),
    [
        ({"answer_type": "number"}, "Final answer: 12", None),
        ({"answer_type": "number"}, "Final answer: 12\nTo check this, we", "12"),
        ({"answer_type": "boolean"}, "Final answer: yes", "yes"),
        ({"answer_type": "text"}, "Final answer: San", None),
        ({"answer_type": "labels", "choices": ("red", "blue")}, "Final answer: red", None),
        ({"answer_type": "choice", "choices": ("card", "card fee"), "named": True}, "Final answer: card", None),
        ({"answer_type": "choice", "choices": ("card", "cash"), "named": True}, "Final answer: card", "card"),
    ],
)
def test_a_reply_cut_off_counts_only_if_its_answer_is_whole(form, text, answer):
    question, reply = Question("Which?", **form), Reply(member="m", seat=0, round=0, step="answer")
    read_into(reply, Completion(text, cut_off=True), an_answer(question), question)
    assert reply.answer == answer
