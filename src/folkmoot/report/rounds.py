"""A discussion's replies as cards, round by round, and the map of who moved whom."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal

from msgspec.structs import replace

from folkmoot.answers import choice_text, same_answer, type_of
from folkmoot.core import Answer, Change, Form, Reply
from folkmoot.core.account import SWAPPED, count, is_member, shown, step_title
from folkmoot.engine.verdicts import find_changes
from folkmoot.runs.swap import mirror_of
from folkmoot.store import Compared

_AS_WRITTEN = Form(answer_type="choice")
_CHIP_LETTERS = 400

State = Literal["done", "writing", "waiting", "cut short", "no reply"]


@dataclass(slots=True)
class Card:
    key: str
    reply: Reply
    state: State = "done"
    text: str = ""
    note: str = ""  # why it is waiting or silent

    @property
    def answer(self) -> Answer | None:
        return self.reply.answer if self.state == "done" and not self.reply.error else None

    @property
    def is_swapped(self) -> bool:
        return self.reply.step.startswith(SWAPPED)


class Keys:
    """Names each card alike while its reply streams and once it is stored."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def next(self, reply: Reply) -> str:
        place = f"{reply.seat} {reply.round} {reply.turn} {reply.step}"
        self._uses[place] += 1
        return f"{place} {self._uses[place]}"


class Camps:
    """Numbers the distinct answers, by the comparison that the vote uses, in the order in which they are met."""

    def __init__(self, form: Form, compared: Sequence[Compared] = ()) -> None:
        self.form = form
        self.firsts: list[Answer] = []
        # Algebra is slow, so what a run has compared already is not compared again.
        self._comparing = _AS_WRITTEN if compared else form
        self._same_as = {each.answer: each.same_as for each in compared if each.same_as}
        self._numbers: dict[str, int] = {}
        self._chips: dict[str, dict[str, Any]] = {}

    def number(self, answer: Answer) -> int:
        if (key := repr(answer)) not in self._numbers:
            if isinstance(answer, str):
                answer = self._same_as.get(answer, answer)
            alike = (at for at, first in enumerate(self.firsts) if same_answer(self._comparing, first, answer))
            self._numbers[key] = next(alike, len(self.firsts))
            if self._numbers[key] == len(self.firsts):
                self.firsts.append(answer)
        return self._numbers[key]

    def first(self, answer: Answer | None) -> Answer | None:
        return None if answer is None else self.firsts[self.number(answer)]

    def chip(self, answer: Answer | None) -> dict[str, Any]:
        if answer is None:
            return {"text": "no readable answer"}
        if (key := repr(answer)) not in self._chips:
            text = shown(answer, choice_text(self.form, answer))[:_CHIP_LETTERS]
            self._chips[key] = {"text": text, "camp": self.number(answer), "math": type_of(self.form).latex}
        return self._chips[key]


