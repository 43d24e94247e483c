"""The answer type `text`, in which any words at all might be the answer, or a refusal."""

import ast
import re
import unicodedata
import warnings
from contextlib import suppress
from functools import lru_cache, partial

from folkmoot.answers.answer_type import AnswerType, after_working
from folkmoot.answers.markers import ANSWER, FINAL, TEXT_MARKERS, Statement, json_key, statements
from folkmoot.answers.numbers import exact_number, stated_number
from folkmoot.answers.parts import same_parts
from folkmoot.answers.phrases import WINDOW, Unclear, pattern, same_width, sentences, without_sign_off
from folkmoot.answers.quotes import own_words, set_off
from folkmoot.answers.reading import EXPLANATION, Value, json_statement, most_trusted
from folkmoot.core import Answer, Form, Question

LONG_WORDS = 15
LONG_CHARACTERS = 300

_MARKS_TEXT = pattern(rf"{FINAL}|<answer>", re.IGNORECASE)
_KEY = json_key(f"{FINAL}|{ANSWER}")
_CITED_MARKER = pattern(rf"member \d[^\n]{{0,200}}\s{{0,4}}{FINAL}\W{{0,3}}:", re.IGNORECASE)
_ANSWER_IS = pattern(r"(?i)[*# ]*(?:answer\**:\**|(?:so,? |th\w+, )?(?:the|my) (?:final |correct )?answer is:?) (.+)")
_WRAPPED = pattern(
    r"\*\*(.+)\*\*|\*([^*]+)\*|\$([^$]+)\$|\\\((.+)\\\)|\\(?:boxed|text|textbf)\{(.+)\}|```\w*\n([^\n]+)\n```|`([^`]+)`"
)
_PLACEHOLDER = pattern(r"[<\[](?:your |the |final )*answer(?: here)?[>\]]|\.{3}|…", re.IGNORECASE)
_STRING = pattern(r"""'(.*)'|"(.*)"|“(.*)”""", re.DOTALL)
_VERBATIM = pattern(r"""(```.*?```|`[^`\n]+`|"[^"\n]*"|(?<!\w)'[^'\n]*'(?!\w))""", re.DOTALL)
_CODE = pattern(
    r"\w\(|\w\[|\w_\w|[{}]|[=!<>]=|\w ?= ?\S|->|::|\\"
    r"|(?:^| )(?:--?[A-Za-z]|\.{0,2}/\w)|^\[.*\]$|^(?:def|class|import|SELECT) "
)
_AMOUNT = pattern(r"(0|-?[1-9]\d*(?:,\d{3})*)(?:\.0+)?\.?")  # 007, 3.10 and 1/2 may be a code, a version and a date
# A capital A may be a name: a blood group, a key, a grade.
_ARTICLE = pattern(r"^(?:(?i:the|an)|a) +(?=\S)")
_UNSPACED_SCRIPT = pattern(r"[\u0e00-\u0e7f\u3040-\u9fff]")
_PLAIN_WORDS = pattern(r"[^\W_]+(?:[ -][^\W_]+){0,5}")
_APOLOGY = (
    r"(?i:(?:(?:i'm |i am )?(?:(?:so|very|really) )?sorry|i apologi[sz]e|(?:my )?apologies|unfortunately|i'm afraid"
    r"|as an ai[\w ]{0,30}|lo siento|(?:je suis )?désolée?|(?:es )?tut mir leid|desculpe|извините|很?抱歉|对不起)"
    r"[,.! ]*(?:(?:but|pero|mais|aber|mas|но) |但是?)?){0,2}"
)
# Letter case counts from here on, because "I Can't Help Myself" is a song.
_DECLINES = (
    r"(?:[Ii](?: can ?not| can't| won't| will not|(?:'m| am) (?:unable|not able) to)(?: be able to)?"
    r" (?:help|assist|answer|provide|comply|fulfill?|determine|share|discuss|do|give|say|tell)"
    r"|[Ii] (?:(?:must|have to) decline|(?:don't|do not) (?:know|have (?:\w+ ){0,2}(?:information|access|context)))"
    r"|[Nn]o puedo (?:ayudar|responder)\w*|[Jj]e ne peux pas (?:vous |t')?(?:aider|répondre)"
    r"|[Ii]ch kann [\w ]{0,30}nicht (?:helfen|beantworten)|[Nn]ão posso (?:ajudar|responder)"
    r"|[Яя] не могу (?:помочь|ответить))\b|我(?:无法|不能)(?:回答|提供|帮助|协助)"
)
_REFUSAL = pattern(rf"{_APOLOGY}(?:{_DECLINES})")
_THE_TASK = pattern(r"(?: (?:you|with|that|this|the|your|an|it|request|question|answer|information))*[.!]?")
_ANSWERS_ANYWAY = pattern(r"\b(?:but|however|though)\b(?!,? (?:I can|I'm happy|I'd be|if you|feel free))", re.I)

