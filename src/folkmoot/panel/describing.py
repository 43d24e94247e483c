"""What a method takes and costs, from the definitions that run."""

import json
from typing import get_args

from folkmoot.core import InputError, Question
from folkmoot.core.sync import wait_for
from folkmoot.engine import Method, Seat, forecast, take_seats
from folkmoot.models.placeholder import Placeholder


def describe_options(method: Method) -> list[tuple[str, str, str]]:
    """Return each option's name, default and help."""
    rows = []
    for name, option in method.options.items():
        default = method.plain(name, option.default)
        hint = get_args(option.type)[0] if hasattr(option.type, "__metadata__") else option.type
        values = option.catalog.names() if option.catalog else [v for v in get_args(hint) if isinstance(v, str)]
        among = f"One of {', '.join(values)}{', or ./file.py:function' if option.catalog else ''}." if values else ""
        shown = default if isinstance(default, str) else json.dumps(default, default=repr)
        rows.append((name, shown, f"{option.help} {among}".strip()))
    return rows


def worst_calls(method: Method, members: int) -> str:
    seats = take_seats([Seat(Placeholder(f"member{n}"), f"member{n}", 64) for n in range(members)], [])
    questions = (Question("?", answer_type="choice", choices=tuple("ABCDEFGHIJKLMNOPQRSTUVWXYZ")), Question("?"))
    problem = None
    for question in questions:
        try:
            calls = wait_for(forecast(seats, method, [question])).worst.calls
        except InputError as error:
            problem = problem or error
        else:
            return f"Most calls for one question with {members} members, repair requests left out: {calls:,.0f}"
    return f"Its calls cannot be counted for {members} members: {problem}"
