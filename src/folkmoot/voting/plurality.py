"""Which answer leads, and the one tie rule."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from operator import countOf
from typing import Any, NamedTuple, TypeAlias

from folkmoot.answers import parts_of, same_answer, type_of
from folkmoot.core import Answer, Form

Positions: TypeAlias = Mapping[int, Answer | None]
"""Each live seat's answer at the end of one round. None backs nothing, but counts as a member."""

_YES_OR_NO = Form(answer_type="boolean")


class Camp(NamedTuple):
    answer: Answer
    seats: list[int]


class Lead(NamedTuple):
    answer: Answer | None
    share: float  # of the members; for labels and fields, that of the weakest part
    tie: bool = False
    fields: Mapping[str, "Lead"] = {}
    aggregated: bool = False  # as a mean is, so even its backers may have written something else


def camps(form: Form, history: Sequence[Positions]) -> list[Camp]:
    """Group the last round's answers, leader first.

    Answers with a structure go first by how many of the winning parts they hold. Among camps of one size, the one
    with more backers in the round before comes first, and so on back to the first round; then the lowest seat.
    """
    if (agreed := _agreed(history[-1])) is not None:
        return [Camp(agreed, sorted(history[-1]))]
    found: list[Camp] = []
    combined = _aggregate(form, history[-1])

    def together(a: Answer, b: Answer) -> bool:
        # Where near answers agree, 5 and 6 part ways over a mean of 7.
        return same_answer(form, a, b) and (
            combined is None or same_answer(form, a, combined) == same_answer(form, b, combined)
        )

    for seat, answer in sorted(history[-1].items()):
        if answer is None:
            continue
        camp = next((camp for camp in found if together(camp.answer, answer)), None)
        if camp:
            camp.seats.append(seat)
        else:
            found.append(Camp(answer, [seat]))

    if len(found) < 2:
        return found
    won = _parts_won(form, found)

    def standing(camp: Camp) -> list[int]:
        earlier = (_backers(form, camp.answer, positions) for positions in history[-2::-1])
        return [*won[camp.seats[0]], len(camp.seats), *earlier]

    return sorted(found, key=standing, reverse=True)


def contenders(form: Form, ranked: Sequence[Camp]) -> list[Camp]:
    """Return the camps that no vote on a part has ruled out. Where answers have no structure, that is all."""
    if len(ranked) < 2:
        return list(ranked)
    won = _parts_won(form, ranked)
    return [camp for camp in ranked if won[camp.seats[0]] == max(won.values())]


def plurality(form: Form, history: Sequence[Positions]) -> Lead:
    """Return the answer with most backers, or its type's aggregate. Fields and labels are decided one by one."""
    readable = len(history[-1]) - countOf(history[-1].values(), None)
    if not readable:
        return Lead(None, 0.0)
    answer_type = type_of(form)
    if answer_type.shape is dict:
        parts = {field.name: plurality(field, _project(history, _field, field.name)) for field in form.fields}
        answer: Any = {name: lead.answer for name, lead in parts.items()}
        tie, aggregated = any(p.tie for p in parts.values()), any(p.aggregated for p in parts.values())
        return Lead(answer, min(p.share for p in parts.values()), tie, parts, aggregated)
    if answer_type.shape is list:
        named = {label for answer in history[-1].values() for label in answer or ()}
        parts = {c: plurality(_YES_OR_NO, _project(history, _has_label, c)) for c in form.choices if c in named}
        share = min((p.share for p in parts.values()), default=readable / len(history[-1]))
        return Lead([c for c, p in parts.items() if p.answer == "yes"], share, any(p.tie for p in parts.values()))
    if (combined := _aggregate(form, history[-1])) is not None:
        return Lead(combined, _backers(form, combined, history[-1]) / len(history[-1]), aggregated=True)
    if (agreed := _agreed(history[-1])) is not None:
        return Lead(agreed, 1.0)
    leader, *others = contenders(form, camps(form, history))
    tie = bool(others) and len(others[0].seats) == len(leader.seats)
    return Lead(leader.answer, len(leader.seats) / len(history[-1]), tie)


def _agreed(positions: Positions) -> Answer | None:
    """The answer that all wrote alike, if any. Most questions end so, and need no comparing."""
    answers = list(positions.values())
    return answers[0] if answers and answers.count(answers[0]) == len(answers) else None


def _aggregate(form: Form, positions: Positions) -> str | None:
    given = [answer for _, answer in sorted(positions.items()) if isinstance(answer, str)]
    return None if not given or (combined := type_of(form).aggregate(form, given)) is None else str(combined)


def _parts_won(form: Form, found: Sequence[Camp]) -> dict[int, list[int]]:
    """Return, by its first seat, how many grades with a majority, winning grades and winning parts a camp holds.

    A part wins if several back it, more than leave it out, and no fewer than back another value.
    """
    held = [(camp, parts_of(form, camp.answer)) for camp in found]
    if not any(parts for _, parts in held):
        return {camp.seats[0]: [] for camp in found}
    backers = Counter(part for camp, parts in held for part in parts for _ in camp.seats)
    given, most, members = Counter[str](), Counter[str](), sum(len(camp.seats) for camp in found)
    for part, number in backers.items():
        given[part.name] += number
        most[part.name] = max(most[part.name], number)
    winning = {part for part, n in backers.items() if n == most[part.name] and n > max(1, members - given[part.name])}
    grades = {part for part in winning if part.is_grade}
    ranks = [{grade for grade in grades if 2 * backers[grade] > members}, grades, winning]
    return {camp.seats[0]: [len(parts & rank) for rank in ranks] for camp, parts in held}


def _backers(form: Form, answer: Answer, positions: Positions) -> int:
    return sum(held is not None and same_answer(form, answer, held) for held in positions.values())


def _project(history: Sequence[Positions], part: Callable[[Any, str], Answer | None], name: str) -> list[Positions]:
    return [{seat: None if held is None else part(held, name) for seat, held in past.items()} for past in history]


def _field(answer: Mapping[str, Answer | None], name: str) -> Answer | None:
    return answer.get(name)


def _has_label(answer: Sequence[str], label: str) -> str:
    return "yes" if label in answer else "no"
