"""Where folkmoot keeps a user's files. FOLKMOOT_HOME moves both folders."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return Path(os.environ.get("FOLKMOOT_HOME") or platformdirs.user_data_dir("folkmoot"))


def config_folder() -> Path:
    return Path(os.environ.get("FOLKMOOT_HOME") or platformdirs.user_config_dir("folkmoot"))


def make_private_folder(folder: Path) -> None:
    """Make a folder, and those that are missing above it, for their owner alone."""
    for missing in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
        missing.mkdir(0o700, exist_ok=True)


def make_private(*paths: Path) -> None:
    """Shut everyone but their owner out of those of these that exist and are ours."""
    for path in paths:
        with suppress(OSError):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)
