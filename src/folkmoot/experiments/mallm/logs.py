"""MALLM's output files as outcomes, whichever program wrote them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from folkmoot.answers import choice_text, read_answer, type_of
from folkmoot.core import Answer, InputError, Item, Question, Reply, Status, Usage, Verdict
from folkmoot.datasets import load, read_values
from folkmoot.engine import digest
from folkmoot.experiments.mallm.files import OWN_FIELD, first_value
from folkmoot.experiments.mallm.writeup import PLANTED
from folkmoot.runs import Arm, Outcomes, score
from folkmoot.store import Result

_REPEAT = re.compile(r"_repeat(\d+)(?=(?:-ablation)?(?:-eval)?$)")
_MARKER = re.compile(r"\A\W*final solution\W*?:\**", re.IGNORECASE)


class Stamp(Usage, kw_only=True):
    """What folkmoot adds to each record that it writes."""

    arm: str
    factors: dict[str, str]
    repeat: int
    status: Status
    failures: dict[str, str] = field(default_factory=dict)


class _Persona(Struct, rename="camel"):
    agent_id: str
    model: str = "model"


class _Message(Struct):
    turn: int
    message: str | None = None
    solution: str | None = None
    agent_id: str = ""
    persona: str | None = None
    contribution: str = ""


class _Logged(Struct, rename="camel", kw_only=True):
    example_id: str
    dataset: str = ""
    instruction: str = ""
    input: list[str]
    context: list[str] | None = None
    references: list[str] = []
    metadata: dict[str, Any] | None = None
    final_answer: str | None
    paradigm: str | None = None
    personas: list[_Persona] | None = None
    decision_success: bool | None = None
    turns: int | None = None
    clock_seconds: float = 0.0
    votes_each_turn: dict[str, dict[str, Any]] | None = None
    global_memory: list[_Message] | None = None
    stamp: Stamp | None = field(default=None, name=OWN_FIELD)

    def members(self) -> dict[str, str]:
        """Each agent's name by its id. Personas change from question to question, so seats name them."""
        return {p.agent_id: f"{p.model}#{seat}" for seat, p in enumerate(self.personas or (), 1)}


class Log:
    """One output file. Making it reads the file through, so that a fault in it shows at once."""

    def __init__(self, path: Path) -> None:
        self.path, self.count, self.protocol = path, 0, ""
        self._first = next(self._read())[1]
        for _, logged in self._read():
            self.count += 1
            for votes in (logged.votes_each_turn or {}).values():
                self.protocol = str(votes.get("type", ""))

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Item, _Logged]]:
        """Yield each record as it stands, with its question."""
        examples = (
            {"inputs": logged.input, "context": logged.context, "references": logged.references}
            | {"metadata": logged.metadata}
            for _, logged in self._read()
        )
        try:
            items = load(examples)
        except InputError as error:
            raise InputError(f"In {self.path.name}: {error}") from None
        for (plain, logged), item in zip(self._read(), items, strict=True):
            question = replace(item.question, id=logged.example_id, instruction=logged.instruction)
            yield plain, replace(item, question=question), logged

    def arm(self) -> Arm:
        """Describe the arm from the records. A file's name only says which files are repeats of one arm."""
        first = self._first
        models = dict.fromkeys(persona.model for persona in first.personas or ())
        facts = {
            "discussion_paradigm": first.paradigm,
            "decision_protocol": self.protocol or (first.paradigm and "no ballot"),
            "model_name": ",".join(models),
        }
        return Arm(
            name=first.stamp.arm if first.stamp else _REPEAT.sub("", self.path.stem).removesuffix("-eval"),
            dataset=first.dataset,
            factors=first.stamp.factors if first.stamp else {name: fact for name, fact in facts.items() if fact},
            members=list(first.members().values()),
            method="mallm" if first.paradigm else "self-refine" if first.global_memory else "single",
        )

    def repeat(self) -> int:
        found = _REPEAT.search(self.path.stem)
        return self._first.stamp.repeat if self._first.stamp else int(found[1]) if found else 0

    def _read(self) -> Iterator[tuple[dict[str, Any], _Logged]]:
        for number, (_, plain) in enumerate(read_values(self.path), 1):
            try:
                yield plain, msgspec.convert(plain, _Logged)
            except msgspec.ValidationError as error:
                raise InputError(f"{self.path.name}, record {number}: {error}. Name a MALLM output file.") from None


