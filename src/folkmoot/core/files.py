"""Writing a file so that it is either whole or as it was, and nobody's work is lost with the one it replaces."""

import errno
import filecmp
import hashlib
import logging
import os
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO

from folkmoot.core.errors import InputError, StorageError
from folkmoot.core.folders import data_folder, make_private, make_private_folder

log = logging.getLogger("folkmoot")

_IN_USE = "It is open in another program, such as Excel, or is protected. Close it or name another file."


@dataclass
class Draft:
    """A file on its way to its place. Whoever writes a run's results also says what they come to."""

    file: BinaryIO
    scratch: Path  # a folder that is removed afterwards
    answers: int | None = None  # None for a file that is no table of results
    finished: bool = True  # whether the run got through all its questions


@contextmanager
def written_whole(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """Like `staged`, for a block that does nothing but write the file. Only its owner can read a `private` one."""
    with storing(path), staged(path) as draft:
        if private:
            make_private(Path(draft.file.name), path)
        yield draft.file


@contextmanager
def staged(path: Path) -> Iterator[Draft]:
    """Give a draft that takes the place of `path` if the block ends without error.

    A file that holds more answers, or is not as we wrote it, survives: an unfinished run leaves it alone, and
    otherwise it gets another name.

    The draft lies in a hidden folder beside it, locked so that what a killed process left can be told apart.
    """
    check_replaceable(path)
    path = path.resolve()  # write through a link, and do not replace it
    folder = _make_folder(path)
    try:
        with storing(path):
            file = (folder / "rows").open("w+b")
        try:
            _lock(file)
            with suppress(OSError):
                shutil.copymode(path, file.name)
            yield (draft := Draft(file, folder))
            with storing(path):
                _publish(draft, path)
        finally:
            with suppress(OSError):  # on a full disk, closing fails as the last write did
                file.close()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_replaceable(path: Path) -> None:
    """Refuse what would otherwise fail only when the work is done."""
    if not os.path.exists(path):  # noqa: PTH110 - it never raises
        return
    if not path.is_file() or not os.access(path, os.W_OK):
        raise InputError(f"{str(path)!r} is not a file that can be written. Name another.")
    try:
        path.open("r+b").close()  # Windows refuses this while a spreadsheet has the file
    except OSError:
        raise InputError(f"Cannot write {str(path)!r}. {_IN_USE}") from None


def is_untouched(path: Path) -> bool:
    """Return whether the file is, byte for byte, what we last wrote there."""
    return _noted_answers(path.resolve()) is not None


@contextmanager
def storing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise write_failure(path, error) from None


def write_failure(path: Path | None, error: OSError) -> StorageError:
    name = repr(str(path)) if path else "to standard output"
    if isinstance(error, PermissionError):
        return StorageError(f"Cannot write {name}. {_IN_USE}")
    return StorageError(
        f"Cannot write {name}: {error.strerror or error}. Free some space or pick another place, then run again."
    )


def _make_folder(path: Path) -> Path:
    prefix = f".folkmoot-partial-{zlib.crc32(os.fsencode(path.name)):08x}-"
    for left in path.parent.glob(f"{prefix}*"):
        if _abandoned(left):
            shutil.rmtree(left, ignore_errors=True)
    folder = path.with_name(prefix + secrets.token_hex(4))
    try:
        folder.mkdir()  # not mkdtemp, whose owner-only ACL a file would take with it on Windows
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise write_failure(path, error) from None
        raise InputError(f"Cannot write in {str(path.parent)!r}: {error.strerror}. Name another place.") from None
    return folder


def _lock(file: BinaryIO) -> bool:
    """Return whether this process now holds the file's lock. Where there are no locks, it does not."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _abandoned(folder: Path) -> bool:
    try:
        if sys.platform == "win32":
            (folder / "rows").unlink()  # refused while its writer lives
            return True
        with (folder / "rows").open("r+b") as file:
            return _lock(file)
    except OSError:
        return False


def _publish(draft: Draft, path: Path) -> None:
    draft.file.flush()
    os.fsync(draft.file.fileno())
    if sys.platform == "win32":
        draft.file.close()  # an open file cannot be renamed there
    new = Path(draft.file.name)
    if worth := _worth_keeping(path, draft):
        if not draft.finished:
            log.warning("%s %s, so it is left as it was. For this run's rows, name another file.", path.name, worth)
            return
        kept = next(name for n in count(1) if not os.path.lexists(name := _beside(path, f"kept-{n}")))
        path.rename(kept)
        log.warning("%s %s, so it is kept as %s.", path.name, worth, kept.name)
    digest = _digest(new)
    new.replace(path)
    with suppress(OSError):  # without its receipt, the file is only kept needlessly
        make_private_folder(_receipt(path).parent)
        _receipt(path).write_text(f"{digest} {draft.answers}", encoding="ascii")


def _worth_keeping(path: Path, draft: Draft) -> str:
    """Say what would be lost with the file, if anything."""
    if not path.exists() or not path.stat().st_size or filecmp.cmp(path, draft.file.name, shallow=False):
        return ""
    noted = _noted_answers(path)
    if noted is None:
        return "was changed since it was written" if _receipt(path).exists() else "was there already"
    if draft.answers is None or not noted.isdigit():
        return "" if noted == str(draft.answers) else "is another kind of file"
    held = int(noted)
    return f"holds more answers than this run ({held:,} to {draft.answers:,})" if held > draft.answers else ""


def _beside(path: Path, mark: str) -> Path:
    """The ending stays, so that the file still opens."""
    ending = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return path.with_name(f"{path.name.removesuffix(ending)}.{mark}{ending}")


def _receipt(path: Path) -> Path:
    """Return where the digest of what we last wrote to this path is noted, with its number of answers."""
    return data_folder() / "written" / hashlib.sha256(os.fsencode(os.path.normcase(path))).hexdigest()[:32]


def _noted_answers(path: Path) -> str | None:
    """Return None unless the file is as we wrote it."""
    try:
        digest, answers = _receipt(path).read_text(encoding="ascii").split()
        return answers if digest == _digest(path) else None
    except (OSError, ValueError):
        return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