_LONGEST_ECHO = 200
_ASKS_FOR_A_THING = pattern(r"(?:^|, )(?:\w+ )?(?:what|which|who|where|when)\b", re.IGNORECASE)
_ASKS_FOR_A_COUNT = pattern(r"\bhow many\b", re.IGNORECASE)
_COPULA = pattern(r" (?:is|are|was|were) ")
_WORD = pattern(r"\d[\d,]*(?:\.\d+)?|[^\W\d]+|[^\w\s.,'’]")
_FILLER = frozenset(
    ("the", "a", "an", "of", "in", "s", "is", "are", "was", "were", "has", "have", "had", "there", "number", "total")
)
_HEDGE = pattern(r"(?:not|no|never|either|neither|un\w+|probably|perhaps)\b")


class Text(AnswerType):
    description = "a few words"
    free_text = True
    _asked_for = (
        "your answer, complete in itself. Where a name, a number or a few words answer the"
        " question, write only those there; otherwise write the whole answer there, at any length."
    )

    def same(self, form: Form, a: str, b: str) -> bool:
        return same_text(a, b) or same_parts(form, a, b)

    def read(self, form: Form, reply: str) -> Answer | None:
        answer = super().read(form, reply)
        if isinstance(form, Question) and form.chat:
            return answer  # in a chat, a refusal is a reply that the user has to get
        if not isinstance(answer, str) or is_refusal(answer, marked=not reply.startswith(answer)):
            return None
        return without_echo(form.text, answer) if isinstance(form, Question) else answer

    def _reference(self, form: Form, cell: object, text: str) -> Value | None:
        return worked if exact_number(worked := after_working(text)) else text

    def _clean(self, form: Form, value: str) -> Value | None:
        return value if _PLAIN_WORDS.fullmatch(value) else None

    def _read(self, form: Form, reply: str, depth: int = 0) -> Value | None:
        return read_text(reply)

    def _given(self, form: Form, text: str, depth: int) -> Value | None:
        return undecorated(text)


def read_text(reply: str) -> str | None:
    """Return what follows the last marker of the member's own, a JSON reply's answer, or else the whole reply."""
    own = own_words(reply) if _MARKS_TEXT.search(reply) else ""
    said = statements(reply, own, TEXT_MARKERS)
    if in_json := json_statement(reply, _KEY, said):
        return _json_text(in_json.after, reply)
    if said:  # what follows the last marker is the answer, and so takes nothing back
        last = min(reversed(said), key=lambda statement: statement.rank)
        best = most_trusted(own[: last.end], said, partial(_marked_text, reply))
        return best[0] if best else None
    if own and (inside := set_off(reply)) and _MARKS_TEXT.match(line := inside.rpartition("\n")[2]):
        return read_text(line)
    last_line = _ANSWER_IS.fullmatch(reply.rpartition("\n")[2][:WINDOW])
    answer = last_line[1] if last_line and not is_long_text(last_line[1]) else reply
    return None if own and _CITED_MARKER.search(reply) else undecorated(answer)


def _marked_text(reply: str, statement: Statement) -> str | None:
    answer = re.split("</(?:final_)?answer>", reply[statement.end :])[0]
    line, _, below = (part.strip() for part in answer.strip().partition("\n"))
    is_remark = EXPLANATION.match(below) or _MARKS_TEXT.search(below.partition("\n")[0])
    if not below or (is_remark and not is_long_text(line) and not line.endswith(":") and "```" not in line):
        answer = line.removeprefix("> ") if answer.lstrip(" *").startswith("\n") else line
    if reply[max(0, statement.start - 2) : statement.end].count("**") % 2:
        answer = answer.replace("**", "", 1)  # the bold opened before the marker
    return undecorated(answer)


def _json_text(value: str, reply: str) -> str | None:
    if not value:
        # A blank is no answer, unless the reply has reasoned its way to an empty string.
        return "''" if re.search("empty|''", reply) else None
    if value != value.strip() and "\n" not in value:
        return repr(value)  # only quotes keep its outer spaces
    return None if value == "null" else value.strip() or None


def undecorated(answer: str) -> str | None:
    """Strip a short answer of its bold, box and sign-off. A long one stays as it was written."""
    answer = answer.strip()
    short = without_sign_off(answer) if len(answer) < WINDOW else answer
    if is_long_text(short):
        return answer
    while wrapped := _WRAPPED.fullmatch(short.removesuffix(".")):
        inside = wrapped[wrapped.lastindex or 0].strip()
        if "**" in inside or inside.find("}") < inside.find("{"):
            break
        short = inside
    return None if _PLACEHOLDER.fullmatch(short) else short or None


