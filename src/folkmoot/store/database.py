"""The store's file: its format, and how it is opened.

Long-lived servers come with SQLite 3.7, so no statement may use upserts, row values, `FILTER`, `iif` or JSON.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from folkmoot.core import InputError, StorageError
from folkmoot.core.folders import data_folder
from folkmoot.store.locks import BUSY_SECONDS, Patience, primary_code

FORMAT_VERSION = 1
IN_MEMORY = ":memory:"
_APPLICATION_ID = 0x464D4F54  # "FMOT"

_SCHEMA = (
    """CREATE TABLE calls (
        key BLOB NOT NULL UNIQUE, run TEXT NOT NULL, model TEXT NOT NULL, made_at REAL NOT NULL,
        cost_usd REAL, completion TEXT NOT NULL)""",
    "CREATE INDEX calls_by_run ON calls (run, cost_usd)",
    """CREATE TABLE runs (
        id TEXT PRIMARY KEY, kind TEXT NOT NULL, title TEXT NOT NULL, setup TEXT NOT NULL,
        questions INTEGER NOT NULL, started_at REAL NOT NULL, unrecorded_usd REAL NOT NULL DEFAULT 0)""",
    """CREATE TABLE results (
        run TEXT NOT NULL, position INTEGER NOT NULL, question_id TEXT NOT NULL, status TEXT NOT NULL,
        correct INTEGER, cost_usd REAL, result TEXT NOT NULL, PRIMARY KEY (run, position))""",
    "CREATE INDEX results_by_status ON results (run, status, correct, cost_usd)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def default_store() -> Path:
    return data_folder() / "store.db"


def connect(path: Path, patience: Patience) -> sqlite3.Connection:
    """Open a store, making it if need be."""
    with ExitStack() as on_failure:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            on_failure.callback(db.close)
            patience.attempt(lambda: _set_up(db, path))
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot open the store {path}: {error}. Name another file with --store.") from error
        on_failure.pop_all()
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield


def marks(count: int) -> str:
    return f"({','.join('?' * count)})"


def failure(path: Path, error: BaseException) -> StorageError:
    if primary_code(error) == sqlite3.SQLITE_CORRUPT:
        return StorageError(f"The store {path} is damaged. Restore a copy of it, or name another file with --store.")
    return StorageError(f"Cannot use the store {path}: {error}. Put that right, then run the same command to resume.")


def _set_up(db: sqlite3.Connection, path: Path) -> None:
    if not (is_new := _is_empty(db)):
        _check_format(db, path)
    # A rollback journal, as the write-ahead log needs shared memory, which machines that mount one network folder
    # do not have. Truncating it takes a third of the time of making it for each commit. All connections must do
    # alike, since Windows cannot delete a journal that another has open.
    db.execute("PRAGMA journal_mode = TRUNCATE")
    db.execute("PRAGMA fullfsync = ON")  # on macOS a plain fsync leaves the data in the drive's cache
    if is_new:
        with transaction(db):
            for statement in _SCHEMA if _is_empty(db) else ():
                db.execute(statement)
        _check_format(db, path)  # another process may have been first
    db.execute("""CREATE TABLE IF NOT EXISTS ledger (account TEXT NOT NULL, holder TEXT NOT NULL,
        spent_usd REAL NOT NULL, held_usd REAL NOT NULL, posted_at REAL NOT NULL, PRIMARY KEY (account, holder))""")


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    owner, version = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
    if owner != _APPLICATION_ID:
        raise InputError(f"{path} is another program's database. Name another file with --store.")
    if version != FORMAT_VERSION:
        raise InputError(f"The store {path} has format {version}, newer than {FORMAT_VERSION}. Upgrade folkmoot.")


def _is_empty(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master").fetchone() is None
