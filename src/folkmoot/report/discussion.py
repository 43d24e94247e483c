"""One discussion as a file to pass on: Markdown, or HTML that needs nothing else."""

import re
from collections.abc import Sequence

from msgspec import to_builtins

from folkmoot.answers import list_choices
from folkmoot.core import Question
from folkmoot.core.account import account_of, ballot_keys, step_title
from folkmoot.core.text import columns, one_line, without_controls
from folkmoot.report.transcript import view_of
from folkmoot.report.viewer import standalone
from folkmoot.store import Result

# The last three keep an address from becoming a link.
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~$&]|@|:(?=//)|(?<=www)\.", re.IGNORECASE)


def as_html(result: Result, members: Sequence[str] = ()) -> str:
    question, view = result.question, to_builtins(view_of(result, account_of(result.verdict, members)))
    choices = list_choices(question) if question.choices else ""
    values = {"title": one_line(question.text, 80), "question": question.text, "choices": choices}
    return "".join(standalone("discussion", **values, background=_background(question), view=view))


def as_markdown(result: Result, members: Sequence[str] = ()) -> str:
    """All that a person or a model wrote stands in fences, where no reader takes it for markup."""
    question, verdict = result.question, result.verdict
    account, keys = account_of(verdict, members), ballot_keys(verdict)
    sections = [
        *((f"## {title}", text) for title, text in _background(question)),
        ("## Question", f"{question.text}\n\n{list_choices(question)}" if question.choices else question.text),
        ("## Verdict", "\n\n".join(filter(None, [account.status, account.answer, columns(account.facts())]))),
    ]
    for reply in verdict.transcript:
        title = _MARKUP.sub(r"\\\g<0>", one_line(f"{step_title(reply)} · {reply.member}"))
        said = f"failed: {reply.error}" if reply.error else reply.text
        sections.append((f"## {title}", f"({keys[id(reply)]})\n\n{said}" if id(reply) in keys else said))
    return "\n".join(["# A folkmoot discussion\n", *(f"{title}\n\n{_fenced(text)}" for title, text in sections)])


def _background(question: Question) -> list[tuple[str, str]]:
    earlier = "\n\n".join(f"{turn.role}: {turn.text}" for turn in question.turns)
    parts = {"Instruction": question.instruction, "Earlier messages": earlier, "Context": question.context}
    return [(title, text) for title, text in parts.items() if text]


def _fenced(text: str) -> str:
    text = without_controls(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}\n"
