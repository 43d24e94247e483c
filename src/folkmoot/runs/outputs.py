"""The one guard against writing over what a job reads."""

from collections.abc import Iterable
from pathlib import Path

from folkmoot.core import InputError


def check_outputs(outputs: Iterable[str | Path | None], kept: Iterable[str | Path | None]) -> None:
    """Refuse an output that is among the files to be `kept`, or is another output. None and "-" name no file."""
    inputs, written = {_identity(path) for path in kept if path}, set()
    for output in outputs:
        if not output or output == "-":
            continue
        if (identity := _identity(output)) in inputs:
            raise InputError(
                f"{output} is an input file or the store, which is never overwritten. Name another output."
            )
        if identity in written:
            raise InputError(f"Two outputs name the same file, {output}. Give each its own.")
        written.add(identity)


def _identity(name: str | Path) -> object:
    """A file may have several names."""
    path = Path(name).expanduser()
    try:
        return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()
    except (OSError, RuntimeError):  # writing it will say what is wrong
        return path
