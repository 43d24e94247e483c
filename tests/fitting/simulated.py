"""Members whose skill, price and shared mistakes are known. They show mechanics, never real accuracy."""

import math
import random
import re

import folkmoot as fm
from folkmoot.core import prompt_text
from folkmoot.testing import Scripted


def case_of(request):
    return int(re.search(r"[Cc]ase (\d+)", prompt_text(request.messages))[1])


def knows(name, skill, case, sample=0):
    """Cases from 100,000 up are much harder."""
    difficulty = random.Random(f"hard {case}").gauss(0, 1.2) + 2.5 * (case >= 100_000)
    return random.Random(f"{name} {case} {sample}").random() < 1 / (1 + math.exp(difficulty - skill))


def member(name, skill, price=1.0, like=None):
    """Case N has the answer N. A member that is `like` another says all that it says."""
    mind = like or name

    def reply(request):
        case = case_of(request)
        slip = random.Random(f"slip {mind} {case} {request.sample}").randint(1, 5)
        return f"Final answer: {case if knows(mind, skill, case, request.sample) else case + slip}"

    return Scripted(name, reply, None if price is None else (price, price))


def team():
    return [member("a", 1.4), member("b", 1.4, 1.1), member("c", 1.2, 1.2), member("dear", 2.4, 30)]


def cases(start, count, references=True):
    """The leading zero keeps the answer out of the question, where a fit would learn to look for it."""
    numbers = range(start, start + count)
    return [{"question": f"Case 0{n}?", **({"answer": n} if references else {})} for n in numbers]


def panel(members, *args, **settings):
    return fm.Panel(members, *args, **{"store": ":memory:", "budget": math.inf} | settings)


def mean(rows, column):
    return sum(row[column] or 0 for row in rows) / len(rows)
