"""Turn the names that users give into models."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from folkmoot.core import InputError, Member, Model, Price, unknown
from folkmoot.models.keys import read_key
from folkmoot.models.openai_chat.model import OpenAIChatModel
from folkmoot.models.openai_chat.request import OWN_FIELDS
from folkmoot.models.providers import PROVIDERS, Provider
from folkmoot.models.replay import ReplayModel, recordings
from folkmoot.models.replicas import Replicas

_FORMS = "Write PROVIDER/NAME (openai/gpt-5-mini), NAME@http://host:port/v1, local/REPOSITORY or replay/NAME@FOLDER."
_AT_URL = re.compile(r"(.*?)@([a-z]+://.*)", re.IGNORECASE)


def open_models(
    members: Sequence[Member], *, concurrency: int | None = None, ray: str | None = None
) -> list[tuple[Member, Model]]:
    """Return each seat with its model, without touching the network. Seats that name one model share it."""
    if concurrency is not None and concurrency < 1:
        raise InputError(f"A concurrency of {concurrency} allows no calls. Give 1 or more.")
    opened: dict[tuple[object, ...], Model] = {}
    seats: list[tuple[Member, Model]] = []
    for member in (seat for given in members for seat in _expand(given)):
        if not isinstance(member.model, str):
            seats.append((member, member.model))
            continue
        if own := sorted(OWN_FIELDS & member.params.keys()):
            raise InputError(f"The request field {own[0]!r} is set by folkmoot itself. Leave it out.")
        spec, price = member.model.strip(), _price(member)
        same = (spec, member.key_env, price, member.endpoint)
        if same not in opened:
            opened[same] = _open(spec, member, price, concurrency, ray)
        seats.append((member, opened[same]))
    return seats


def open_provider(
    provider: Provider, model: str, member: Member, price: Price | None = None, concurrency: int | None = None
) -> OpenAIChatModel | Replicas:
    """Return one of a provider's models, at the addresses and with the key that the environment gives."""
    urls = _provider_urls(provider)
    return _as_one([_at_provider(provider, model, url, member, price, concurrency) for url in urls], member)


def _at_provider(
    provider: Provider, model: str, url: str, member: Member, price: Price | None, concurrency: int | None
) -> OpenAIChatModel:
    name = f"{provider.name}/{model}"
    at_ollama_cloud = provider.name == "ollama" and urlsplit(url).hostname == "ollama.com"
    key = _named_key(member)
    # Ollama's variable holds a key to its cloud, which no other Ollama server should see.
    if not key and provider.key_variable and (provider.name != "ollama" or at_ollama_cloud):
        key = read_key(provider.key_variable)
    if not key and (provider.hosted or at_ollama_cloud):
        raise InputError(
            f"{name} needs a key: set {provider.key_variable}, or use a model that needs none, "
            "such as local/HuggingFaceTB/SmolLM2-1.7B-Instruct or ollama/NAME."
        )
    if provider.name == "ollama" and (at_ollama_cloud or model.endswith((":cloud", "-cloud"))):
        provider = replace(provider, hosted=True)
    if price is None and provider.free and not provider.hosted:
        price = Price(0, 0)
    place = member.endpoint or (url if url != provider.url else None)
    return OpenAIChatModel(
        model,
        url,
        key,
        provider=provider,
        name=name,
        identity=f"{name}@{place}" if place else name,
        price=price,
        concurrency=concurrency,
        deadline=_deadline(),
    )


def _as_one(servers: Sequence[OpenAIChatModel], member: Member) -> OpenAIChatModel | Replicas:
    if len(servers) == 1:
        return servers[0]
    # The model's name alone will not do: other servers may hold other weights under it.
    if not member.endpoint:
        raise InputError(
            f"The replicas of {servers[0].name} need a name to store their calls under, so that they can come and go. "
            f"Add --endpoint {servers[0].name}=NAME (`endpoint` in Python and TOML)."
        )
    return Replicas(servers)


def _expand(member: Member) -> list[Member]:
    if not isinstance(member.model, str | Model):
        raise InputError(f"A {type(member.model).__name__} is not a model. {_FORMS}")
    if isinstance(member.model, str) and member.model.startswith("replay/*@"):
        folder = member.model.partition("@")[2]
        return [replace(member, model=f"replay/{name}@{folder}") for name in recordings(Path(folder).expanduser())]
    return [member]


