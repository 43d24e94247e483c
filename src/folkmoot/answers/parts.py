"""The parts of a free-text answer that has a structure: JSON, tool calls, or lines such as `GRADE: I`.

Members vote on the parts. A reason is no part, so its wording splits no vote. Whatever is not known to be a reason is
a part, since calling two different answers one is the worse mistake.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from msgspec.json import encode

from folkmoot.answers.patterns import pattern
from folkmoot.core import Answer, Form, Question

_LONGEST_GRADE, _NEARBY = 40, 80  # characters

# A name goes by its head word: `short_reason` and `reason_for_grade` are reasons, and `reason_code` is not.
_HEADED_BY = r"(?:.* )?(?:{})s?(?: (?:for|of) .*)?"
_GRADE = pattern(
    _HEADED_BY.format(
        "grade|verdict|score|rating|pass|passed|correct|label|decision|judge?ment|winner|classification|result|answer"
    )
)
_OPEN_ENDED = ("answer", "result")  # these may be any text
_SURENESS = pattern(_HEADED_BY.format("(?:confidence|certainty)(?: score| level)?"))
_REASON = pattern(
    _HEADED_BY.format(
        "reason|reasoning|rationale|justification|explanation|thought|thinking|why"
        "|(?:reasoning|thought|thinking) (?:step|process|trace)"
        "|begründung|erklärung|raison|explication|razón|motivo|justificación|explicación|justificativa|理由|原因|解释"
    )
)
# Beside a grade these explain it. Elsewhere they may be the very thing that was asked for.
_REMARK = pattern(
    _HEADED_BY.format(
        "comment|commentary|feedback|critique|analysis|assessment|evaluation|evidence|note|remark|detail|summary|source"
    )
)
_BETWEEN_WORDS = pattern(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_LINE = pattern(r"(?:[-# ]*|.*?[.!?。] ?)(\w[\w -]{0,39}): *(\S.*)")
_GLOSSED = pattern(r"""[\["'(]*([\w./+-]*[\w+-])[\]"')]*(?: \(.*\)| [-–—] [^\W\d]{3}.*)?[.!]?""")
_OFFERS_A_CHOICE = pattern(r"\b(?:or|if|otherwise|e\.g|example|instance|such as|like|format)\b", re.IGNORECASE)
_TELLS_HOW_TO_REPLY = pattern(
    r"\b(?:reply|respon(?:d|se)|answer|return|output|give|provide|write|end|finish|conclude|close|format|form|only|as)"
    r"\b[^.?]*$",
    re.IGNORECASE,
)
_OUR_LAST_LINE = pattern(r"\n[#* ]*final answer\**:[^\n]*\Z", re.IGNORECASE)
_JSON_START = pattern(r"^(?:```(?:json)?\s*)?(?=\{|\[\s*\{)", re.MULTILINE)
_CALL = pattern(r"([\w.-]+)\((\{.*\})\)")


class Part(NamedTuple):
    name: str
    value: str  # written one way, so that equal values match
    is_grade: bool  # a judgement, which outranks the other parts


class _Request(NamedTuple):
    texts: tuple[str, ...] = ()  # all that may ask for a structure; a context is only data
    schemas: bytes = b""  # the tools and the response format, as JSON


def parts_of(form: Form, answer: Answer | None) -> frozenset[Part]:
    """Return nothing where the answer has no structure."""
    if form.answer_type != "text" or not isinstance(answer, str) or not (":" in answer or "：" in answer):
        return frozenset()
    return _parts(answer.strip(), _request(form))


def same_parts(form: Form, a: str, b: str) -> bool:
    """A bare `I` also matches `GRADE: I`."""
    first, second = parts_of(form, a), parts_of(form, b)
    if first and second:
        return first == second
    parts, bare = (first, b) if first else (second, a)
    return len(parts) == 1 and all(part == _line_part(part.name, bare) for part in parts)


def without_reasons(form: Form, answer: str) -> str:
    """Return the longest stretch of an answer on which members must agree."""
    return max((part.value for part in parts_of(form, answer)), key=len, default=answer)


def in_asked_form(form: Form, reply: str) -> str | None:
    """Return a reply without its `Final answer:` line, if the rest is the JSON or the grade that was asked for."""
    body = _OUR_LAST_LINE.sub("", reply.strip()).strip()

    def was_asked_for(part: Part) -> bool:
        if part.name.startswith("/"):
            return _asks_for("json", _request(form))
        return part.is_grade and not part.name.endswith(_OPEN_ENDED) and _asks_for(f"{part.name}:", _request(form))

    return body if (parts := parts_of(form, body)) and all(map(was_asked_for, parts)) else None


def load_json(text: str) -> Any:
    """Read JSON so that 1.0 is 1."""
    return json.loads(text, parse_float=lambda digits: int(n) if (n := float(digits)).is_integer() else n)


def _request(form: Form) -> _Request:
    if not isinstance(form, Question):
        return _Request()
    system = (turn["content"] for turn in form.turns if turn["role"] in ("system", "developer"))
    chat = form.chat
    schemas = encode((chat.response_format, chat.tools)) if chat and (chat.response_format or chat.tools) else b""
    return _Request((form.text, form.instruction, *(text for text in system if isinstance(text, str))), schemas)


@lru_cache(maxsize=256)  # a discussion compares the same few answers in every round and tally
def _parts(answer: str, request: _Request) -> frozenset[Part]:
    try:
        value = _json_in(answer, request)
        return frozenset(_line_parts(answer, request) if value is None else _json_parts(value, "", request))
    except RecursionError:
        return frozenset()


def _json_in(answer: str, request: _Request) -> Any:
    """Return the JSON that an answer is, or ends on where JSON was asked for. Tool calls go by their names."""
    try:
        if request.schemas and all(calls := [_CALL.fullmatch(line) for line in answer.split("\n")]):
            return [{f"{call[1]} call": load_json(call[2])} for call in calls if call]
        start = _JSON_START.search(answer)
        if start and (start.start() == 0 or _asks_for("json", request)):
            return load_json(answer[start.end() :].removesuffix("```"))
    except ValueError:
        pass
    return None


def _json_parts(value: Any, path: str, request: _Request, graded: bool = False) -> Iterator[Part]:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = {str(place): item for place, item in enumerate(value)}
    if isinstance(value, dict) and value:
        graded = graded or any(_is_grade(name, held) for name, held in value.items())
        kept = {name: held for name, held in value.items() if not _explains(name, held, graded, request)}
        for name, held in (kept or value).items():
            yield from _json_parts(held, f"{path}/{name}", request, graded)
    else:
        is_grade, written = _is_grade(path.rpartition("/")[2], value), json.dumps(value, ensure_ascii=False)
        yield Part(path, written.casefold() if is_grade and not request.schemas else written, is_grade)


def _line_parts(answer: str, request: _Request) -> list[Part]:
    """Read the `KEY: value` lines that close an answer, or else a grade that was asked for and opens it."""
    lines, has_code = [line for line in answer.split("\n") if line.strip()], "```" in answer

    def decides(part: Part) -> bool:
        if _explains(part.name, part.value, True, request):
            return False
        if part.is_grade:
            return not (has_code or part.name.endswith(_OPEN_ENDED)) or bool(_mentions(f"{part.name}:", request.texts))
        return not has_code and _is_left_open(part, request)

    def belongs(part: Part | None) -> bool:
        return part is not None and (decides(part) or _explains(part.name, part.value, True, request))

    closing = {part.name: part for part in [*takewhile(belongs, map(_labelled, reversed(lines)))][::-1] if part}
    if any(map(decides, closing.values())):
        graded = any(part.is_grade for part in closing.values())
        return [part for part in closing.values() if not _explains(part.name, part.value, graded, request)]
    first = _labelled(lines[0])
    return [first] if first and first.is_grade and _mentions(f"{first.name}:", request.texts) else []


def _labelled(line: str) -> Part | None:
    found = _LINE.fullmatch(unicodedata.normalize("NFKC", line).replace("**", "").replace("`", "").strip())
    return _line_part(_words(found[1]), found[2]) if found else None


def _line_part(name: str, value: str) -> Part:
    """A grade's brackets and gloss are set aside, as in `[[4]]` and `I (incorrect)`. `Paris (Texas)` has none."""
    glossed = _GRADE.fullmatch(name) and not name.endswith(_OPEN_ENDED) and _GLOSSED.fullmatch(value)
    value = (glossed[1] if glossed else value.removesuffix(".")).casefold().removesuffix(".0")
    return Part(name, value, _is_grade(name, value))


def _is_grade(name: str, value: object) -> bool:
    is_short = isinstance(value, int | float) or (isinstance(value, str) and len(value) <= _LONGEST_GRADE)
    words = _words(name)
    return isinstance(value, bool) or bool(is_short and _GRADE.fullmatch(words) and not _SURENESS.fullmatch(words))


def _explains(name: str, value: object, graded: bool, request: _Request) -> bool:
    """Whether a value is about the member's answer, and no part of it."""
    words = _words(name)
    if _SURENESS.fullmatch(words):
        return True
    if not (_REASON.fullmatch(words) or (graded and _REMARK.fullmatch(words))) or isinstance(value, int | float | dict):
        return False
    # A `reason` that is one of a schema's options is a choice, and not a wording.
    texts = (text for text in (value if isinstance(value, list) else [value]) if text and isinstance(text, str))
    return not any(b'"%s"' % text.encode(errors="replace") in request.schemas for text in texts)


def _is_left_open(part: Part, request: _Request) -> bool:
    """Whether the question asks for this line and leaves its value to the member. A dictated sign-off says nothing."""
    return any(
        not after.casefold().startswith(part.value[:_NEARBY]) or _OFFERS_A_CHOICE.search(before + after)
        for before, after in _mentions(f"{part.name}:", request.texts)
    )


def _asks_for(words: str, request: _Request) -> bool:
    return any(_TELLS_HOW_TO_REPLY.search(before) for before, _ in _mentions(words, request.texts))


@lru_cache(maxsize=64)
def _mentions(words: str, texts: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return what stands just before and after each place where the question has these words."""
    spelt = "[ _-]?".join(map(re.escape, words.split())).replace(":", r"\**:")
    return [
        (text[max(0, found.start() - _NEARBY) : found.start()], text[found.end() : found.end() + _NEARBY])
        for text in texts
        for found in re.finditer(rf"\b{spelt}[* ]*", text, re.IGNORECASE)
    ]


def _words(name: str) -> str:
    return _BETWEEN_WORDS.sub(" ", name[-_NEARBY:]).strip().lower()
