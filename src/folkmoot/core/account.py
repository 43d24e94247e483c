"""The facts of a verdict and their wording, worked out once for every view of it."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct

from folkmoot.core.question import Answer
from folkmoot.core.text import one_line
from folkmoot.core.verdict_data import Reply, Usage, VerdictData

SHORT_ANSWER = 100  # characters
SWAPPED = "swapped/"  # starts the steps that saw a pair in the other order

_MARKER = re.compile(r"(?:^[#* ]{1,9}|\*{0,2})final answer\*{0,2}:", re.IGNORECASE | re.MULTILINE)
_BLENDED = "+local/"  # joins the names of local models that write one reply
_SHARES_OF_MEMBERS = ("agreement", "samples", "backing")
_CONFIDENCE = {
    "agreement": "of members agree",
    "samples": "of one member's samples agree",
    "votes": "of the votes",
    "backing": "of members back a finding, on average",
    "calibrated": "likely to be right",
    "estimated": "by an estimate that no references have checked",
    "pooled probability": "by the members' pooled probabilities",
    "token probability": "by the member's own token probabilities",
}
_NO_ANSWER = {
    "abstained": "The panel is not sure enough to answer.",
    "no_answer": "No answer could be read from the members' replies.",
    "over_budget": "The budget ran out.",
    "failed": "Too few members answered.",
}
_BROKEN_OFF = {"budget": "the budget ran out", "deadline": "the deadline passed"}
# Verdicts stored before there was a kind "samples" are known by these.
_SAMPLING_STOPS = ("the leader cannot be caught", "the leader is safe", "all samples drawn")
_STEPS = {
    "review": "findings",
    "check": "checks of the findings",
    "judge": "the judge's ruling",
    "chair": "the chair's ruling",
    "persona": "choice of personas",
}


class Fact(NamedTuple):
    label: str
    text: str


class Account(Struct, frozen=True, kw_only=True):
    """What a person is told of a verdict. A text that does not apply is empty."""

    status: str  # why there is no ordinary answer
    answer: str | None  # with its choice's text
    reasoning: str  # the winning reply, less a close that only repeats the answer
    confidence: float | None  # None where the verdict's figure says nothing
    confidence_means: str  # what follows the figure, or stands in its place
    fields: list[Fact]
    dissent: list[Fact]  # who, and what they held, in the order of `Verdict.dissent`
    no_dissent: str
    asked: list[str]  # those who replied or failed
    silent: list[str]  # those who never got to speak
    unread: list[str]  # those whose last reply has no readable answer
    left_out: dict[str, str]
    turnout: str
    partial: str  # why the talk was broken off
    notes: list[str]
    stopped: str
    cost: str
    names: dict[str, str]  # each member's short name

    @property
    def confidence_words(self) -> str:
        figure = "" if self.confidence is None else f"{percent(self.confidence)} "
        return figure + self.confidence_means

    @property
    def is_short(self) -> bool:
        return self.answer is not None and len(self.answer) <= SHORT_ANSWER and "\n" not in self.answer

    def facts(self) -> list[Fact]:
        """Return all that stands below the answer."""
        dissent = [Fact("Dissent", f"{who}: {one_line(held, SHORT_ANSWER)}") for who, held in self.dissent]
        facts = [
            Fact("Confidence", self.confidence_words),
            *(Fact(f"  {name}", text) for name, text in self.fields),
            *(dissent or [Fact("Dissent", self.no_dissent)]),
        ]
        return [fact for fact in facts if fact.text] + self.circumstances()

    def as_text(self) -> str:
        """Return all but the answer, a line for each fact."""
        return "\n".join(filter(None, [self.status, *(f"{label}: {text}" for label, text in self.facts())]))

    def circumstances(self) -> list[Fact]:
        """Return the facts that follow confidence and dissent."""
        facts = [
            *(Fact("Left out", f"{self.names[member]}: {why}") for member, why in self.left_out.items()),
            Fact("Never spoke", ", ".join(self.names[member] for member in self.silent)),
            Fact("Unreadable", ", ".join(self.names[member] for member in self.unread)),
            *(Fact("Note", note) for note in self.notes),
            Fact("Stopped", self.stopped),
            Fact("Cost", self.cost),
        ]
        return [fact for fact in facts if fact.text]


def account_of(verdict: VerdictData, members: Sequence[str] = (), *, interrupted: bool = False) -> Account:
    """`members` names the panel's seats. `interrupted` is for a stand-in whose `stop` says who or what stopped it."""
    asked = who_was_asked(verdict.transcript)
    cause = "it was stopped" if interrupted else _BROKEN_OFF.get(verdict.stop, "")
    expected = verdict.details.get("silent", members) if cause else ()
    silent = [member for member in expected if member not in asked]
    names = short_names([*members, *(reply.member for reply in verdict.transcript), *silent, *verdict.failures])
    last = _last_answers(verdict)
    unread = [member for member, answer in last.items() if answer is None and member not in verdict.failures]
    confidence, missing = confidence_of(verdict), bool(verdict.failures or silent or unread)
    can_dissent = verdict.answer is not None and len(last) > 1
    partial = cause and cause + _how_few_spoke(verdict, asked, silent)
    dissenters = {member for dissent in verdict.dissent for member in dissent.members}
    return Account(
        status="Stopped before a verdict." if interrupted else _status(verdict, partial),
        answer=None if verdict.answer is None else shown(verdict.answer, verdict.choice),
        reasoning=_reasoning(verdict),
        confidence=confidence,
        confidence_means=_confidence_means(verdict, confidence, last),
        fields=[
            Fact(name, f"{shown(field.answer)} ({percent(field.confidence)})")
            for name, field in verdict.fields.items()
            if field.confidence is not None and confidence is not None
        ],
        dissent=[
            Fact(", ".join(names.get(member, short_name(member)) for member in d.members), shown(d.answer, d.choice))
            for d in verdict.dissent
        ],
        no_dissent=("none among those who answered" if missing else "none") if can_dissent else "",
        asked=asked,
        silent=silent,
        unread=unread,
        left_out={
            m: why + ("" if m in dissenters else _had_answered(last.get(m))) for m, why in verdict.failures.items()
        },
        turnout=turnout(asked, max(len(members), len(asked) + len(silent)), _is_sampled(verdict)),
        partial=partial,
        notes=verdict.notes,
        stopped=_stopped(verdict),
        cost=describe_usage(verdict, verdict.seconds),
        names=names,
    )


