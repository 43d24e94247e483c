"""One HTML file that needs nothing else.

Transcripts are most of its weight. They are packed in small gzipped chunks, and the page unpacks one only when
a question in it is opened.
"""

import gzip
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from math import isnan
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from msgspec import json

from folkmoot.answers import choice_text, list_choices
from folkmoot.core import Verdict
from folkmoot.core.account import Account, account_of, gist, is_member, shown
from folkmoot.core.text import one_line
from folkmoot.experiments.outcomes import Record
from folkmoot.report.charts import charts
from folkmoot.report.excerpts import Excerpts
from folkmoot.report.findings import Report
from folkmoot.report.samples import marked
from folkmoot.report.tables import tables
from folkmoot.report.talk import turned_by_talk
from folkmoot.report.transcript import view_of
from folkmoot.report.viewer import standalone
from folkmoot.report.wording import extent, headlines, remarks, sentence
from folkmoot.runs.marks import Marks
from folkmoot.runs.scoring import is_comparable
from folkmoot.store import Result

MOST_PACKED_BYTES = 100 << 20
_CHUNK_BYTES = 256 << 10
_ANSWER_LETTERS = 80


def write_page(report: Report, file: BinaryIO) -> None:
    questions = _Questions(report)
    helpers = {each.__name__: each for each in (charts, tables, headlines, remarks, sentence, extent)}
    # The transcripts go last, so that the list works while the browser is still reading them.
    with TemporaryFile("w+") as chunks:
        chunks.writelines(f"{chunk}\n" for chunk in questions.chunks())
        chunks.seek(0)
        values = {"report": report, "title": report.outcomes.title, "index": questions.index(), "chunks": chunks}
        file.writelines(part.encode() for part in standalone("report", **helpers, **values))


class _Questions:
    """Fills the searchable index while the transcripts stream past."""

    def __init__(self, report: Report) -> None:
        self._outcomes = report.outcomes
        self._metrics = {section.dataset: section.metric for section in report.sections}
        self._rows: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)  # by data set and id
        self._excerpts: dict[str, Excerpts] = defaultdict(Excerpts)

    def chunks(self) -> Iterator[str]:
        waiting: list[bytes] = []
        number = size = packed = 0
        for record in self._outcomes:
            fits = packed < MOST_PACKED_BYTES
            account = account_of(record.result.verdict, self._outcomes.arms[record.arm].members)
            self._note(record, account, [number, len(waiting)] if fits else None)
            if fits:
                waiting.append(_transcript(record, account))
                size += len(waiting[-1])
            if size >= _CHUNK_BYTES:
                yield (chunk := _pack(b"[%s]" % b",".join(waiting)))
                waiting, number, size, packed = [], number + 1, 0, packed + len(chunk)
        yield _pack(b"[%s]" % b",".join(waiting))

    def index(self) -> str:
        arms = [{"name": arm.name, "dataset": arm.dataset, "repeats": arm.repeats} for arm in self._outcomes.arms]
        rows = [
            row | {"dataset": dataset, "text": text}
            for dataset, by_id in self._rows.items()
            for row, text in zip(by_id.values(), self._excerpts[dataset].all(), strict=True)
        ]
        return _pack(json.encode({"run": self._outcomes.run, "arms": arms, "questions": rows}))

    def _note(self, record: Record, account: Account, place: list[int] | None) -> None:
        result, verdict, arm = record.result, record.result.verdict, self._outcomes.arms[record.arm]
        rows = self._rows[arm.dataset]
        if record.question_id not in rows:
            reference = _reference(result)
            reference = reference and one_line(reference[: 2 * _ANSWER_LETTERS], _ANSWER_LETTERS)
            rows[record.question_id] = {"id": record.question_id, "reference": reference, "verdicts": []}
            self._excerpts[arm.dataset].add(result.question)
        score = None if verdict.status == "abstained" else marked(record.scores).get(self._metrics[arm.dataset])
        said = gist(verdict, _ANSWER_LETTERS), _sureness(verdict, account.confidence), account.confidence_words
        rows[record.question_id]["verdicts"].append([record.arm, record.repeat, score, *said, _signs(result), place])


def _sureness(verdict: Verdict, confidence: float | None) -> float | None:
    """Return what the list is sorted by. A panel that talked to the end and found no answer is least sure of all."""
    return -1 if verdict.status == "no_answer" else confidence


def _signs(result: Result) -> list[str]:
    """Return the names of the list's filters that a verdict passes, but for those on its score."""
    verdict = result.verdict
    is_judged = result.correct is not None and is_comparable(verdict)
    turned = turned_by_talk(result, Marks(result)) if is_judged else 0
    signs = {
        "turned-wrong": turned < 0,
        "turned-right": turned > 0,
        "tied": verdict.tie,
        "member-failed": verdict.failures,
        "missing": verdict.answer is None and verdict.status != "abstained",
        "declined": verdict.status == "abstained",
        "dissent": verdict.dissent,
        "moved": any(is_member(change.member) for change in verdict.changes),
    }
    return [name for name, holds in signs.items() if holds]


def _transcript(record: Record, account: Account) -> bytes:
    question = record.result.question
    return json.encode(
        {
            "question": question.text,
            "context": "\n\n".join(filter(None, (question.instruction, question.context))),
            "choices": list_choices(question) if question.choices else "",
            "reference": _reference(record.result),
            "scores": {name: score for name, score in marked(record.scores).items() if not isnan(score)},
            "view": view_of(record.result, account),
        }
    )


def _reference(result: Result) -> str | None:
    reference = result.reference
    return None if reference is None else shown(reference, choice_text(result.question, reference))


def _pack(data: bytes) -> str:
    return b64encode(gzip.compress(data, 4, mtime=0)).decode()
