"""Everything that says how rows become questions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct

from folkmoot.answers import AnswerType
from folkmoot.core import Field, InputError

TypeName: TypeAlias = str | type[AnswerType]
Choices: TypeAlias = Sequence[str] | Mapping[str, str] | str | Path
Fields: TypeAlias = Sequence[str | Field] | Mapping[str, TypeName]

_FLAG = re.compile(r"(?<![\w-])--(column|choice|field|answer-type|question|sheet|swap|out)s?\b")
_PLURALS = {"column": "columns", "choice": "choices", "field": "fields"}


@contextmanager
def with_python_names() -> Iterator[None]:
    """To an error that names the command's flags, add what Python calls them."""
    try:
        yield
    except InputError as error:
        names = dict.fromkeys(f"`{_PLURALS.get(flag, flag).replace('-', '_')}=`" for flag in _FLAG.findall(str(error)))
        if not names or "in Python" in str(error):
            raise
        raise InputError(f"{error} (That is {' and '.join(names)} in Python.)") from None


class Layout(Struct, frozen=True, kw_only=True):
    """How rows become questions. What is left out is worked out from the data."""

    question: str | None = None  # a template, such as "Is this spam? {subject} {body}"
    answer_type: TypeName | None = None
    choices: Choices = ()
    fields: Fields = ()
    instruction: str = ""
    context: str = ""  # shared by all rows, and put before a row's own
    brief: bool = False
    columns: Mapping[str, str | Sequence[str] | None] = {}  # role to column; "" or None says that there is none
    sheet: str | None = None
    limit: int | None = None  # only the first rows
    sample: int | None = None  # rows drawn by `seed`, from those within `limit`
    seed: int = 0
    swap: Sequence[str] | None = None  # two of the template's columns
    ids_only: bool = False  # questions may be empty, since recorded replies are found by id

    def __post_init__(self) -> None:
        for option, count in (("limit", self.limit), ("sample", self.sample)):
            if count is not None and (not isinstance(count, int) or count < 1):
                raise InputError(f"--{option} (`{option}=` in Python) is {count!r}. Give a whole number, 1 or more.")