def confidence_of(verdict: VerdictData) -> float | None:
    """Return the confidence, unless it only says that a lone member agrees with itself."""
    says_nothing = verdict.confidence == 1 and verdict.confidence_kind in _SHARES_OF_MEMBERS and _is_lone(verdict)
    return None if says_nothing else verdict.confidence


def who_was_asked(replies: Iterable[Reply]) -> list[str]:
    in_order = sorted(replies, key=lambda reply: reply.seat)
    return [*filter(is_member, dict.fromkeys(reply.member for reply in in_order))]


def is_member(name: str) -> bool:
    """A seat that was planted to mislead speaks, but counts for nothing."""
    return not name.endswith(" (planted)")


def turnout(asked: Sequence[str], seated: int, is_sampled: bool = False) -> str:
    if len(asked) == 1 and _BLENDED in asked[0]:
        return f"a blend of {asked[0].count(_BLENDED) + 1} members"
    if is_sampled:
        return f"{count(len(asked), 'sample')} of one member"
    if len(asked) < seated:
        return f"{len(asked)} of {count(seated, 'member')}"
    return count(len(asked), "member")


def gist(verdict: VerdictData, width: int = 160) -> str:
    """Return one line for a list. It needs only the status, the answer, the choice and the stop."""
    cause = _BROKEN_OFF.get("budget" if verdict.status == "over_budget" else verdict.stop)
    if verdict.answer is None:
        return f"no answer: {cause}" if cause else verdict.status.replace("_", " ")
    answer = one_line(shown(verdict.answer, verdict.choice)[: 4 * width], width)
    if verdict.status == "abstained":
        return f"abstained: {answer}"
    # The warning comes first, as a list cuts a long line short.
    return f"partial: {answer}" if cause else answer


def shown(answer: Answer | Any, choice: str | None = None) -> str:
    """Write an answer for a person, with the text of the option that it stands for."""
    if isinstance(answer, dict):
        return "; ".join(f"{name} = {shown(value)}" for name, value in answer.items())
    if isinstance(answer, list):
        return ", ".join(map(shown, answer)) or "none of them"
    if answer is None:
        return "unknown"
    return str(answer) if choice in (None, answer) else f"{answer}) {choice}"


def step_title(reply: Reply) -> str:
    """Name the part of the discussion to which a reply belongs."""
    return _title(reply.step, reply.round, reply.states_answer)


@lru_cache(1024)
def _title(step: str, round: int, states_answer: bool) -> str:
    path = step.removeprefix(SWAPPED).split("/")
    parts = [part for part in path if not part.startswith(("round ", "turn ")) and part not in ("answer", "vote")]
    what = ", ".join(_STEPS.get(part, part.replace("_", " ")) for part in parts)
    if states_answer or not what:
        title = f"Round {round}"
    else:
        title = f"Round {round}: {what}" if path[0].startswith("round ") else what[0].upper() + what[1:]
    return f"{title}, order swapped" if step.startswith(SWAPPED) else title


def ballot_keys(verdict: VerdictData) -> dict[int, str]:
    """Say what the numbers in each vote stand for, by the reply's identity. Every voter has an order of its own."""
    cast = {r.seat: r for r in verdict.transcript if r.step.endswith("ballot/vote") and not r.step.startswith(SWAPPED)}
    ballot = verdict.details.get("ballot", {}) if cast else {}

    def key(order: Sequence[int]) -> str:
        held = (one_line(shown(ballot["candidates"][index]), 40) for index in order)
        return "; ".join(f"Candidate {number}: {answer}" for number, answer in enumerate(held, 1))

    return {id(cast[v["seat"]]): key(v["order"]) for v in ballot.get("votes", ()) if "order" in v and v["seat"] in cast}


