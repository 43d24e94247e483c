"""What the store holds."""

import os
import socket
import time
from typing import Any, Literal

from msgspec import Struct

from folkmoot.core import Answer, Completion, Gold, Question, Verdict

RunState = Literal["running", "finished", "stopped", "failed"]

FINISHED = "status NOT IN ('failed', 'over_budget')"  # of a row of results
SETTLED = f"{FINISHED} AND NOT failures"
HEARTBEAT_SECONDS = 15.0
_SILENT_SECONDS = 120.0


class StoredCall(Struct, frozen=True):
    completion: Completion
    run: str  # the run that paid for it


class Run(Struct, frozen=True):
    """One job. Starting the same job again continues the same run."""

    id: str
    kind: str  # the command that made it
    title: str
    setup: dict[str, Any]  # members, method, options and seed; never a key
    questions: int
    started_at: float = 0.0
    state: RunState = "running"
    version: str = ""  # of the folkmoot that last started it; empty if that kept format 1


class Compared(Struct, frozen=True, array_like=True):
    """A member's answer, as the run has judged it."""

    answer: str
    right: bool
    same_as: str | None = None  # an earlier answer that it equals


class Result(Struct, frozen=True, omit_defaults=True):
    """One question of a run, with its verdict."""

    question: Question
    verdict: Verdict
    reference: Answer | None = None
    correct: bool | None = None
    arm: int = 0  # its place among an experiment's arms
    repeat: int = 0
    scores: dict[str, float] = {}  # by metric, beside `correct`
    gold: Gold = Gold()
    compared: tuple[Compared, ...] = ()  # only for mathematics, which is slow to compare again


def is_hard_pick(verdict: Verdict) -> bool:
    """Whether its row of a review file was picked for being unsure, and so is no fair sample."""
    return verdict.details.get("picked_as") == "unsure"


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def present_state(state: RunState, process: str, seen_at: float) -> RunState:
    """A run whose process died could not say so. That shows at once on its machine, and elsewhere by its silence."""
    if state != "running":
        return state
    host, _, id = process.rpartition(":")
    if os.name == "posix" and host == socket.gethostname():  # on Windows the signal would be a Ctrl-C
        try:
            os.kill(int(id), 0)
        except (OSError, ValueError):
            return "stopped"
    return "running" if abs(time.time() - seen_at) < _SILENT_SECONDS else "stopped"
