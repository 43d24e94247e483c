"""Find the place in a reply where a value stands. What a value looks like is left to each answer type."""

import re
from functools import partial

from folkmoot.answers import expressions, markers, phrases
from folkmoot.answers.markers import ANSWER, COLON, FINAL, HEADING, Rank, Statement, json_key
from folkmoot.answers.patterns import pattern
from folkmoot.answers.phrases import WINDOW, Unclear, first_sentence, plain
from folkmoot.answers.trust import read_reply
from folkmoot.core import Form, Question

Value = str | list[str]

_LEAD_IN = pattern(rf"\A(?:[\s*]|(?<=\n)> )*(?:```\w*\n)?\s*(?:(?:{ANSWER}|{HEADING}){COLON}\s*){{0,3}}", re.I)
_ANSWER_KEY, _HEADING_KEY = json_key(f"{FINAL}|{ANSWER}"), json_key(HEADING)
_HEADED = pattern(r"""(?:^|[{,])[-#\s"']{0,9}([^\W\d][\w -]{0,30})["']? ?: ?("[^"\n]{1,80}"|[^\n,}]{1,80})""", re.M)


class Reader:
    _is_a_word = False  # one that prose also uses in passing

    def _value(self, form: Form, line: str) -> Value | None:
        """Read the value that a line opens with."""
        raise NotImplementedError

    def _clean(self, form: Form, value: str) -> Value | None:
        """Accept a value that is already written the way that we would write it."""
        return None

    def _concluded(self, form: Form, sentence: str, earlier: str = "") -> Value | None:
        """Read a closing sentence."""
        return None

    def _by_name(self, form: Form) -> bool:
        return False

    def _edges(self, lines: list[str], sentences: list[str]) -> list[str] | None:
        """Return the places in unmarked prose where a value may stand alone, or None if it is not to be read."""
        return [lines[0], lines[-1]]

    def _read(self, form: Form, reply: str, depth: int = 0) -> Value | None:
        key = _ANSWER_KEY if "{" in reply and _ANSWER_KEY.search(reply) else _HEADING_KEY
        stated, unmarked = partial(self._statement, form, depth), partial(self._unmarked, form)
        return read_reply(reply, markers.ANSWER_MARKERS, key, stated, unmarked) if depth < 3 else None

    def _statement(self, form: Form, depth: int, said: Statement) -> Value | None:
        if said.marker.startswith("\\"):
            return self._boxed(form, expressions.boxed_parts(said.before, said.after[:WINDOW]))
        return self._marked(form, depth, said, said.after[:WINDOW])

    def _boxed(self, form: Form, parts: list[str]) -> Value | None:
        return self._stated(form, ", ".join(parts))

    def _marked(self, form: Form, depth: int, said: Statement, after: str) -> Value | None:
        if said.rank <= Rank.SUMMARY:
            return self._given(form, after, depth + 1)
        value = self._stated(form, after)
        # Any critique may use such words in passing: "No. The right answer is yes", "The answer is correct, but".
        if value and said.rank == Rank.PHRASE and (self._is_a_word or self._by_name(form)):
            opening = self._alone(form, first_sentence(said.before))
            if opening not in (None, value) or phrases.CONTRAST.search(after):
                raise Unclear
        return value

    def _given(self, form: Form, text: str, depth: int) -> Value | None:
        """Read what stands in the place of the answer: a value, or a passage that states one."""
        if (value := self._clean(form, text)) is not None:
            return value
        passage = _LEAD_IN.sub("", text.strip())
        if passage.startswith("{") and '":' in passage:
            return self._read(form, passage, depth)
        is_boxed = "\\boxed" in first_sentence(passage[:WINDOW])
        if not is_boxed and (value := self._stated(form, text[:WINDOW])) is not None:
            return value
        return self._in_passage(form, passage, depth)

    def _in_passage(self, form: Form, passage: str, depth: int) -> Value | None:
        return self._read(form, passage if "\\boxed" in passage else passage.partition("\n\n")[0], depth)

    def _stated(self, form: Form, text: str) -> Value | None:
        return self._value(form, expressions.on_one_line(opening_of(text)).partition("\n")[0].strip())

    def _unmarked(self, form: Form, own: str) -> Value | None:
        """Read prose with no statement. Its first line, its close and any headed value must all agree."""
        text = expressions.on_one_line(plain(phrases.without_sign_off(own)).strip())
        lines, sentences = text.split("\n"), phrases.sentences(text) or [""]
        *earlier, last = sentences
        if not last or phrases.REFUSAL.search(last) or (edges := self._edges(lines, sentences)) is None:
            return None
        # "Toxicity: high" counts where the value is a name, or the question uses that heading.
        asked = f" {form.instruction} {form.text}".casefold() if isinstance(form, Question) else ""
        alone = [v for name, v in _HEADED.findall(text) if self._by_name(form) or f" {name.casefold()}" in asked]
        values = [self._alone(form, line) for line in dict.fromkeys(alone + edges)]
        if not earlier or last.endswith((".", "!", "。", ")", "]", "$")):  # or else it broke off
            values.append(self._concluded(form, last, " ".join(earlier)))
        value = next((value for value in values if value is not None), None)
        if value is not None and form.choices:
            values += [self._alone(form, line) for line in lines[-30:]]  # it may only go through the options
        return value if all(other in (None, value) for other in values) else None

    def _alone(self, form: Form, line: str) -> Value | None:
        line = plain(line).strip('# \r"')
        return self._bare(form, line) if phrases.bare(line) and not line.endswith(("?", ":")) else None

    def _bare(self, form: Form, line: str) -> Value | None:
        """Read a line that is a value, with no marker before it."""
        return self._stated(form, line)


def opening_of(text: str) -> str:
    return plain(_LEAD_IN.sub("", text)).partition("</")[0].strip()
