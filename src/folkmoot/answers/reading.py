"""Choose which of a reply's statements to trust, for answers and ballots alike.

1. The member's own last line in the form that was asked for.
2. Its JSON, or a line under another heading.
3. A phrase such as "the answer is", or a box.
4. With none of these, a value that stands alone, or that the closing sentence comes to.

Whatever is unreadable at its rank, or in doubt, is Unclear: a wrong reading costs more than a repair request.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from folkmoot.answers import expressions, phrases
from folkmoot.answers.markers import (
    ANSWER,
    ANSWER_MARKERS,
    COLON,
    ENDS_LABEL,
    FINAL,
    HEADING,
    OPENS,
    Rank,
    Statement,
    json_key,
    json_value,
    statements,
)
from folkmoot.answers.phrases import REFUSAL, WINDOW, Unclear, first_sentence, pattern, plain
from folkmoot.answers.quotes import is_cited, own_words, set_off
from folkmoot.core import Form, Question

Value = str | list[str]

_LEAD_IN = pattern(rf"\A(?:[\s*]|(?<=\n)> )*(?:```\w*\n)?\s*(?:(?:{ANSWER}|{HEADING}){COLON}\s*){{0,3}}", re.I)
_ANSWER_KEY, _HEADING_KEY = json_key(f"{FINAL}|{ANSWER}"), json_key(HEADING)
_HEADED = pattern(r"""(?:^|[{,])[-#\s"']{0,9}([^\W\d][\w -]{0,30})["']? ?: ?("[^"\n]{1,80}"|[^\n,}]{1,80})""", re.M)

T = TypeVar("T")
Stated = Callable[[Statement], T | None]

_REASONS = "explanation|reason(?:ing)?|rationale|justification|critique|feedback|comments?|notes?"
EXPLANATION = pattern(rf"{OPENS}(?:{_REASONS}){ENDS_LABEL}", re.IGNORECASE | re.MULTILINE)
_SECOND_THOUGHTS = (
    r"(?:wait|actually|sorry|oops|hmm+|hold on|on (?:a )?(?:second|closer|reflection|re\w+ing)|correction|edit(?=:)"
    r"|re-?(?:check|comput|calculat|read|consider|vis)\w*|(?:scratch|strike) that|looking again|let me (?:re|corr)\w*"
    r"|i (?:was wrong|made an? (?:mistake|error)|mis\w+|forgot|meant|take that back)|that(?:'s| is| was) wrong"
    r"|(?:no|nope|nein|non)(?=(?:,|!| -|—) ?(?:(?:it's |it is |option )?\S{1,20}\r?$|it(?:'s| is) (?-i:[A-Z\d]+)\b"
    r"|(?:the|my) (?:\w+ )?answer is))|or rather|warte|moment|espera|attendez|等等|不对)(?![a-z])"
)
_RETRACTS = pattern(rf"{OPENS}(?:(?:but|no|oh|ah),? )?{_SECOND_THOUGHTS}", re.IGNORECASE | re.MULTILINE)
_RECONSIDERS = pattern(rf"(?<![a-z]){_SECOND_THOUGHTS}", re.IGNORECASE)
# Between two answers, these leave open which is the member's: a new question, another member's turn, a line brought in.
_ANOTHER_TURN = pattern(
    r"(?m)^[#* ]{0,6}(?:(?:Q|Question|Problem|User|Human|Frage|Pregunta|问题)(?: ?\d{1,3})?\*{0,2} ?:|\[Question\]"
    r"|…+\n(?:[^\n]+\n){0,20}[^\n]*\Z)|(?::\W{0,4}\n\s{0,9}|\([^()\n]{0,200})\Z"
)
_IN_A_QUOTATION = pattern(r"(?:…|<\w+>)\n(?:[^\n]+\n)*\Z")
# After worked examples, a model may make up the next one, or list the answers to them all.
_RUNS_ON = pattern(
    r"\n(?:(?:Q|Question):(?:[^\n]*\n){1,12}?\(?A[.)] |The following are multiple|(?:Now|Finally|Next),? [^\n]{0,60}?"
    r"(?:(?:all|other|next|previous|above) (?:of )?(?:the |these )?(?:\w+ )?(?:answers|questions?)\b|答案)"
    r"|(?<=[}`]\n)\s{0,9}#* ?(?:Question|Instruction))"
)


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
        return read_reply(reply, ANSWER_MARKERS, key, stated, unmarked) if depth < 3 else None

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
        if not last or REFUSAL.search(last) or (edges := self._edges(lines, sentences)) is None:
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


def read_reply(
    reply: str, marks: re.Pattern[str], key: re.Pattern[str], stated: Stated[T], unmarked: Callable[[str], T | None]
) -> T | None:
    """Read the statement that is most trusted. With none, read the member's own prose, or else a closing block."""
    runs_on = _RUNS_ON.search(reply)
    if runs_on and not any(mark.lastindex == Rank.ASKED and " is" not in mark[0] for mark in marks.finditer(reply)):
        reply = reply[: runs_on.start()].rstrip()
    if reply.startswith(("{", "```json")) and reply.endswith(("}", "```")) and (value := json_value(reply, key)):
        return stated(value)
    own = own_words(reply)
    said = [statement for statement in statements(reply, own, marks) if statement.after]
    if in_json := json_statement(reply, key, said):
        return stated(in_json)
    if best := most_trusted(own, said, stated):
        found, statement = best
        if statement.rank <= Rank.SUMMARY or statement.heading or "\\" in statement.marker:
            return found
        rest = _own_view(own, statement).lstrip(" *\n")  # which may come to another value, with no marker
        return found if unmarked(_edges(rest[len(first_sentence(rest[:WINDOW])) :])) in (None, found) else None
    prose = unmarked(_edges(reply if reply.startswith("{") else own))
    if prose is None and (inside := set_off(reply)) and not set_off(inside):
        return read_reply(inside, marks, key, stated, unmarked)
    return prose


def _edges(text: str) -> str:
    """Leave out the middle of a long text, with the words that the cuts fall in."""
    return text if len(text) <= 2 * WINDOW else re.sub(r"\S{0,40}\0\S*", " … ", f"{text[:WINDOW]}\0{text[-WINDOW:]}")


def json_statement(reply: str, key: re.Pattern[str], said: list[Statement]) -> Statement | None:
    """Return a key's value, if the JSON is the member's own and no labelled line outside it outranks it."""
    if (value := json_value(reply, key)) is None:
        return None
    opening, end = reply.find("{", 0, value.start), max(value.end, reply.rfind("}"))
    above = (s for s in said if s.start < opening and (s.rank != Rank.LABELLED or s.heading))
    outside = [s for s in above if reply[s.end : opening].strip() != "```json"] + [s for s in said if s.start > end]
    return None if any(s.rank != Rank.PHRASE for s in outside) or is_cited(reply, opening) else value


def most_trusted(own: str, said: list[Statement], stated: Stated[T]) -> tuple[T, Statement] | None:
    """Return the last statement of the highest rank with its value, unless the member goes on to take it back."""
    for rank in Rank:
        peers = [statement for statement in said if statement.rank == rank]
        if best := (_last_phrase if rank == Rank.PHRASE else _agreed)(peers, stated):
            break
        if peers and (rank < Rank.LABELLED or (rank == Rank.LABELLED and peers[-1].heading)):
            raise Unclear
        said = [statement for statement in said if not peers or statement > peers[-1]]  # "Answer:" may open the working
    if best is None:
        return None
    value, statement = best
    above = [peer for peer in peers if peer < statement and not _IN_A_QUOTATION.search(peer.before)]
    for earlier in {*above[:1], *above[-1:]}:
        between = own[earlier.end : statement.start]
        if _ANOTHER_TURN.search(between) and not _RECONSIDERS.search(between) and stated(earlier) not in (None, value):
            raise Unclear
    view = _own_view(own, statement)
    later = [other for other in said if statement.end <= other.start < statement.end + len(view)]
    if retraction := _RETRACTS.search(view, len(view) - len(view.lstrip(" *\r\n")) + 1):
        if mended := most_trusted(own, [s for s in later if s.end > statement.end + retraction.start()], stated):
            return mended
        raise Unclear
    if rank != Rank.ASKED and any(stated(other) not in (None, value) for other in later if other.rank > rank):
        raise Unclear
    return best


def _agreed(peers: list[Statement], stated: Stated[T]) -> tuple[T, Statement] | None:
    """A later answer replaces an earlier one. Scores and verdicts may each be of something else, so must agree."""
    rivals = [peer for peer in peers if not peer.heading][-1:] + [peer for peer in peers if peer.heading]
    values = [(value, rival) for rival in sorted(rivals) if (value := stated(rival)) is not None]
    if any(value != values[0][0] for value, _ in values):
        raise Unclear
    return values[-1] if values else None


def _last_phrase(phrases: list[Statement], stated: Stated[T]) -> tuple[T, Statement] | None:
    for phrase in reversed(phrases):
        if (value := stated(phrase)) is not None:
            return value, phrase
        if REFUSAL.search(first_sentence(phrase.after[:200])):
            raise Unclear
    return None


def _own_view(own: str, statement: Statement) -> str:
    """Return what follows a statement, up to its reasons. Those speak of the matter, and change nothing."""
    reasons = EXPLANATION.search(own, statement.end, statement.end + WINDOW)
    return own[statement.end : reasons.start() if reasons else None]
