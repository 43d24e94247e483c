"""Scripted members for MALLM. Each message carries a tag, such as <b2> for b's second, to trace who saw it."""

import json
import re
from itertools import count

import msgspec

import folkmoot as fm
from folkmoot.core import prompt_text
from folkmoot.experiments.mallm import Record
from folkmoot.parts.traits import TRAITS
from folkmoot.testing import Scripted

PERSON = {"description": "Knows sums.", **{trait: levels[0] for trait, levels in TRAITS.items()}}
BALLOTS = {"Vote": "{}", "Approve": "{}", "Ranking": "{}", "Points": '{{"{}": 10}}'}


def member(name, answers, *, votes_for=None, stance="[AGREE]", says="{tag}\nFinal answer: {answer}"):
    """Gives `answers` in order, the last for ever; or a function of the message's number. Votes for its own."""
    numbers, own = count(1), None

    def reply(request):
        nonlocal own
        marker, last = request.ending and request.ending.marker, request.messages[-1]["content"]
        if marker == "Persona":
            return json.dumps({"role": f"Role of {name}", **PERSON})
        if marker in BALLOTS:
            shown = re.findall(r"Candidate (\d+):\n(?:<\w+>\n)?Final answer: (.*)", last)
            wanted = votes_for(shown) if callable(votes_for) else str(votes_for or own)
            return f"{marker}: " + BALLOTS[marker].format(next((n for n, text in shown if text == wanted), 1))
        if marker == "Confidence":
            return "Confidence: 70"
        if marker == "Stance":
            return f"Stance: {stance}"
        if marker is None:
            return "Keep to the question."
        number = next(numbers)
        own = answers(number) if callable(answers) else answers[min(number, len(answers)) - 1]
        return says.format(tag=f"<{name}{number}>", answer=own)

    return Scripted(name, reply)


def agreeing(n=3):
    return [member(name, [4]) for name in "abcde"[:n]]


def stubborn(n=3, **manner):
    return [member(name, [own], **{"stance": "[DISAGREE]", **manner}) for own, name in enumerate("abcde"[:n], 1)]


def restless(n=3, **manner):
    """Never the same answer twice: a says 101, 102..., and b 201, 202..."""
    return [
        member(name, lambda number, base=100 * place: base + number, **{"stance": "[DISAGREE]", **manner})
        for place, name in enumerate("abcde"[:n], 1)
    ]


def garbled(n=3):
    return [Scripted(name, "%% {{ ]] \x00") for name in "abcde"[:n]]


def dead(name):
    def fail(request):
        raise fm.ModelError("no such model", "fatal")

    return Scripted(name, fail)


def discuss(members, question="What is 2 + 2?", **options):
    if isinstance(question, str):
        question = fm.Question(text=question, answer_type="number")
    return fm.Panel(members, fm.mallm(**options), store=":memory:", seed=1).ask(question)


def record(verdict):
    return msgspec.convert(verdict.details, Record)


def prompts(model, marker="Final answer"):
    return [prompt_text(r.messages) for r in model.requests if (r.ending and r.ending.marker) == marker]


def tags_seen(model):
    return [" ".join(re.findall(r"<(\w\d+)>", prompt)) for prompt in prompts(model)]
