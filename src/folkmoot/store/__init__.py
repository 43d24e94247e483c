"""One SQLite file that keeps every question, call, run and verdict."""

from folkmoot.store.database import IN_MEMORY, default_store
from folkmoot.store.disk import Disk
from folkmoot.store.forgetting import Forgotten
from folkmoot.store.history import Asked, History
from folkmoot.store.ledger import Entry
from folkmoot.store.records import Compared, Result, Run, is_hard_pick
from folkmoot.store.store import Store

__all__ = [
    "IN_MEMORY",
    "Asked",
    "Compared",
    "Disk",
    "Entry",
    "Forgotten",
    "History",
    "Result",
    "Run",
    "Store",
    "default_store",
    "is_hard_pick",
]
