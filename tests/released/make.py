"""Writes a store, a saved panel and a fitted panel for the tests of old formats.

The files beside it were written by b62cfd6. For a new format, run it with that release: python make.py FOLDER
"""

import json
import sys
import urllib.request
from pathlib import Path
from subprocess import PIPE, Popen

import folkmoot as fm
from folkmoot.testing import StandIn

CONTEXT = "The ledger of the Quillfeather estate lists seventeen geese. " * 40


def members(server):
    return [fm.Member(server.spec(name), price=(1, 2), endpoint="lab") for name in "abc"]


def sums(count, first=0):
    return [{"id": f"q{n}", "question": f"What is {n} + 7?", "answer": str(n + 7)} for n in range(first, first + count)]


def length(case):
    return len(case.text) / 4


def finished_jobs(server, store):
    """Jobs that come to an end, so that starting them again should make no call."""
    panel = fm.Panel(members(server), fm.debate(rounds=1), store=store, budget=5, seed=1)
    first = panel.ask("What is 2 + 3?", answer_type="number", context=CONTEXT)
    follow_up = panel.ask("Why?", follows=first)
    table = panel.run(sums(6), context=CONTEXT)
    grid = fm.Grid(sums(4, 20), members(server), ["vote", "roundtable"], repeats=2, store=store, budget=5).run()
    return first, follow_up, table, grid


def judged_and_pictured(server, store):
    """Two tables whose rows have the same ids, of which one is judged, and a question with an image."""
    from folkmoot.experiments.outcomes import rescore

    panel = fm.Panel(members(server)[:1], "single", store=store, budget=5, seed=1)
    judged = panel.run(sums(2)).summary.run
    other = panel.run([row | {"question": f"Again: what is {n} + 8?"} for n, row in enumerate(sums(2))]).summary.run
    rescore(judged, "refused", store=store, judge=panel)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 400, "detail": "low"}}
    panel.ask(fm.Question("What is 4 + 4?", images=(image,)))
    return judged, other


def serve_once(server, store):
    options = [word for name in "ab" for word in ("-m", server.spec(name), "--price", f"{name}=1,2")]
    command = [sys.executable, "-m", "folkmoot", "serve", "--port", "0", "--store", store, *options]
    with Popen(command, stderr=PIPE, text=True) as process:
        url = next(word for line in process.stderr for word in line.split() if "/v1" in word).rstrip(".,")
        body = json.dumps({"model": "folkmoot", "messages": [{"role": "user", "content": "What is 9 + 9?"}]})
        request = urllib.request.Request(f"{url}/chat/completions", body.encode(), {"Content-Type": "application/json"})
        urllib.request.urlopen(request).close()
        process.terminate()


def main(folder):
    from folkmoot.experiments.outcomes import rescore

    store = folder / "store-1.db"
    with StandIn(agree=0.5) as server:
        *_, table, _ = finished_jobs(server, store)
        rescore(table.summary.run, [length], store=store)
        fm.Panel(members(server), "vote", store=store, budget=0.05, concurrency=1).run(sums(3, 100))
        fm.Panel(members(server), "vote", store=store, budget=0.0166, concurrency=1).run(sums(5, 200))
        serve_once(server, store)
        judged_and_pictured(server, folder / "store-1-judged.db")
        team = [fm.Member(server.spec("a"), "You are terse.", {"temperature": 0.2}, None, (1, 2), "lab")]
        fm.Panel([*team, *members(server)[1:]], fm.debate(rounds=3, topology="relay"), budget=2, quorum=2).save(
            folder / "saved-panel-1.toml"
        )
        fitted = fm.Panel(members(server), store=":memory:", budget=50).fit(
            sums(120), goal="best", out=folder / "fitted-panel-1.json"
        )
        rows = [(row["answer"], row["confidence"], row["calls"]) for row in fitted.run(sums(12, 500))]
        (folder / "fitted-panel-1.rows.json").write_text(json.dumps(rows) + "\n")
    for spare in folder.glob("*-spare"):
        spare.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
