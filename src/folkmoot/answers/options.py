"""Match a text to the names of a question's options. A name matches whole or not at all."""

import re
import unicodedata
from functools import lru_cache
from string import ascii_uppercase

from folkmoot.answers.answer_type import type_of
from folkmoot.answers.booleans import FLAGS, WORDS
from folkmoot.answers.numbers import exact_number
from folkmoot.answers.phrases import AND, pattern, plain, same_width
from folkmoot.core import Answer, Form

# Numbers keep their sign and point; C++, C# and C- differ from C; scripts without spaces go by the character.
_TOKEN = pattern(
    r"(?<![\w)])-?\.?\d+(?:[.,/:-]\d+)*|[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:[+#]+|-(?!\S))?"
    r"|^-|[^\w\s.。,;:!'\"(){}\[\]$\\/-]"
)
_LETTERED = pattern(r"(?:(?:option|choice|answer):? ?)?[(\[]?([a-z])(?:[)\].:]{1,2}(?: ?(.+))?| - (.+))?", re.I | re.S)
_RAISED = pattern(r"(?<=[0-9])[⁰¹²³⁴-⁹¼-¾⅐-⅞]")
_SEPARATOR = pattern(rf"( ?[,;|\n] ?(?:{AND} )?| {AND} )")


def letter(index: int) -> str:
    """Return the letter of the choice at a 0-based index: A to Z, then AA, AB and so on."""
    return (letter(index // 26 - 1) if index >= 26 else "") + ascii_uppercase[index % 26]


def by_name(form: Form) -> bool:
    """Say whether options are answered by name rather than by letter."""
    return form.named or type_of(form).shape is list or len(form.choices) > len(ascii_uppercase)


def answer_for(form: Form, index: int) -> str:
    return form.choices[index] if by_name(form) else letter(index)


def choice_text(form: Form, answer: Answer | None) -> str | None:
    """Return the text of the option that a `choice` answer stands for."""
    if not isinstance(answer, str) or not type_of(form).takes_choices:
        return None
    if by_name(form):
        return answer if answer in form.choices else None
    index = ord(answer) - ord("A") if len(answer) == 1 else -1
    return form.choices[index] if 0 <= index < len(form.choices) else None


def no_labels(form: Form) -> str:
    return "none" if names(form.choices).find("none") is None else "[]"


def referred_to(form: Form, text: str) -> int | None:
    """Find a reference's option by its letter, its text or its position; by its text first if it has no letter."""
    options = names(form.choices)
    by_text = options.find(text)
    lettered = _LETTERED.fullmatch(same_width(text))
    if lettered and (by_text is None or not (by_name(form) or lettered[2] or lettered[3])):
        index = ord(lettered[1].upper()) - ord("A")
        written = lettered[2] or lettered[3]
        if 0 <= index < len(form.choices) and (not written or options.find(written) == index):
            return index
    if by_text is not None:
        return by_text
    number = exact_number(text)
    values = [exact_number(choice) for choice in form.choices] if number else []
    if number in values:
        return values.index(number)
    meanings = [WORDS.get(choice.lower()) for choice in form.choices]
    if set(meanings) == {"yes", "no"} and (meaning := WORDS.get(text.lower()) or FLAGS.get(number or "")):
        if number is None or meanings.index(meaning) == int(number):
            return meanings.index(meaning)
        return None  # 1 could be "yes", or the second option
    return int(number) if number and number.isdigit() and int(number[:9]) < len(form.choices) else None


class Names:
    """Options by name. A search costs the same for five names as for five hundred."""

    def __init__(self, choices: tuple[str, ...]) -> None:
        self._exact = {name: index for index, name in reversed(list(enumerate(choices)))}
        self._most_pieces = max((len(_SEPARATOR.split(name)) for name in choices), default=1)
        self._loose: dict[tuple[str, ...], int | None] = {}
        for name, index in self._exact.items():
            if words := _words(name):
                # Names that differ only in case or punctuation have to be written exactly.
                self._loose[words] = None if words in self._loose else index
        for words, option in list(self._loose.items()):
            if len(words) > 1 and words[0] in ("an", "the"):
                self._loose.setdefault(words[1:], option)

    def find(self, text: str) -> int | None:
        """Return the option that the whole text names, whatever its case, punctuation and Unicode form."""
        text = text.strip()
        for spelling in (text, text.removesuffix(".").strip("\"'*`")):
            if spelling in self._exact:
                return self._exact[spelling]
        words = _words(text)
        return self._loose.get(words, self._loose.get(words[1:]) if words[:1] == ("the",) else None)

    def split(self, text: str) -> list[str]:
        """Split a list into its entries. The longest name wins where one holds a separator itself."""
        pieces, entries, at = _SEPARATOR.split(text), [], 0
        while at < len(pieces):
            runs = (pieces[at:end] for end in range(min(len(pieces), at + self._most_pieces), at, -2))
            run = next((run for run in runs if run[-1].strip() and self.find("".join(run)) is not None), [pieces[at]])
            entries.append("".join(run).strip())
            at += len(run) + 1
        return [entry for entry in entries if entry]


@lru_cache(maxsize=1024)
def _words(text: str) -> tuple[str, ...]:
    # Before they become plain digits, "2³" and "2½" are kept apart from 23 and 21/2.
    return tuple(_TOKEN.findall(plain(unicodedata.normalize("NFKC", _RAISED.sub(r" \g<0>", text))).casefold()))


names = lru_cache(maxsize=256)(Names)
