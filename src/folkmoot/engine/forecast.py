"""What a job will cost, found by rehearsing its method on pretend replies, so that it works for any method."""

import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from folkmoot.answers import MARKER, show_answer, type_of
from folkmoot.core import (
    Completion,
    FolkmootError,
    InputError,
    Model,
    Question,
    Token,
    Verdict,
    prompt_text,
)
from folkmoot.engine.caller import UNKNOWN_PRICE, Call
from folkmoot.engine.discussion import Discussion, discuss
from folkmoot.engine.generate import REPAIR_TOKENS
from folkmoot.engine.seat import Seat

LIKELY_AGREEMENT = 0.7
LIKELY_REPLY_TOKENS = 400
BYTES_PER_TOKEN = 4
_ONE_LINE_TOKENS = 16
_LONG_TEXT_WORDS = 20
_ENDLESS_CALLS = 10_000
# A pretend reply writes out only its start. Then each of these marks stands for many bytes.
_WRITTEN_BYTES, _MARK, _BYTES_PER_MARK = 400, "░", 200


@dataclass
class Estimate:
    calls: float = 0.0  # repair requests left out
    input_tokens: float = 0.0
    output_tokens: float = 0.0
    cost_usd: float = 0.0  # of the models whose price is known
    at_stake_usd: float = 0.0  # real money only, with unknown prices taken as dear

    def add(self, other: "Estimate", weight: float = 1) -> None:
        for name, value in vars(other).items() if weight else ():
            setattr(self, name, getattr(self, name) + weight * value)


@dataclass
class Forecast:
    """The likely and the worst-case `calls` and `cost_usd` of a job.

    In the worst case members never agree, and every reply runs to its cap and needs a repair request.
    """

    questions: int = 0
    likely: Estimate = field(default_factory=Estimate)
    worst: Estimate = field(default_factory=Estimate)
    unpriced: list[str] = field(default_factory=list)
    fitted: bool = False  # the likely case follows what a fitted panel did in fitting

    @property
    def assumptions(self) -> str:
        """What the likely case rests on, in words."""
        asked = "members asked as often as in fitting"
        asked = asked if self.fitted else f"{LIKELY_AGREEMENT:.0%} of questions agreed at once"
        if not 0 < self.likely.calls < math.inf:
            return asked
        return f"{asked}, and replies of {self.likely.output_tokens / self.likely.calls:,.0f} tokens on average"

    def add(self, other: "Forecast", weight: float = 1) -> None:
        self.questions += round(other.questions * weight)
        self.likely.add(other.likely, weight)
        self.worst.add(other.worst, weight)
        self.unpriced = list(dict.fromkeys(self.unpriced + other.unpriced))


def size_in_tokens(question: Question) -> int:
    """Estimate how much of a prompt the question takes."""
    turns = (turn.text for turn in (*question.turns, *question.tool_turns))
    texts = (question.text, question.context, question.instruction, *question.choices, *question.descriptions, *turns)
    return len("".join(texts).encode(errors="replace")) // BYTES_PER_TOKEN


def one_call(model: Model, asked: float, said: float) -> Estimate:
    price = model.price or UNKNOWN_PRICE
    cost = (asked * price.input + said * price.output) / 1e6
    return Estimate(1, asked, said, cost if model.price else 0, cost if model.paid else 0)


async def forecast(
    seats: Sequence[Seat], method: Callable[[Discussion], Awaitable[Verdict]], questions: Iterable[Question]
) -> Forecast:
    """Rehearse on one question of each answer type, scaled to the number and mean size of its fellows."""
    kinds: dict[str, tuple[Question, int, int]] = {}
    for question in questions:
        specimen, count, tokens = kinds.get(question.answer_type, (question, 0, 0))
        kinds[question.answer_type] = specimen, count + 1, tokens + size_in_tokens(question)
    total = Forecast(unpriced=list(dict.fromkeys(s.model.name for s in seats if s.model.price is None)))
    for specimen, count, tokens in kinds.values():
        extra = tokens / count - size_in_tokens(specimen)
        one = Forecast(questions=1)
        for mood, weight in (("agree", LIKELY_AGREEMENT), ("differ", 1 - LIKELY_AGREEMENT)):
            one.likely.add(await _Rehearsal(specimen, mood, extra).run(seats, method), weight)
        moods = ("differ", "garble", "ramble" if type_of(specimen).free_text else "waver")
        worst = [await _Rehearsal(specimen, mood, extra, True).run(seats, method) for mood in moods]
        one.worst = Estimate(**{name: max(getattr(case, name) for case in worst) for name in vars(one.worst)})
        total.add(one, count)
    return total


