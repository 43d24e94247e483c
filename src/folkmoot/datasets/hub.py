"""Data sets on the Hugging Face hub, or in a folder of the same layout. Their loading scripts are never run."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from folkmoot.core import FolkmootError, InputError, unknown
from folkmoot.core.extras import require
from folkmoot.datasets.cells import brief
from folkmoot.datasets.files import BATCH_ROWS
from folkmoot.datasets.tables import Row, RowSource

PREFIX = "hf:"
PARQUET_EXPORT = "refs/convert/parquet"

# A Windows folder has a colon of its own.
_SOURCE = re.compile(r"hf:((?:[A-Za-z]:[\\/])?[^:@]+)(?:@([^:]+))?(?::([^:]*)(?::([\w.-]*))?)?")
_TOKEN = re.compile(r"hf_\w{8,}")


def read_hub(source: str, token: str | None) -> RowSource:
    """Read `hf:REPO[@REVISION][:CONFIG[:SPLIT]]`."""
    parts = _SOURCE.fullmatch(source)
    if not parts or source.startswith("hf://"):
        raise InputError(
            f"Cannot read {brief(source, 80)!r}. Write hf:REPO, hf:REPO:CONFIG or hf:REPO:CONFIG:SPLIT, "
            "such as hf:openai/gsm8k:main:test."
        )
    repo, revision, config, split = parts.groups()
    data = open_split(repo, config or None, split or None, revision, token)
    return RowSource(source, enumerate(rows_of(data), 1), header=data.column_names, studied=True)


def open_split(repo: str, config: str | None, split: str | None, revision: str | None, token: str | None) -> Any:
    """Return one split as a `datasets.Dataset`. With no split named, that is `test`, or else the only one."""
    datasets = require("datasets", extra="hub", purpose="Reading a Hugging Face data set")
    if int(datasets.__version__.partition(".")[0]) < 4:
        raise InputError('Before version 4, datasets can run a repository\'s code. Run: pip install "datasets>=4"')
    if repo.startswith((".", "~")) or Path(repo).is_absolute():
        repo = str(existing_folder(repo))
    with hub_errors(repo, token), _without_bars(datasets):
        where = {"path": repo, "name": config, "revision": revision, "token": token}
        files = datasets.load_dataset_builder(**where).config.data_files
        if not files:
            raise InputError(f"Found no data files in {repo}. Check the name and the connection.")
        splits = {str(name): list(paths) for name, paths in files.items()}
        split = _pick_split(repo, split, list(splits))
        # Left alone, the library fetches every split, and a training split can be gigabytes.
        return datasets.load_dataset(
            **where, data_files={split: splits[split]}, split=split, verification_mode="no_checks"
        )


def rows_of(data: Any) -> Iterator[Row]:
    """Yield plain rows. A class label comes by its name, and a hidden one (-1) is blank."""
    labels = {column: dict(enumerate(kind.names)) for column, kind in data.features.items() if hasattr(kind, "names")}
    for batch in data.with_format("arrow").iter(BATCH_ROWS):
        for row in batch.to_pylist():
            yield row | {column: names.get(row[column]) for column, names in labels.items()}


def fetch_files(repo: str, patterns: tuple[str, ...], revision: str | None, token: str | None) -> Path:
    """Return a folder that holds these files of a repository."""
    from huggingface_hub import snapshot_download

    with hub_errors(repo, token):
        return Path(
            snapshot_download(repo, repo_type="dataset", revision=revision, allow_patterns=list(patterns), token=token)
        )


def existing_folder(name: str) -> Path:
    folder = Path(name).expanduser().resolve()
    if not folder.is_dir():
        raise InputError(f"There is no folder {name!r}. Check the path.")
    return folder


@contextmanager
def hub_errors(repo: str, token: str | None) -> Iterator[None]:
    """The libraries raise many kinds of error, in many lines. Make each one line that holds no token."""
    try:
        yield
    except FolkmootError:
        raise
    except Exception as error:
        from huggingface_hub import get_token

        reason = f"{error} {error.__cause__ or ''}"
        for secret in filter(None, (token, get_token())):
            reason = reason.replace(secret.strip(), "[token]")
        reason = _TOKEN.sub("[token]", " ".join(reason.split()))
        raise InputError(_explain(repo, reason)) from None


def _explain(repo: str, reason: str) -> str:
    if "scripts are no longer supported" in reason:
        return (
            f"{repo} is loaded by a script, and folkmoot never runs one. Try the hub's Parquet copy, "
            f"hf:{repo}@{PARQUET_EXPORT}, or download the data files and name one."
        )
    if reason.startswith("Config name is missing"):
        configs = reason.partition("configs: ")[2].partition(" Example")[0]
        return f"{repo} has several configs. Write hf:{repo}:CONFIG with one of {brief(configs, 400)}."
    cure = "Check the name and the connection; a private or gated set needs HF_TOKEN."
    return f"Cannot load {repo}: {brief(reason, 400).rstrip('.')}. {'' if 'BuilderConfig' in reason else cure}".strip()


def _pick_split(repo: str, wanted: str | None, splits: list[str]) -> str:
    if wanted is not None and wanted not in splits:
        raise unknown("split", wanted, splits)
    if wanted is None and "test" not in splits and len(splits) > 1:
        raise InputError(f"{repo} has no test split. Write hf:{repo}:CONFIG:SPLIT with one of: {', '.join(splits)}.")
    return wanted or ("test" if "test" in splits else splits[0])


@contextmanager
def _without_bars(datasets: Any) -> Iterator[None]:
    shown = not datasets.are_progress_bars_disabled()
    datasets.disable_progress_bars()
    try:
        yield
    finally:
        if shown:
            datasets.enable_progress_bars()
