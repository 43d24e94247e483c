"""Files that a client names, read only from under the operator's root."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from folkmoot.core import InputError
from folkmoot.datasets import check_plain_text
from folkmoot.panel.questions import MOST_BYTES

MOST_FILES = 100

# Source code about secrets, such as secrets.py, is no secret.
_SECRET_NAME = re.compile(
    r"\..*|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|_netrc|kubeconfig|.*\.(env|pem|key|p8|p12|pfx|ppk|jks|tfvars|tfstate)(\.backup)?"
    r"|(.*[._-])?(secrets?|credentials?|passwords?|service[_-]?account)"
    r"(([._-].*)?\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|txt|csv))?",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----(\s|\\n)+[\w+/-]{8}")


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
    data, parts = None, list[str]()
    with suppress(OSError, ValueError, RuntimeError):
        path = (root / name).resolve()  # follows links, so that none leads out, or to a secret
        parts = [*path.relative_to(root).parts, Path(name).name]
        if path.is_file():
            with path.open("rb") as stream:
                data = stream.read(most)
    if any(map(_SECRET_NAME.fullmatch, parts)) or _PRIVATE_KEY.search(data or b""):
        raise InputError(f"{name!r} is hidden or holds secrets, so members may not read it. Leave it out.")
    if data is None:  # one message for all, so that it does not tell what exists outside
        raise InputError(f"{name!r} is not a readable file under {root}. Give a path within that folder.")
    return data
