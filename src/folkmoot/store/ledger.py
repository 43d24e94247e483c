"""The ledger: what has been spent from each budget, and what calls in flight may still cost, by every process."""

import sqlite3
import time
from collections.abc import Collection
from dataclasses import dataclass

# A holder with calls in flight posts every second. One that has not for this long is dead, and they count as spent.
SILENT_SECONDS = 5.0

_POST = "INSERT OR REPLACE INTO ledger (account, holder, held_usd, spent_usd, posted_at) VALUES (?, ?, ?, ?, ?)"
_OTHERS = """SELECT total(spent_usd + held_usd * (abs(posted_at - :now) >= :silent)),
    total(held_usd * (abs(posted_at - :now) < :silent)) FROM ledger WHERE account = :account AND holder != :holder"""


@dataclass(slots=True)
class Entry:
    """One holder's row of an account. A holder is one start of a job or a server, and writes no other's row."""

    account: str
    holder: str
    spent_usd: float = 0.0
    held_usd: float = 0.0  # the worst cases of its calls in flight
    others: tuple[float, float] = (0.0, 0.0)  # what all other holders had spent and held when this was last posted


def post(db: sqlite3.Connection, entries: Collection[Entry]) -> None:
    """Write entries and read the rest of their accounts. In one transaction, so of two holders one sees the other."""
    now = time.time()
    # Held is read before spent, so a call that another thread settles meanwhile counts twice rather than not at all.
    db.executemany(_POST, [(entry.account, entry.holder, entry.held_usd, entry.spent_usd, now) for entry in entries])
    for entry in entries:
        values = {"account": entry.account, "holder": entry.holder, "now": now, "silent": SILENT_SECONDS}
        entry.others = db.execute(_OTHERS, values).fetchone()
