"""From the members that a user names to seats."""

import json
import re
from collections.abc import Sequence
from typing import TypeAlias

from folkmoot.core import InputError, Member, Model
from folkmoot.engine import Seat, take_seats

MemberLike: TypeAlias = str | Member | Model

MOST_MEMBERS = 1000
_CAP_FIELDS = ("max_tokens", "max_completion_tokens")
_SECRET = re.compile(r"(x.)?api.?key|authorization|(access.|auth.)?token|password|secret", re.IGNORECASE)


def as_members(given: MemberLike | Sequence[MemberLike]) -> list[Member]:
    members = [m if isinstance(m, Member) else Member(m) for m in ([given] if isinstance(given, MemberLike) else given)]
    if not 0 < len(members) <= MOST_MEMBERS:
        raise InputError(f"A panel has 1 to {MOST_MEMBERS:,} members, not {len(members):,}.")
    for member in members:
        _check(member)
    return members


async def seat(opened: Sequence[tuple[Member, Model]], *, identify: bool = True) -> list[Seat]:
    """Seat the members. Without `identify` nothing is downloaded, but the seats do only for a forecast."""
    wanted = []
    for member, model in opened:
        identity = await model.identify() if identify else model.name
        cap = next((member.params[name] for name in _CAP_FIELDS if name in member.params), model.max_tokens)
        params = {name: value for name, value in member.params.items() if name not in _CAP_FIELDS}
        wanted.append(Seat(model, identity, cap, member.persona, params))
    return take_seats(wanted, [])


def _check(member: Member) -> None:
    for name, value in member.params.items():
        if name in _CAP_FIELDS and (type(value) is not int or value < 1):
            raise InputError(f"{name} is {value!r}. Give a whole number of tokens, 1 or more.")
        if _SECRET.fullmatch(name):
            raise InputError(f"The request field {name} would be stored. Name its variable: --key-env, or `key_env=`.")
    try:
        json.dumps((member.persona, member.params), allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"A persona or request field cannot be sent as JSON: {error}. Give plain values.") from None
