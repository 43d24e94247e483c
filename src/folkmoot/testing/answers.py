"""What the stand-in says: a function of the model's name and the prompt, and of nothing else."""

import json
import re
from zlib import crc32

from folkmoot.answers import how_to_end, type_names, type_of
from folkmoot.core import Form

CHARACTERS_PER_TOKEN = 4

_SUM = re.compile(r"What is (-?\d+) \+ (-?\d+)\?")
_CHOICE = re.compile(r"^([A-Z])\) (.*)", re.MULTILINE)
_NAMED_CHOICE = re.compile(r"^- (.+?)(?:: .*)?$", re.MULTILINE)
_BY_NAME = re.compile(r"exact name|that apply")
_NUMBER = re.compile(r"Final answer(?!.*words).*(number|LaTeX|math)")
_HOW_TO_END = re.compile(r'"Final answer:"')
_QUOTES = re.compile(r"(?:You are |The current draft, by )?(?:Member|Candidate) \d+")
_FINAL = re.compile(r'Final answer:(?!") *([^\n]*)')
_PEER = re.compile(r"Member \d+")
_CANDIDATE = re.compile(r"Candidate (\d+):")
_BALLOT = re.compile(r"\b(Vote|Approve|Ranking|Points):")
_YES_OR_NO = re.compile(r"\byes(\W{1,3}|\W+or\b.{1,12})no\b", re.IGNORECASE)
_WORDS = ("amber", "birch", "cedar", "dune", "ember", "fjord", "grove", "heath", "inlet", "juniper", "kelp")
_REASONING = "I set out what the question gives, worked towards what it asks, and checked the result once more."


def count_tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def answer(model: str, turns: list[str], agree: float) -> str:
    """Reply to the turns of a conversation, leaving out its system message."""
    prompt, last = "\n".join(turns), turns[-1]
    if "persona as one JSON object" in last:
        return _persona(crc32((model + last).encode()))
    key, options = _options(next((turn for turn in reversed(turns) if _SUM.search(turn)), turns[0]), last)
    if (ballot := _BALLOT.findall(last)) and _CANDIDATE.search(prompt):
        return _ballot(ballot[-1], last if _CANDIDATE.search(last) else prompt, options[0])
    peer = _PEER.search(prompt)
    quoted = [said.strip() for said in _FINAL.findall(prompt, peer.end())] if peer else []
    contested = key % 1000 >= agree * 1000 and not quoted
    mine = options[_leaning(model) % len(options)] if contested else options[0]
    if "`Confidence:`" in last:
        return f"Confidence: {50 if contested else 90}"
    if "`Stance:`" in last:
        return f"{_REASONING}\nStance: {'[AGREE]' if quoted[-1:] in ([], [mine]) else '[DISAGREE]'}"
    stance = ""
    if "[AGREE]" in prompt and "[DISAGREE]" in prompt:
        stance = "[AGREE] " if [mine] == _FINAL.findall(prompt)[-1:] else "[DISAGREE] "
    return f"{stance}{_REASONING}\nFinal answer: {mine}"


def _persona(key: int) -> str:
    traits = ("extraversion", "agreeableness", "conscientiousness", "neuroticism", "openness")
    levels = {trait: ("low", "high")[key >> bit & 1] for bit, trait in enumerate(traits)}
    person = {"role": f"Analyst {key % 100}", "description": f"Knows all about {_WORDS[key % len(_WORDS)]}."}
    return json.dumps({**person, **levels, "experience": "expert", "gender": "non-binary"})


def _options(opening: str, last: str) -> tuple[int, list[str]]:
    """Return a stable hash of the question, and the answers that models may give, the settled one first."""
    addition = _SUM.search(opening)
    # Later prompts add quotes and other instructions, which must not make it another question.
    stated = _QUOTES.split(opening, 1)[0].splitlines()
    if not _HOW_TO_END.search(opening):
        opening += "\n" + last.rpartition("\n")[2]
    question = addition[0] if addition else "".join(line for line in stated if "Final answer" not in line)
    key = crc32(question.encode())
    total = int(addition[1]) + int(addition[2]) if addition else None
    choices = dict(_CHOICE.findall("\n".join(stated)))
    names = _NAMED_CHOICE.findall("\n".join(stated)) if _BY_NAME.search(opening) else []
    if choices or names:
        options, texts = list(choices) or names, list(choices.values()) or names
        first = texts.index(str(total)) if str(total) in texts else key // 1000
    elif examples := _own_examples(opening):
        options, first = examples, key // 1000
    elif total is not None:
        return key, [str(total + slip) for slip in range(len(_WORDS))]
    elif _YES_OR_NO.search(opening):
        options, first = ["yes", "no"], key // 1000
    else:
        options, first = list(map(str, range(100)) if _NUMBER.search(opening) else _WORDS), key // 1000
    first %= len(options)
    return key, options[first:] + options[:first]


def _own_examples(prompt: str) -> list[str]:
    """Return the answers of the user's own type that a prompt asks for, if this process knows it."""
    for form in (Form(answer_type=name) for name in type_names()):
        if not type_of(form).built_in and how_to_end(form) in prompt:
            return list(type_of(form).options(form) or type_of(form).examples)
    return []


def _leaning(model: str) -> int:
    """Names that differ only in a last letter or digit, such as a, b, c or m1, m2, m3, lean different ways."""
    return crc32(model[:-1].encode()) + ord(model[-1:] or " ") - ord("a")


def _ballot(kind: str, prompt: str, settled: str) -> str:
    parts = _CANDIDATE.split(prompt)
    finals = {int(n): _FINAL.search(text) or text.strip() for n, text in zip(parts[1::2], parts[2::2], strict=True)}
    said = {n: final.partition("\n")[0] if isinstance(final, str) else final[1].strip() for n, final in finals.items()}
    # Ordered by what they say, so that shuffling the candidates changes nothing.
    ranked = sorted(said, key=lambda number: (said[number] != settled, said[number]))
    value = {"Ranking": ", ".join(map(str, ranked)), "Points": json.dumps({str(ranked[0]): 10})}.get(kind, ranked[0])
    return f"I compared the candidates.\n{kind}: {value}"
