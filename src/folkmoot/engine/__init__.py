"""What methods are written against: a discussion, its one loop over rounds, and the one path to a model."""

from folkmoot.core import Answer, Ending, Form, Message, assistant, user
from folkmoot.core.registry import declare, declared
from folkmoot.engine.discussion import OPENING, Discussion, Hook, Speak, discuss
from folkmoot.engine.expect import PROSE, Expect, an_answer
from folkmoot.engine.forecast import LIKELY_REPLY_TOKENS, Estimate, Forecast, forecast, size_in_tokens
from folkmoot.engine.framing import as_data, headed, tagged
from folkmoot.engine.method import Method, method
from folkmoot.engine.prompt import addressed, quote
from folkmoot.engine.seat import Seat, take_seats
from folkmoot.engine.state import digest
from folkmoot.engine.talk import STOP_RULES, StopRule, Talk

__all__ = [
    "LIKELY_REPLY_TOKENS", "OPENING", "PROSE", "STOP_RULES", "Answer", "Discussion", "Ending", "Estimate", "Expect",
    "Forecast", "Form", "Hook", "Message", "Method", "Seat", "Speak", "StopRule", "Talk", "addressed", "an_answer",
    "as_data", "assistant", "declare", "declared", "digest", "discuss", "forecast", "headed", "method", "quote",
    "size_in_tokens", "tagged", "take_seats", "user",
]  # fmt: skip
