"""Match a text to the names of a question's options. A name matches whole or not at all."""

import unicodedata
from functools import lru_cache
from string import ascii_uppercase

from folkmoot.answers.patterns import pattern
from folkmoot.answers.phrases import AND, plain
from folkmoot.core import Form

# Numbers keep their sign and point; C++, C# and C- differ from C; scripts without spaces go by the character.
_TOKEN = pattern(
    r"(?<![\w)])-?\.?\d+(?:[.,/:-]\d+)*|[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+(?:[+#]+|-(?!\S))?"
    r"|^-|[^\w\s.。,;:!'\"(){}\[\]$\\/-]"
)
_RAISED = pattern(r"(?<=[0-9])[⁰¹²³⁴-⁹¼-¾⅐-⅞]")
_SEPARATOR = pattern(rf"( ?[,;|\n] ?(?:{AND} )?| {AND} )")


def letter(index: int) -> str:
    """Return the letter of the choice at a 0-based index: A to Z, then AA, AB and so on."""
    return (letter(index // 26 - 1) if index >= 26 else "") + ascii_uppercase[index % 26]


def by_name(form: Form) -> bool:
    """Say whether options are answered by name rather than by letter."""
    return form.named or form.answer_type == "labels" or len(form.choices) > len(ascii_uppercase)


def answer_for(form: Form, index: int) -> str:
    return form.choices[index] if by_name(form) else letter(index)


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