class Rounds:
    def __init__(self, cards: Sequence[Card], camps: Camps, names: Mapping[str, str]) -> None:
        self._camps, self._names = camps, names
        swapped = [card for card in cards if card.is_swapped]
        self._is_judged_twice = bool(swapped)
        # By card. Under a swapped order, it is what the answer means in the order given.
        self._answers = {card.key: card.answer for card in cards}
        for card in swapped:
            if isinstance(said := card.answer, str):
                self._answers[card.key] = mirror_of(camps.form).get(said, said)
        groups: dict[tuple[bool, int, str], list[Card]] = {}
        for card in cards:
            groups.setdefault((card.is_swapped, card.reply.round, step_title(card.reply)), []).append(card)
        self._groups = {
            key: sorted(groups[key], key=attrgetter("reply.turn", "reply.seat"))
            for key in sorted(groups, key=lambda key: key[:2])
        }
        self._moves = self._find_changes([card for card in cards if not card.is_swapped] if swapped else cards)
        self._changes = self._moves | self._find_changes(swapped) if swapped else self._moves
        self._chips = {card.key: self._chip(card) for group in self._groups.values() for card in group}

    def drawn(self) -> list[dict[str, Any]]:
        return [
            {"key": f"{round} {title}", "title": title, "gist": self._gist(cards), "cards": [*map(self._card, cards)]}
            for (_, round, title), cards in self._groups.items()
        ]

    def map(self, is_live: bool) -> dict[str, Any] | None:
        """A row for each member, a column for each round, and a line from those who held an answer first."""
        rounds = {
            title: {card.reply.member: card for card in cards}
            for (swapped, _, title), cards in self._groups.items()
            if cards[0].reply.states_answer and not swapped
        }
        seats = {card.reply.member: card.reply.seat for cards in rounds.values() for card in cards.values()}
        if len(rounds) < 2 or len(seats) < 2:
            return None
        rows = {member: row for row, member in enumerate(sorted(seats, key=seats.__getitem__))}
        columns: list[dict[str, Any]] = []
        spoken: set[str] = set()
        for title, cards in rounds.items():
            links = [link for member in rows if member in cards for link in self._links(cards[member], rows, spoken)]
            chips = [self._chips[cards[member].key] if member in cards else None for member in rows]
            columns.append({"title": title, "chips": chips, "links": links})
            spoken.update(member for member, card in cards.items() if card.state == "done")
        changes = self._moves.values()
        moves = [f"{self._names[c.member]} moved to {shown(c.after)[:40]} in round {c.round}." for c in changes]
        return {
            "names": [self._names[member] for member in rows],
            "columns": columns,
            "gist": f"{count(len(moves), 'change')} of mind" if moves else "" if is_live else "nobody moved",
            "summary": " ".join(moves) or "No member changed its answer.",
        }

    def _find_changes(self, cards: Sequence[Card]) -> dict[str, Change]:
        """Return the changes of mind among the cards of one order, by card."""
        stated = [card for card in cards if card.state == "done" and card.reply.states_answer and not card.reply.error]
        if len(stated) == len({card.reply.member for card in stated}):  # nobody spoke twice
            return {}
        stated.sort(key=attrgetter("reply.round", "reply.turn", "reply.seat"))
        replies = {card.key: replace(card.reply, answer=self._camps.first(self._answers[card.key])) for card in stated}
        found = {(c.member, c.round, repr(c.after)): c for c in find_changes(_AS_WRITTEN, [*replies.values()])}
        places = {key: (reply.member, reply.round, repr(reply.answer)) for key, reply in replies.items()}
        return {key: found[place] for key, place in places.items() if place in found}

    def _gist(self, cards: Sequence[Card]) -> str:
        cards = [card for card in cards if is_member(card.reply.member)]
        if not (cards and cards[0].reply.states_answer):
            return ""
        is_alone = cards[0].reply.round == 0 and len(cards) > 1
        how = "after reading others" if any(card.reply.heard for card in cards) else "each alone" if is_alone else ""
        if len(cards) == 1 or any(card.state in ("writing", "waiting") for card in cards):
            return how
        camps = [self._camps.number(answer) for card in cards if (answer := self._answers[card.key]) is not None]
        if len(set(camps)) > 1:
            split = count(len(set(camps)), "answer")
        elif len(camps) == len(cards):
            split = "all agree"
        else:
            split = f"{len(camps)} of {len(cards)} {'agree' if len(camps) > 1 else 'answered'}"
        return f"{how} · {split}" if how else split

    def _chip(self, card: Card) -> dict[str, Any] | None:
        reply = card.reply
        if card.state != "done":
            return {"text": card.state, "state": card.state}
        if reply.error:
            return {"text": "failed", "state": "failed"}
        if reply.states_answer:
            return self._camps.chip(self._answers[card.key])
        is_news = isinstance(reply.value, str) and reply.value.strip() != reply.text.strip()
        return {"text": reply.value[:_CHIP_LETTERS]} if is_news else None

    def _card(self, card: Card) -> dict[str, Any]:
        member = card.reply.member
        drawn = {"key": card.key, "member": member, "name": self._names[member], "chip": self._chips[card.key]}
        if note := card.note or (self._is_judged_twice and self._order_seen(card)):
            drawn["note"] = note
        if change := self._changes.get(card.key):
            joined = ", ".join(self._names[other] for other in change.toward)
            drawn["moved"] = {
                "from": self._camps.chip(change.before),
                "to": f"joining {joined}" if joined else "on its own",
            }
        return drawn

    def _order_seen(self, card: Card) -> str:
        if not card.is_swapped:
            return "Saw the pair in the given order."
        said, meant = card.answer, self._answers[card.key]
        return "Saw the pair swapped." if said == meant else f"Saw the pair swapped, so its {said} counts as {meant}."

    def _links(self, card: Card, rows: Mapping[str, int], spoken: set[str]) -> list[dict[str, Any]]:
        member, answer, change = card.reply.member, self._answers[card.key], self._changes.get(card.key)
        if answer is None:
            return []
        sources = [(other, "pull") for other in (change.toward if change else ()) if other in spoken]
        if not sources and member in spoken:
            sources = [(member, "turn" if change else "stay")]
        camp = self._camps.number(answer)
        return [{"from": rows[source], "to": rows[member], "kind": kind, "camp": camp} for source, kind in sources]
