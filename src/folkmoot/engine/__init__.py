"""The one caller to the models, and the two loops that every method is made of."""

from folkmoot.core import assistant, user
from folkmoot.engine.discussion import OPENING, Discussion, Step, StopRule
from folkmoot.engine.expect import PROSE, Expect, an_answer
from folkmoot.engine.forecast import Estimate, Forecast, forecast, size_in_tokens
from folkmoot.engine.framing import as_data, headed, tagged
from folkmoot.engine.method import Method, method
from folkmoot.engine.prompt import quote
from folkmoot.engine.seat import Seat, take_seats
from folkmoot.engine.state import digest
from folkmoot.engine.talk import Talk

__all__ = [
    "OPENING",
    "PROSE",
    "Discussion",
    "Estimate",
    "Expect",
    "Forecast",
    "Method",
    "Seat",
    "Step",
    "StopRule",
    "Talk",
    "an_answer",
    "as_data",
    "assistant",
    "digest",
    "forecast",
    "headed",
    "method",
    "quote",
    "size_in_tokens",
    "tagged",
    "take_seats",
    "user",
]
