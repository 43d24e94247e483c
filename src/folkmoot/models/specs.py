"""Turn the names that users give into models, through the registry of providers."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

from msgspec.structs import replace

from folkmoot.core import Catalog, FolkmootError, InputError, Member, Model, Price
from folkmoot.models.openai_chat.request import OWN_FIELDS
from folkmoot.models.providers import PROVIDERS, ModelSpec, Provider
from folkmoot.models.replay import ReplayModel, recordings
from folkmoot.models.servers import at_provider, at_url

AnyProvider: TypeAlias = Provider | Callable[[ModelSpec], Model]

_FORMS = "Write PROVIDER/NAME (openai/gpt-5-mini), NAME@http://host:port/v1, local/REPOSITORY or replay/NAME@FOLDER."
_AT_URL = re.compile(r"(.*?)@([a-z]+://.*)", re.IGNORECASE)
_PROVIDER_AND_NAME = re.compile(r"((?:[.~/]|[A-Za-z]:).*?\.py:\w+|[^/@]+)/(.+)", re.DOTALL)


def _local(spec: ModelSpec) -> Model:
    if spec.ray is None:
        from folkmoot.models.local import LocalModel

        return LocalModel(spec.name)
    from folkmoot.models.ray import ClusterModel

    return ClusterModel(spec.name, spec.ray.strip())


def _replay(spec: ModelSpec) -> Model:
    name, _, folder = spec.name.partition("@")
    if not folder:
        raise InputError(f"'replay/{name}' names no folder. Write replay/NAME@FOLDER, or replay/*@FOLDER for all.")
    return ReplayModel(name, Path(folder).expanduser(), spec.price)


providers = Catalog[AnyProvider](
    "provider",
    "providers",
    {**PROVIDERS, "local": _local, "replay": _replay},
    accepts=lambda found: isinstance(found, Provider) or callable(found),
)


def register_provider(name: str, provider: AnyProvider) -> None:
    """Let members in this process be named `NAME/MODEL`."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", name) or name in (*PROVIDERS, "local", "replay"):
        raise InputError(f"{name!r} cannot name a provider. Choose a word in lower case that is not built in.")
    providers.built_in[name] = provider


def open_models(
    members: Sequence[Member], *, concurrency: int | None = None, ray: str | None = None
) -> list[tuple[Member, Model]]:
    """Return each seat with its model, without touching the network. Seats that name one model share it."""
    if concurrency is not None and concurrency < 1:
        raise InputError(f"A concurrency of {concurrency} allows no calls. Give 1 or more.")
    opened: dict[ModelSpec, Model] = {}
    seats: list[tuple[Member, Model]] = []
    for member in (seat for given in members for seat in _expand(given)):
        if not isinstance(member.model, str):
            seats.append((member, member.model))
            continue
        if own := sorted(OWN_FIELDS & member.params.keys()):
            raise InputError(f"The request field {own[0]!r} is set by folkmoot itself. Leave it out.")
        spec = ModelSpec(member.model.strip(), _price(member), member.key_env, member.endpoint, concurrency, ray)
        if spec not in opened:
            opened[spec] = _open(spec)
        seats.append((member, opened[spec]))
    return seats


def _expand(member: Member) -> list[Member]:
    if not isinstance(member.model, str | Model):
        raise InputError(f"A {type(member.model).__name__} is not a model. {_FORMS}")
    if isinstance(member.model, str) and member.model.startswith("replay/*@"):
        folder = member.model.partition("@")[2]
        return [replace(member, model=f"replay/{name}@{folder}") for name in recordings(Path(folder).expanduser())]
    return [member]


def _open(whole: ModelSpec) -> Model:
    if "://" in whole.name:
        found = _AT_URL.fullmatch(whole.name)
        if not found or not found[1] or "://" in found[1]:  # not quoted back, as it may hold a password
            raise InputError(f"The model's name is missing before its URL. {_FORMS}")
        return at_url(found[2], replace(whole, name=found[1]))
    if not (found := _PROVIDER_AND_NAME.fullmatch(whole.name)):
        raise InputError(f"{whole.name!r} does not name a model. {_FORMS}")
    prefix, spec = found[1], replace(whole, name=found[2])
    try:
        provider = providers.find(prefix if ":" in prefix else prefix.lower())
        if isinstance(provider, Provider):
            return at_provider(provider, spec)
        model = provider(spec)
    except FolkmootError:
        raise
    except Exception as error:
        raise InputError(f"The provider {prefix} cannot open {spec.name}: {type(error).__name__}: {error}") from error
    if not isinstance(model, Model):
        raise InputError(f"The provider {prefix} must return an fm.Model that has a `name`, not {model!r}.")
    model.price = spec.price or model.price
    return model


def _price(member: Member) -> Price | None:
    given = member.price
    if given is None:
        return None
    rates = (given.input, given.output, given.cached or 0) if isinstance(given, Price) else given
    well_formed = isinstance(rates, tuple | list) and len(rates) in (2, 3)
    if not well_formed or not all(isinstance(rate, int | float) and 0 <= rate < math.inf for rate in rates):
        raise InputError(f"{given} is not a price. Give dollars per million tokens in and out, each 0 or more.")
    return given if isinstance(given, Price) else Price(*given)
