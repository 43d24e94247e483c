"""Files that a client names, read only from under the operator's root."""

from collections.abc import Sequence
from pathlib import Path

from folkmoot.core import InputError
from folkmoot.datasets import check_plain_text
from folkmoot.panel.questions import MOST_BYTES

MOST_FILES = 100


def read_files(root: Path | None, names: Sequence[str]) -> list[str]:
    """Return each file's text under a line that names it. `root` is resolved already."""
    if not names:
        return []
    if root is None:
        raise InputError("This server reads no files. Pass their text, or start it with --root FOLDER.")
    if len(names) > MOST_FILES:
        raise InputError(f"A call may name {MOST_FILES} files, not {len(names):,}.")
    texts, room = [], MOST_BYTES
    for name in names:
        data = _read(root, name, room + 1)
        if (room := room - len(data)) < 0:
            raise InputError(f"The files are over the limit of {MOST_BYTES // 10**6} MB. Name fewer.")
        check_plain_text(name, data)
        try:
            texts.append(f"File {name}:\n{data.decode('utf-8-sig')}")
        except UnicodeError:
            raise InputError(f"{name} is not UTF-8 text. Name only text files.") from None
    return texts


def _read(root: Path, name: str, most: int) -> bytes:
    try:
        path = (root / name).resolve()  # follows links, so that none leads out
        if path.is_relative_to(root) and path.is_file():
            with path.open("rb") as stream:
                return stream.read(most)
    except (OSError, ValueError, RuntimeError):
        pass
    # One message for all, so that it does not tell what exists outside.
    raise InputError(f"{name!r} is not a readable file under {root}. Give a path within that folder.")
