"""Opening a user's file, and the limits on what it may hold."""

import codecs
import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from folkmoot.core import InputError

MAX_ROW_CHARS = 16_000_000
MAX_WHOLE_MB = 1_000  # of what is held whole: a JSON document, or a workbook once unzipped
MAX_COLUMNS = 10_000
MAX_CHOICES = 10_000
MAX_DEPTH = 64
BATCH_ROWS = 2048  # taken at a time from a frame, Parquet or the hub
DELIMITED = (".csv", ".tsv")

_DOCUMENTS = {b"%PDF-": "a PDF", b"{\\rtf": "an RTF document", b"%!PS": "a PostScript document"}
_OTHER_SPELLINGS = {".ndjson": ".jsonl", ".tab": ".tsv", ".xlsm": ".xlsx", ".pq": ".parquet"}


def check_choice_count(count: int, source: str) -> None:
    if count > MAX_CHOICES:
        raise InputError(f"{source} is over the limit of {MAX_CHOICES:,} choices. Group them, and ask in two steps.")


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def extension(path: Path | None) -> str:
    """Return the extension that names the format, under any `.gz`."""
    if path is None:
        return ""
    suffix = Path(path.stem if is_gzipped(path) else path.name).suffix.lower()
    return _OTHER_SPELLINGS.get(suffix, suffix)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the ways in which reading a file can fail into an InputError."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path.name} is not a whole gzip file. Fetch it again, or drop .gz from its name.") from None
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror or error}. Name a readable file.") from None


def check_plain_text(name: str, start: bytes) -> None:
    """Refuse a document whose bytes may well decode, though they are not what its reader sees."""
    for signature, kind in _DOCUMENTS.items():
        if start[:64].lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(signature):
            raise InputError(f"{name} is {kind}, not plain text. Export its text as UTF-8, and give that.")


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    with reading(path), gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
        check_plain_text(path.name, file.peek(64))
        with io.TextIOWrapper(file, encoding="utf-8-sig", newline=newline) as text:
            yield text


@contextmanager
def unzipped(path: Path) -> Iterator[Path]:
    """Give a path to the file's own bytes, for formats that are read from their end."""
    with reading(path):
        path.open("rb").close()
        if not is_gzipped(path):
            yield path
            return
        with tempfile.TemporaryDirectory() as folder:
            plain = Path(folder, path.stem)
            with gzip.open(path) as packed, plain.open("wb") as file:
                shutil.copyfileobj(packed, file)
            yield plain


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines with their own endings."""
    with open_text(path, newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARS + 1), ""), 1):
            if len(line) > MAX_ROW_CHARS:
                raise InputError(f"{path.name}, line {number}: over the limit of {MAX_ROW_CHARS:,} characters. Cut it.")
            yield line
