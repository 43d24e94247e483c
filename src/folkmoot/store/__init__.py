"""One SQLite file that keeps every call, run and verdict."""

from folkmoot.store.database import default_store
from folkmoot.store.disk import Disk
from folkmoot.store.history import History
from folkmoot.store.ledger import Entry
from folkmoot.store.records import Result, Run, StoredCall
from folkmoot.store.store import FreshStore, Store

__all__ = ["Disk", "Entry", "FreshStore", "History", "Result", "Run", "Store", "StoredCall", "default_store"]
