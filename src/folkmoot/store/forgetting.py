"""Working out all that must go with a question or a run, and deleting it."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from folkmoot.core import Message, Question
from folkmoot.store.records import Run

_TITLE = 200
# What has no question is from format 1, or damaged. It may be about any of its run's questions.
_GOES = "is_whole(run) OR is_gone(question) OR (question IS NULL AND is_touched(run))"
_OWN_BLOBS = "hash NOT IN (SELECT blob FROM attachments WHERE NOT is_gone(question))"


@dataclass(frozen=True)
class Forgotten:
    """What went, or would go."""

    runs: list[Run]  # whole
    trimmed: list[Run]  # these lose some of their questions
    sharing: list[Run]  # these stay, and hold questions or files of their own that are equal to some that go
    questions: int
    results: int
    calls: int
    files: int  # contexts, images and other long texts

    def __bool__(self) -> bool:
        return bool(self.runs or self.trimmed)


class Forgetting:
    """Used within one transaction. `load` returns the question with a key, or None if it is damaged."""

    def __init__(self, db: sqlite3.Connection, load: Callable[[bytes], Question | None]) -> None:
        self._db, self._load = db, load
        self.whole: set[str] = set()  # runs
        self.touched: set[str] = set()  # runs that lose anything
        self._gone: set[bytes] = set()  # questions
        db.create_function("is_whole", 1, self.whole.__contains__)
        db.create_function("is_touched", 1, self.touched.__contains__)
        db.create_function("is_gone", 1, self._gone.__contains__)
        db.execute("DROP TABLE IF EXISTS temp.held")
        pairs = "SELECT run, question FROM results UNION SELECT run, question FROM calls"
        db.execute(f"CREATE TEMP TABLE held AS SELECT * FROM ({pairs}) WHERE question IS NOT NULL")

    def choose(self, runs: set[str], questions: set[bytes], threads: bool) -> None:
        """A question goes from every run. A run takes along only those questions that no other has."""
        self.whole |= runs
        new = questions | self._earlier(questions) if threads else questions
        new = new | self._equal(new)
        new |= self._column("SELECT question FROM held GROUP BY question HAVING min(is_whole(run))")
        while new:
            self._gone |= new
            judging = self._column("SELECT question FROM quotes WHERE is_gone(quoted)")
            new = (judging | self._follow_ups(new)) - self._gone
        self.touched |= self._column("SELECT run FROM held WHERE is_gone(question)")
        # A question that was stopped early has only its title to be known by.
        titles = self._column(f"SELECT substr(text, 1, {_TITLE}) FROM questions WHERE is_gone(key)")
        bare = "questions = 1 AND id NOT IN (SELECT run FROM held)"
        found = self._db.execute(f"SELECT id, title FROM runs WHERE {bare}")
        self.touched |= self.whole | {id for id, title in found if title in titles}
        left = "SELECT run FROM held WHERE NOT is_gone(question)"
        self.whole |= self.touched - self._column(left)

    def sharing(self) -> set[str]:
        going = f"SELECT question FROM held WHERE {_GOES}"
        files = f"SELECT blob FROM attachments WHERE question IN ({going}) AND place NOT LIKE '%turns%'"
        holders = f"{going} UNION SELECT question FROM attachments WHERE blob IN ({files})"
        return self._column(f"SELECT run FROM held WHERE question IN ({holders})") - self.touched

    def counts(self) -> list[int]:
        """Of questions, results, calls and files."""
        return [self._db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0] for rows in self._rows()]

    def delete(self) -> None:
        others = (
            "quotes WHERE is_gone(question) OR is_gone(quoted)",
            "runs WHERE is_whole(id)",
            "scores WHERE NOT EXISTS (SELECT 1 FROM results WHERE run = scores.run AND position = scores.position)",
            # A rerun may have put another question in a result's place.
            f"questions WHERE key NOT IN (SELECT question FROM held WHERE NOT ({_GOES}))",
            "attachments WHERE question NOT IN (SELECT key FROM questions)",
            "blobs WHERE hash NOT IN (SELECT blob FROM attachments)",
        )
        for rows in (*self._rows(), *others):
            self._db.execute(f"DELETE FROM {rows}")

    def _rows(self) -> Sequence[str]:
        return (
            "questions WHERE is_gone(key)",
            f"results WHERE {_GOES}",
            f"calls WHERE {_GOES}",
            f"blobs WHERE {_OWN_BLOBS}",
        )

    def _equal(self, keys: Collection[bytes]) -> set[bytes]:
        """Return the questions that differ from one of these only in how they are to be answered."""

        def substance(question: Question) -> object:
            return question.text, question.context, question.images, question.turns

        named = [substance(question) for _, question in self._loaded(keys)]
        query = "SELECT key FROM questions WHERE text = (SELECT text FROM questions WHERE key = ?)"
        alike = {other for key in keys for other in self._column(query, key)}
        return {key for key, question in self._loaded(alike) if substance(question) in named}

    def _follow_ups(self, keys: Collection[bytes]) -> set[bytes]:
        later = self._column("SELECT key FROM questions WHERE turns AND NOT is_gone(key)")
        return {key for key, _ in self._links(later, keys)}

    def _earlier(self, keys: Collection[bytes]) -> set[bytes]:
        return {key for _, key in self._links(keys, self._column("SELECT key FROM questions"))}

    def _links(self, later: Collection[bytes], earlier: Collection[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """Yield each of the later questions with each earlier one that it follows up.

        Chat clients send no link, only the conversation so far, so that is what is matched.
        """
        by_opening = defaultdict(list)
        for key in earlier if later else ():
            for text in self._column("SELECT text FROM questions WHERE key = ?", key):
                by_opening[hash(_paragraphs(text)[0])].append(key)
        for key, question in self._loaded(later):
            for at, turn in enumerate(question.turns):
                # An image or a file may have come with no text at all.
                openings = set(map(hash, ("", *_paragraphs(turn.text)))) if turn.role == "user" else ()
                for other, asked in self._loaded(each for opening in openings for each in by_opening.get(opening, ())):
                    if self._repeats(question.turns, at, other, asked):
                        yield key, other

    def _repeats(self, turns: Sequence[Message], at: int, key: bytes, asked: Question) -> bool:
        """Whether the turn at this place is that question, and not only the same words in another conversation."""
        if not _tells(turns[at], asked):
            return False
        before, own = _spoken(turns[:at]), _spoken(asked.turns)
        if before == own:
            return True
        # A client may have dropped old turns, and the page adds those that were asked again.
        replies = self._column("SELECT reply FROM results WHERE question = ? AND reply != ''", key)
        answers = _spoken(turns[at + 1 : at + 2]) - {""}  # a server passes on a reply without its last line
        is_answered = any(answer in reply or reply.strip() in answer for answer in answers for reply in replies)
        return is_answered and (before <= own or set() < own <= before)

    def _loaded(self, keys: Iterable[bytes]) -> Iterator[tuple[bytes, Question]]:
        return ((key, question) for key in keys if (question := self._load(key)))

    def _column(self, query: str, *values: object) -> set[Any]:
        return {value for (value,) in self._db.execute(query, values)}


def _tells(turn: Message, asked: Question) -> bool:
    """Whether it is the question's text, alone or as a follow-up has it: among its instruction, context and choices."""
    said, text = turn.text.strip(), asked.text.strip()
    if turn.attachments and turn.attachments != asked.images:
        return False
    if asked.context:
        return text in said and f">\n{asked.context}\n</context" in said
    if not (asked.instruction or asked.choices or asked.fields):
        return said == text
    parts = asked.instruction, text, *asked.choices, *asked.descriptions
    has_context = said.count("</context") > sum(part.count("</context") for part in parts)
    return not has_context and all(part.strip() in said for part in (asked.instruction, text, *asked.choices))


def _paragraphs(text: str) -> list[str]:
    return [paragraph.strip() for paragraph in text.strip().split("\n\n")]


def _spoken(turns: Iterable[Message]) -> set[str]:
    return {turn.text.strip() for turn in turns if turn.role != "system"}
