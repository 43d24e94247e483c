"""The parts of a free-text answer that has a structure: JSON, tool calls, or lines such as `GRADE: I`.

Members vote on the parts. A reason is no part, so its wording splits no vote. Whatever is not known to be a reason is
a part, since calling two different answers one is the worse mistake.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from msgspec.json import encode

from folkmoot.answers.answer_type import type_of
from folkmoot.answers.phrases import pattern
from folkmoot.core import Answer, Form, Question

_LONGEST_GRADE, _NEARBY = 40, 80  # characters
_BOOLEAN, _NAMED_GRADE = 1, 2  # how much of the text beside it a value outweighs
_MARKED = "marked grade"  # the name of one that has no key, as in `[[A]]`

# A name goes by its head word: `short_reason` and `reason_for_grade` are reasons, and `reason_code` is not.
_HEADED_BY = r"(?:.* )?(?:{})s?(?: (?:for|of) .*| text)?"
_GRADES = "grade|verdict|score|rating|pass|passed|correct|label|decision|judge?ment|winner|classification|outcome"
_GRADE = pattern(_HEADED_BY.format(f"{_GRADES}|choice|result|answer"))
_OPEN_ENDED = ("answer", "result", "choice")  # these may be any text
_SURENESS = pattern(_HEADED_BY.format("(?:confidence|certainty)(?: score| level)?"))
_REASON = pattern(
    _HEADED_BY.format(
        "reason|reasoning|rationale|justification|explanation|thought|thinking|why|because|explain|cot|scratchpad"
        "|(?:reasoning|thought|thinking) (?:step|process|trace)"
        "|begründung|erklärung|raison|explication|razón|motivo|justificación|explicación|justificativa|理由|原因|解释"
    )
)
# Beside a grade or a boolean these explain it. Elsewhere they may be the very thing that was asked for.
_REMARK = pattern(
    _HEADED_BY.format(
        "comment|commentary|feedback|critique|analysis|assessment|evaluation|evidence|remark|observation"
        "|ground|basis|logic|motivation"
    )
)
# These are so often the content that only a grade by name outweighs them: `pass`, but not `truncated`.
_ASIDE = pattern(_HEADED_BY.format("note|detail|summary|source|message|argument|step|issue"))
_ASKS_FOR_A_JUDGEMENT = pattern(
    rf"\b(?:{_GRADES}|grading|rate|judge|evaluat\w+|assess|classify|critique|right|wrong|good|better)s?\b",
    re.IGNORECASE,
)
_BETWEEN_WORDS = pattern(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_LINE = pattern(r"(?:[-# ]*|.*?[.!?。] ?)(\w[\w -]{0,39}): *(\S.*)")
_GLOSSED = pattern(r"""[\["'(]*([\w./+-]*[\w+-])[\]"')]*(?: \([^\W\d]{3}.*\)| [-–—] [^\W\d]{3}.*)?[.!]?""")
_GOES_ON = pattern(r"\. (?=[^\W\d])|,? (?:as|because|since) ")
_ASKS_FOR_A_LINE = pattern(r"\b(?:own|new|last|final) line\b", re.IGNORECASE)
_OFFERS_A_CHOICE = pattern(r"\b(?:or|if|otherwise|e\.g|example|instance|such as|like|format)\b", re.IGNORECASE)
_TELLS_HOW_TO_REPLY = pattern(
    r"\b(?:reply|respon(?:d|se)|answer|return|output|give|provide|write|end|finish|conclude|close|format|form|only|as)"
    r"\b[^.?]*$",
    re.IGNORECASE,
)
_OUR_LAST_LINE = pattern(r"\n[#* ]*final answer\**:[^\n]*\Z", re.IGNORECASE)
_JSON_START = pattern(r"(?:^(?:```(?:json)?\s*)?|: )(?=\{|\[\s*\{)", re.MULTILINE | re.IGNORECASE)
# A grade may stand anywhere in a reply, behind a mark that the question shows. It ends its clause.
_MARKED_GRADE = pattern(
    rf"(?P<mark>\b(?P<key>{_GRADES})\**:|\[(?:{_GRADES}|result)\]|<(?:{_GRADES}|result)>|\[(?=\[))"
    r"""[\s*`"'\[]{0,8}(?P<value>\w(?:[\w./+=>-]{0,20}[\w+-])?)[*`"']{0,3}(?:$|[.,;](?:\s|$)|\s?</|\]\])""",
    re.IGNORECASE | re.MULTILINE,
)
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
    if not isinstance(answer, str) or not type_of(form).free_text or not any(mark in answer for mark in ":：[<\n"):
        return frozenset()
    return _parts(answer.strip(), _request(form))


def same_parts(form: Form, a: str, b: str) -> bool:
    """A bare `I` also matches `GRADE: I`."""
    first, second = parts_of(form, a), parts_of(form, b)
    if first and second:
        return first == second
    parts, bare = (first, b) if first else (second, a)
    return len(parts) == 1 and all(part == _line_part(part.name, bare) for part in parts)


def in_asked_form(form: Form, reply: str) -> str | None:
    """Return a reply without its `Final answer:` line, if the rest is the JSON or the grade that was asked for."""
    body, request = _OUR_LAST_LINE.sub("", reply.strip()).strip(), _request(form)

    def was_asked_for(part: Part) -> bool:
        if part.name.startswith("/"):
            return body.endswith(("}", "]", "```")) and _asks_for("json", request)
        if not part.is_grade or part.name.endswith(_OPEN_ENDED):
            return False
        is_alone = body == reply.strip() and _is_left_open(part, request)
        return part.name == _MARKED or _asks_for(f"{part.name}:", request) or is_alone

    return body if any(map(was_asked_for, parts_of(form, body))) else None


def json_number(digits: str) -> float:
    """1.0 is 1."""
    return int(number) if (number := float(digits)).is_integer() else number


def _request(form: Form) -> _Request:
    if not isinstance(form, Question):
        return _Request()
    system = (turn.text for turn in form.turns if turn.role == "system")
    chat = form.chat
    schemas = encode((chat.response_format, chat.tools)) if chat and (chat.response_format or chat.tools) else b""
    return _Request((form.text, form.instruction, *system), schemas)


@lru_cache(maxsize=256)  # a discussion compares the same few answers in every round and tally
def _parts(answer: str, request: _Request) -> frozenset[Part]:
    with suppress(RecursionError):
        value = _json_in(answer, request)
        return frozenset(_line_parts(answer, request) if value is None else _json_parts(value, "", request))
    return frozenset()


def _json_in(answer: str, request: _Request) -> Any:
    """Return the JSON that an answer is, or holds where JSON was asked for. Tool calls go by their names."""
    with suppress(ValueError):
        if request.schemas and all(calls := [_CALL.fullmatch(line) for line in answer.split("\n")]):
            return [{f"{call[1]} call": json.loads(call[2], parse_float=json_number)} for call in calls if call]
        if start := _JSON_START.search(answer):
            value, end = json.JSONDecoder(parse_float=json_number, strict=False).raw_decode(answer, start.end())
            is_all = start.start() == 0 and not answer[end:].strip("`\n\r ")
            has_more = "```" in answer[: start.start()] or answer.count("```") > 2 or _JSON_START.search(answer, end)
            if is_all or (_asks_for("json", request) and not has_more):  # beside code, JSON is only its sample
                return value
    return None


def _json_parts(value: Any, path: str, request: _Request, weight: int = 0) -> Iterator[Part]:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = {str(place): item for place, item in enumerate(value)}
    if isinstance(value, dict) and value:
        weight = max(weight, *(_weight(name, held) for name, held in value.items()))
        kept = {name: held for name, held in value.items() if not _explains(name, held, weight, request)}
        for name, held in (kept or value).items():
            yield from _json_parts(held, f"{path}/{name}", request, weight)
    else:
        is_grade, written = _weight(path.rpartition("/")[2], value) > 0, json.dumps(value, ensure_ascii=False)
        if is_grade and not request.schemas:  # nothing says whether it is `"Pass": "False"` or `"pass": false`
            path, written = path.casefold(), written.casefold().strip('"')
        yield Part(path, written, is_grade)


def _line_parts(answer: str, request: _Request) -> list[Part]:
    """Read the `KEY: value` lines that close an answer, or else a grade that was asked for, wherever it stands."""
    lines, has_code = [line for line in answer.split("\n") if line.strip()] or [""], "```" in answer

    def decides(part: Part) -> bool:
        if _explains(part.name, part.value, _NAMED_GRADE, request):
            return False
        if part.is_grade:  # a film's `Rating: PG` or a manifest's `label: web` judges nothing
            is_meant = f"{part.name.upper()}:" in answer or any(map(_ASKS_FOR_A_JUDGEMENT.search, request.texts))
            is_open_ended = has_code or part.name.endswith(_OPEN_ENDED)
            return bool(_mentions(f"{part.name}:", request.texts)) or (is_meant and not is_open_ended)
        return not has_code and _is_left_open(part, request)

    def belongs(part: Part | None) -> bool:
        return part is not None and (decides(part) or _explains(part.name, part.value, _NAMED_GRADE, request))

    closing = {part.name: part for part in [*takewhile(belongs, map(_labelled, reversed(lines)))][::-1] if part}
    if any(map(decides, closing.values())):
        weight = max(_weight(part.name, part.value) for part in closing.values())
        parts = [part for part in closing.values() if not _explains(part.name, part.value, weight, request)]
        head = parts[0].name.rpartition(" ")[2]
        if len(parts) == 1 and parts[0].is_grade and _mentions(f"{head}:", request.texts):
            return [parts[0]._replace(name=head)]  # `Final grade:` and `So GRADE:` are the `GRADE:` that was asked for
        return parts
    first = _labelled(lines[0])
    if first and first.is_grade and _mentions(f"{first.name}:", request.texts):
        return [first]
    last = lines[-1].strip(" *.\r")
    if any(_ASKS_FOR_A_LINE.search(text) and (f'"{last}"' in text or f"'{last}'" in text) for text in request.texts):
        return [_line_part(_MARKED, last)] if last.isalpha() else []
    return _marked_grade(answer, request)


def _marked_grade(answer: str, request: _Request) -> list[Part]:
    """Read `so GRADE: I`, `[[A]]`, `[RESULT] 4` or `<score>4</score>`. A reply that has two has none."""
    asked, found = "\n".join(request.texts).casefold(), set()
    for mark, key, value in set(_MARKED_GRADE.findall(answer)):
        part, shown = _line_part(key.lower() or _MARKED, value), f"[[{value}]]" if mark == "[" else mark
        if (_is_left_open(part, request) or _asks_for(f"{key}:", request)) if key else shown.casefold() in asked:
            found.add(part)
    return list(found) if len(found) == 1 else []


def _labelled(line: str) -> Part | None:
    found = _LINE.fullmatch(unicodedata.normalize("NFKC", line).replace("**", "").replace("`", "").strip())
    return _line_part(_words(found[1]), found[2]) if found else None


def _line_part(name: str, value: str) -> Part:
    """A grade's brackets and gloss are set aside, as in `[[4]]` and `I (incorrect)`. `Paris (Texas)` has none."""
    if name.endswith(("grade", "score", "rating", "verdict")):  # but a winner may be St. Louis
        value = _GOES_ON.split(value, 1)[0]
    glossed = _GRADE.fullmatch(name) and not name.endswith(_OPEN_ENDED) and _GLOSSED.fullmatch(value)
    value = (glossed[1] if glossed else value.removesuffix(".")).casefold().removesuffix(".0")
    return Part(name, value, _weight(name, value) > 0)


def _weight(name: str, value: object) -> int:
    """Return 0 for a value that is no grade."""
    is_short = isinstance(value, int | float) or (isinstance(value, str) and len(value) <= _LONGEST_GRADE)
    is_named = is_short and _GRADE.fullmatch(words := _words(name)) and not _SURENESS.fullmatch(words)
    return _NAMED_GRADE if is_named else _BOOLEAN if isinstance(value, bool) else 0


def _explains(name: str, value: object, weight: int, request: _Request) -> bool:
    """Whether a value is about the member's answer, and no part of it."""
    words = _words(name)
    if _SURENESS.fullmatch(words):
        return True
    if isinstance(value, dict):  # a reason in sections, unless they hold marks or flags
        return bool(_REASON.fullmatch(words)) and all(isinstance(section, str) for section in value.values())
    if isinstance(value, int | float) or not any(n.fullmatch(words) for n in (_REASON, _REMARK, _ASIDE)[: weight + 1]):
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
