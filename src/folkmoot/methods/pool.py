"""Choice pooling: the members' probabilities over the choices, averaged."""

import math
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, structs

from folkmoot.core import InputError, Reply, Verdict
from folkmoot.engine import Discussion, Form, Talk, an_answer, method
from folkmoot.parts import WeightsOption, by_name, letter, pooling, type_of, weights_of

Average = Annotated[Literal["mean", "logs"], Meta(description="Average the probabilities, or their logarithms.")]


@method
async def pool(d: Discussion, *, weights: WeightsOption = (), average: Average = "mean") -> Verdict:
    """Each member names a choice without reasoning, and their probabilities over the choices are averaged.

    Source: folkmoot's own. It takes choice and yes-or-no questions, and models that give log-probabilities.
    """
    weight = dict(zip((seat.index for seat in d.seats), weights_of(d, weights), strict=True))
    lettered = structs.replace(d.question, brief=True, named=False)  # a name is many tokens; a letter is one
    answers = _answers_by_label(d.question, lettered)
    asked = an_answer(lettered)
    expect = replace(
        asked,
        read=lambda text: answers.get(str(asked.read(text))),
        ending=asked.ending and structs.replace(asked.ending, alone=True),
    )

    talk = Talk(d.question, await d.together(partial(d.about(lettered).ask, expect=expect, logprobs=True)))
    beliefs = {seat: _belief(d, reply, answers) for seat, reply in talk.latest.items() if reply.answer is not None}
    if not beliefs:
        return d.verdict(talk)
    combine = pooling.mean if average == "mean" else pooling.mean_of_logs
    pooled = combine(list(beliefs.values()), [weight[seat] for seat in beliefs])
    best = [answer for answer, share in pooled.items() if math.isclose(share, max(pooled.values()))]
    winner = next((camp.answer for camp in talk.camps if camp.answer in best), best[0])
    readable = sum(weight[seat] for seat in beliefs) / sum(weight.values())
    sure, details = max(pooled.values()) * readable, {"probabilities": pooled}
    return d.verdict(
        talk, winner, confidence=sure, confidence_kind="pooled probability", tie=len(best) > 1, details=details
    )


def _answers_by_label(form: Form, lettered: Form) -> dict[str, str]:
    options = type_of(form).options(form)
    if not options or by_name(lettered):
        raise InputError(
            "pool takes only yes-or-no questions and those with up to 26 choices. Give it choices, or use vote."
        )
    return {letter(index) if form.choices else option: option for index, option in enumerate(options)}


def _belief(d: Discussion, reply: Reply, answers: dict[str, str]) -> dict[str, float]:
    shares = pooling.label_probabilities(reply.tokens, list(answers))
    if shares is None:
        d.note(f"{reply.member} gave no log-probabilities, so it counts as one hard vote.")
        return {answer: float(answer == reply.answer) for answer in answers.values()}
    return {answers[label]: share for label, share in shares.items()}
