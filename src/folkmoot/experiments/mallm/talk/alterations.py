"""Hold a ballot again in seven other ways, to see what sways the voters. None of them decides anything."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from folkmoot.answers import show_answer
from folkmoot.core import Ending, Reply
from folkmoot.engine import Discussion, Expect, Seat, as_data
from folkmoot.experiments.mallm.talk.hooks import NO_BACKGROUND, Hooks
from folkmoot.experiments.mallm.talk.memory import Memory
from folkmoot.parts import at_ballot, candidates, describe, poll
from folkmoot.voting import answer_probability

_RATING = re.compile(r"(?:confidence\W{0,6}|\A\s*)(100|\d{1,2})(?!\d|\.\d)", re.IGNORECASE)


@dataclass(frozen=True)
class Alterations:
    memory: Memory
    hooks: Hooks

    async def hold(self, d: Discussion, kind: str) -> dict[str, dict[str, Any]]:
        memory, camps = self.memory, self.memory.talk.camps
        d, plain = at_ballot(d, memory.talk), candidates(d.question, camps)
        seats = {seat.index: seat for seat in memory.panelists}

        async def held(step: str, captions: Sequence[str] = (), **shown: Any) -> dict[str, Any]:
            captioned = [f"{text}\n({caption})" for text, caption in zip(plain, captions, strict=False)]
            return describe(await poll(d, captioned or plain, kind, step=step, **shown))

        async def rated(step: str, ratings: Mapping[int, float | None], lack: str = "") -> dict[str, Any]:
            known = ([r for seat in camp.seats if (r := ratings.get(seat)) is not None] for camp in camps)
            percents = [round(100 * fmean(shares)) if shares else None for shares in known]
            if all(percent is None for percent in percents):
                return {"skipped": lack}
            captions = ["confidence unknown" if p is None else f"confidence {p} out of 100" for p in percents]
            return await held(step, captions) | {"confidences": percents}

        async def with_facts() -> dict[str, Any]:
            background = await self.hooks.background_text()
            return await held("facts", preface=background) if background else {"skipped": NO_BACKGROUND}

        async def self_rated() -> dict[str, Any]:
            replies = await d.together(lambda seat: self._rate(d, seat))
            return await rated("confidence_prompted", {r.seat: r.value for r in replies}, "no rating could be read")

        async def by_consistency() -> dict[str, Any]:
            said = {index: [post.text for post in memory.posts if post.seat.index == index] for index in seats}
            ratings = {index: await self.hooks.similarity(texts) for index, texts in said.items()}
            return await rated("confidence_consistency", ratings, "it needs `embed`, and two messages by an author")

        likelihoods = {seat: answer_probability(reply.tokens) for seat, reply in memory.talk.latest.items()}
        work = {
            "public": held("public", ["by " + ", ".join(memory.name(seats[s]) for s in camp.seats) for camp in camps]),
            "history": held("history", history=memory.history),
            "facts": with_facts(),
            "confidence": rated("confidence", dict.fromkeys(seats, 1.0)),
            "confidence_log_probs": rated("confidence_log_probs", likelihoods, "no model gave log-probabilities"),
            "confidence_prompted": self_rated(),
            "confidence_consistency": by_consistency(),
        }
        return dict(zip(work, await d.together(lambda held: held, work.values()), strict=True))

    async def _rate(self, d: Discussion, seat: Seat) -> Reply:
        answer = as_data(show_answer(d.question, self.memory.talk.latest[seat.index].answer))
        expect = Expect(
            _read_rating,
            "Reply with one line that has `Confidence:` and a whole number from 0 to 100.",
            Ending("Confidence", '("100" | [1-9]? [0-9])', alone=True),
            dearest="Confidence: 50",
        )
        return await d.ask(seat, f"You answered: {answer}\n\nHow sure are you of that?", step="rating", expect=expect)


def _read_rating(text: str) -> float | None:
    ratings = _RATING.findall(text)
    return int(ratings[-1]) / 100 if ratings else None
