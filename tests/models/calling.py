"""Make single calls the way that the engine does."""

import asyncio

import pytest
from aiohttp import web

from folkmoot.core import Member, ModelError, Request, user
from folkmoot.models import Connections, open_models

KEY = "sk-test-0123456789abcdef"


def opened(spec, concurrency=None, **settings):
    return open_models([Member(spec, **settings)], concurrency=concurrency)[0][1]


def request(text="What is 2 + 3?", **fields):
    return Request(**{"messages": [user(text)], "max_tokens": 8192, **fields})


def run(make):
    async def connected():
        async with Connections():
            return await make()

    return asyncio.run(connected())


def call(model, text="What is 2 + 3?", on_text=None, **fields):
    return run(lambda: model.complete(request(text, **fields), on_text))


def failure(model, *arguments, **fields):
    with pytest.raises(ModelError) as caught:
        call(model, *arguments, **fields)
    return caught.value


def error(status, message, headers=None, **details):
    return web.json_response({"error": {"message": message, **details}}, status=status, headers=headers)


def whole(message, finish="stop", **rest):
    return web.json_response({"choices": [{"message": message, "finish_reason": finish}], **rest})
