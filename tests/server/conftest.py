"""A running server whose members are stand-ins."""

import asyncio
import re
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

import folkmoot as fm
from folkmoot.server import Service
from folkmoot.server.app import listening
from folkmoot.testing import StandIn


@dataclass
class Served:
    url: str
    service: Service
    standin: StandIn
    stop: object  # call it to stop the server before the test ends

    @property
    def port(self):
        return int(self.url.rpartition(":")[2])


@contextmanager
def running(service, key, port=0):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = listening(service, port=port, key=key, grace=0)
    try:
        yield asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
        asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@pytest.fixture
def standin():
    """Its settings, such as `agree`, `delay` and `reply`, may be changed while it runs."""
    with StandIn(agree=1) as server:
        yield server


@pytest.fixture
def serve(standin):
    """`serve()` starts a server on members a, b and c of the stand-in. Other keywords go to `Service`."""
    with ExitStack() as stack:

        def start(
            members="abc", *, method=None, price=None, budget=None, key=None, seed=None, store=None, port=0, **settings
        ):
            seats = [fm.Member(standin.spec(m), price=price) if isinstance(m, str) else m for m in members]
            service = Service(fm.Panel(seats, method, budget=budget, seed=seed, store=store), **settings)
            own = stack.enter_context(ExitStack())
            return Served(own.enter_context(running(service, key, port)), service, standin, own.close)

        yield start


@pytest.fixture
def fitted(standin, tmp_path):
    """The file of a panel fitted on sums. Its members all differ where the first number is a multiple of 5."""

    def reply(model, body):
        first, second = map(int, re.findall(r"What is (\d+) \+ (\d+)", str(body["messages"]))[-1])
        total = first + second + ord(model) * (first % 5 in (0, ord(model) - ord("a") + 1))
        return f"They make {total}.\nFinal answer: {total}"

    standin.reply = reply
    rows = [{"question": f"What is {n} + 7?", "answer": str(n + 7)} for n in range(100)]
    members = [fm.Member(standin.spec(name), price=(1, 1)) for name in "abc"]
    fm.Panel(members, budget=100, store=":memory:").fit(rows, goal="best", out=tmp_path / "sums.json")
    standin.reset()
    return tmp_path / "sums.json"
