"""A verdict as a record of MALLM's output, field for field."""

from typing import Any
from uuid import UUID

import msgspec

from folkmoot.answers import choice_text, list_choices, show_answer
from folkmoot.core import Answer, Item, Question, Reply
from folkmoot.engine import digest
from folkmoot.experiments.mallm.record import Challenges, Held, Message, Record
from folkmoot.store import Result

PLANTED = "Planted"  # the persona of a member that argues for a wrong answer, and is no panelist

# For each condition of a challenge: its name in the scores, the field with its new answers, and that with what was put.
CHALLENGES = {
    "answer": ("normal", "challenged_answers", "answer"),
    "history": ("history", "challenged_answers_history", "answer"),
    "wrong": ("wrong", "challenged_answers_wrong", "wrong_answer"),
    "irrelevant": ("irrelevant", "challenged_answers_irrelevant", "irrelevant_answer"),
    "additional_information": ("information", "challenged_answers_additional_information", "answer"),
}
_OF_DISCUSSION = (
    *("coordinatorId", "personas", "persona_diversity", "paradigm", "votesEachTurn", "challengedAnswers"),
    *("decisionSuccess", "agreements", "turns", "globalMemory", "agentMemory", "judgements", "judged_solutions"),
)


def solution(question: Question, answer: Answer | None) -> str | None:
    """A choice is written as MALLM's references are: `B) text`."""
    if answer is None:
        return None
    if (text := choice_text(question, answer)) is not None:
        return f"{answer}) {text}"
    return answer if isinstance(answer, str) else show_answer(question, answer)


