"""Members for MALLM's configs, who behave alike under MALLM's prompts and under folkmoot's.

A config names one model for all seats, so a member is known by its persona. In "What is A + B?", B says how the panel
behaves, as a place in PANELS. Ballots and judges always pick the right answer, so that no vote ties.
"""

import json
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass

from folkmoot.core import prompt_text
from folkmoot.testing.answers import answer, count_tokens

PANELS = ("agree", "differ at first", "never agree")

_SUM = re.compile(r"What is (\d+) \+ (\d+)\?")
_PERSONA = re.compile(r"Analyst \d")
_SPEAKER = re.compile(r"(?:Your role:|persona is called) Analyst (\d)")
_DRAFT = re.compile(r"(?:Current Solution:|The current draft, by .*\nFinal answer:) (\d+)")
_FINAL = re.compile(r"Final answer: (\d+)")
_SOLUTION = re.compile(r"Solution (\d): (\d+)")
_REASONING = "I set out what the question gives, worked towards what it asks, and checked the result once more. " * 6


@dataclass
class Bill:
    """What one question took, as the server saw it."""

    calls: int = 0
    prompt_tokens: int = 0
    first_reply: float = 0
    last_reply: float = 0


class Cast:
    """A `reply` function for the stand-in, which keeps a bill for each question."""

    def __init__(self):
        self.bills = defaultdict(Bill)
        self._speeches = Counter()

    def __call__(self, model, body):
        prompt = prompt_text(body["messages"])
        question = tuple(map(int, _SUM.search(prompt).groups()))
        bill = self.bills[question]
        bill.calls += 1
        bill.prompt_tokens += count_tokens(prompt)
        bill.last_reply = time.monotonic()
        bill.first_reply = bill.first_reply or bill.last_reply
        return self._reply(model, prompt, question)

    def _reply(self, model, prompt, question):
        right = sum(question)
        if "JSON for the next persona" in prompt or "persona as one JSON object" in prompt:
            role = f"Analyst {len(set(_PERSONA.findall(prompt)))}"
            return json.dumps({"role": role, "description": "Knows arithmetic well, and checks each step of a sum."})
        if "Extract the final solution" in prompt:
            return (_FINAL.findall(prompt) or re.findall(r"Your previous response: (\d+)", prompt))[-1]
        if "combine them in a single answer" in prompt:
            return str(right)
        if "Here are the possible solutions" in prompt:
            return _mallm_ballot(prompt, str(right))
        if "Candidate 1:" in prompt:
            return answer(model, [prompt], agree=1)
        if "You are the judge" in prompt:
            return f"{_REASONING}\nFinal answer: {right}"
        seat = int(_SPEAKER.search(prompt)[1])
        self._speeches[question, seat] += 1
        panel = PANELS[question[1]]
        differs = panel == "never agree" or (panel == "differ at first" and self._speeches[question, seat] == 1)
        mine = str(right + seat * differs)
        stance = ""
        if "or [DISAGREE] if" in prompt or "else answer with [DISAGREE]" in prompt:
            stance = "[AGREE] " if _DRAFT.findall(prompt) == [mine] else "[DISAGREE] "
        return f"{stance}{_REASONING}\nFinal answer: {mine}"


def _mallm_ballot(prompt, right):
    ranked = [number for number, _ in sorted(_SOLUTION.findall(prompt), key=lambda solution: solution[1] != right)]
    if "distribute 10 points" in prompt:
        return json.dumps({ranked[0]: 10})
    return " ".join(ranked) if "provide the rankings" in prompt else ranked[0]