def read_logs(path: Path) -> Outcomes:
    logs = [Log(file) for file in log_files(path)]
    groups: defaultdict[tuple[str, str], list[Log]] = defaultdict(list)
    for log in sorted(logs, key=Log.repeat):
        groups[log.arm().dataset, log.arm().name].append(log)
    repeats = [groups[key] for key in sorted(groups)]
    arms = [group[0].arm() for group in repeats]
    shared = {name for name, level in arms[0].factors.items() if all(arm.factors.get(name) == level for arm in arms)}
    for place, (arm, group) in enumerate(zip(arms, repeats, strict=True)):
        factors = {name: level for name, level in arm.factors.items() if name not in shared}
        questions = max(log.count for log in group)
        arms[place] = replace(arm, factors=factors, questions=questions, repeats=len(group))

    def results() -> Iterator[Result]:
        ids: dict[tuple[bytes, int], str] = {}
        for arm, group in enumerate(repeats):
            for repeat, log in enumerate(group):
                seen: Counter[bytes] = Counter()
                for _, item, logged in log:
                    # MALLM draws new ids each time it reads a hub data set, so questions are paired by content.
                    content = digest(logged.dataset, logged.input, logged.context)
                    seen[content] += 1
                    question = replace(item.question, id=ids.setdefault((content, seen[content]), logged.example_id))
                    verdict = _verdict(question, logged)
                    correct = score(item, verdict)
                    yield Result(question, verdict, item.reference, correct, arm, repeat, gold=item.gold)

    return Outcomes(path.resolve().name.removesuffix(".json"), arms, results)


def log_files(path: Path) -> list[Path]:
    """In a folder, inputs, configs, stats and the scored copies of other files are passed over."""
    files = sorted(path.glob("*.json")) if path.is_dir() else [path]
    plain = {file.stem for file in files}
    found = [
        file
        for file in files
        if not (file.stem.endswith("-eval") and file.stem.removesuffix("-eval") in plain)
        and isinstance(first := first_value(file), dict)
        and "finalAnswer" in first
    ]
    if not found:
        raise InputError(f"{path} holds no output of MALLM, whose records have a finalAnswer. Name such a file.")
    return found


def read_solution(question: Question, text: str | None) -> Answer | None:
    """A logged solution is the answer itself, at times with some reasoning left around it."""
    text = _MARKER.sub("", text or "").strip()
    if type_of(question).free_text or not text:
        return text or None
    return read_answer(question, text) or read_answer(question, f"Final answer: {text}")


def _verdict(question: Question, logged: _Logged) -> Verdict:
    answer, stamp = read_solution(question, logged.final_answer), logged.stamp
    transcript = _transcript(question, logged)
    rounds = max((reply.round for reply in transcript), default=0)
    # MALLM records no usage. Its messages are the fewest calls that it can have made.
    usage = stamp or Usage(calls=len(transcript) or 1, input_tokens=None, output_tokens=None, cost_usd=None)
    status: Status = "no_answer" if answer is None else "answered"
    verdict = Verdict(
        id=question.id,
        question=question.text,
        status=stamp.status if stamp and stamp.status in ("failed", "over_budget") else status,
        answer=answer,
        choice=choice_text(question, answer),
        reply=logged.final_answer or "",
        stop={True: "decided", False: "turn limit", None: "one answer"}[logged.decision_success],
        rounds=rounds,
        answers=[
            {r.member: r.answer for r in transcript if r.round == n and r.states_answer} for n in range(rounds + 1)
        ],
        failures=stamp.failures if stamp else {},
        details={"decided": logged.decision_success, "turns": logged.turns} if logged.paradigm else {},
        transcript=transcript,
        seconds=logged.clock_seconds,
        model_seconds=logged.clock_seconds,
    )
    verdict.add(usage)
    return verdict


def _transcript(question: Question, logged: _Logged) -> list[Reply]:
    members, replies = logged.members(), []
    seats = {agent: seat for seat, agent in enumerate(members)}
    for place, message in enumerate(logged.global_memory or ()):
        is_planted = message.persona == PLANTED and message.agent_id not in members
        guest = "judge" if message.contribution == "judge" else "planted" if is_planted else None
        turn = min(max(message.turn, 0), len(logged.global_memory or ()))
        reply = Reply(
            seat=seats.get(message.agent_id, len(seats)),
            member=members.get(message.agent_id, guest or "model"),
            step=f"turn {turn}",
            round=turn,
            turn=place + 1,
            text=message.message or "",
            answer=None if guest else read_solution(question, message.solution),
            states_answer=not guest,
        )
        replies.append(reply)
    return replies
