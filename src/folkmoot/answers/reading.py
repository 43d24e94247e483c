"""Read a member's answer from its reply, by the answer's type."""

import re
from contextlib import suppress
from functools import partial

from folkmoot.answers import booleans, choices, expressions, markers, numbers, phrases
from folkmoot.answers.asking import choice_text
from folkmoot.answers.fields import UNKNOWN, field_texts
from folkmoot.answers.markers import ANSWER, COLON, FINAL, GRADE, HEADING, MARKER, Rank, Statement, json_key
from folkmoot.answers.options import by_name
from folkmoot.answers.patterns import pattern
from folkmoot.answers.phrases import WINDOW, Unclear, first_sentence, plain
from folkmoot.answers.quotes import labelled_last_line, own_turn
from folkmoot.answers.refusals import is_refusal
from folkmoot.answers.restatement import without_echo
from folkmoot.answers.texts import read_text, undecorated
from folkmoot.answers.trust import read_reply
from folkmoot.core import Answer, Form, Question

Value = str | list[str]

_PLAIN_WORDS = pattern(r"[^\W_]+(?:[ -][^\W_]+){0,5}")
_LEAD_IN = pattern(rf"\A(?:[\s*]|(?<=\n)> )*(?:```\w*\n)?\s*(?:(?:{ANSWER}|{HEADING}){COLON}\s*){{0,3}}", re.I)
_ANSWER_KEY, _HEADING_KEY = json_key(f"{FINAL}|{ANSWER}"), json_key(HEADING)
_GRADES = pattern(rf"{GRADE}|rate|give|\[\[", re.IGNORECASE)
_HEADED = pattern(r"""(?:^|[{,])[-#\s"']{0,9}([^\W\d][\w -]{0,30})["']? ?: ?("[^"\n]{1,80}"|[^\n,}]{1,80})""", re.M)


def read_answer(form: Form, text: str) -> Answer | None:
    """Return the answer that a reply gives as its own, or None if it gives no single readable one."""
    reply = own_turn(text)
    last_line = labelled_last_line(reply, f"{MARKER}: ") or ""
    if form.answer_type == "fields":
        texts = field_texts(tuple(field.name for field in form.fields), reply, last_line)
        answers = {field.name: read_value(field, texts.get(field.name, "")) for field in form.fields}
        return answers if any(answer is not None for answer in answers.values()) else None
    try:
        answer = _clean(form, last_line) or (read_text(reply) if form.answer_type == "text" else _read(form, reply))
    except Unclear:
        return None
    if form.answer_type != "text" or (isinstance(form, Question) and form.chat):
        return answer  # in a chat, a refusal is a reply that the user has to get
    if not isinstance(answer, str) or is_refusal(answer, marked=not reply.startswith(answer)):
        return None
    return without_echo(form.text, answer) if isinstance(form, Question) else answer


def read_value(form: Form, text: str) -> Value | None:
    """Read a text that is meant as the answer and nothing else."""
    if text.strip() not in ("", UNKNOWN, "null"):
        with suppress(Unclear):
            return undecorated(text) if form.answer_type == "text" else _given(form, text, depth=1)
    return None


def _clean(form: Form, value: str) -> Value | None:
    """Accept a value that is already written the way that we would write it."""
    match form.answer_type:
        case "choice":
            return None if choice_text(form, value) is None else value
        case "labels":
            return choices.stated_labels(form, value) if value else None
        case "boolean":
            return booleans.WORDS.get(value.lower())
    return value if (_PLAIN_WORDS if form.answer_type == "text" else numbers.CANONICAL).fullmatch(value) else None


def _read(form: Form, reply: str, depth: int = 0) -> Value | None:
    key = _ANSWER_KEY if "{" in reply and _ANSWER_KEY.search(reply) else _HEADING_KEY
    stated, unmarked = partial(_statement, form, depth), partial(_unmarked, form)
    return read_reply(reply, markers.ANSWER_MARKERS, key, stated, unmarked) if depth < 3 else None


def _statement(form: Form, depth: int, said: Statement) -> Value | None:
    after = said.after[:WINDOW]
    if said.marker.startswith("\\"):
        parts = expressions.boxed_parts(said.before, after)
        if form.answer_type == "math":
            return expressions.tidy(", ".join(parts))
        value = _stated(form, ", ".join(parts))
        if value is None and form.answer_type == "number" and parts[0].strip():
            raise Unclear
        return value
    if form.answer_type == "number" and _GRADES.search(said.marker):
        after = numbers.without_denominator(plain(after).lstrip(" \n["))
    if said.rank <= Rank.SUMMARY:
        value = _given(form, after, depth + 1)
        return expressions.in_words(after) if not value and form.answer_type == "math" else value
    value = _stated(form, after)
    # Any critique may use such words in passing: "No. The right answer is yes", "The answer is correct, but".
    if value and said.rank == Rank.PHRASE and (form.answer_type == "boolean" or by_name(form)):
        opening = _alone(form, first_sentence(said.before))
        if opening not in (None, value) or phrases.CONTRAST.search(after):
            raise Unclear
    return value


