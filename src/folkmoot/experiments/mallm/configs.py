"""MALLM's single and batch configs. No message here quotes a value, as it may be a key."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args
from urllib.parse import urlsplit

import msgspec

from folkmoot.core import InputError, unknown
from folkmoot.experiments import check_size, read_config
from folkmoot.experiments.mallm.keys import KEYS, NO_KEY, Config

log = logging.getLogger("folkmoot")

_Layer = Mapping[str, Any]
_URL_OF_KEY = {"api_key": "endpoint_url", "judge_api_key": "judge_endpoint_url"}


class _BatchFile(msgspec.Struct):
    common: dict[str, Any]
    runs: list[dict[str, Any]] = []
    repeats: int = 1
    name: str | None = None


class Configs(NamedTuple):
    runs: list[Config]
    repeats: int | None = None  # None for a single config, whose output keeps its name
    name: str | None = None


def read_configs(file: str | Path | None, flags: _Layer) -> Configs:
    """Return the runs of a config file, of flags alone, or of both. Flags win over the file."""
    plain = _read_object(Path(file).expanduser()) if file else {}
    if not plain.keys() & {"common", "runs"}:
        return Configs(_runs(plain, [{}], flags, numbered=False))
    if strange := [key for key in plain if key not in _BatchFile.__struct_fields__]:
        raise unknown("key of a batch:", strange[0], _BatchFile.__struct_fields__)
    try:
        batch = msgspec.convert(plain, _BatchFile)
    except msgspec.ValidationError as error:
        raise InputError(f"The batch is not valid: {error}. It holds common, runs, repeats and name.") from None
    if not batch.runs:
        raise InputError('The batch has no runs. Add "runs": [{}] to run its common settings as they are.')
    check_size(len(batch.runs))
    return Configs(_runs(batch.common, batch.runs, flags, numbered=True), batch.repeats, batch.name)


def read_flag(key: str, text: str) -> Any:
    """Read a value as MALLM's command takes it: `True`, `None`, `[expert,ipip]`."""
    kind = KEYS[key]
    if text.startswith("--"):
        raise InputError(f"--{key} has no value. Write --{key}={'True' if kind is bool else 'VALUE'}.")
    if kind == list[str]:
        return [name for part in text.strip("[]() ").split(",") if (name := part.strip("'\" "))]
    return None if text in ("None", "null") and type(None) in get_args(kind) else text


def _read_object(path: Path) -> dict[str, Any]:
    text = read_config(path)
    if "\\u0000" in text:
        raise InputError(f"{path.name} holds a null character, which no path can. Take it out.")
    try:
        plain = msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid JSON: {error}. Mend it.") from None
    if not isinstance(plain, dict):
        raise InputError(f"{path.name} is no config, which is one JSON object. Is it the data?")
    return plain


def _runs(common: _Layer, runs: Sequence[_Layer], flags: _Layer, *, numbered: bool) -> list[Config]:
    configs = []
    for number, run in enumerate(runs, 1):
        place = f"Run {number}: " if numbered else ""
        try:
            merged = {**common, **run, **flags}
            config = _config(merged)
            for key, url in _URL_OF_KEY.items():
                is_used = getattr(config, url) and getattr(config, key) not in (None, "", NO_KEY)
                if is_used and not _is_meant(key, common, runs, run, flags):
                    log.warning("%s%s was given for another server than its %s, so it is not sent.", place, key, url)
                    config = _config(merged := merged | {key: NO_KEY})
            configs.append(config)
        except InputError as error:
            raise InputError(f"{place}{error}") from None
    return configs


def _is_meant(key: str, common: _Layer, runs: Sequence[_Layer], run: _Layer, flags: _Layer) -> bool:
    """A key belongs to the server named beside it or under it, or else to the one that all runs name."""
    url = _URL_OF_KEY[key]

    def server(*layers: _Layer) -> str:
        named = next((layer[url] for layer in layers if url in layer), getattr(Config, url))
        try:
            return urlsplit(str(named or "")).netloc.lower()
        except ValueError:
            raise InputError(f"{url} is not a valid address. Write it like http://localhost:8000/v1.") from None

    if key in flags and url in flags:
        return True
    if key in run and key not in flags:
        return server(flags, run, common) == server(run, common)
    of_runs = {server(each, common) for each in runs} - {""}
    is_only = len(of_runs) == 1 and (url not in common or key in flags)
    return server(flags, run, common) == (of_runs.pop() if is_only else server(common))


def _config(values: _Layer) -> Config:
    if strange := [key for key in values if key not in KEYS]:
        raise unknown("MALLM key", strange[0], KEYS)
    try:
        config = msgspec.convert(values, Config, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The config is not valid: {error}. docs/mallm.md lists its keys.") from None
    if not config.output_json_file_path.endswith(".json"):
        raise InputError("output_json_file_path does not end in .json. Name a JSON file.")
    if not (config.task_instruction_prompt or config.task_instruction_prompt_template):
        raise InputError("There is no instruction. Give task_instruction_prompt or task_instruction_prompt_template.")
    if (config.num_samples or 0) < 0:
        raise InputError("num_samples is negative. Give a number of questions, or null for all.")
    return config