def _open(spec: str, member: Member, price: Price | None, concurrency: int | None, ray: str | None) -> Model:
    if at_url := _AT_URL.fullmatch(spec):
        name, urls = at_url[1], _checked_urls(at_url[2], "A model's URL")
        if not name or "://" in name:
            raise InputError(f"The model's name is missing before its URL. {_FORMS}")
        identity, key = f"{name}@{member.endpoint or urls[0]}", _named_key(member)
        servers = [
            OpenAIChatModel(
                name, url, key, identity=identity, price=price, concurrency=concurrency, deadline=_deadline()
            )
            for url in urls
        ]
        return _as_one(servers, member)
    if "://" in spec:  # not quoted back, as it may hold a password
        raise InputError(f"The model's name is missing before its URL. {_FORMS}")
    prefix, _, name = spec.partition("/")
    kind = prefix.lower()
    if not name or "@" in kind:
        raise InputError(f"{spec!r} does not name a model. {_FORMS}")
    if kind == "local":
        local = _local(name, ray)
        local.price = price or local.price
        return local
    if kind == "replay":
        name, _, folder = name.partition("@")
        if not folder:
            raise InputError(f"{spec!r} names no folder. Write replay/NAME@FOLDER, or replay/*@FOLDER for all.")
        return ReplayModel(name, Path(folder).expanduser(), price)
    if kind not in PROVIDERS:
        raise unknown("provider", prefix, [*PROVIDERS, "local", "replay"])
    return open_provider(PROVIDERS[kind], name, member, price, concurrency)


def _local(source: str, ray: str | None) -> Model:
    if ray is None:
        from folkmoot.models.local import LocalModel

        return LocalModel(source)
    from folkmoot.models.ray import ClusterModel

    return ClusterModel(source, ray.strip())


def _provider_urls(provider: Provider) -> list[str]:
    variable = f"{provider.name.upper()}_BASE_URL"
    if url := os.environ.get(variable, "").strip():
        urls = _checked_urls(url, variable)
    elif provider.url_variable and (url := os.environ.get(provider.url_variable, "").strip()):
        urls = [_checked_url(_with_scheme(url, provider), provider.url_variable)]
    elif provider.url:
        return [provider.url]
    else:
        raise InputError(f"{provider.name} needs your resource's address: set {provider.url_variable} or {variable}.")
    return list(dict.fromkeys(url if urlsplit(url).path else url + provider.api_path for url in urls))


def _with_scheme(host: str, provider: Provider) -> str:
    """Complete the short forms of an address that a provider's own variable allows."""
    if "://" in host:
        return host
    if provider.hosted or host == "ollama.com":
        return f"https://{host}"
    host = re.sub(r"^(0\.0\.0\.0|(?=:\d))", "127.0.0.1", host)  # the address that a server listens on
    return f"http://{host}" if re.search(r":\d+(/|$)", host) else f"http://{host}:{urlsplit(provider.url).port}"


def _checked_urls(urls: str, what: str) -> list[str]:
    """Commas part the replicas of one server."""
    return list(dict.fromkeys(_checked_url(url.strip(), what) for url in urls.split(",")))


def _checked_url(url: str, what: str) -> str:
    """Return a base URL in its plain form. No message quotes it, as it may hold a secret."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if "@" in url or "?" in url:
        raise InputError(f"{what} must hold no credentials or query. Put the key in a variable, and use --key-env.")
    if not valid or " " in url or "#" in url:
        raise InputError(f"{what} is not a valid address. Write it like http://localhost:8000/v1.")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _named_key(member: Member) -> str | None:
    if member.key_env is None:
        return None
    if key := read_key(member.key_env):
        return key
    if re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", member.key_env):
        raise InputError(f"The key variable {member.key_env} is not set. Set it, or name another with --key-env.")
    raise InputError("--key-env names no variable that is set. Give the variable's name, never the key itself.")


def _price(member: Member) -> Price | None:
    given = member.price
    if given is None:
        return None
    rates = (given.input, given.output, given.cached or 0) if isinstance(given, Price) else given
    well_formed = isinstance(rates, tuple | list) and len(rates) in (2, 3)
    if not well_formed or not all(isinstance(rate, int | float) and 0 <= rate < math.inf for rate in rates):
        raise InputError(f"{given} is not a price. Give dollars per million tokens in and out, each 0 or more.")
    return given if isinstance(given, Price) else Price(*given)


def _deadline() -> float | None:
    text = os.environ.get("FOLKMOOT_TIMEOUT", "").strip()
    if text and not (re.fullmatch(r"\d*\.?\d+", text) and float(text) > 0):
        raise InputError(f"FOLKMOOT_TIMEOUT is {text!r}. Give the seconds that one call may take, such as 120.")
    return float(text) if text else None
