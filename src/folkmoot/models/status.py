"""Find out which providers and models answer right now, without spending anything."""

import asyncio
import os
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from folkmoot.core import InputError, Member, Model, ModelError
from folkmoot.models.network import Connections
from folkmoot.models.openai_chat.model import OpenAIChatModel
from folkmoot.models.providers import ModelSpec, Provider
from folkmoot.models.replicas import Replicas
from folkmoot.models.servers import at_provider
from folkmoot.models.specs import open_models, providers

_ANY_NAME = "probe"  # nothing is stored, so replicas need no name of the user's


class Status(Struct, frozen=True, kw_only=True):
    """The state of one provider or member."""

    name: str
    answers: bool | None = None  # None where no server was asked
    models: tuple[str, ...] = ()
    reason: str = ""  # why it does not answer, or what else to know


async def probe(members: Sequence[Member] | None = None, *, timeout: float = 3.0) -> list[Status]:
    """Ask each member's server for its models; with no members, each provider that is local or has its key set."""
    async with Connections():
        if members:
            seats = open_models([replace(member, endpoint=_ANY_NAME) for member in members])
            groups = await asyncio.gather(*(_of_model(model.name, model, timeout) for _, model in seats))
        else:
            groups = await asyncio.gather(*(_of_provider(name, timeout) for name in providers.names()))
    return [status for group in groups for status in group]


async def _of_provider(name: str, timeout: float) -> list[Status]:
    try:
        provider = providers.find(name)
    except Exception as error:  # one broken package must not hide the other providers
        return [Status(name=name, answers=False, reason=f"It cannot be loaded: {type(error).__name__}: {error}")]
    if not isinstance(provider, Provider):
        return [] if name in ("local", "replay") else [Status(name=name, reason="It has a client of its own.")]
    if provider.hosted and provider.key_variable and not os.environ.get(provider.key_variable, "").strip():
        return [Status(name=name, reason=f"{provider.key_variable} is not set.")]
    try:
        # With no price list, listing models does not wait for one to load.
        model = at_provider(replace(provider, price_list=None), ModelSpec("", endpoint=_ANY_NAME))
    except InputError as error:
        return [Status(name=name, answers=False, reason=str(error))]
    return await _of_model(name, model, timeout)


async def _of_model(name: str, model: Model, timeout: float) -> list[Status]:
    if isinstance(model, Replicas):
        groups = await asyncio.gather(*(_of_model(f"{name}@{each.url}", each, timeout) for each in model.servers))
        return [status for (status,) in groups]
    if not isinstance(model, OpenAIChatModel):
        return [Status(name=name, reason="It needs no server.")]
    try:
        served = sorted(await model.listing(timeout))
    except ModelError as error:
        return [Status(name=name, answers=False, reason=str(error))]
    listed = not model.model or model.model in served or f"{model.model}:latest" in served
    reason = "" if listed else f"The server does not list {model.model}."
    return [Status(name=name, answers=True, models=tuple(served), reason=reason)]
