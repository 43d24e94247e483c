"""A model that gives recorded replies, found by question id."""

import csv
import gzip
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import msgspec

from folkmoot.core import Completion, InputError, Model, ModelError, Price, Request, unknown

_SUFFIXES = (".jsonl", ".jsonl.gz")


class _Line(msgspec.Struct, gc=False):
    id: str | int
    text: str | None
    input_tokens: int | None = None
    output_tokens: int | None = None


class ReplayModel(Model):
    """The replies of one model in `FOLDER/replies/NAME.jsonl[.gz]`, read on first use."""

    recorded = True

    def __init__(self, name: str, folder: Path, price: Price | None = None) -> None:
        files = recordings(folder)
        if name not in files:
            raise unknown("recorded model", name, files)
        self.name = f"replay/{name}"
        self.price = price or _recorded_price(folder / "prices.csv", name)
        self._file = files[name]

    async def identify(self) -> str:
        # By content: two tasks may use the same ids and model names, and a folder may move.
        return f"{self.name}#{zlib.crc32(self._file.read_bytes()):08x}"

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Completion:
        line = self._line(request)
        text = line.text or ""
        if on_text:
            on_text(text)
        return Completion(text, line.input_tokens, line.output_tokens, self._cost(line))

    def worst_cost(self, request: Request) -> float | None:
        try:
            return self._cost(self._line(request))
        except ModelError:  # the call will fail, for nothing
            return None if self.price is None else 0.0

    def _cost(self, line: _Line) -> float | None:
        if self.price is None or line.input_tokens is None or line.output_tokens is None:
            return None
        return self.price.of(line.input_tokens, line.output_tokens)

    def _line(self, request: Request) -> _Line:
        lines = self._lines.get(request.question_id)
        if not lines:
            reason = f"{self._file} has no reply to the id {request.question_id!r}. Use the recording's questions."
            raise ModelError(reason, "refused")
        if len(lines) == 1:
            return lines[0]
        if request.sample >= len(lines):  # to go round again would count a vote twice
            reason = f"{self._file} has only {len(lines)} replies to the id {request.question_id!r}. Ask for fewer."
            raise ModelError(reason, "refused")
        return lines[request.sample]

    @cached_property
    def _lines(self) -> dict[str, list[_Line]]:
        by_id: dict[str, list[_Line]] = {}
        decoder = msgspec.json.Decoder(_Line)
        try:
            with (gzip.open if self._file.suffix == ".gz" else open)(self._file, "rt", encoding="utf-8-sig") as file:
                for line in map(decoder.decode, filter(str.strip, file)):
                    by_id.setdefault(str(line.id), []).append(line)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            reason = f'Cannot read {self._file}: {error}. Each line must be like {{"id": "1", "text": "…"}}.'
            raise ModelError(reason, "fatal") from None
        return by_id


def recordings(folder: Path) -> dict[str, Path]:
    """Return each recorded model's file, by name."""
    files = {
        file.name.removesuffix(suffix): file for suffix in _SUFFIXES for file in (folder / "replies").glob(f"*{suffix}")
    }
    if not files:
        raise InputError(f"{folder} holds no recordings. Name a folder that has replies/NAME.jsonl or .jsonl.gz files.")
    return dict(sorted(files.items()))


def _recorded_price(file: Path, name: str) -> Price | None:
    if not file.exists():
        return None
    try:
        for row in csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines()):
            rates = row["input_usd_per_mtok"], row["output_usd_per_mtok"]
            if row["model"] == name and all(rates):
                return Price(float(rates[0]), float(rates[1]))
    except (OSError, KeyError, ValueError, csv.Error):
        raise InputError(
            f"Cannot read {file}. Give it the columns model,input_usd_per_mtok,output_usd_per_mtok, with numbers."
        ) from None
    return None
