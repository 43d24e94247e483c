"""The store's format, as the steps that lead to it. A new store takes them all, and an old one those that it lacks.

A step that was released never changes, and reads old rows as plain JSON, since the classes move on.
Long-lived servers come with SQLite 3.7, so no statement anywhere may use upserts, row values, `FILTER`, `iif` or JSON.
"""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from itertools import groupby
from typing import Any

from msgspec import Raw, json

from folkmoot.store.questions import Packer, add_blobs


def keep_calls_and_results(db: sqlite3.Connection) -> None:
    _script(
        db,
        """
        CREATE TABLE calls (
            key BLOB NOT NULL UNIQUE, run TEXT NOT NULL, model TEXT NOT NULL, made_at REAL NOT NULL,
            cost_usd REAL, completion TEXT NOT NULL);
        CREATE INDEX calls_by_run ON calls (run, cost_usd);
        CREATE TABLE runs (
            id TEXT PRIMARY KEY, kind TEXT NOT NULL, title TEXT NOT NULL, setup TEXT NOT NULL,
            questions INTEGER NOT NULL, started_at REAL NOT NULL, unrecorded_usd REAL NOT NULL DEFAULT 0);
        CREATE TABLE results (
            run TEXT NOT NULL, position INTEGER NOT NULL, question_id TEXT NOT NULL, status TEXT NOT NULL,
            correct INTEGER, cost_usd REAL, result TEXT NOT NULL, PRIMARY KEY (run, position));
        CREATE INDEX results_by_status ON results (run, status, correct, cost_usd);
        """,
    )


def separate_questions_scores_and_money(db: sqlite3.Connection) -> None:
    """Every table that format 1 wrote to changes its width, so an old process gets an error and writes nothing."""
    _script(
        db,
        """
        ALTER TABLE runs RENAME TO old_runs;
        ALTER TABLE results RENAME TO old_results;
        ALTER TABLE calls ADD COLUMN question BLOB REFERENCES questions;
        CREATE TABLE IF NOT EXISTS spending (day, kind, process, usd);

        CREATE TABLE runs (
            id TEXT PRIMARY KEY, kind TEXT NOT NULL, title TEXT NOT NULL, setup TEXT NOT NULL,
            questions INTEGER NOT NULL, started_at REAL NOT NULL, state TEXT NOT NULL, version TEXT NOT NULL,
            process TEXT NOT NULL, seen_at REAL NOT NULL);
        CREATE TABLE questions (
            key BLOB PRIMARY KEY, text TEXT NOT NULL, turns INTEGER NOT NULL, details TEXT NOT NULL);
        CREATE TABLE blobs (hash BLOB PRIMARY KEY, content TEXT NOT NULL);
        CREATE TABLE attachments (
            question BLOB NOT NULL REFERENCES questions, place TEXT NOT NULL, part INTEGER NOT NULL,
            blob BLOB NOT NULL REFERENCES blobs, PRIMARY KEY (question, place, part));
        CREATE TABLE quotes (
            question BLOB NOT NULL REFERENCES questions, quoted BLOB NOT NULL, PRIMARY KEY (question, quoted));
        CREATE TABLE results (
            run TEXT NOT NULL REFERENCES runs, position INTEGER NOT NULL, id TEXT NOT NULL,
            question BLOB REFERENCES questions, arm INTEGER NOT NULL, repeat INTEGER NOT NULL, status TEXT NOT NULL,
            failures INTEGER NOT NULL, confidence REAL, correct INTEGER, cost_usd REAL, answer TEXT, choice TEXT,
            reply TEXT NOT NULL, gold TEXT, details TEXT NOT NULL, PRIMARY KEY (run, position));
        CREATE TABLE scores (
            run TEXT NOT NULL REFERENCES runs, position INTEGER NOT NULL, metric TEXT NOT NULL, value REAL,
            PRIMARY KEY (run, position, metric));
        CREATE TABLE labels (
            label_set TEXT NOT NULL, row_key BLOB NOT NULL, given_by TEXT NOT NULL, given_at REAL NOT NULL,
            source TEXT NOT NULL, answer TEXT NOT NULL, cells TEXT NOT NULL,
            PRIMARY KEY (label_set, row_key, given_by));
        CREATE TABLE IF NOT EXISTS ledger (
            account TEXT NOT NULL, holder TEXT NOT NULL, spent_usd REAL NOT NULL, held_usd REAL NOT NULL,
            posted_at REAL NOT NULL, PRIMARY KEY (account, holder));

        CREATE TEMP TABLE addresses (prefix BLOB, question BLOB, PRIMARY KEY (prefix, question));
        """,
    )
    _move_results(db)
    _link_judges(db)
    db.create_function("prefix_of", 1, lambda key: key[:4])
    _script(
        db,
        """
        UPDATE calls SET question = (
            SELECT CASE count(*) WHEN 1 THEN max(question) END FROM addresses WHERE prefix = prefix_of(key));
        INSERT INTO runs SELECT id, kind, title, setup, questions, started_at, (
            SELECT CASE WHEN count(*) < questions AND kind != 'score' OR max(status = 'over_budget') THEN 'stopped'
                WHEN min(status = 'failed') THEN 'failed' ELSE 'finished' END FROM results WHERE run = old_runs.id
            ), '', '', started_at FROM old_runs;
        INSERT INTO ledger SELECT 'run ' || id, 'migrated', usd, 0, 0 FROM (
            SELECT id, unrecorded_usd + (SELECT total(cost_usd) FROM calls WHERE run = old_runs.id) AS usd
            FROM old_runs) WHERE usd > 0;
        INSERT INTO ledger SELECT kind || ' ' || day, process, usd, 0, 0 FROM spending;

        DROP TABLE addresses;
        DROP TABLE spending;
        DROP TABLE old_runs;
        DROP TABLE old_results;
        DROP INDEX calls_by_run;
        DROP INDEX results_by_id;
        CREATE INDEX runs_by_start ON runs (started_at, id);
        CREATE INDEX results_by_question ON results (question);
        CREATE INDEX results_by_status ON results (run, status, failures, correct, cost_usd);
        """,
    )
    db.execute("""CREATE TRIGGER drop_stale_scores BEFORE INSERT ON results BEGIN
        DELETE FROM scores WHERE run = new.run AND position = new.position AND NOT EXISTS (
            SELECT 1 FROM results WHERE run = new.run AND position = new.position
            AND question = new.question AND answer IS new.answer AND reply = new.reply AND gold = new.gold); END""")


