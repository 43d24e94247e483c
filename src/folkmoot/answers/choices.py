"""The answer types `choice`, one option by its letter or its name, and `labels`, any number of them."""

import re
from functools import lru_cache
from itertools import islice
from string import ascii_uppercase

from folkmoot.answers.answer_type import AnswerType, cell_text, quoted
from folkmoot.answers.numbers import exact_number
from folkmoot.answers.options import answer_for, by_name, choice_text, names, no_labels, referred_to
from folkmoot.answers.phrases import AND, BECAUSE, DOUBT, HEDGES, OR, QUALIFIES, Unclear, bare, pattern, without_asides
from folkmoot.answers.reading import Value, opening_of
from folkmoot.core import Answer, Form, InputError

_LATEX = pattern(r"\\(?:boxed|text\w{0,6}|math\w{0,4})|\\[()\[\]]|[${}]")
_OPTION = r"(?:the |la |el |die |a |l')?(?:option|choice|letter|letra|lettre|answer|opción|alternativa)|la|el|die"
_NOT_BUT = r"not (?:option )?\(?[A-Z]\)?,? (?:but|it's|it is) (?:rather )?"
_LEAD_IN = pattern(rf"\A(?:[\s:\"'#>•→✓✔✅]|- (?!\d)|\.\.\.)*{HEDGES}(?:{_NOT_BUT})?(?:(?:{_OPTION}):? |选项)?", re.I)
_GLOSS = pattern(rf" ?\(| - | ?— ?|: |[.!;] |。|\]\]|,? {BECAUSE}\b|,? (?:but|and) not |, not | [✓✔✅❌✗]", re.I)
_TAKES_BACK = pattern(rf"\W*(?:{QUALIFIES}|{AND}\b|(?:not?|false|wrong)\W*$)", re.IGNORECASE)
_OUT_OF = pattern(r"(.{1,20}?) ?(?:(?:/|out of|of|von|de|sur) ?(\d+))?(?: (?:stars?|points?))?", re.IGNORECASE)

_LETTER = pattern(r"[(\[<\"']{0,2}([A-Za-z])(?![A-Za-z\d\u00c0-\u024f]|['.-][A-Za-z]| ?[=+^_*]|-$)[)\]>\"']{0,2}")
_NEXT_LETTER = pattern(
    rf" ?(?:[,(]? ?(?:{OR}|{AND}) ?(?:maybe |possibly |perhaps )?(?:option )?\(?[A-Z]\b"
    r"(?! (?:is|was|are|think|am|have)\b|'[a-z])"
    rf"|[,/]? ?\(?[A-Z]\)?(?:[,./]|$| (?:and|or) [A-Z]\b(?! (?:is|are)))|[^\n.]{{0,60}} {OR} \(?[A-Z]\))"
)
# After "A", "I" or a small letter, any other word shows that it is itself a word.
_IS_A_WORD = pattern(r"[AIa-z] (?!(?:because|since|as|is|and|or|but|which|given|seems|fits|for|here)\b)[a-z]")
_DENIED = pattern(r" (?:is|seems|would be) (?:\w+ly )?(?:not|wrong|incorrect|tempting)\b| (?:is|does)n't|\?")
_LETTER_IN_PROSE = pattern(
    r"(?i:\b(?:option|choice|letter|answer) )\(?(?P<a>[A-Z])\b\)?|(?<![\w)])\((?P<b>[A-Z])\)"
    r"|(?:\b(?i:so|hence|thus|therefore|it's|it is|c'est|leaves|be),? |^|(?<=[a-z], ))(?P<c>[A-Z])(?=[.!]?$| is )"
)
_PRAISE = pattern(r"(?: is (?:the )?| the )(?:correct|right|best|answer|closest|most (?:appropriate|accurate))\b")
_SUMS_UP = pattern(r"\b(?:so|thus|hence|therefore|leaves|correct|right|best|closest|answer|most)\b", re.IGNORECASE)
_PREDICATE = pattern(r"[^,;:]{0,200}? (?:is|are|belongs to) ([^,;]+)")