def short_names(members: Iterable[str]) -> dict[str, str]:
    """Shorten names only as far as they can still be told apart."""
    short = {member: short_name(member) for member in dict.fromkeys(members)}
    uses = Counter(short.values())
    return {member: name if uses[name] == 1 else member for member, name in short.items()}


def describe_usage(usage: Usage, seconds: float) -> str:
    known = usage.input_tokens is not None and usage.output_tokens is not None
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out" if known else "tokens not reported"
    return f"{dollars(usage.cost_usd)}; {count(usage.calls, 'call')}, {tokens}, {seconds:,.1f} s"


def count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if round(number, 0) == 1 else 's'}"


def percent(share: float) -> str:
    """Only certainty is written as 100%."""
    return "99%" if 0.99 < share < 1 else f"{share:.0%}"


def dollars(amount: float | None) -> str:
    """Write a cost so that a small one never looks like nothing."""
    if amount is None:
        return "unknown cost"
    if amount == 0 or amount >= 0.1:
        return f"${amount:,.2f}"
    return f"${amount:.4f}" if amount >= 0.001 else f"${amount:.6f}"


def short_name(member: str) -> str:
    return member.rpartition("/")[2] if member.startswith(("local/", "replay/")) else member


def _how_few_spoke(verdict: VerdictData, asked: Sequence[str], silent: Sequence[str]) -> str:
    spoke = len(who_was_asked(reply for reply in verdict.transcript if not reply.error))
    expected = len(asked) + len(silent)
    if not 0 < spoke < expected:
        return ""
    noun, verb = ("sample", "came") if _is_sampled(verdict) else ("member", "spoke")
    return f", and only {spoke} of {count(expected, noun)} {verb}"


def _status(verdict: VerdictData, partial: str) -> str:
    if not partial and verdict.status == "no_answer" and verdict.tie:
        return "No answer: the members are evenly split."
    if not partial:
        return _NO_ANSWER.get(verdict.status, "")
    return f"{'No answer' if verdict.answer is None else 'Partial verdict'}: {partial}."


def _reasoning(verdict: VerdictData) -> str:
    reply = verdict.reply.strip()
    if verdict.answer is None:
        return reply
    markers = list(_MARKER.finditer(reply))
    start, end = markers[-1].span() if markers else (0, 0)
    only_repeats = reply[end:].strip("*$. \n") == shown(verdict.answer).strip("*$. \n")
    return reply[:start].rstrip() if only_repeats else reply


def _last_answers(verdict: VerdictData) -> dict[str, Answer | None]:
    return {member: answer for answers in verdict.answers for member, answer in answers.items() if is_member(member)}


def _had_answered(answer: Answer | None) -> str:
    return "" if answer is None else f" (it had answered {one_line(shown(answer), SHORT_ANSWER)})"


def _is_lone(verdict: VerdictData) -> bool:
    return len({reply.member for reply in verdict.transcript}) == 1


def _is_sampled(verdict: VerdictData) -> bool:
    return verdict.confidence_kind == "samples" or verdict.stop in _SAMPLING_STOPS


def _confidence_means(verdict: VerdictData, confidence: float | None, last: dict[str, Answer | None]) -> str:
    if verdict.answer is None and confidence is None:
        return ""
    if confidence is None:
        return f"unknown, as {_why_unknown(verdict)}"
    kind = verdict.confidence_kind
    if kind == "agreement" and _is_sampled(verdict):
        words = _CONFIDENCE["samples"]
    elif kind == "agreement" and _leaves_out_failures(verdict, confidence, last):
        words = "of the members left agree"
    else:
        words = _CONFIDENCE.get(kind, f"({kind})")
    return f"{words}; a tie was broken" if verdict.tie else words


def _why_unknown(verdict: VerdictData) -> str:
    if not _is_lone(verdict):
        return "no share of members measures it"
    is_blend = _BLENDED in verdict.transcript[0].member
    return "the members wrote one reply together" if is_blend else "only one member was asked"


def _leaves_out_failures(verdict: VerdictData, confidence: float, last: dict[str, Answer | None]) -> bool:
    """Older verdicts give a share of the members who were left at the end."""
    left = [member for member in last if member not in verdict.failures]
    against = {member for dissent in verdict.dissent for member in dissent.members}
    backers = sum(last[member] is not None and member not in against for member in left)
    is_share_of_those_left = confidence == 1 or (backers > 0 and math.isclose(confidence * len(left), backers))
    return bool(verdict.failures) and is_share_of_those_left


def _stopped(verdict: VerdictData) -> str:
    why = _BROKEN_OFF.get(verdict.stop, verdict.stop.replace("_", " "))
    if why == "unanimous" and verdict.failures:
        why = "those left agree"
    return f"{why}, after {count(verdict.rounds, 'round')} of talk" if why and verdict.rounds else why
