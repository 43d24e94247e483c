"""Find out which providers and models answer right now, without spending anything."""

import asyncio
import os
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from folkmoot.core import InputError, Member, ModelError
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
    url: str = ""
    key_variable: str | None = None  # None where no key is needed
    key_set: bool = False
    answers: bool | None = None  # None where no server was asked
    models: tuple[str, ...] = ()
    reason: str = ""  # why it does not answer, or what else to know


async def probe(members: Sequence[Member] | None = None, *, timeout: float = 3.0) -> list[Status]:
    """Ask each member's server for its models; with no members, each provider that is local or has its key set."""
    async with Connections():
        if members:
            groups = await asyncio.gather(*(_of_member(member, timeout) for member in members))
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
    variable = provider.key_variable if provider.hosted else None
    if variable and not _is_set(variable):
        return [Status(name=provider.name, url=provider.url, key_variable=variable, reason=f"{variable} is not set.")]
    try:
        # With no price list, listing models does not wait for one to load.
        model = at_provider(replace(provider, price_list=None), ModelSpec("", endpoint=_ANY_NAME))
    except InputError as error:
        key_set = _is_set(variable)
        return [Status(name=provider.name, key_variable=variable, key_set=key_set, answers=False, reason=str(error))]
    return await _ask_each(provider.name, model, variable, timeout)


async def _of_member(member: Member, timeout: float) -> list[Status]:
    statuses = []
    for _, model in open_models([replace(member, endpoint=_ANY_NAME)]):
        if isinstance(model, OpenAIChatModel | Replicas):
            provider = (model.servers[0] if isinstance(model, Replicas) else model).provider
            variable = member.key_env or (provider.key_variable if provider.hosted else None)
            statuses += await _ask_each(model.name, model, variable, timeout)
        else:
            statuses.append(Status(name=model.name, reason="It needs no server."))
    return statuses


async def _ask_each(name: str, model: OpenAIChatModel | Replicas, variable: str | None, timeout: float) -> list[Status]:
    if isinstance(model, OpenAIChatModel):
        return [await _ask(name, model, variable, timeout)]
    return await asyncio.gather(*(_ask(f"{name}@{each.url}", each, variable, timeout) for each in model.servers))


async def _ask(name: str, model: OpenAIChatModel, variable: str | None, timeout: float) -> Status:
    status = Status(name=name, url=model.url, key_variable=variable, key_set=_is_set(variable))
    try:
        served = await model.served_models(timeout)
    except ModelError as error:
        return replace(status, answers=False, reason=str(error))
    listed = not model.model or model.model in served or f"{model.model}:latest" in served
    reason = "" if listed else f"The server does not list {model.model}."
    return replace(status, answers=True, models=tuple(served), reason=reason)


def _is_set(variable: str | None) -> bool:
    return bool(variable and os.environ.get(variable, "").strip())
