"""Looking into a large store, from the command and from the page."""

import sqlite3
from contextlib import closing

from inputs import essayists, essays
from measuring import Figure, clock, command, median
from servers import chromium, serve, stand_in

import folkmoot as fm

_SEED_QUESTIONS = 100


def fill(store, calls):
    """Make a store with half its calls in one run, and half in questions asked singly. Return the run's id and length.

    To make them all would take minutes, so a few are made, and their rows are copied under other ids.
    """
    panel, questions = fm.Panel(essayists(), "debate", store=store), essays(_SEED_QUESTIONS)
    run = panel.run(questions).summary.run
    for row in questions:
        panel.ask(row["question"], answer_type="number")
    with closing(sqlite3.connect(store)) as db, db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000")
        (made,) = db.execute("SELECT count(*) FROM calls").fetchone()
        copies = max(round(calls / made) - 1, 0)
        db.execute("CREATE TEMP TABLE copies (n)")
        db.executemany("INSERT INTO copies VALUES (?)", ((n + 1,) for n in range(copies)))

        def copy(table, where="1", **changed):
            columns = [changed.get(name, name) for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
            db.execute(f"INSERT INTO {table} SELECT {', '.join(columns)} FROM copies CROSS JOIN {table} WHERE {where}")

        other, position = "printf('%05x', n) || substr({}, 6)".format, f"position + n * {_SEED_QUESTIONS}"
        copy("calls", key="randomblob(16)", run=f"CASE run WHEN '{run}' THEN run ELSE {other('run')} END")
        copy("runs", "kind = 'ask'", id=other("id"), started_at="started_at - n * 3600")
        copy("results", f"run != '{run}'", run=other("run"))
        copy("results", f"run = '{run}'", position=position, id=f"{position} + 1")
        length = (copies + 1) * _SEED_QUESTIONS
        db.execute("UPDATE runs SET questions = ? WHERE id = ?", (length, run))
    return run, length


def history(folder, calls):
    run, length = fill(folder / "store.db", calls)
    size = f"{calls:,} calls"
    yield Figure("`show`", "command", size, command("show", "--limit=200"))
    yield Figure("`show RUN`", "command", size, command("show", run))
    yield Figure("`show RUN/QUESTION`, the last", "command", size, command("show", f"{run}/{length}"))
    with stand_in() as members:
        yield Figure("`ask --continue`", "command", size, command("ask", "And then?", "--continue", *members.options))
        with serve(members) as served, chromium() as page:
            steps = {"The page, with its history": _open, "A search that finds nothing": _search}
            steps |= {"The list of runs": _list_runs, "A question, until its answer shows": _ask}
            for feature, step in steps.items():
                yield Figure(feature, "Chromium", size, median(_visit, page, served.url, step, times=3))


def _visit(page, url, step):
    page.goto("about:blank")
    opening = clock(_open, page, url)
    return opening if step is _open else clock(step, page)


def _open(page, url):
    page.goto(url)
    page.wait_for_selector("#history a")


def _search(page):
    page.fill("#search", "unheard-of")
    page.wait_for_selector("#history >> text=Nothing matches")


def _list_runs(page):
    page.click("a[href='#/runs']")
    page.wait_for_selector("li.run")


def _ask(page):
    page.fill("#question", "What is 2 + 3?")
    page.keyboard.press("Enter")
    page.wait_for_selector(".fm-answer")
