"""From the page's form to a Question, and from a Question to what the page shows of it."""

import re
from collections.abc import Mapping
from html import escape, unescape
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from folkmoot.answers import list_choices, type_of
from folkmoot.core import Chat, Form, InputError, Message, Question
from folkmoot.datasets import make_form
from folkmoot.engine import digest
from folkmoot.engine.framing import tagged
from folkmoot.panel.questions import as_message, checked, make_question
from folkmoot.server.page.threads import UNANSWERED, Exchange, Said, carried, exchanges
from folkmoot.server.service import DEFAULT_PANEL
from folkmoot.store import History

MOST_FILES = 10
_MOST_SHOWN = 20_000  # characters of an earlier message
_FILE = re.compile(r'<(file(?:-\d+)?) name="([^"\n]*)">\n.*?\n</\1>\n*', re.DOTALL)
_CONTEXT = re.compile(r"^<(context(?:-\d+)?)>$", re.MULTILINE)
_SPEAKERS = {"user": "Question", "assistant": "The panel", "tool": "A tool"}

Id = Annotated[str, Meta(min_length=1)]


class File(Struct, forbid_unknown_fields=True):
    name: Annotated[str, Meta(max_length=255)]
    text: str

    def as_context(self) -> str:
        return tagged("file", self.text).replace(">", f' name="{escape(" ".join(self.name.split()))}">', 1)


class Written(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A question as a person put it. Its strings are text, or names to look up: none is ever opened as a path."""

    text: str = ""
    files: Annotated[list[File], Meta(max_length=MOST_FILES)] = []
    answer_type: Annotated[str, Meta(max_length=100)] | None = None  # by default text, or as first asked
    choices: list[str] = []
    again: Id | None = None  # a question of the thread to ask anew, in place of text and files

    def after(self, thread: Mapping[str, Said], history: History) -> Question:
        if self.again:
            if self.again not in thread:
                raise _not_here()
            question = replace(thread[self.again].question, id="")
            return with_form(question, self._form()) if self.answer_type else question
        if not self.text.strip():
            raise InputError("The question is empty. Type one.")
        question = make_question(self.text, history.path, context=[file.as_context() for file in self.files])
        return checked(replace(with_form(question, self._form()), turns=carried(thread.values())))

    def _form(self) -> Form:
        if type_of(Form(answer_type=self.answer_type or "text")).takes_choices and len(self.choices) < 2:
            raise InputError("Give two or more choices, one on each line, or pick another kind of answer.")
        return make_form(answer_type=self.answer_type, choices=self.choices)


class Turn(Struct, forbid_unknown_fields=True):
    """A question that is on screen. Of one with no verdict, the page has the only copy that outlasts the server."""

    id: Id
    written: Written | None = None


class Asking(Written, forbid_unknown_fields=True):
    """What the page sends."""

    thread: list[Turn] = []
    panel: str = DEFAULT_PANEL
    members: list[str] | None = None
    method: str | None = None

    @property
    def written(self) -> Written:
        return Written(self.text, self.files, self.answer_type, self.choices, self.again)

    def question(self, in_memory: Mapping[str, Said], history: History) -> Question:
        thread: dict[str, Said] = {}
        for turn in self.thread:
            if turn.id in in_memory:
                thread[turn.id] = in_memory[turn.id]
                continue
            try:
                result = history.result(turn.id)
                thread[turn.id] = Said(result.question, result.verdict.reply)
            except InputError:
                if turn.written is None:
                    raise _not_here() from None
                thread[turn.id] = Said(turn.written.after(thread, history))
        return self.after(thread, history)


def with_form(question: Question, form: Form) -> Question:
    # The text may speak of choices that are no longer the answers.
    choices = list_choices(question) if question.choices and not form.choices else ""
    # Free text is a chat, in which a refusal is a reply, and nothing to repair and debate.
    chat = (question.chat or Chat()) if type_of(form).free_text else None
    return replace(question, text="\n\n".join(filter(None, [question.text, choices])), chat=chat, **asdict(form))


def describe(question: Question) -> dict[str, Any]:
    """Return the question without its context, which may be megabytes."""
    return {
        "text": question.text,
        "answer_type": question.answer_type,
        "choices": question.choices,
        "lettered": not question.named,
        "instruction": question.instruction[:_MOST_SHOWN],
        "files": [*_file_names(question.context), *(["image"] * len(question.images))],
        "key": digest(as_message(question)).hex(),  # by which the page tells that an earlier one is on screen
        "earlier": [_earlier(exchange) for exchange in exchanges(question.turns)],
    }


def _earlier(exchange: Exchange) -> dict[str, Any]:
    return {
        "key": digest(exchange[0]).hex(),
        "is_unanswered": exchange[1:] == (UNANSWERED,),
        "messages": [_message(message) for message in exchange],
    }


def _message(message: Message) -> dict[str, Any]:
    text, context = message.text, ""
    if message.role == "user" and (opening := _CONTEXT.search(text)):
        context, _, after = text[opening.end() + 1 :].rpartition(f"\n</{opening[1]}>")
        text = text[: opening.start()] + after.lstrip() if context else text
    shown = text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}…"
    return {"speaker": _SPEAKERS.get(message.role, "Instructions"), "text": shown, "files": _file_names(context)}


def _file_names(context: str) -> list[str]:
    names, at = [], 0
    while file := _FILE.match(context, at):
        names.append(unescape(file[2]))
        at = file.end()
    return names or (["context"] if context else [])


def _not_here() -> InputError:
    return InputError("A question in view is not in this server's store. Reload the page, or start a new question.")
