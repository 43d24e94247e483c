"""Downloads from Hugging Face, into its own cache."""

import logging
from pathlib import Path

from huggingface_hub import errors, hf_hub_download, model_info, snapshot_download

from folkmoot.core import InputError
from folkmoot.core.errors import DownloadError
from folkmoot.models.local import convert, layout

log = logging.getLogger("folkmoot")


def download(repo: str, pick: str) -> list[Path]:
    """Return the weight files of a repository. The settings of safetensors lie beside them."""
    try:
        return _download(repo, pick)
    except InputError:
        raise
    except errors.GatedRepoError:
        raise InputError(
            f"{repo} is gated. Accept its terms at https://huggingface.co/{repo} and set HF_TOKEN."
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"No file, folder or Hugging Face repository is named {repo!r}. "
            "Check the spelling, or set HF_TOKEN if it is private."
        ) from None
    except Exception as error:  # each release of the hub's client lets another HTTP library's errors through
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise DownloadError(
            f"Could not download {repo} ({reason}). Check the name, network and disk, or name a local .gguf file."
        ) from error


def _download(repo: str, pick: str) -> list[Path]:
    names, offline = _list(repo)

    def get(name: str) -> Path:
        return Path(hf_hub_download(repo, name, local_files_only=offline))

    chosen = layout.choose_gguf(names, pick)
    if not chosen:
        chosen = layout.choose_safetensors(names, repo)
        # The small files first, so that nobody waits for gigabytes that cannot be used.
        settings = [get(name) for name in layout.SETTINGS if name in names]
        convert.check(settings[0].parent, repo)
    log.info("Fetching %s from Hugging Face. This happens once.", repo)
    return [get(name) for name in chosen]


def _list(repo: str) -> tuple[list[str], bool]:
    """List the repository or, with no network, what other tools have downloaded of it. Say which it was."""
    try:
        return [file.rfilename for file in model_info(repo, timeout=30).siblings or ()], False
    except Exception as error:
        try:
            folder = Path(snapshot_download(repo, local_files_only=True, ignore_patterns="*"))
        except errors.LocalEntryNotFoundError:
            raise error from None
        names = [file.relative_to(folder).as_posix() for file in folder.rglob("*")]
        if not any(name.endswith((".gguf", ".safetensors")) for name in names):
            raise
        return names, True