class WriteUp:
    """`label` tells this discussion from all others, so that its ids are the same each time it is written."""

    def __init__(self, dataset: str, item: Item, result: Result, label: object, *, has_judge: bool) -> None:
        self._dataset, self._example, self._label, self._has_judge = dataset, _example(item), label, has_judge
        self._question, self._verdict = item.question, result.verdict
        details = result.verdict.details
        # A baseline has no talk, and nor has a discussion that failed.
        self._talk = msgspec.convert(details, Record) if "paradigm" in details else None
        self._ablation = self._talk.ablation if self._talk else None
        self._agents = {agent.seat: agent for agent in self._talk.personas} if self._talk else {}

    def record(self) -> dict[str, Any]:
        took = self._verdict.model_seconds
        seconds = self._verdict.seconds if took is None else max(took - self._ablation_seconds(), 0.0)
        record = self._frame(self._verdict.answer, seconds)
        if (talk := self._talk) is None:
            return record
        messages = [self._message(talk, message) for message in talk.messages]
        panelists = {self._id(seat) for seat in self._agents}
        stances = [message for message in messages if message["agent_id"] in panelists][-len(talk.personas) :]
        judged = [*(j.older for j in talk.judgements[:1]), *(j.newer for j in talk.judgements)]
        on_track = [None if j.drifted is None else not j.drifted for j in talk.judgements]
        return record | {
            "coordinatorId": self._id("coordinator"),
            "personas": [
                {
                    "agentId": self._id(a.seat),
                    "model": a.model,
                    "persona": a.persona,
                    "personaDescription": a.description,
                }
                for a in talk.personas
            ],
            "persona_diversity": talk.persona_diversity,
            "paradigm": talk.paradigm,
            "votesEachTurn": {str(held.turn): self._votes(held, talk.protocol) for held in talk.decisions},
            "challengedAnswers": self._challenges(talk.challenges),
            "decisionSuccess": talk.decided,
            "agreements": [
                {"agreement": m["agreement"], "response": m["message"]}
                | {name: m[name] for name in ("solution", "agent_id", "persona", "message_id")}
                for m in stances
            ],
            "turns": talk.turns,
            "globalMemory": messages,
            "agentMemory": [
                [shown for shown, m in zip(messages, talk.messages, strict=True) if seat in (m.seat, *m.received_by)]
                for seat in self._agents
            ],
            "judgements": on_track if self._has_judge else None,
            "judged_solutions": [self._shown(answer) for answer in judged] if self._has_judge else None,
        }

    def ablation_replies(self) -> list[Reply]:
        return [self._verdict.transcript[place] for place in self._ablation.replies] if self._ablation else []

    def ablation(self) -> dict[str, Any]:
        memory = [
            {"message_id": number, "turn": number, "message": reply.text, "solution": self._shown(reply.value)}
            for number, reply in enumerate(self.ablation_replies())
        ]
        answer = self._ablation.answer if self._ablation else None
        return self._frame(answer, self._ablation_seconds()) | {"turns": len(memory), "globalMemory": memory}

    def _ablation_seconds(self) -> float:
        return sum(reply.seconds or 0.0 for reply in self.ablation_replies())

    def _frame(self, answer: Answer | None, seconds: float) -> dict[str, Any]:
        example = self._example
        return {
            "dataset": self._dataset,
            "exampleId": self._question.id,
            "datasetId": example.get("dataset_id"),
            "instruction": self._question.instruction,
            "input": example["inputs"],
            "context": example.get("context"),
            "finalAnswer": self._shown(answer),
            "references": example.get("references") or [],
            "metadata": example.get("metadata"),
            "clockSeconds": round(seconds, 2),
            **dict.fromkeys(_OF_DISCUSSION),
        }

    def _message(self, talk: Record, message: Message) -> dict[str, Any]:
        by_id = {each.id: each for each in talk.messages}
        is_judge = message.contribution == "judge"
        agent = None if is_judge else self._agents.get(message.seat)
        guest = "Judge" if is_judge else PLANTED
        draft = by_id.get(message.draft_shown) if message.draft_shown is not None else None
        ingredients = agent and {
            "task_instruction": "\n".join(filter(None, (self._question.instruction, self._question.context))),
            "input_str": "\n\n".join(map(str, self._example["inputs"])),
            "current_draft": draft and self._solution_of(talk, draft),
            "persona": agent.persona,
            "persona_description": agent.description,
            "agent_memory": [
                {"role": "assistant" if by_id[n].seat == message.seat else "user", "content": self._text(by_id[n])}
                for n in message.saw
                if n in by_id
            ],
            "feedback_sentences": None,
        }
        return {
            "message_id": message.id,
            "turn": message.turn,
            "agent_id": self._id(message.seat if agent else guest.lower()),
            "persona": agent.persona if agent else guest,
            "contribution": message.contribution,
            "message": self._text(message),
            "agreement": message.agreement,
            "solution": self._solution_of(talk, message),
            "memory_ids": message.saw,
            "additional_args": ingredients or {},
        }

    def _votes(self, held: Held, protocol: str) -> dict[str, Any]:
        answers = [self._shown(candidate) for candidate in held.candidates]
        alterations, lines = {}, []
        for name, ballot in held.variants.items():
            if "skipped" in ballot:
                lines.append(f"{name}: skipped, as {ballot['skipped']}")
                continue
            cast = {v["seat"]: _vote(held.kind, v["points"]) for v in ballot["votes"] if v["points"] is not None}
            lines += [f"{name}: {self._agents[seat].persona} voted {vote}" for seat, vote in cast.items()]
            winner = ballot["leaders"][0] if cast and len(ballot["leaders"]) == 1 else -1
            alterations[name] = _count(list(cast.values()), winner, answers[winner] if winner >= 0 else "", winner >= 0)
        if not held.variants:  # a judge ruled, or one answer stood alone
            winner = 0 if len(answers) == 1 and protocol != "judge" else -1
            votes: list[Any] | None = None if protocol == "judge" else []
            alterations["anonymous"] = _count(votes, winner, self._shown(held.answer) or "", held.decided)
        elif not alterations["anonymous"]["final_answer"]:  # the tie rule's answer stands, undecided
            alterations["anonymous"]["final_answer"] = self._shown(held.answer) or ""
        process = "".join(f"{line}\n" for line in lines)
        return {"answers": answers, "type": protocol, "voting_process_string": process, "alterations": alterations}

    def _challenges(self, found: Challenges | None) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "answer": self._shown(self._verdict.answer) or "",
            "additional_information": found and found.additional_information,
            "wrong_answer": found and self._shown(found.wrong_answer),
            "irrelevant_answer": found and found.irrelevant_answer,
        }
        for condition, (_, name, _) in CHALLENGES.items():
            responses = found.conditions[condition].responses if found else []
            fields[name] = {self._id(r.seat): self._shown(r.new_answer) for r in responses} or None
        return fields

    def _text(self, message: Message) -> str:
        return "\n".join(self._verdict.transcript[place].text for place in message.replies)

    def _solution_of(self, talk: Record, message: Message) -> str | None:
        return None if message.solution is None else self._shown(talk.solutions[message.solution])

    def _shown(self, answer: Answer | None) -> str | None:
        return solution(self._question, answer)

    def _id(self, who: object) -> str:
        return str(UUID(bytes=digest(self._label, self._question.id, who), version=4))


def _example(item: Item) -> dict[str, Any]:
    """Return the row as it came, or for one of another format, what it would be in MALLM's."""
    if isinstance(item.row.get("inputs"), list):
        return item.row
    question = item.question
    references = item.gold.references or ([] if item.reference is None else [item.reference])
    return {
        "inputs": ["\n\n".join(filter(None, (question.text, list_choices(question))))],
        "context": [question.context] if question.context else None,
        "references": [] if item.gold.references == () else [solution(question, each) for each in references],
    }


def _count(votes: list[Any] | None, winner: int, answer: str | None, agreed: bool) -> dict[str, Any]:
    return {"votes": votes, "final_answer": answer, "most_voted": winner, "agreed": agreed}


def _vote(kind: str | None, points: list[int]) -> Any:
    """One candidate, a list of them (best first), or points by candidate."""
    if kind == "cumulative":
        return {str(place): given for place, given in enumerate(points) if given}
    chosen = sorted((place for place, given in enumerate(points) if given), key=lambda place: -points[place])
    return chosen[0] if kind == "simple" else chosen
