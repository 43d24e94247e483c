"""Rows kept on disk, to be read any number of times."""

import io
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from folkmoot.core import StorageError

T = TypeVar("T")

_BATCH_BYTES = 1 << 18
_LONG_TEXT = 1 << 16


class Spool(Generic[T]):
    """A list that only grows, in an unnamed temporary file which no other process sees and no crash leaves behind.

    The first very long text stays in memory and is never written, as it may well be a context that all rows share.
    """

    def __init__(self, folder: Path | None = None) -> None:
        place = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(4 * _BATCH_BYTES, dir=place)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        self._lock = threading.Lock()
        self._batches: list[slice | list[T]] = []
        self._pending: list[T] = []
        self._batch_rows = 1
        self._end = 0
        self.long_text = ""

    def append(self, value: T) -> None:
        self._pending.append(value)
        if len(self._pending) >= self._batch_rows:
            self._flush()

    def _flush(self) -> None:
        batch, self._pending = self._pending, []
        try:
            # Looking at every value is slow, so that is done only where rows may be long.
            data = _Pickler(self).dumps(batch) if len(batch) == 1 or self.long_text else pickle.dumps(batch, -1)
        except (pickle.PicklingError, TypeError, AttributeError):
            self._batches.append(batch)  # the user's own objects, such as open files, stay in memory
            return
        try:
            self._file.seek(self._end)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise StorageError(f"Cannot write a temporary file: {error.strerror}. Free some disk space.") from None
        self._batches.append(slice(self._end, self._end + len(data)))
        self._end += len(data)
        self._batch_rows = max(1, min(2 * len(batch), 1024, len(batch) * _BATCH_BYTES // len(data)))

    def __iter__(self) -> Iterator[T]:
        for batch in self._batches:
            yield from batch if isinstance(batch, list) else self._read(batch)
        yield from self._pending

    def _read(self, span: slice) -> list[T]:
        with self._lock:
            self._file.seek(span.start)
            data = self._file.read(span.stop - span.start)
        batch: list[T] = _Unpickler(data, self.long_text).load()
        return batch


class _Pickler(pickle.Pickler):
    def __init__(self, spool: Spool[Any]) -> None:
        self._spool, self._buffer = spool, io.BytesIO()
        super().__init__(self._buffer, -1)

    def dumps(self, batch: object) -> bytes:
        self.dump(batch)
        return self._buffer.getvalue()

    def persistent_id(self, value: object) -> bool | None:
        if type(value) is not str or len(value) < _LONG_TEXT:
            return None
        self._spool.long_text = self._spool.long_text or value
        return value == self._spool.long_text or None


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, long_text: str) -> None:
        super().__init__(io.BytesIO(data))
        self._long_text = long_text

    def persistent_load(self, _: object) -> str:
        return self._long_text


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing fails as the last write did
        file.close()