_BULLET = pattern(r"^[ \t]*(?:[-*•]|\d{1,3}[.)]) +", re.MULTILINE)
_REASON = pattern(r"\. (?!.*\n)|,? (?:because|since|but not)\b(?!.*\n)| (?:-|—) (?!.*[,\n])")
_NO_LABELS = pattern(r"none(?: of the(?:se|m| above))?(?: appl\w+)?|keine|ninguna?|aucune?|无|\[ ?\]", re.IGNORECASE)
_MOST_LABELS = 30


class _WithChoices(AnswerType):
    takes_choices = True

    def _by_name(self, form: Form) -> bool:
        return by_name(form)

    def _misfit(self, form: Form, text: str) -> InputError:
        letters = "" if by_name(form) or not form.choices else f"a letter from A to {self.options(form)[-1]}, or "
        cure = f"Write {letters}a choice such as {', '.join(quoted(choice[:30]) for choice in form.choices[:4])}."
        return InputError(f"The reference {quoted(text[:60])} is not among the choices. {cure}")


class Choice(_WithChoices):
    def options(self, form: Form) -> tuple[str, ...]:
        return form.choices if by_name(form) else tuple(ascii_uppercase[: len(form.choices)])

    def describe(self, form: Form) -> str:
        return "one of these" if by_name(form) else "the letter of one of these"

    def instruction(self, form: Form) -> str:
        return f"only the {'exact name' if by_name(form) else 'letter'} of the one option you choose."

    def grammar(self, form: Form) -> str:
        return _one_of(self.options(form))

    def _reference(self, form: Form, cell: object, text: str) -> Value | None:
        option = referred_to(form, text)
        return None if option is None else answer_for(form, option)

    def _clean(self, form: Form, value: str) -> Value | None:
        return None if choice_text(form, value) is None else value

    def _value(self, form: Form, line: str) -> str | None:
        """Read the option that a line gives: its name or its letter, with at most a gloss after it."""
        unwrapped = _LATEX.sub("", line).replace("~", " ").strip()
        value = _LEAD_IN.sub("", unwrapped)
        letter = None if by_name(form) or _IS_A_WORD.match(value) else _LETTER.match(value)
        if letter is None or not 0 <= ord(letter[1].upper()) - ord("A") < len(form.choices):
            option = next((n for text in (line, unwrapped, value) if (n := _named(form, text)) is not None), None)
            if option is None and letter:
                raise Unclear
            return None if option is None else answer_for(form, option)
        rest = value[letter.end() :]
        whole = names(form.choices).find(value) if letter[0] == letter[1] and bare(rest) else None
        if whole is not None:
            return answer_for(form, whole)  # the option "B cells"
        beside = names(form.choices).find(rest.lstrip(" .:-"))
        if _NEXT_LETTER.match(rest) or (beside is not None and answer_for(form, beside) != letter[1].upper()):
            raise Unclear
        return None if _DENIED.match(rest) or re.match(rf"(?:, | \(){QUALIFIES}", rest) else letter[1].upper()

    def _bare(self, form: Form, line: str) -> str | None:
        """Read a line with no marker. It has to be an option and little else: "A. Lisbon lies…" may open a survey."""
        head = re.split(rf",? {BECAUSE}\b|(?<=\w\w)[.!] | - | \(", line)[0]
        letter = None if by_name(form) else _LETTER.match(head)
        name = head[letter.end() :].lstrip(" .:") if letter else head
        is_bare = letter and (not name or (letter[0].endswith(")") and name.isalpha()))
        return self._value(form, line) if is_bare or _whole(form, name) is not None else None

    def _concluded(self, form: Form, sentence: str, earlier: str = "") -> str | None:
        """Read a closing sentence that points at one option, and at no other."""
        sentence, options = _LATEX.sub("", sentence), names(form.choices)
        marks = [] if by_name(form) else list(_LETTER_IN_PROSE.finditer(sentence))
        if not marks:
            said = None if by_name(form) else _PREDICATE.fullmatch(sentence)
            option = options.find(said[1]) if said and not DOUBT.search(sentence[: said.start(1)]) else None
            return None if option is None else answer_for(form, option)
        # Unless it sums up, a sentence may only be the last of a survey of the options.
        others = [] if _SUMS_UP.search(sentence) else _LETTER_IN_PROSE.finditer(earlier)
        letter, *rivals = {mark[mark.lastindex or 0] for mark in [*marks, *others]}
        index, rest = ord(letter) - ord("A"), sentence[marks[-1].end() :]
        if rivals or index >= len(form.choices) or re.search(r"[A-Z],? (?:and|or) \(?[A-Z]\b", sentence):
            return None
        is_chosen = not bare(rest) or _PRAISE.match(rest) or options.find(rest.lstrip(" .:,-")) == index
        claim = sentence.casefold().replace(form.choices[index].casefold().rstrip("."), "")  # which may hold a "not"
        return letter if is_chosen and not DOUBT.search(claim) else None


