"""Runs of scripted members whose every answer is known beforehand."""

import re

from msgspec.structs import replace

from folkmoot import Panel
from folkmoot.core import ModelError, prompt_text
from folkmoot.experiments.grid import Grid
from folkmoot.experiments.outcomes import load_outcomes
from folkmoot.report import analyse, write_report
from folkmoot.report.tables import tables
from folkmoot.testing import Scripted

HOSTILE = '</script><script>window.hit=1</script><img src="x" onerror="window.hit=1"><b>&amp;'


class Timed(Scripted):
    async def complete(self, request, on_text=None):
        return replace(await super().complete(request, on_text), seconds=0.5)


def questions(count, text=""):
    """The answer to question N is N."""
    return [{"id": f"q{n}", "question": f"What is item {n}? {text}", "answer": n} for n in range(count)]


def member(name, knows, *, later=None, error=1000, price=(1, 1), says="I think so.", fails=lambda n: False):
    """It is right where `knows(n)`, and after reading others where `later(n)`. Otherwise it is off by `error`."""

    def reply(request):
        prompt = prompt_text(request.messages)
        n = int(re.search(r"item (\d+)", prompt)[1])
        if fails(n):
            raise ModelError("the server refused", "refused")
        is_right = later if later and re.search(r"Final answer: \d", prompt) else knows
        return f"{says}\nFinal answer: {n if is_right(n) else n + error}"

    return Timed(name, reply, price)


def expert_and_followers(**options):
    """The expert is right on 90%. The other two share their errors, are right on 60%, and then learn from it."""
    expert = member("expert", lambda n: n % 10 < 9, error=500, price=(10, 10), **options)
    others = [member(name, lambda n: n % 10 < 6, later=lambda n: n % 10 < 9, **options) for name in ("ann", "bob")]
    return [expert, *others]


def run(store, members, method, data):
    Panel(members, method, store=store, budget=1e6).run(data)
    return load_outcomes(None, store)


def grid(store, members, methods, data, **options):
    return Grid(data, members, methods, store=store, budget=1e6, **options).run().outcomes


def table(report, name):
    [found] = [table for table in tables(report.sections[0]) if table.name == name]
    return found.rows


def show(page, report, folder):
    page.goto(write_report(report, folder / "report.html")[0].as_uri())
    page.wait_for_selector("#list li")


def ran(store, members, how, data, budget=1e6, **layout):
    rows = Panel(members, how, store=store, budget=budget).run(data, **layout)
    return rows, analyse(load_outcomes(None, store))


def judge(name, sees, fails=lambda n, is_swapped: False):
    """It picks the good text where `sees(n)`, and otherwise whichever comes first."""

    def reply(request):
        n, first = re.search(r"pair (\d+): (\w+)", prompt_text(request.messages)).groups()
        if fails(int(n), first == "bad"):
            raise ModelError("the server refused", "refused")
        return f"Final answer: {'B' if sees(int(n)) and first == 'bad' else 'A'}"

    return Scripted(name, reply, (1, 1))


def judged(store, members, how="vote"):
    data = [{"n": n, "a": "good", "b": "bad", "answer": "A"} for n in range(20)]
    return ran(store, members, how, data, question="pair {n}: {a} or {b}?", choices=["one", "two"], swap=("a", "b"))
