"""Waiting for another process's lock on the store: with a word, and open to Ctrl-C."""

import logging
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from folkmoot.core import StorageError

Found = TypeVar("Found")

BUSY_SECONDS = 0.2  # SQLite's own wait, which no signal interrupts
PATIENCE_SECONDS = 600.0
_USUAL_SECONDS = 1.0  # processes that share a store lock each other out all the time, for less than this
_SAME_LOCK_SECONDS = 5.0  # a lock that is met after a longer pause may well be another

log = logging.getLogger("folkmoot")


class LockedError(StorageError):
    """The store stayed locked. That passes, unlike a full disk."""


def primary_code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


class Patience:
    """How long one user of a store waits for a lock. Once that has run out, work fails at once until the lock goes."""

    def __init__(self, path: Path, seconds: float | None = None) -> None:
        self.seconds = PATIENCE_SECONDS if seconds is None else seconds
        self._path = path
        self._locked_since: float | None = None
        self._tried_at, self._is_told = 0.0, False

    def attempt(self, work: Callable[[], Found]) -> Found:
        """Do work that can be done twice, for as long as it finds the store locked."""
        if time.monotonic() - self._tried_at > _SAME_LOCK_SECONDS:
            self._locked_since, self._is_told = None, False
        while True:
            began = time.monotonic()
            try:
                found = work()
            except sqlite3.OperationalError as error:
                if primary_code(error) != sqlite3.SQLITE_BUSY:
                    raise
                self._note_lock(began)
            else:
                self._locked_since, self._is_told = None, False
                return found

    def _note_lock(self, began: float) -> None:
        self._tried_at, self._locked_since = time.monotonic(), self._locked_since or began
        waited = self._tried_at - self._locked_since
        if waited >= self.seconds:
            raise LockedError(
                f"The store {self._path} is locked by another process. Try again once that has let go of it, "
                "or name another file with --store."
            ) from None
        if waited >= _USUAL_SECONDS and not self._is_told:
            self._is_told = True
            log.warning("Waiting for the store %s, which another process has locked.", self._path)
