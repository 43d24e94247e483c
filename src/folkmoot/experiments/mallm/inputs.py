"""The questions that a MALLM config names."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from folkmoot.core import InputError, unknown
from folkmoot.datasets import Dataset, Layout, cell_text, instruction_template, listed_or_one, load, open_split, rows_of
from folkmoot.experiments.mallm.keys import KEYS, SECRETS, Config

log = logging.getLogger("folkmoot")

_HUB_KEYS = [key for key in KEYS if key.startswith("hf_") and key not in SECRETS]


class Inputs:
    """Runs that name the same questions get one data set. `layout` wins over what they say."""

    def __init__(self, seed: int, layout: dict[str, Any]) -> None:
        self._seed, self._layout = seed, layout
        self._loaded: dict[object, Dataset] = {}

    def dataset(self, run: Config) -> Dataset:
        instruction = run.task_instruction_prompt or instruction_template(run.task_instruction_prompt_template or "")
        # Shuffling and then cutting is a draw, which the seed makes the same for every run and every start.
        cut = {"sample" if run.shuffle_input_samples else "limit": run.num_samples or None}
        same = (run.input_json_file_path, instruction, *cut.items(), *(getattr(run, key) for key in _HUB_KEYS))
        if same not in self._loaded:
            settings: dict[str, Any] = {"instruction": instruction, "seed": self._seed, **cut, **self._layout}
            self._loaded[same] = _load(run, Layout(**settings))
        return self._loaded[same]


def _load(run: Config, layout: Layout) -> Dataset:
    source = run.input_json_file_path
    path = Path(source).expanduser()
    if path.is_file() or source.endswith(".json"):
        dataset = load(path, layout)
        dataset.name = source
        return dataset
    if run.trust_remote_code:
        log.warning("trust_remote_code is ignored: folkmoot reads a data set's files, and never runs its code.")
    dataset = load(_hub_rows(run, str(path.resolve()) if path.is_dir() else source), layout)
    split = None if run.hf_dataset_split == Config.hf_dataset_split else run.hf_dataset_split
    dataset.name = ":".join(filter(None, (source, run.hf_dataset_version, split)))
    return dataset


def _hub_rows(run: Config, repo: str) -> Iterator[dict[str, Any]]:
    """Yield the rows in MALLM's input format. Like MALLM, leave out those that lack an input or a reference."""
    if not run.hf_dataset_input_column:
        cure = "Check the path; for a Hugging Face data set, give hf_dataset_input_column."
        raise InputError(f"There is no file {run.input_json_file_path!r}. {cure}")
    data = open_split(repo, run.hf_dataset_version, run.hf_dataset_split, None, run.hf_token)
    columns = (run.hf_dataset_input_column, run.hf_dataset_reference_column, run.hf_dataset_context_column)
    for column in columns:
        if column and column not in data.column_names:
            raise unknown(f"column of {repo}:", column, data.column_names)
    for number, row in enumerate(rows_of(data), 1):
        inputs, references, context = (_texts(row.get(column or "")) for column in columns)
        if inputs and (references or not run.hf_dataset_reference_column):
            yield {"example_id": str(number), "inputs": inputs, "context": context or None, "references": references}


def _texts(cell: Any) -> list[str]:
    return [text for text in map(cell_text, listed_or_one(cell)) if text.strip()]
