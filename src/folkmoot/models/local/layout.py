"""Which of a repository's or folder's files hold the model."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from folkmoot.core import InputError, unknown

# Q4_K_M is the usual balance of size and quality; then the nearest to it, erring towards quality.
_PREFERRED = ("Q4_K_M", "Q4_K", "Q5_K_M", "Q5_K", "Q4", "IQ4", "MXFP4", "Q5", "Q6", "Q8", "F16", "BF16", "Q3", "IQ3")
_QUANTISATION = re.compile(r"(?<![A-Z0-9])(?:UD-)?(?:[IT]?Q\d(?:_[A-Z0-9]+)*|MXFP4|B?FP?(?:16|32))(?![A-Z0-9])")
_SPLIT = re.compile(r"-\d{5}-of-(\d{5})\.gguf$", re.IGNORECASE)
_COMPANION = re.compile(r"mmproj|^imatrix|imatrix\.gguf$")
# A small helper for speculative decoding, unless the repository holds nothing else.
_DRAFT = re.compile(r"(?<![a-z0-9])(?:draft|eagle-?\d*|dflash|dspark)(?![a-z0-9])|(?:^|/)mtp-")
SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def parts(name: str) -> list[str]:
    """Return all the files of a split GGUF, in order, from the name of any one."""
    split = _SPLIT.search(name)
    if not split:
        return [name]
    return [f"{name[: split.start()]}-{part:05}-of-{split[1]}{name[-5:]}" for part in range(1, int(split[1]) + 1)]


def choose_gguf(names: Sequence[str], pick: str = "") -> list[str]:
    """Return the files of the model that `pick` (a file or a quantisation) names, or of a sensible one, or none."""
    models = sorted({parts(name)[0] for name in names if is_gguf(name) and not _is_companion(name)}, key=_rank)
    if is_gguf(pick):
        if parts(pick)[0] not in models:
            raise unknown("GGUF file", pick, models)
        return parts(pick)
    models = [name for name in models if not _DRAFT.search(name.lower())] or models
    if not pick:
        return parts(models[0]) if models else []
    for name in models:
        if pick.upper() in (_quantisation(name), _quantisation(name).removeprefix("UD-")):
            return parts(name)
    raise unknown("quantisation", pick, dict.fromkeys(filter(None, map(_quantisation, models))))


def choose_safetensors(names: Sequence[str], source: str) -> list[str]:
    """Return the weight files of a model that needs converting."""
    shards = sorted(name for name in names if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", name))
    if not shards or "config.json" not in names:
        raise InputError(
            f"{source} holds no GGUF file, and no config.json with model.safetensors. Name a GGUF build of the model."
        )
    return ["model.safetensors"] if "model.safetensors" in shards else shards


def _is_companion(name: str) -> bool:
    return bool(_COMPANION.search(PurePosixPath(name).name.lower()))


def _quantisation(name: str) -> str:
    found = _QUANTISATION.findall(name.upper())
    return found[-1] if found else ""


def _rank(name: str) -> tuple[int, int, str]:
    kind = _quantisation(name).removeprefix("UD-").replace("FP16", "F16")
    place = next((place for place, family in enumerate(_PREFERRED) if kind.startswith(family)), len(_PREFERRED))
    return place, len(name), name