class Labels(_WithChoices):
    description = "all of these that apply, separated by commas, or none"
    shape = list
    _asked_for = "the exact names of all the options that apply, separated by commas, or the word none if none applies."

    def example(self, form: Form, number: int) -> Answer:
        return [form.choices[number % len(form.choices)]]

    def rivals(self, form: Form, answer: Answer | None) -> list[Answer]:
        return [[c for c in form.choices if (c in (answer or ())) != (c == flipped)] for flipped in form.choices]

    def grammar(self, form: Form) -> str:
        one, more = _one_of(form.choices), min(len(form.choices), _MOST_LABELS) - 1
        return f"({quoted(no_labels(form))} | {one}" + (f' (", " {one}){{0,{more}}})' if more else ")")

    def _reference(self, form: Form, cell: object, text: str) -> list[str] | None:
        if isinstance(cell, list | tuple | set):
            parts = [cell_text(part) for part in cell]
        elif text.lower() in ("none", "[]", "-") and names(form.choices).find(text) is None:
            return []
        else:
            parts = [part.strip(" '\"[]") for part in names(form.choices).split(text)]
        options = {referred_to(form, part) for part in parts if part}
        return None if None in options else [name for index, name in enumerate(form.choices) if index in options]

    def _clean(self, form: Form, value: str) -> Value | None:
        return self._listed(form, value) if value else None

    def _stated(self, form: Form, text: str) -> Value | None:
        return self._listed(form, opening_of(text))

    def _listed(self, form: Form, text: str) -> list[str] | None:
        """Read a list of names. One that is no option spoils it, and an empty list has to be said."""
        options, (line, _, below) = names(form.choices), text.partition("\n")
        if _BULLET.match(line) or line.endswith((",", "[")) or options.find(below.partition("\n")[0]) is not None:
            line = _BULLET.sub("", text.partition("\n\n")[0])
        for listed in (line, without_asides(line), _REASON.split(without_asides(line))[0]):
            chosen = {options.find(entry) for entry in options.split(_LATEX.sub("", listed).strip("[]. \n"))}
            if chosen and None not in chosen:
                return [form.choices[index] for index in sorted(index for index in chosen if index is not None)]
            if _NO_LABELS.fullmatch(bare(listed)):
                return []
        return None


def _named(form: Form, text: str) -> int | None:
    """Return the option that a text names, once a trailing gloss is set aside."""
    if (option := _whole(form, text)) is not None:
        return option
    for gloss in reversed(list(islice(_GLOSS.finditer(text), 6))):
        if (option := _whole(form, text[: gloss.start()])) is not None:
            remark = text[gloss.end() :]
            has_rival = "not" not in gloss[0] and _whole(form, remark) not in (None, option)
            if has_rival or _TAKES_BACK.match(remark):
                raise Unclear
            return option
    return None


def _whole(form: Form, text: str) -> int | None:
    """Find an option by its name or, on a scale, by its value: "4.0" and "4/5" are the 4 of 1 to 5."""
    if (option := names(form.choices).find(text)) is not None:
        return option
    values, mark = _values(form.choices), _OUT_OF.fullmatch(bare(text))
    is_on_scale = values and mark and (not mark[2] or float(mark[2]) == max(map(float, values)))
    return values.get(exact_number(mark[1] if mark and is_on_scale else bare(text)) or "") if values else None


@lru_cache(maxsize=256)
def _values(choices: tuple[str, ...]) -> dict[str, int]:
    numbers = [(number, index) for index, choice in enumerate(choices) if (number := exact_number(choice))]
    return dict(numbers) if len(dict(numbers)) == len(numbers) else {}


@lru_cache(maxsize=64)
def _one_of(values: tuple[str, ...]) -> str:
    return f"({' | '.join(map(quoted, values))})"
