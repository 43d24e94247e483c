"""Stop rules: is the talk over? All but `never` also end it once everyone agrees.

They may declare `consensus` (it measures agreement), `by_share` (it may hold before all have spoken, and no further
reply can undo it), `every_round` (no round is cut short) and `retires` (a function from the talk to seats to silence).
"""

from folkmoot.engine import STOP_RULES, Talk, declare

_LAST_STRICT_ROUND = 4


@STOP_RULES.add
@declare(consensus=True)
def unanimous(talk: Talk) -> bool:
    """All latest answers match. An unreadable one blocks that."""
    return talk.lead.share == 1


@STOP_RULES.add
@declare(consensus=True, by_share=True)
def majority(talk: Talk) -> bool | str:
    """Over half of the latest answers match, after at least one round of talk."""
    return "unanimous" if unanimous(talk) else talk.round > 0 and talk.lead.share > 0.5


@STOP_RULES.add
@declare(consensus=True, by_share=True)
def supermajority(talk: Talk) -> bool:
    """Two thirds of the latest answers match."""
    return talk.lead.share >= 0.66


@STOP_RULES.add
@declare(consensus=True, by_share=True)
def hybrid(talk: Talk) -> bool:
    """All latest answers match; from round 5 on, three quarters will do."""
    return talk.lead.share >= (1 if talk.round <= _LAST_STRICT_ROUND else 0.75)


def _repeaters(talk: Talk) -> set[int]:
    said = {seat: talk.said_by(seat) for seat in talk.latest}
    return {seat for seat, own in said.items() if len(own) > 1 and talk.alike(own[-2].answer, own[-1].answer)}


@STOP_RULES.add
@declare(retires=_repeaters)
def consistent(talk: Talk) -> bool | str:
    """A member that repeats its answer retires, and the talk ends when fewer than two remain."""
    return "unanimous" if unanimous(talk) else len(talk.latest.keys() - talk.retired - _repeaters(talk)) < 2


@STOP_RULES.add
def stalled(talk: Talk) -> bool | str:
    """Nobody changed their answer in the last round."""
    return _agreed(talk) or (talk.round > 0 and _as_in(talk, talk.round - 1))


@STOP_RULES.add
def oscillating(talk: Talk) -> bool | str:
    """Members moved, only to stand exactly where they stood in an earlier round."""
    return _agreed(talk) or (not stalled(talk) and any(_as_in(talk, n) for n in range(talk.round)))


@STOP_RULES.add
def stuck(talk: Talk) -> bool | str:
    """The talk has stalled or is oscillating."""
    return _agreed(talk) or next((rule.__name__ for rule in (stalled, oscillating) if rule(talk)), False)


@STOP_RULES.add
@declare(every_round=True)
def never(talk: Talk) -> bool:
    """Use every round, even when all agree."""
    return False


def _agreed(talk: Talk) -> bool | str:
    """A member on its own has nobody to agree with, so it may go on until it stops moving."""
    return len(talk.latest) > 1 and unanimous(talk) and "unanimous"


def _as_in(talk: Talk, round: int) -> bool:
    then, now = talk.positions[round], talk.positions[-1]
    return all(seat in then and (then[seat] is now[seat] or talk.alike(then[seat], now[seat])) for seat in now)
