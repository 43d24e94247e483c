"""A question as rows. Its long strings, such as a context or an image, are blobs, each of which is kept once."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import json

_LONG = 256
_REMEMBERED = 64  # long strings, so that what rows share is hashed or read only once
_CONTEXT_TAG = re.compile(r"<(context(?:-\d+)?>)\n")


class QuestionRows(NamedTuple):
    key: bytes  # the hash of its content, whatever its id
    text: str
    turns: int
    details: str
    attachments: list[tuple[bytes, str, int, bytes]]
    blobs: dict[bytes, str]


class Packer:
    def __init__(self) -> None:
        self._parts = lru_cache(_REMEMBERED)(_parts)

    def pack(self, question: dict[str, Any]) -> QuestionRows:
        """Take a question as plain values."""
        found: list[tuple[str, int, bytes]] = []
        blobs: dict[bytes, str] = {}
        details = {
            name: self._detach(value, (name,), found, blobs)
            for name, value in question.items()
            if name not in ("id", "text")
        }
        key = _hash(json.encode((question["text"], details, sorted(found)), order="sorted"))
        turns, attachments = len(details.get("turns", ())), [(key, *each) for each in found]
        return QuestionRows(key, question["text"], turns, json.encode(details).decode(), attachments, blobs)

    def _detach(
        self, value: Any, place: tuple[str | int, ...], found: list[tuple[str, int, bytes]], blobs: dict[bytes, str]
    ) -> Any:
        """Return the value without its long texts, which go to `blobs`, with their places in `found`."""
        if isinstance(value, str) and len(value) >= _LONG:
            for number, (hash, part) in enumerate(self._parts(value, place[0] == "turns")):
                found.append((json.encode(place).decode(), number, hash))
                blobs[hash] = part
            return ""
        if isinstance(value, dict):
            return {name: self._detach(each, (*place, name), found, blobs) for name, each in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._detach(each, (*place, number), found, blobs) for number, each in enumerate(value)]
        return value


def add_blobs(db: sqlite3.Connection, blobs: dict[bytes, str]) -> None:
    for hash, content in blobs.items():
        # Asking first spares handing megabytes to SQLite only to have them ignored.
        if not db.execute("SELECT 1 FROM blobs WHERE hash = ?", (hash,)).fetchall():
            db.execute("INSERT INTO blobs VALUES (?, ?)", (hash, content))


class Unpacker:
    def __init__(self, rows: Callable[..., Sequence[Any]]) -> None:
        self._rows = rows
        self._joined = lru_cache(_REMEMBERED)(self._join)

    def unpack(self, key: bytes, text: str, details: bytes) -> dict[str, Any]:
        """Return a question as plain values. If it is damaged, raise ValueError or LookupError."""
        question = json.decode(details or b"", type=dict[str, Any])
        places: dict[str, tuple[bytes, ...]] = {}
        if b'""' in details:
            for place, hash in self._rows("SELECT place, blob FROM attachments WHERE question = ? ORDER BY part", key):
                places[place] = (*places.get(place, ()), hash)
        for place, hashes in places.items():
            *path, last = json.decode(place)
            holder = question
            for step in path:
                holder = holder[step]
            holder[last] = self._joined(hashes)
        return question | {"text": text}

    def _join(self, hashes: tuple[bytes, ...]) -> str:
        query = "SELECT CAST(content AS BLOB) FROM blobs WHERE hash = ?"
        return "".join(self._rows(query, hash)[0][0].decode() for hash in hashes)


def _parts(text: str, is_turn: bool) -> list[tuple[bytes, str]]:
    """An earlier turn repeats its question's context, which is cut out so as to be the same blob."""
    parts = [text]
    if is_turn and (tag := _CONTEXT_TAG.search(text)) and (end := text.rfind(f"\n</{tag[1]}")) > tag.end():
        parts = [text[: tag.end()], text[tag.end() : end], text[end:]]
    return [(_hash(part.encode()), part) for part in parts]


def _hash(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
