"""Opening the store's file, and waiting for another process's lock on it: with a word, and open to Ctrl-C."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from folkmoot.core import InputError, StorageError
from folkmoot.core.folders import data_folder, make_private, make_private_folder
from folkmoot.store.migrations import STEPS

Found = TypeVar("Found")

IN_MEMORY = ":memory:"
PATIENCE_SECONDS = 600.0
_APPLICATION_ID = 0x464D4F54  # "FMOT"
_BUSY_SECONDS = 0.2  # SQLite's own wait, which no signal interrupts
_USUAL_SECONDS = 1.0  # processes that share a store lock each other out all the time, for less than this
_SAME_LOCK_SECONDS = 5.0  # a lock that is met after a longer pause may well be another
_WORTH_A_WORD_BYTES = 50_000_000
_CURE = "To use another file, give --store FILE, or `store=` in Python."

log = logging.getLogger("folkmoot")


class LockedError(StorageError):
    """The store stayed locked. That passes, unlike a full disk."""


def _primary_code(error: BaseException) -> int:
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
                if _primary_code(error) != sqlite3.SQLITE_BUSY:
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
                "or use another store."
            ) from None
        if waited >= _USUAL_SECONDS and not self._is_told:
            self._is_told = True
            log.warning("Waiting for the store %s, which another process has locked.", self._path)


def default_store() -> Path:
    return data_folder() / "store.db"


def connect(path: Path, patience: Patience) -> sqlite3.Connection:
    """Open a store, making or upgrading it if need be."""
    with ExitStack() as on_failure:
        try:
            if str(path) != IN_MEMORY and not path.exists():
                make_private_folder(path.parent)
                path.touch(0o600)
            db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            on_failure.callback(db.close)
            db.text_factory = lambda text: text.decode(errors="replace")  # or one damaged title would hide every run
            patience.attempt(lambda: _set_up(db, path))
        except (OSError, sqlite3.Error) as error:
            if _primary_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_FULL):
                raise failure(path, error) from error
            raise InputError(f"Cannot open the store {path}: {error}. {_CURE}") from error
        on_failure.pop_all()
    return db


@contextmanager
def transaction(db: sqlite3.Connection, path: Path) -> Iterator[None]:
    with db:
        db.execute("BEGIN IMMEDIATE")
        _format(db, path)  # a newer folkmoot may have upgraded it since it was opened
        yield


def marks(count: int) -> str:
    return f"({','.join('?' * count)})"


def failure(path: Path, error: BaseException) -> StorageError:
    if _primary_code(error) == sqlite3.SQLITE_CORRUPT:
        return StorageError(f"The store {path} is damaged. Restore a copy of it. {_CURE}")
    if _primary_code(error) == sqlite3.SQLITE_READONLY:
        return StorageError(f"The store {path} or its folder is read-only. Make it writable. {_CURE}")
    return StorageError(f"Cannot use the store {path}: {error}. Put that right, then run the same command to resume.")


def _set_up(db: sqlite3.Connection, path: Path) -> None:
    found = _format(db, path)
    if str(path) != IN_MEMORY:
        file = path.resolve()
        make_private(file, Path(f"{file}-journal"))
        if path == default_store() and path.parent.name == "folkmoot":
            make_private(path.parent)
    # A rollback journal, as the write-ahead log needs shared memory, which machines that mount one network folder
    # do not have. Truncating it takes a third of the time of making it for each commit. All connections must do
    # alike, since Windows cannot delete a journal that another has open.
    db.execute("PRAGMA journal_mode = TRUNCATE")
    db.execute("PRAGMA fullfsync = ON")  # on macOS a plain fsync leaves the data in the drive's cache
    if found < len(STEPS):
        try:
            _migrate(db, path)
        except sqlite3.OperationalError as error:
            if found and _primary_code(error) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                why = f"The store {path} has the older format {found}, and is read-only, so it cannot be upgraded."
                raise InputError(f"{why} Make it and its folder writable, or use a copy.") from error
            raise


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    """One transaction, so that whoever is killed or comes second finds the old format or the new."""
    with db:
        db.execute("BEGIN EXCLUSIVE")  # or a reader could have all the work undone at its end
        found = _format(db, path)
        if found == len(STEPS):
            return
        if found and path.stat().st_size > _WORTH_A_WORD_BYTES:
            log.warning("Upgrading the store %s, which is done once.", path)
        for step in STEPS[found:]:
            step(db)
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(STEPS)}")
    if found:
        with suppress(OSError, sqlite3.OperationalError):  # this only gives space back
            Path(f"{path}-spare").unlink(missing_ok=True)
            db.execute("VACUUM")


def _format(db: sqlite3.Connection, path: Path) -> int:
    """Return 0 for an empty file."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if not version and not db.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall():
        return 0
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is another program's database. {_CURE}")
    if version > len(STEPS):
        raise InputError(f"The store {path} has format {version}, newer than {len(STEPS)}. Upgrade folkmoot.")
    return version
