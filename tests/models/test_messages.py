"""Typed messages, as a user's own model and question meet them."""

import json
import pickle

import msgspec

import folkmoot as fm
from folkmoot.core import Document, Image, Message, ToolCall, ToolResult, assistant, user
from folkmoot.core.messages import DocumentSource, Function, ImageSource

PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
CALLED = {"id": "1", "type": "function", "function": {"name": "add", "arguments": "{}"}}
CALL = ToolCall(id="1", function=Function("add", "{}"))


def test_a_message_gives_back_its_parts_also_from_json():
    image = Image(ImageSource(PICTURE["image_url"]["url"]))
    document = Document(DocumentSource("a.pdf", "data:application/pdf;base64,AA=="))
    for role, *parts in [("user", image, "Which?", document), ("assistant", CALL), ("tool", ToolResult("1", "5"))]:
        message = Message.of(json.loads(json.dumps(Message(role, *parts))))
        assert (message.role, list(message.parts)) == (role, parts)


def test_a_question_of_plain_dicts_is_typed_and_keeps_its_json():
    turns = ({"role": "user", "content": "Add."}, {"role": "assistant", "content": None, "tool_calls": [CALLED]})
    question = fm.Question(text="And now?", turns=turns, images=(PICTURE,))
    written = msgspec.json.encode(question)
    assert written == msgspec.json.encode({"text": "And now?", "turns": turns, "images": [PICTURE]})
    for read in (question, msgspec.json.decode(written, type=fm.Question), pickle.loads(pickle.dumps(question))):
        assert read.turns == (user("Add."), assistant(CALL)) and read.turns[1].tool_calls == (CALL,)
        assert read.images[0].source.url == PICTURE["image_url"]["url"]


def test_a_model_of_ones_own_can_pass_messages_and_tool_calls_on_as_plain_json():
    class Mine(fm.Model):
        name = "mine"

        async def complete(self, request, on_text=None):
            self.sent = json.loads(json.dumps(request.messages))
            return fm.Completion("Final answer: 5", tool_calls=[CALLED])

    verdict = fm.Panel([model := Mine()], "single", store=":memory:").ask("What is 2 + 3?", answer_type="number")
    assert [(m["role"], "2 + 3" in m["content"]) for m in model.sent] == [("user", True)]
    assert (verdict.answer, verdict.transcript[0].tool_calls) == ("5", (CALL,))
