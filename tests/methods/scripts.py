"""Scripted members whose replies say who wrote them and when, so that a prompt shows whom its reader heard."""

import re
from itertools import count

import folkmoot as fm
from folkmoot.core import prompt_text
from folkmoot.testing import Scripted

SIGNALS = {"Needs changes:": "Needs changes: yes", "Next:": "Next: 1", "Vote:": "Vote: 1"}


def member(name, *answers, price=None, signals=None):
    """It gives these answers in turn, then repeats the last. None is an unreadable reply."""
    given = count()

    def reply(request):
        last = request.messages[-1]["content"]
        if "could not be read" in last:
            return "Hm."
        for marker, line in (SIGNALS | (signals or {})).items():
            if marker in last[-250:]:
                return line
        if "Final answer" not in last[-300:].rpartition("\n\n")[2]:
            return f"<{name} remark>"
        turn = next(given)
        answer = answers[min(turn, len(answers) - 1)]
        return "Hm." if answer is None else f"<{name} {'i' * (turn + 1)}>\nFinal answer: {answer}"

    return Scripted(name, reply, price)


def members(*scripts):
    """Members m0, m1 and so on. A script is one answer, or a list of them."""
    return [member(f"m{n}", *(s if isinstance(s, list) else [s])) for n, s in enumerate(scripts)]


def stubborn(n):
    return members(*range(100, 100 + n))


def dead(name="dead", price=None):
    def fail(request):
        raise fm.ModelError("No such model.", "fatal")

    return Scripted(name, fail, price)


def ask(models, method, **options):
    options = options or {"answer_type": "number"}
    return fm.Panel(models, method, store=":memory:", seed=0).ask("What is 9 + 9?", **options)


def prompt(model, call=-1):
    return prompt_text(model.requests[call].messages)


def shown(model, call=-1):
    """Return the replies in a prompt as (author's number, which of its replies, from 0)."""
    return {(int(who), len(turn) - 1) for who, turn in re.findall(r"<m(\d+) (i+)>", prompt(model, call))}


def authors(model, call=-1):
    return {who for who, _ in shown(model, call)}
