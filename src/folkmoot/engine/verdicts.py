"""From what was said to a verdict."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from folkmoot import voting
from folkmoot.answers import choice_text, in_asked_form, parts_of, same_answer, show_answer, type_of
from folkmoot.core import Answer, Change, Dissent, FieldVerdict, Form, InputError, Reply, Verdict, dollars
from folkmoot.engine.state import State
from folkmoot.engine.talk import Talk, as_it_stood

# Stop rules look at the members that are left, so their names would claim too much once one has failed.
_STOPS_OF_THOSE_LEFT = {
    "unanimous": "those left agree",
    **dict.fromkeys(("majority", "supermajority", "hybrid", "consensus"), "enough of those left agree"),
}
_MOMENT, _IN_ORDER = attrgetter("round", "turn"), attrgetter("round", "turn", "seat")


def conclude(state: State, form: Form, talk: Talk, winner: Reply | Answer | None, counted: set[int]) -> Verdict:
    """`counted` are seats that count even if they are not in the talk."""
    talk = talk.without(state.guests)
    absent: dict[int, Reply | None] = dict.fromkeys(counted - talk.latest.keys())
    if absent:
        absent |= {reply.seat: reply for reply in state.transcript if reply.seat in absent and reply.answer is not None}
    verdict = _tally(form, talk, winner, absent)
    if talk.latest and talk.latest.keys() <= state.samples:
        verdict.confidence_kind = "samples"
    return verdict


def one_vote_each(state: State, given: Iterable[Reply]) -> list[Reply]:
    """A member's later answer replaces its earlier one, unless it saw nothing for either: then both are samples."""
    replies = list(given) if isinstance(given, Iterable) else None
    if replies is None or not all(isinstance(reply, Reply) for reply in replies):
        raise InputError("Give d.verdict a list of replies, or the talk that `await d.open()` returns.")
    blind, first = () if given is state.transcript else set(map(id, state.blind)), dict[int, Reply]()
    for reply in replies:
        if id(reply) in blind and not reply.error and (earlier := first.setdefault(reply.seat, reply)) is not reply:
            state.seat_apart(reply, state.seats[reply.seat])
            reply.round = earlier.round
    return replies


def is_stale(state: State, talk: Talk) -> bool:
    """Whether every member has read others and answered again since, outside any round, and so unheard by the talk."""
    last = {reply.seat: reply.round for reply in state.informed if reply.heard and reply.answer is not None}
    return len(talk.latest) > 1 and all(last.get(seat, 0) > reply.round for seat, reply in talk.latest.items())


def best_so_far(state: State, needed: int) -> Verdict:
    """Close a discussion that was broken off, if `needed` members have answered."""
    finished = (reply for reply in state.transcript if all(reply is not cut for cut in state.cut_short))
    talk = Talk.replayed(state.question, finished).without(state.guests)
    cut_short = {reply.seat for reply in state.cut_short} - state.guests
    heard = {reply.seat for reply in state.transcript}
    # Members whose turn had yet to come count too. Samples that were never drawn do not.
    counted = cut_short | heard if state.samples else set(range(len(state.seats))) - state.excused
    verdict = Verdict(status="no_answer")
    if len(talk.latest) >= (min(needed, len(counted)) if state.excused else needed):
        verdict = conclude(state, state.question, as_it_stood(talk, state.cut_short), None, counted - state.guests)
    verdict.details = {"silent": [state.seats[seat].name for seat in sorted(cut_short - heard)]}
    return verdict


