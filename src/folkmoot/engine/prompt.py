"""How a question, earlier talk and a task become the messages of one call."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from folkmoot.answers import list_choices, show_answer
from folkmoot.core import Form, Message, Question, Reply, assistant, system, user
from folkmoot.core.messages import alternating
from folkmoot.engine.framing import headed, looks_like_frame, tagged

_REASON_FIRST = "Think it through briefly, step by step."
_NO_REASONING = "Give no reasoning."
_REPAIR = "Your answer could not be read. Write only the last line of your reply."
_REPAIR_WHOLE = "Your reply did not have the form that was asked for. Give it again."
_SHORTEST_QUOTE = 200


class Prompt(Struct, frozen=True):
    """With no history this is one user message. With history, the first is round 0's, so that prefix caches hit."""

    question: Question
    persona: str
    opening_close: str  # how round 0 asks for its answer; empty where the history does not follow on from it
    history: Sequence[Message] = ()
    quotes: Sequence[str] = ()
    task: str = ""
    close: str = ""

    def messages(self) -> list[Message]:
        question = self.question
        if self.quotes or self.task or self.history:
            first_close = self.opening_close if self.history else ""
            talk = [*self.history, addressed(self.quotes, self.task, self.close)]
            first = _opening(question, first_close) if first_close else _state(question)
        else:
            first_close, talk, first = self.close, [], _opening(question, self.close)
        if question.chat:  # what a person wrote stays as written: it may be a text to translate
            first = _state(question)
        if talk and not first_close and looks_like_frame(_state(replace(question, context=""))):
            first = tagged("question", first)  # as one that speaks of "Candidate 1:" must not join a ballot
        if not (self.persona or question.chat or question.turns or question.images or question.tool_turns):
            return alternating([user(first), *talk]) if talk or not first else [user(first)]
        rules = [turn.text for turn in question.turns if turn.role == "system"]
        turns = [turn for turn in question.turns if turn.role != "system"]
        turns += [user(*question.images), user(first), *question.tool_turns, *talk]
        return alternating([system(_paragraphs(self.persona, *rules, first_close if question.chat else "")), *turns])

    def shortened(self) -> "Prompt | None":
        """Return this prompt with less talk in it, oldest first, or None if only the question is left."""
        if self.history:
            return replace(self, history=self.history[len(self.history) // 2 or 1 :])
        room = max(map(len, self.quotes), default=0) // 2
        if room < _SHORTEST_QUOTE:
            return None
        return replace(self, quotes=[q if len(q) <= room else f"[…] {q[-room:]}" for q in self.quotes])


def addressed(quotes: Sequence[str], task: str, close: str = "") -> Message:
    """Return the message that shows a member its peers' replies and says what to do."""
    return user(_paragraphs(*(headed(f"Member {number}", text) for number, text in enumerate(quotes, 1)), task, close))


def quote(form: Form, reply: Reply, captions: Mapping[int, str] | None = None) -> str:
    """Return a reply as peers see it: ending on its answer in one fixed form, however the member put it."""
    text = reply.text.strip()
    if reply.answer is not None:
        shown = show_answer(form, reply.answer)
        if text == shown:
            text = f"Final answer: {shown}"
        elif not text.endswith(f"Final answer: {shown}"):
            text += f"\nFinal answer: {shown}"
    caption = (captions or {}).get(reply.seat)
    return f"({caption})\n{text}" if caption else text


def repair(messages: Sequence[Message], unreadable: str, close: str, whole: bool = False) -> list[Message]:
    return alternating([*messages, assistant(unreadable), user(f"{_REPAIR_WHOLE if whole else _REPAIR} {close}")])


def _opening(question: Question, close: str) -> str:
    if question.brief:
        return _state(question, rules=f"{_NO_REASONING} {close}")
    return _paragraphs(_state(question), f"{_REASON_FIRST} {close}")


def _state(question: Question, rules: str = "") -> str:
    """Write the question out, with what the rows of a table share ahead of what they do not."""
    choices = list_choices(question) if question.choices or question.fields else ""
    shared_choices = bool(rules or question.named or question.fields)
    context = question.context and tagged("context", question.context)
    if shared_choices:
        return _paragraphs(question.instruction, choices, rules, context, question.text)
    return _paragraphs(question.instruction, context, question.text, choices)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
