"""From what the user named to GGUF files on disk, and the facts about them."""

import hashlib
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, json

from folkmoot.core import InputError
from folkmoot.models.local import cache, layout
from folkmoot.models.local.engine import why_unusable

_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([\w.-]+)|/(.+\.gguf))?", re.IGNORECASE)

log = logging.getLogger("folkmoot")


class Weights(Struct, frozen=True):
    """A model that the engine can load."""

    path: str  # the first file, where there are several
    digest: str
    vocabulary: str
    parameters: int
    trained_context: int
    thinks: bool  # its chat template has a place for hidden reasoning

    @property
    def small(self) -> bool:
        """Say whether it is of the size that rambles and ignores formats."""
        return self.parameters < 3_000_000_000


def locate(source: str) -> Path | tuple[str, str]:
    """Return the path, or the repository and the pick within it. A path that exists wins."""
    path = Path(source).expanduser()
    if source and path.exists():
        return path.absolute()
    named = _REPOSITORY.fullmatch(source)
    if not named or layout.is_gguf(named[1]):
        raise InputError(
            f"No file or folder is named {source!r}. Name local/OWNER/REPO on Hugging Face, "
            "local/./FILE.gguf, or local//ABSOLUTE/PATH."
        )
    return named[1], named[2] or named[3] or ""


def fetch(place: Path | tuple[str, str]) -> Weights:
    """Download, convert and examine a model, each only if it has not been done before."""
    try:
        files = _from_disk(place) if isinstance(place, Path) else _from_hub(*place)
        note = cache.entry("facts", cache.stamps(files))
        cache.make_once(note, lambda part: part.write_bytes(json.encode(_examine(files))))
        return json.decode(note.read_bytes(), type=Weights)
    except OSError as error:
        raise InputError(
            f"Could not prepare the local model: {error}. "
            "Check the model's files, or set FOLKMOOT_CACHE to a writable folder with room."
        ) from error


def _from_disk(path: Path) -> list[Path]:
    if path.is_file():
        files = [path.with_name(name) for name in layout.parts(path.name)]
        if missing := [file for file in files if not file.exists()]:
            raise InputError(f"{missing[0]} is missing. Put all parts of a split model in one folder.")
        return files
    names = [file.name for file in path.iterdir()]
    if chosen := layout.choose_gguf(names):
        return _from_disk(path / chosen[0])
    return [_converted([path / name for name in layout.choose_safetensors(names, str(path))], str(path))]


def _from_hub(repo: str, pick: str) -> list[Path]:
    """The note keeps later starts off the network, and on the same weights."""
    note = cache.entry("repositories", (repo, pick))
    if note.exists() and not all(file.exists() for file in _read_paths(note)):
        note.unlink(missing_ok=True)

    def write(part: Path) -> None:
        from folkmoot.models.local import hub

        if reason := why_unusable():
            raise InputError(reason)
        files = hub.download(repo, pick)
        if not layout.is_gguf(files[0].name):
            files = [_converted(files, repo)]
        part.write_bytes(json.encode([str(file) for file in files]))

    return _read_paths(cache.make_once(note, write))


def _read_paths(note: Path) -> list[Path]:
    return [Path(name) for name in json.decode(note.read_bytes())]


def _converted(shards: Sequence[Path], source: str) -> Path:
    from folkmoot.models.local import convert

    folder = shards[0].parent
    files = [*(folder / name for name in layout.SETTINGS if (folder / name).exists()), *shards]
    target = cache.entry("converted", [cache.digest(file) for file in files], ".gguf")
    return cache.make_once(target, lambda part: convert.convert(shards, part, source))


def _examine(files: Sequence[Path]) -> Weights:
    from gguf import GGUFReader

    try:
        readers = [GGUFReader(file) for file in files]
        fields = readers[0].fields
        context = fields[f"{fields['general.architecture'].contents()}.context_length"].contents()
        tokens = fields["tokenizer.ggml.tokens"]
    except (ValueError, LookupError) as error:
        raise InputError(
            f"{files[0]} is not a whole GGUF language model. Download it again, or name another .gguf file or a folder."
        ) from error
    template = fields["tokenizer.chat_template"].contents() if "tokenizer.chat_template" in fields else ""
    if not template:
        log.warning(
            "%s has no chat template, so it may answer badly. Prefer an instruction-tuned model.", files[0].name
        )
    return Weights(
        path=str(files[0]),
        digest=_hash([cache.digest(file) for file in files]),
        vocabulary=_hash([tokens.parts[index].tobytes() for index in tokens.data]),
        parameters=sum(int(tensor.n_elements) for reader in readers for tensor in reader.tensors),
        trained_context=context,
        thinks=bool(re.search("think|reasoning", template, re.IGNORECASE)),
    )


def _hash(items: Sequence[str | bytes]) -> str:
    return hashlib.sha256(json.encode(items)).hexdigest()