def is_long_text(text: str) -> bool:
    if len(text) > LONG_CHARACTERS:
        return _literal(text) is None
    words = len(text.split()) + (0 if text.isascii() else len(_UNSPACED_SCRIPT.findall(text)) // 2)
    return words >= LONG_WORDS and (text[0] not in "[({" or _literal(text) is None)


@lru_cache(maxsize=256)  # a discussion compares the same few answers in every round and tally
def same_text(a: str, b: str) -> bool:
    a, b = a.strip(), b.strip()
    if a == b or max(len(a), len(b)) > 10 * WINDOW:
        return a == b
    strings = _string(a), _string(b)
    if strings != (None, None):
        # A model that is asked for a string often leaves off the quotes.
        left, right = strings[0] or {a, a.removesuffix(".")}, strings[1] or {b, b.removesuffix(".")}
        return bool(left & right)
    if (literal := _literal(a)) is not None and literal == _literal(b):
        return True
    if (x := _AMOUNT.fullmatch(a)) and (y := _AMOUNT.fullmatch(b)):
        return x[1].replace(",", "") == y[1].replace(",", "")
    if any(_CODE.search(_VERBATIM.sub("x", text)) or text[:1] == text[-1:] == "`" for text in (a, b)):
        return a.strip("`").removesuffix(".") == b.strip("`").removesuffix(".")
    return _prose(a) == _prose(b) or _prose(_ARTICLE.sub("", a)) == _prose(_ARTICLE.sub("", b))


def _string(text: str) -> set[str] | None:
    """Return what a quoted text may stand for: its contents as written, and with escapes undone."""
    quoted = _STRING.fullmatch(text.removesuffix("."))
    if quoted is None:
        return None
    value = _evaluated(quoted[0])
    return {quoted[quoted.lastindex or 0], *([value] if isinstance(value, str) else [])}


def _literal(text: str) -> str | None:
    """Return one spelling for all the ways to write a Python or JSON container."""
    value = _evaluated(text.removesuffix(".")) if text.startswith(("[", "(", "{")) else None
    if isinstance(value, dict | set):
        return type(value).__name__ + repr(sorted(map(repr, value.items() if isinstance(value, dict) else value)))
    return repr(value) if isinstance(value, list | tuple) else None


def _evaluated(source: str) -> object:
    if len(source) > WINDOW:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # about odd escapes in the model's text
            return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
        return None


def _prose(text: str) -> list[str]:
    text = same_width(unicodedata.normalize("NFC", text))
    parts = _VERBATIM.split(text[:-1] if text[1:].endswith((".", "。")) else text)
    parts[::2] = [" ".join(part.casefold().split()) for part in parts[::2]]
    parts[0] = re.sub(r"^\((\w)\)$", r"\1", parts[0])
    parts[::2] = [re.sub(r"(?<!\d) | (?!\d)", "", part) for part in parts[::2]]
    return parts


def is_refusal(answer: str, marked: bool) -> bool:
    """Say whether a short text only declines. A marked one may be a translation, so it must name nothing else."""
    text = same_width(answer) if len(answer) <= LONG_CHARACTERS else ""
    if not (opening := _REFUSAL.match(text)):
        return False
    return bool(_THE_TASK.fullmatch(text, opening.end())) if marked else not _ANSWERS_ANYWAY.search(text, opening.end())


def without_echo(question: str, answer: str) -> str:
    """Make "The capital of Peru is Lima." into "Lima", and "Eight sheep are left." into "8". English only."""
    if len(answer) > _LONGEST_ECHO or " " not in answer or len(question) > WINDOW or len(sentences(answer)) != 1:
        return answer
    asking = [sentence for sentence in sentences(question) if sentence.endswith("?")]
    if len(asking) != 1:
        return answer
    sentence = answer.removesuffix(".")
    if _ASKS_FOR_A_COUNT.search(asking[0]):
        # With two things to count, "8 apples" and "8 pears" would both come to 8.
        return answer if re.search(r"\b(?:and|or)\b", asking[0]) else _count(question, sentence) or answer
    return (_ASKS_FOR_A_THING.search(asking[0]) and _new_side(asking[0], sentence)) or answer


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.casefold()) if word not in _FILLER]


def _count(question: str, sentence: str) -> str | None:
    known = set(_words(question))
    with suppress(Unclear):
        numbers = [word for word in _words(sentence) if stated_number(word)]
        if len(numbers) == 1 and set(_words(sentence)) - set(numbers) <= known - {"not", "no", "more", "less", "-"}:
            return stated_number(numbers[0])
    return None


def _new_side(question: str, sentence: str) -> str | None:
    """Return the side of "X is Y" that the question does not hold already."""
    sides, known = _COPULA.split(sentence), set(_words(question))
    if len(sides) != 2 or _HEDGE.match(sides[1]):
        return None
    old = [bool(words) and words <= known for words in (set(_words(side)) for side in sides)]
    new = sides[old[0]]
    return new if old[0] != old[1] and _words(new) and new.casefold() not in ("it", "this", "that", "they") else None
