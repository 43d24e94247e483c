"""Everything that says how rows become questions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct

from folkmoot.answers import AnswerType
from folkmoot.core import Field, InputError

TypeName: TypeAlias = str | type[AnswerType]
Choices: TypeAlias = Sequence[str] | Mapping[str, str] | str | Path
Fields: TypeAlias = Sequence[str | Field] | Mapping[str, TypeName]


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
        for option, count in (("--limit", self.limit), ("--sample", self.sample)):
            if count is not None and (not isinstance(count, int) or count < 1):
                raise InputError(f"{option} is {count!r}. Give a whole number of rows, 1 or more.")