def _given(form: Form, text: str, depth: int) -> Value | None:
    """Read what stands in the place of the answer: a value, or a passage that states one."""
    if (value := _clean(form, text)) is not None:
        return value
    passage = _LEAD_IN.sub("", text.strip())
    if passage.startswith("{") and '":' in passage:
        return _read(form, passage, depth)
    if "\\boxed" not in first_sentence(passage[:WINDOW]) and (value := _stated(form, text[:WINDOW])) is not None:
        return value
    value = _read(form, passage if "\\boxed" in passage else passage.partition("\n\n")[0], depth)
    is_sentence = value is None and form.answer_type in ("number", "math")
    return _concluded(form, first_sentence(plain(passage[:WINDOW]))) if is_sentence else value


def _stated(form: Form, text: str) -> Value | None:
    """Read the value that a text opens with."""
    text = plain(_LEAD_IN.sub("", text)).partition("</")[0].strip()
    line = expressions.on_one_line(text).partition("\n")[0].strip()
    match form.answer_type:
        case "choice":
            return choices.stated_choice(form, line)
        case "number":
            return numbers.stated_number(line)
        case "math":
            return expressions.stated_expression(line)
        case "boolean":
            return booleans.stated_boolean(line)
    return choices.stated_labels(form, text)


def _unmarked(form: Form, own: str) -> Value | None:
    """Read prose with no statement. Its first line, its close and any headed value must all agree."""
    text = expressions.on_one_line(plain(phrases.without_sign_off(own)).strip())
    lines, (*earlier, last) = text.split("\n"), phrases.sentences(text) or [""]
    if not last or phrases.REFUSAL.search(last):
        return None
    # "Toxicity: high" counts where the value is a name, or the question uses that heading.
    asked = f" {form.instruction} {form.text}".casefold() if isinstance(form, Question) else ""
    alone = [value for name, value in _HEADED.findall(text) if by_name(form) or f" {name.casefold()}" in asked]
    if form.answer_type != "math":
        alone += [lines[0], lines[-1], *([last] if form.answer_type == "boolean" else [])]
    elif (len(lines) == 1 and "…" not in text) or lines[-1][:1] + lines[-1][-1:] in ("$$", "\\]"):
        alone.append(lines[-1])
    if form.answer_type == "number" and earlier and numbers.without_denominator(lines[0]) != lines[0]:
        return None  # above a critique, "8/10" is no fraction
    values = [_alone(form, line) for line in dict.fromkeys(alone)]
    if not earlier or last.endswith((".", "!", "。", ")", "]", "$")):  # or else it broke off
        values.append(_concluded(form, last, " ".join(earlier)))
    value = next((value for value in values if value is not None), None)
    if value is not None and form.choices:
        values += [_alone(form, line) for line in lines[-30:]]  # it may only go through the options
    return value if all(other in (None, value) for other in values) else None


def _alone(form: Form, line: str) -> Value | None:
    """Read a line that is a value, with no marker before it."""
    line = plain(line).strip('# \r"')
    if not phrases.bare(line) or line.endswith(("?", ":")) or (form.answer_type == "boolean" and line[1:] in ("", ".")):
        return None
    if form.answer_type == "choice":
        return choices.bare_choice(form, line)
    is_prose = form.answer_type in ("number", "math") and expressions.first_word(line)
    return None if is_prose or (form.answer_type == "number" and "=" in line) else _stated(form, line)


def _concluded(form: Form, sentence: str, earlier: str = "") -> Value | None:
    """Read a closing sentence. After others, one that draws no conclusion may hold any number."""
    if form.answer_type == "choice":
        return choices.concluded_choice(form, sentence, earlier)
    if form.answer_type == "boolean":
        return booleans.concluded_boolean(sentence)
    if form.answer_type == "labels" or (earlier and not phrases.CONCLUDES.search(sentence)):
        return None
    is_number = form.answer_type == "number"
    return numbers.stated_number(sentence, in_prose=True) if is_number else expressions.concluded_expression(sentence)
