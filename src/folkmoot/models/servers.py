"""Open a model on an OpenAI-compatible server, at the address and with the key that the environment gives."""

import os
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from msgspec.structs import replace

from folkmoot.core import InputError, Price
from folkmoot.models.keys import read_key
from folkmoot.models.openai_chat.model import OpenAIChatModel
from folkmoot.models.providers import ModelSpec, Provider
from folkmoot.models.replicas import Replicas


def at_provider(provider: Provider, spec: ModelSpec) -> OpenAIChatModel | Replicas:
    return _as_one([_at_address(provider, spec, url) for url in _provider_urls(provider)], spec)


def at_url(addresses: str, spec: ModelSpec) -> OpenAIChatModel | Replicas:
    urls = _checked_urls(addresses, "A model's URL")
    identity, limit = f"{spec.name}@{spec.endpoint or urls[0]}", spec.concurrency
    servers = [
        OpenAIChatModel(
            spec.name, url, spec.key, identity=identity, price=spec.price, concurrency=limit, deadline=_deadline()
        )
        for url in urls
    ]
    return _as_one(servers, spec)


def _at_address(provider: Provider, spec: ModelSpec, url: str) -> OpenAIChatModel:
    name, key = f"{provider.name}/{spec.name}", spec.key
    at_ollama_cloud = provider.name == "ollama" and urlsplit(url).hostname == "ollama.com"
    # Ollama's variable holds a key to its cloud, which no other Ollama server should see.
    if provider.key_variable and (provider.name != "ollama" or at_ollama_cloud):
        key = key or read_key(provider.key_variable)
        if not key and (provider.hosted or at_ollama_cloud):
            raise InputError(
                f"{name} needs a key: set {provider.key_variable}, or use a model that needs none, "
                "such as local/HuggingFaceTB/SmolLM2-1.7B-Instruct or ollama/NAME."
            )
    if provider.name == "ollama" and (at_ollama_cloud or spec.name.endswith((":cloud", "-cloud"))):
        provider = replace(provider, hosted=True, free=False)
    place = spec.endpoint or (url if url != provider.url else None)
    return OpenAIChatModel(
        spec.name,
        url,
        key,
        provider=provider,
        name=name,
        identity=f"{name}@{place}" if place else name,
        price=spec.price or (Price(0, 0) if provider.free else provider.prices.get(spec.name)),
        concurrency=spec.concurrency,
        deadline=_deadline(),
    )


def _as_one(servers: Sequence[OpenAIChatModel], spec: ModelSpec) -> OpenAIChatModel | Replicas:
    if len(servers) == 1:
        return servers[0]
    # The model's name alone will not do: other servers may hold other weights under it.
    if not spec.endpoint:
        raise InputError(
            f"The replicas of {servers[0].name} need a name to store their calls under, so that they can come and go. "
            f"Add --endpoint {servers[0].name}=NAME (`endpoint` in Python and TOML)."
        )
    return Replicas(servers)


def _provider_urls(provider: Provider) -> list[str]:
    variable = f"{provider.name.upper().replace('-', '_')}_BASE_URL"
    if url := os.environ.get(variable, "").strip():
        urls = _checked_urls(url, variable)
    elif provider.url_variable and (url := os.environ.get(provider.url_variable, "").strip()):
        urls = [_checked_url(_with_scheme(url, provider), provider.url_variable)]
    elif provider.url:
        return [provider.url]
    else:
        variables = " or ".join(filter(None, (provider.url_variable, variable)))
        raise InputError(f"{provider.name} needs your resource's address: set {variables}.")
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
        cure = "Put the key in a variable, and use --key-env (`key_env` in Python)."
        raise InputError(f"{what} must hold no credentials or query. {cure}")
    if not valid or " " in url or "#" in url:
        raise InputError(f"{what} is not a valid address. Write it like http://localhost:8000/v1.")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _deadline() -> float | None:
    text = os.environ.get("FOLKMOOT_TIMEOUT", "").strip()
    if text and not (re.fullmatch(r"\d*\.?\d+", text) and float(text) > 0):
        raise InputError(f"FOLKMOOT_TIMEOUT is {text!r}. Give the seconds that one call may take, such as 120.")
    return float(text) if text else None
