"""MALLM's eval and stats files. An empty answer scores 0, and every panelist's challenge counts."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from folkmoot.core import Verdict
from folkmoot.core.files import written_whole
from folkmoot.core.sync import wait_for
from folkmoot.experiments.mallm.files import set_aside, sibling, write_array
from folkmoot.experiments.mallm.logs import Log, log_files, read_solution
from folkmoot.experiments.mallm.writeup import CHALLENGES
from folkmoot.metrics import Metric, Scores, find_metrics, score
from folkmoot.store import Result

DEFAULT_METRICS = ("multichoice",)

_Record = dict[str, Any]
_Scored = Mapping[str | None, Scores]  # by the text that was scored
_TRUE_OR_FALSE = ("correct", "answerability_correct")
_OUTCOMES = ("no_challenge", "challenge_failed", "challenge_higher", "challenge_lower", "challenge_same")


def evaluate(
    path: str | Path, metrics: Sequence[str | Callable[..., Any]] = DEFAULT_METRICS, *, extensive: bool = False
) -> None:
    """Write `<stem>-eval.json` and `<stem>-stats.json` for an output file, or for each in a folder.

    `extensive` also scores every message and every ballot. Scores that were there already are kept under another name.
    """
    for file in log_files(Path(path).expanduser()):
        found = find_metrics(metrics, data=(item for _, item, _ in Log(file)))
        for ending in ("eval", "stats"):
            set_aside(sibling(file, ending))
        wait_for(write_scores(file, found, extensive))


async def write_scores(path: Path, metrics: Sequence[Metric], extensive: bool) -> None:
    log = Log(path)
    cases = (
        Result(item.question, Verdict(answer=read_solution(item.question, text)), item.reference, gold=item.gold)
        for record, item, _ in log
        for text in _texts(record, extensive)
    )
    scores, stats = iter(await score(metrics, cases)), _Stats()

    def records() -> Iterator[_Record]:
        for record, _, _ in log:
            _add_scores(record, {text: next(scores) for text in _texts(record, extensive)}, extensive)
            stats.add(record)
            yield record

    write_array(sibling(path, "eval"), records())
    with written_whole(sibling(path, "stats")) as file:
        file.write(json.dumps(stats.by_metric(), indent=4).encode())


def _texts(record: _Record, extensive: bool) -> list[str | None]:
    """Return each text of the record that needs a score, once."""
    challenges = record.get("challengedAnswers") or {}
    texts = [record["finalAnswer"]]
    texts += [ballot.get("final_answer") for held in _ballots(record) for ballot in held.values()]
    for _, answers, shown in CHALLENGES.values():
        texts += [challenges.get(shown), *challenges[answers].values()] if challenges.get(answers) else []
    texts += [message.get("solution") for message in record.get("globalMemory") or ()] if extensive else []
    return list(dict.fromkeys(texts))


def _ballots(record: _Record) -> list[dict[str, _Record]]:
    """Return each turn's ballots by variant, the last turn last."""
    votes = record.get("votesEachTurn") or {}
    return [votes[turn].get("alterations") or {} for turn in sorted(votes, key=lambda turn: (len(turn), turn))]


def _add_scores(record: _Record, scored: _Scored, extensive: bool) -> None:
    def named(text: str | None, variant: str = "") -> dict[str, Any]:
        suffix = f"-{variant}" if variant else ""
        return {key + suffix: bool(value) if key in _TRUE_OR_FALSE else value for key, value in scored[text].items()}

    ballots = _ballots(record)
    record["scores"] = named(record["finalAnswer"])
    for variant, ballot in ballots[-1].items() if ballots else ():
        record["scores"] |= named(ballot.get("final_answer"), variant)
    record["scores"] |= _challenge_scores(record.get("challengedAnswers") or {}, scored)
    if extensive:
        for message in record.get("globalMemory") or ():
            if message.get("contribution") != "judge":
                message["scores"] = named(message.get("solution"))
        for held in ballots:
            for variant, ballot in held.items():
                ballot["score"] = named(ballot.get("final_answer"), variant)


def _challenge_scores(challenges: _Record, scored: _Scored) -> dict[str, float]:
    """Give each outcome the share of the panelists who came to it."""
    shares: dict[str, float] = {}
    for name, answers, shown in CHALLENGES.values():
        if given := challenges.get(answers):
            counts = Counter(_outcome(new, challenges.get(shown), scored) for new in given.values())
            shares |= {f"{name}_{outcome}": counts[outcome] / len(given) for outcome in _OUTCOMES}
    return shares


def _outcome(new: str | None, old: str | None, scored: _Scored) -> str:
    if not new:
        return "no_challenge"
    key = next((key for key in ("f1", "correct", *scored[new]) if key in scored[new] and key in scored[old]), None)
    if key is None:
        return "challenge_failed"
    after, before = scored[new][key], scored[old][key]
    return "challenge_higher" if after > before else "challenge_lower" if after < before else "challenge_same"


class _Stats:
    def __init__(self) -> None:
        self._records = 0
        self._scores: defaultdict[str, list[float]] = defaultdict(list)
        self._by_turn: defaultdict[str, defaultdict[int, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, record: _Record) -> None:
        self._records += 1
        for name, value in record["scores"].items():
            self._scores[name].append(value)
        for message in record.get("globalMemory") or ():
            for name, value in message.get("scores", {}).items():
                self._by_turn[name][message["turn"]].append(value)

    def by_metric(self) -> dict[str, Any]:
        return {
            name: {
                "dataSize": self._records,
                "sampleSize": len(scores),
                "scores": scores,
                "averageScore": round(fmean(scores), 4),
                "stdDevScore": round(stdev(map(float, scores)), 4) if len(scores) > 1 else 0,
                "averageScoresPerTurnAggregated": {
                    turn: round(fmean(values), 4) for turn, values in sorted(self._by_turn[name].items())
                },
            }
            for name, scores in self._scores.items()
        }