STEPS: tuple[Callable[[sqlite3.Connection], None], ...] = (keep_calls_and_results, separate_questions_scores_and_money)


def _script(db: sqlite3.Connection, statements: str) -> None:
    for statement in statements.split(";"):  # `executescript` would commit
        db.execute(statement)


def _move_results(db: sqlite3.Connection) -> None:
    packer = Packer()
    known: tuple[object, ...]
    said: tuple[object, ...]
    query = """SELECT run, position, question_id, status, correct, cost_usd, CAST(result AS BLOB),
        (SELECT CAST(setup AS BLOB) FROM old_runs WHERE id = run) FROM old_results ORDER BY run, position"""
    for run, position, id, status, correct, cost, data, setup in db.execute(query):
        try:
            result = json.decode(data, type=dict[str, Any])
            question, verdict, scores = result["question"], result["verdict"], result.pop("scores", {})
            rows, answer, repeat = packer.pack(question), verdict["answer"], result.get("repeat", 0)
            result["question"] = {"text": "", "id": question.pop("id", "")}
            verdict["question"] = "" if verdict["question"] == rows.text else verdict["question"]
            answer = answer if answer is None or isinstance(answer, str) else json.encode(answer).decode()
            known = rows.key, result.get("arm", 0), repeat, status, len(verdict["failures"]), verdict["confidence"]
            gold = json.encode({"reference": result.get("reference"), **result.get("gold", {})}, order="sorted")
            said = answer, verdict["choice"], verdict["reply"], gold.decode(), json.encode(result).decode()
        except (ValueError, LookupError, TypeError):  # it stays as damaged as it was
            known, said = (None, 0, 0, status, 0, None), (None, None, "", None, data)
        else:
            db.execute("INSERT OR IGNORE INTO questions VALUES (?, ?, ?, ?)", rows[:4])
            db.executemany("INSERT OR IGNORE INTO attachments VALUES (?, ?, ?, ?)", rows.attachments)
            add_blobs(db, rows.blobs)
            db.executemany("INSERT INTO scores VALUES (?, ?, ?, ?)", [(run, position, *s) for s in scores.items()])
            with suppress(ValueError, LookupError, TypeError):  # with a damaged setup, its calls get no question
                prefix = _key_prefix(json.decode(setup)["seed"], question, repeat)
                db.execute("INSERT OR IGNORE INTO addresses VALUES (?, ?)", (prefix, rows.key))
        db.execute(f"INSERT INTO results VALUES ({'?, ' * 15}?)", (run, position, id, *known, correct, cost, *said))


def _key_prefix(seed: int, question: dict[str, Any], repeat: int) -> bytes:
    """Return what the keys of a question's calls begin with: a hash of its JSON, with dicts sorted but not structs."""

    def as_hashed(name: str, value: Any) -> Any:
        if name == "chat":
            return {inner: as_hashed(inner, each) for inner, each in value.items()}
        return value if name == "fields" else Raw(json.encode(value, order="sorted"))

    hashed = {name: as_hashed(name, value) for name, value in question.items()}
    return blake2b(json.encode((seed, hashed, repeat)), digest_size=16).digest()[:4]


def _link_judges(db: sqlite3.Connection) -> None:
    """A judge's results are named `ID/METRIC/NUMBER`. Of the questions with that id, take those that they quote."""
    db.execute("CREATE INDEX results_by_id ON results (id)")
    judges = db.execute("""SELECT run, id, question, CAST(result AS BLOB)
        FROM results JOIN old_results USING (run, position) WHERE question IS NOT NULL
        AND run IN (SELECT id FROM old_runs WHERE kind = 'score') ORDER BY run, position""")
    named = "SELECT key, text FROM results JOIN questions ON key = question WHERE id = ? OR id BETWEEN ? AND ?"
    for (_, id), group in groupby(judges, lambda row: (row[0], row[1].rsplit("/", 2)[0])):
        asked = {key: json.decode(result)["question"] for *_, key, result in group}
        shown = "\n".join(f"{own['text']}\n{own.get('context', '')}" for own in asked.values())
        candidates = dict(db.execute(named, (id, f"{id}/arm", f"{id}/arn")).fetchall())
        held = [key for key, text in candidates.items() if text in shown]
        pairs = [(own, quoted) for own in asked for quoted in held or candidates]
        db.executemany("INSERT OR IGNORE INTO quotes VALUES (?, ?)", pairs)