def _tally(form: Form, talk: Talk, winner: Reply | Answer | None, absent: Mapping[int, Reply | None]) -> Verdict:
    """Return the answer, its backing and the dissent. A winner with no answer leaves it to the plurality.

    `absent` has the last answer, if any, of each seat that counts but is not in the talk. It backs nothing, so that
    no failure makes a verdict look surer, and where that answer differs it is still dissent.
    """
    chosen = winner.answer if isinstance(winner, Reply) else winner
    answer = talk.lead.answer if chosen is None else chosen
    if answer is None:
        return Verdict(status="no_answer", reply=next((reply.text for reply in talk.latest.values()), ""))
    members = max(len(talk.latest) + len(absent), 1)
    verdict = Verdict(answer=answer, choice=choice_text(form, answer), confidence=0.0)
    verdict.reply = f"Final answer: {show_answer(form, answer)}"
    backing = 0
    said = talk.latest | {seat: reply for seat, reply in absent.items() if reply}
    for camp in voting.camps(form, [{seat: reply.answer for seat, reply in said.items()}]) if absent else talk.camps:
        replies = [said[seat] for seat in camp.seats]
        if not same_answer(form, camp.answer, answer):
            names = [reply.member for reply in replies]
            verdict.dissent.append(Dissent(camp.answer, names, replies[0].text, choice_text(form, camp.answer)))
        elif backers := [reply for reply in replies if reply.seat not in absent]:
            backing = len(backers) + backing * talk.lead.aggregated  # several camps may back a mean
            verdict.confidence = backing / members
            if not talk.lead.aggregated or camp.answer == answer:
                verdict.reply = _spokesman(form, backers).text
    if chosen is None:
        verdict.confidence, verdict.tie = _backers(talk, talk.lead) / members, talk.lead.tie
    elif isinstance(winner, Reply):
        verdict.reply = winner.text
    if isinstance(answer, dict):
        verdict.fields = {f.name: _field_verdict(f, f.name, answer.get(f.name), talk, members) for f in form.fields}
    return verdict


def account(verdict: Verdict, form: Form, state: State) -> None:
    """Add to a verdict all that happened on the way to it."""
    verdict.transcript = state.transcript
    verdict.add_all(state.transcript)
    verdict.model_seconds = state.clock.seconds
    verdict.failures = {state.seats[seat].name: reason for seat, reason in sorted(state.failures.items())}
    if verdict.failures:
        verdict.stop = _STOPS_OF_THOSE_LEFT.get(verdict.stop, verdict.stop)
    verdict.notes = sorted([*state.notes, *_dropped_costs(state.transcript)])
    stated = sorted([r for r in state.transcript if r.states_answer and not r.error], key=_IN_ORDER)
    verdict.rounds = stated[-1].round if stated else max((reply.round for reply in state.transcript), default=0)
    verdict.answers = [{} for _ in range(verdict.rounds + 1)]
    for reply in stated:
        verdict.answers[reply.round][reply.member] = reply.answer
    verdict.changes = find_changes(form, stated) if stated and _MOMENT(stated[0]) != _MOMENT(stated[-1]) else []


def _dropped_costs(transcript: Sequence[Reply]) -> list[str]:
    """A call that was dropped makes the total unknown, so say what is known of it."""
    dropped = ", ".join(dict.fromkeys(r.member for r in transcript if r.error and r.cost_usd is None))
    if not dropped:
        return []
    known = dollars(sum(reply.cost_usd or 0 for reply in transcript))
    return [f"The cost is at least {known}. The provider of {dropped} may charge for a call that was dropped."]


def _spokesman(form: Form, backers: Sequence[Reply]) -> Reply:
    """A program that asked for `GRADE: I` cannot read a bare `I`."""
    if not type_of(form).free_text:
        return backers[0]
    in_form = (reply for reply in backers if parts_of(form, reply.answer) or in_asked_form(form, reply.text))
    return next(in_form, backers[0])


def _backers(talk: Talk, lead: voting.Lead) -> int:
    return round(lead.share * len(talk.latest))


def _field_verdict(form: Form, name: str, answer: Answer | None, talk: Talk, members: int) -> FieldVerdict:
    if answer is None:
        return FieldVerdict(None, None)
    lead = talk.lead.fields.get(name)
    if lead and lead.answer == answer:
        return FieldVerdict(answer, _backers(talk, lead) / members)
    held = [reply.answer.get(name) for reply in talk.latest.values() if isinstance(reply.answer, dict)]
    return FieldVerdict(answer, sum(_same(form, answer, other) for other in held) / members)


def find_changes(form: Form, stated: Sequence[Reply]) -> list[Change]:
    changes = []
    held: dict[str, Answer | None] = {}
    for _, group in groupby(stated, _MOMENT):
        at_once = {reply.member: reply for reply in group}
        for member, reply in at_once.items():
            if member in held and held[member] != reply.answer and not _same(form, held[member], reply.answer):
                toward = [other for other, answer in held.items() if _same(form, answer, reply.answer)]
                changes.append(Change(member, reply.round, held[member], reply.answer, toward))
        held |= {member: reply.answer for member, reply in at_once.items()}
    return changes


def _same(form: Form, a: Answer | None, b: Answer | None) -> bool:
    return a is not None and b is not None and same_answer(form, a, b)
