"""One question, from what a user passes to `ask`."""

from pathlib import Path
from typing import Unpack

from msgspec import json
from msgspec.structs import asdict

from folkmoot.answers import list_choices
from folkmoot.core import InputError, Message, Question, Verdict
from folkmoot.datasets import make_form
from folkmoot.datasets.forms import check_choices
from folkmoot.engine import assistant, tagged, user
from folkmoot.panel.options import AskOptions, check_names, joined_context
from folkmoot.store import History, Result

MOST_BYTES = 20_000_000


def make_question(text: str | Question, store: Path, **options: Unpack[AskOptions]) -> Question:
    check_names(options, AskOptions.__annotations__)
    if isinstance(text, Question):
        if options:
            raise InputError(f"A Question carries its own {min(options)}. Set it there, or pass the text alone.")
        return checked(text)
    form = make_form(
        answer_type=options.get("answer_type"),
        choices=options.get("choices", ()),
        fields=options.get("fields", ()),
        trusted=True,
    )
    follows = options.get("follows")
    if not isinstance(text, str):
        raise InputError("The question and its context must be text. For a file, pass `path.read_text()`.")
    if not text.strip():
        raise InputError("The question is empty. Type it in quotes, or pipe it in and give - as the question.")
    question = Question(
        text.strip(),
        context=joined_context(options.get("context", "")),
        instruction=options.get("instruction", ""),
        brief=options.get("brief", False),
        turns=() if follows is None else _turns_of(_earlier(follows, store)),
        **asdict(form),
    )
    return checked(question)


def checked(question: Question) -> Question:
    check_choices(question)
    try:
        size = len(json.encode(question))
    except UnicodeError:
        raise InputError("The question holds bytes that are not UTF-8 text. Convert it to UTF-8.") from None
    if size > MOST_BYTES:
        raise InputError(f"The question and its context are over the limit of {MOST_BYTES // 10**6} MB. Shorten them.")
    return question


def _earlier(follows: Verdict | str, store: Path) -> Result:
    with History(store) as history:
        if isinstance(follows, Verdict) or follows:
            return history.result(follows.id if isinstance(follows, Verdict) else follows)
        if runs := history.runs(1, kind="ask"):
            if not history.progress(runs[0].id).finished:
                raise InputError("The last question got no verdict. Ask it again, or name another by its id.")
            return history.result(runs[0].id)
    raise InputError(f"There is no earlier question in {store} to follow up. Ask one first.")


def _turns_of(earlier: Result) -> tuple[Message, ...]:
    question, verdict = earlier.question, earlier.verdict
    if not verdict.reply:
        raise InputError(f"Question {verdict.id} got no reply to follow up ({verdict.status}). Ask it again.")
    return *question.turns, as_message(question), assistant(verdict.reply)


def as_message(question: Question) -> Message:
    """Return a question as its follow-ups are told of it."""
    context = question.context and tagged("context", question.context)
    asked = (question.instruction, context, question.text, list_choices(question))
    text = "\n\n".join(filter(None, asked))
    return user(*question.images, text)
