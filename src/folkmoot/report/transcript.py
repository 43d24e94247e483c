"""A discussion as the JSON that `Folkmoot.renderVerdict` draws, in the report and on the web page."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

from folkmoot.answers import type_of
from folkmoot.core import Event, Question, Reply, Verdict
from folkmoot.core.account import (
    SWAPPED,
    Account,
    account_of,
    ballot_keys,
    percent,
    short_names,
    step_title,
    turnout,
    who_was_asked,
)
from folkmoot.report.rounds import Camps, Card, Keys, Rounds
from folkmoot.store import Result

View = dict[str, Any]

_CUT_SHORT = "The cost leaves out replies that were cut short, which a provider may charge for."


def view_of(result: Result, account: Account) -> View:
    """Mathematics that the run has not compared yet can take seconds."""
    verdict, keys = result.verdict, Keys()
    cards = [_finished(keys.next(reply), reply) for reply in verdict.transcript]
    return _closed(cards, Camps(result.question, result.compared), verdict, account)


class LiveTranscript:
    """A discussion under way. Give it every event."""

    def __init__(self, question: Question, members: Sequence[str] = ()) -> None:
        self._members, self._began = members, perf_counter()
        self._camps, self._keys = Camps(question), Keys()
        self._cards: dict[str, Card] = {}
        self._key_of: dict[int, str] = {}  # by a reply's identity; its card keeps that from being reused
        self._leave_out: dict[str, Callable[[], None] | None] = {}

    def key(self, event: Event) -> str:
        """Return the key of the card that an event is about."""
        if id(event.reply) not in self._key_of:
            self._key_of[id(event.reply)] = key = self._keys.next(event.reply)
            self._cards[key] = Card(key, event.reply, "writing")
        return self._key_of[id(event.reply)]

    def hear(self, event: Event) -> str:
        """Return the key of the card that changed."""
        key = self.key(event)
        card = self._cards[key]
        if event.kind == "reply":
            self._cards[key] = _finished(key, event.reply)
        elif event.kind == "waiting":
            card.state, card.note, self._leave_out[key] = "waiting", event.text, event.leave_out
        elif event.kind == "text":
            card.state, card.note, card.text = "writing", "", card.text + event.text
        else:  # another attempt, which is no sign of life, so a wait goes on
            card.text = ""
        return key

    def text(self, key: str) -> str:
        return self._cards[key].text

    def is_waiting(self, key: str) -> bool:
        return key in self._cards and self._cards[key].state == "waiting"

    def leave_out(self, key: str) -> bool:
        """Go on without this card's member, and say whether it was still being waited for."""
        leave_out = self._leave_out.get(key) if self.is_waiting(key) else None
        if leave_out:
            leave_out()
        return leave_out is not None

    def view(self) -> View:
        cards = list(self._cards.values())
        names = short_names([*self._members, *(card.reply.member for card in cards)])
        return _view(cards, self._camps, names, self._turnout(), None)

    def ended(self, verdict: Verdict) -> View:
        return self._close(verdict, account_of(verdict, self._members))

    def stopped(self, why: str) -> View:
        """Return all that was said before a stop that left no verdict."""
        replies = [card.reply for card in self._cards.values() if card.state == "done"]
        verdict = Verdict(status="no_answer", stop=why, transcript=replies, seconds=perf_counter() - self._began)
        verdict.add_all(card.reply for card in self._cards.values())
        verdict.failures = {reply.member: reply.error for reply in replies if reply.error}
        verdict.notes = [_CUT_SHORT] if len(replies) < len(self._cards) else []
        asked = who_was_asked(card.reply for card in self._cards.values())
        begun = {card.reply.member for card in self._cards.values() if card.text}
        verdict.details = {"silent": [member for member in asked if member not in begun]}
        return self._close(verdict, account_of(verdict, self._members, interrupted=True)) | {"turnout": self._turnout()}

    def _turnout(self) -> str:
        asked = who_was_asked(card.reply for card in self._cards.values())
        # Further samples of a member get names that the panel's seats do not have.
        is_sampled = not {*asked} <= {*self._members} and len({member.partition("#")[0] for member in asked}) == 1
        return turnout(asked, len(self._members), is_sampled)

    def _close(self, verdict: Verdict, account: Account) -> View:
        counted = {id(reply) for reply in verdict.transcript}
        cards = [
            _finished(key, card.reply)
            if card.state == "done" or id(card.reply) in counted
            else replace(card, state="cut short" if card.text else "no reply")
            for key, card in self._cards.items()
        ]
        cards += [_finished(self._keys.next(r), r) for r in verdict.transcript if id(r) not in self._key_of]
        return _closed(cards, self._camps, verdict, account)


