"""The names that `import folkmoot` offers."""

from typing import TYPE_CHECKING

from folkmoot.answers import AnswerType
from folkmoot.core import (
    Completion,
    Event,
    Field,
    FolkmootError,
    Form,
    InputError,
    Member,
    Message,
    Model,
    ModelError,
    Price,
    Question,
    Reply,
    Request,
    StorageError,
    Usage,
    Verdict,
    assistant,
    user,
)
from folkmoot.engine import PROSE, Discussion, Expect, Forecast, Method, Seat, Talk, method
from folkmoot.fitting.review import Review
from folkmoot.methods import find_method
from folkmoot.panel import FittedPanel, Panel
from folkmoot.parts.ballots import ballot
from folkmoot.runs import Runtime, Summary, Table
from folkmoot.store import History

if TYPE_CHECKING:
    from folkmoot.experiments.grid import Grid
    from folkmoot.experiments.mallm.method import mallm
    from folkmoot.fitting.router import router
    from folkmoot.methods.adaptive import adaptive
    from folkmoot.methods.blend import blend
    from folkmoot.methods.brainstorm import brainstorm
    from folkmoot.methods.cascade import cascade
    from folkmoot.methods.debate import debate
    from folkmoot.methods.exchange import exchange
    from folkmoot.methods.gossip import gossip
    from folkmoot.methods.mixture import mixture
    from folkmoot.methods.pool import pool
    from folkmoot.methods.review import review
    from folkmoot.methods.roundtable import roundtable
    from folkmoot.methods.self_consistency import self_consistency
    from folkmoot.methods.self_refine import self_refine
    from folkmoot.methods.single import single
    from folkmoot.methods.vote import vote
else:
    # These load on first use, as a program needs few of them.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'folkmoot' has no attribute {name!r}")
        if name == "Grid":
            from folkmoot.experiments.grid import Grid

            return Grid
        return find_method(name.replace("_", "-"))


__all__ = [
    "PROSE",
    "AnswerType",
    "Completion",
    "Discussion",
    "Event",
    "Expect",
    "Field",
    "FittedPanel",
    "FolkmootError",
    "Forecast",
    "Form",
    "Grid",
    "History",
    "InputError",
    "Member",
    "Message",
    "Method",
    "Model",
    "ModelError",
    "Panel",
    "Price",
    "Question",
    "Reply",
    "Request",
    "Review",
    "Runtime",
    "Seat",
    "StorageError",
    "Summary",
    "Table",
    "Talk",
    "Usage",
    "Verdict",
    "adaptive",
    "assistant",
    "ballot",
    "blend",
    "brainstorm",
    "cascade",
    "debate",
    "exchange",
    "gossip",
    "mallm",
    "method",
    "mixture",
    "pool",
    "review",
    "roundtable",
    "router",
    "self_consistency",
    "self_refine",
    "single",
    "user",
    "vote",
]