class _EndlessError(FolkmootError):
    pass


@dataclass
class _Rehearsal:
    """A caller with no model behind it."""

    question: Question
    # Members "agree", "differ", "garble" their answers, "ramble" so that a ballot must decide, or "waver" so
    # that even among few choices each one moves in every round.
    mood: str
    extra_input_tokens: float
    worst: bool = False
    estimate: Estimate = field(default_factory=Estimate)
    answers: int = 0  # how many differing ones it has given
    members: int = 1

    async def run(self, seats: Sequence[Seat], method: Callable[[Discussion], Awaitable[Verdict]]) -> Estimate:
        self.members = len(seats)
        try:
            await discuss(self, seats, method, self.question)
        except _EndlessError:
            return Estimate(*(math.inf if value else 0 for value in vars(self.estimate).values()))
        except FolkmootError:
            raise
        except Exception as error:
            # A method that trips over an unreadable reply has shown what it costs up to there.
            if self.mood != "garble":
                problem = f"The method failed in a rehearsal of its cost: {type(error).__name__}: {error}."
                raise InputError(f"{problem} Mend it, or give a --budget to go without a forecast.") from error
        return self.estimate

    def working(self, seats: Sequence[Seat]) -> int:
        return len(seats)

    async def call(self, call: Call) -> Completion:
        request, model = call.request, call.model
        if call.is_repair:  # the worst case counts one with every call
            return Completion("")
        if self.estimate.calls > _ENDLESS_CALLS:
            raise _EndlessError
        prompt = prompt_text(request.messages)
        sent = len(prompt.encode(errors="replace")) + prompt.count(_MARK) * _BYTES_PER_MARK
        asked = sent / BYTES_PER_TOKEN + self.extra_input_tokens
        usual = _ONE_LINE_TOKENS if request.ending and request.ending.alone else LIKELY_REPLY_TOKENS
        said = request.max_tokens if self.worst else min(usual, request.max_tokens)
        self.estimate.add(one_call(model, asked, said))
        if self.worst and request.ending and not model.recorded:
            self.estimate.add(replace(one_call(model, asked + said, min(said, REPAIR_TOKENS)), calls=0))
        # Given probabilities, but low ones, a method goes on as far as it can.
        tokens = (Token("x", -10.0),) if request.logprobs and self.worst else ()
        return Completion(self._reply(call, said * BYTES_PER_TOKEN), tokens=tokens)

    def _reply(self, call: Call, length: int) -> str:
        written = min(length, _WRITTEN_BYTES)
        reasoning = "reasoning " * (written // 10) + _MARK * math.ceil((length - written) / _BYTES_PER_MARK)
        if self.mood == "garble":
            return reasoning
        stance = "[AGREE]" if self.mood == "agree" else "[DISAGREE]"
        if call.request.ending and call.request.ending.marker != MARKER:  # a ballot or the like, left undecided
            return f"{stance} {reasoning}\n{call.dearest if self.worst else ''}"
        self.answers += self.mood != "agree"
        number = self.answers + ((self.answers - 1) // self.members if self.mood == "waver" else 0)
        if self.mood == "ramble":
            return f"{stance} {reasoning}\nFinal answer: {f'word{number} ' * _LONG_TEXT_WORDS}"
        answer = type_of(self.question).example(self.question, number)
        return f"{stance} {reasoning}\nFinal answer: {show_answer(self.question, answer)}"