def _finished(key: str, reply: Reply) -> Card:
    return Card(key, reply, text=reply.error or reply.text)


def _closed(cards: list[Card], camps: Camps, verdict: Verdict, account: Account) -> View:
    if keys := ballot_keys(verdict):
        cards = [replace(card, note=keys.get(id(card.reply), card.note)) for card in cards]
    cards += _missing(cards, account)
    unnamed = [card.reply.member for card in cards if card.reply.member not in account.names]
    names = short_names([*account.names, *unnamed]) if unnamed else account.names
    return _view(cards, camps, names, account.turnout, lambda: _outcome(verdict, account, camps))


def _missing(cards: Sequence[Card], account: Account) -> list[Card]:
    """Return a card for each member whose turn was lost, and so has no reply in the transcript."""
    if not (account.silent or account.partial):
        return []
    replies = [card.reply for card in cards]
    seats = {member: seat for seat, member in enumerate(account.names)} | {r.member: r.seat for r in replies}
    opening = next((reply for reply in replies if reply.round == 0), Reply(seat=0, member="", step="", round=0))
    lost = dict.fromkeys(account.silent, opening)
    if account.partial and (stated := [reply for reply in replies if reply.states_answer]):
        last = max(stated, key=lambda reply: (reply.step.startswith(SWAPPED), reply.round))
        lost |= {r.member: last for r in stated if r.member in account.asked and r.member not in account.left_out}
    drawn = {(reply.member, step_title(reply)) for reply in replies}
    empty = (
        Reply(seat=seats[member], member=member, step=like.step, round=like.round, states_answer=like.states_answer)
        for member, like in lost.items()
        if (member, step_title(like)) not in drawn
    )
    return [Card(f"silent {reply.member}", reply, "no reply") for reply in empty]


def _view(
    cards: Sequence[Card], camps: Camps, names: dict[str, str], who: str, outcome: Callable[[], View] | None
) -> View:
    rounds = Rounds(cards, camps, names)
    return {
        "live": outcome is None,
        "turnout": who,
        "rounds": rounds.drawn(),
        "map": rounds.map(is_live=outcome is None),
        "outcome": outcome and outcome(),
        "texts": {card.key: card.text for card in cards},
    }


def _outcome(verdict: Verdict, account: Account, camps: Camps) -> View:
    form, share = camps.form, account.confidence
    return {
        "status": account.status,
        "failed": verdict.status == "failed",
        "answer": account.answer,
        "chip": None if verdict.answer is None else camps.chip(verdict.answer),
        "short": account.is_short,
        "confidence": {
            "share": share,
            "figure": share is not None and percent(share),
            "means": account.confidence_means,
        },
        "reply": verdict.reply,
        "reply_title": account.reasoning
        and ("What a member said instead" if verdict.answer is None else "The reply that gives it"),
        "reply_open": type_of(form).free_text,  # there the reply is what was asked for
        "fields": account.fields,
        "dissent": [
            {"chip": camps.chip(dissent.answer), "members": who, "reply": dissent.reply}
            for dissent, (who, _) in zip(verdict.dissent, account.dissent, strict=True)
        ],
        "no_dissent": account.no_dissent,
        "facts": account.circumstances(),
    }
