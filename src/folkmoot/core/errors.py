"""Every error that folkmoot raises on purpose."""

from collections.abc import Iterable
from typing import Literal


class FolkmootError(Exception):
    """The root of folkmoot's errors. The message is one line: the cause, then the cure."""


class InputError(FolkmootError, ValueError):
    """Something that the user gave is wrong. Raised before money is spent."""


class DownloadError(InputError):
    """A model could not be fetched, though a later attempt may succeed."""


class StorageError(FolkmootError):
    """The store or an output file could not be written."""


Fault = Literal[
    "transient",  # a rate limit, overload, lost connection or broken reply: ask again
    "unreachable",  # no connection could be made: ask again, but not for long
    "timeout",  # no reply in all the time allowed: asking again would cost as long again
    "overflow",  # the prompt does not fit the context window: a shorter one may
    "refused",  # this request will never work, though others may
    "fatal",  # a wrong key, retired model or spent credit: no request will work
]


class ModelError(FolkmootError):
    """One attempt at a model call failed. The message is the provider's reason, with no key in it."""

    def __init__(
        self,
        reason: str,
        fault: Fault,
        *,
        retry_after: float | None = None,
        billed: bool = False,
        cost_usd: float | None = None,
    ) -> None:
        super().__init__(reason)
        self.fault = fault
        self.retry_after = retry_after
        self.billed = billed  # the provider may charge for the attempt all the same
        self.cost_usd = cost_usd  # what it did charge, where it said so


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that does not exist, listing those that do."""
    from difflib import get_close_matches

    names = list(known)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    cure = f"Choose from: {', '.join(names)}." if names else "There are none."
    return InputError(f"Unknown {what} {name!r}.{hint} {cure}")
