"""The runtime, which owns all that lives long, and the one runner: arms x questions -> results."""

from folkmoot.runs.consent import Confirm
from folkmoot.runs.members import MOST_MEMBERS, MemberLike, as_members
from folkmoot.runs.ordering import in_order
from folkmoot.runs.outcomes import Arm, Outcomes
from folkmoot.runs.outputs import check_outputs
from folkmoot.runs.rows import Table, score
from folkmoot.runs.runner import Job, OnEvent, OnProgress, OnResult, SeatedArm, ask, name_run, open_job
from folkmoot.runs.runtime import Runtime
from folkmoot.runs.summary import Summary

__all__ = [
    "MOST_MEMBERS",
    "Arm",
    "Confirm",
    "Job",
    "MemberLike",
    "OnEvent",
    "OnProgress",
    "OnResult",
    "Outcomes",
    "Runtime",
    "SeatedArm",
    "Summary",
    "Table",
    "as_members",
    "ask",
    "check_outputs",
    "in_order",
    "name_run",
    "open_job",
    "score",
]
