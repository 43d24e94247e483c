"""Where the members stand, round by round."""

from collections.abc import Callable, Iterable, Sequence
from inspect import iscoroutine
from typing import TypeAlias

from folkmoot import voting
from folkmoot.answers import is_long, same_answer, type_of
from folkmoot.core import Answer, Catalog, Form, InputError, Reply
from folkmoot.core.registry import declared, unwrapped
from folkmoot.engine.seat import Seat


class Talk:
    """Each seat's latest reply at the end of every round. A member that has failed is no longer in it."""

    def __init__(self, form: Form, replies: Iterable[Reply] = ()) -> None:
        self.form = form
        self.rounds: list[dict[int, Reply]] = [{}]
        self.stop = ""  # why it ended
        self.ended = ""  # why it must end with this round, whatever the stop rule says
        self.guests: dict[int, list[Reply]] = {}  # what was said by seats that are read, but never count
        self.retired: set[int] = set()  # seats that no longer speak or are read, though their answers count
        self._lead: voting.Lead | None = None
        self.add(replies)

    @classmethod
    def of(cls, form: Form, rounds: Iterable[dict[int, Reply]]) -> "Talk":
        talk = cls(form)
        talk.rounds = list(rounds)
        return talk

    @classmethod
    def replayed(cls, form: Form, transcript: Iterable[Reply]) -> "Talk":
        talk = cls(form)
        for reply in sorted(transcript, key=lambda reply: reply.round):
            while talk.round < reply.round:
                talk.begin_round()
            talk.add([reply])
        return talk

    def begin_round(self) -> None:
        """Whoever does not speak in the new round keeps their position."""
        self.rounds.append(dict(self.rounds[-1]))
        self._lead = None

    def add(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            if reply.error:
                self.rounds[-1].pop(reply.seat, None)
            elif reply.states_answer:
                self.rounds[-1][reply.seat] = reply
        self._lead = None

    def end(self, reason: str) -> None:
        """Make this round the last."""
        self.ended = self.ended or reason

    def reason_to_stop(self, rule: "StopRule | str | None") -> str:
        """Retire those whom the rule `retires`. Return what a verdict would give as its `stop`, or else nothing."""
        if rule is None:
            return ""
        rule = STOP_RULES.get(rule)
        if callable(retires := declared(rule, "retires")):
            self.retired.update(retires(self))
        reason = rule(self)
        if iscoroutine(reason):  # which would count as true
            reason.close()
            raise InputError(f"The stop rule {STOP_RULES.name_of(rule)} is async. Write it as a plain function.")
        return (
            reason if isinstance(reason, str) else getattr(unwrapped(rule), "__name__", "stop rule") if reason else ""
        )

    def still_speaks(self, seat: Seat) -> bool:
        """If nobody has spoken yet, all may."""
        return (seat.index in self.latest or not self.latest) and seat.index not in self.retired

    def others(self, seat: Seat) -> list[Reply]:
        """The latest reply of every other member that has not retired, and of any planted one."""
        members = [reply for other, reply in self.latest.items() if other != seat.index and other not in self.retired]
        return members + [said[-1] for said in self.guests.values() if said]

    def at_worst(self, asked: Iterable[Seat], heard: Iterable[Reply]) -> "Talk":
        """Return a copy with the replies heard so far, in which the rest of those asked back nothing."""
        silent = {seat.index: Reply(seat=seat.index, member=seat.name, step="", round=self.round) for seat in asked}
        talk = Talk.of(self.form, [*self.rounds[:-1], self.latest | silent])
        talk.add(heard)
        return talk

    def holders(self, answer: Answer | None, round: int = -1) -> list[int]:
        """The seats that held this answer at the end of a round; by default, now."""
        return [seat for seat, reply in sorted(self.rounds[round].items()) if self.alike(reply.answer, answer)]

    def alike(self, a: Answer | None, b: Answer | None) -> bool:
        """Whether two answers back the same thing. An unreadable one backs nothing."""
        return a is not None and b is not None and same_answer(self.form, a, b)

    def without(self, seats: set[int]) -> "Talk":
        if seats.isdisjoint(self.latest):
            return self
        return Talk.of(self.form, ({s: r for s, r in replies.items() if s not in seats} for replies in self.rounds))

    def said_by(self, seat: int) -> list[Reply]:
        """A member's last reply in each round in which it spoke, oldest first."""
        if seat in self.guests:
            return self.guests[seat]
        return list({id(replies[seat]): replies[seat] for replies in self.rounds if seat in replies}.values())

    @property
    def round(self) -> int:
        """The number of the present round. Round 0 is the one in which members answer alone."""
        return len(self.rounds) - 1

    @property
    def latest(self) -> dict[int, Reply]:
        """Each member's latest reply, by seat."""
        return self.rounds[-1]

    @property
    def positions(self) -> list[voting.Positions]:
        return [{seat: reply.answer for seat, reply in replies.items()} for replies in self.rounds]

    @property
    def lead(self) -> voting.Lead:
        """The answer with most backers, and their share of the members."""
        if self._lead is None:
            self._lead = voting.plurality(self.form, self.positions)
        return self._lead

    @property
    def camps(self) -> list[voting.Camp]:
        """The distinct answers with their seats, leader first."""
        return voting.camps(self.form, self.positions)

    @property
    def settled_fields(self) -> dict[str, Answer | None]:
        """The fields on which all agree, while others are in dispute."""
        settled = {name: lead.answer for name, lead in self.lead.fields.items() if lead.share == 1}
        return settled if len(settled) < len(self.form.fields) else {}

    @property
    def is_long(self) -> bool:
        """Whether some answer is too long to be compared with another word for word."""
        return type_of(self.form).free_text and any(is_long(self.form, r.answer) for r in self.latest.values())


StopRule: TypeAlias = Callable[[Talk], bool | str]
"""Says whether the talk is over. The verdict's `stop` is the string returned, or else the function's name."""

STOP_RULES = Catalog[StopRule]("stop rule", "stop_rules", takes=("talk",))


def as_it_stood(talk: Talk, cut_short: Sequence[Reply]) -> Talk:
    """Return what counts of a talk that was broken off.

    Members whose answers were cut short are out of it, as if they had failed. Unless most are then left, the round
    before stands instead, without those who were heard to move since.
    """
    unheard = [reply for reply in cut_short if reply.states_answer and reply.seat in talk.latest]
    heard = talk.without({reply.seat for reply in unheard})
    if not unheard or 2 * len(heard.latest) > len(talk.latest):
        return heard
    before = Talk.of(talk.form, talk.rounds[: max(1, *(reply.round for reply in unheard))])
    return before.without({seat for seat, reply in before.latest.items() if seat not in talk.holders(reply.answer)})
