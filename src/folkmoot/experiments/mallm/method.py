"""MALLM: personas, a response generator, a paradigm and a decision protocol."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from folkmoot.core import InputError, Verdict
from folkmoot.engine import Discussion, StopRule, declared, method
from folkmoot.experiments.mallm.record import Record
from folkmoot.experiments.mallm.talk.ablations import ablate, baseline, challenge, diversity
from folkmoot.experiments.mallm.talk.alterations import Alterations
from folkmoot.experiments.mallm.talk.drift import DriftJudge, find_judge
from folkmoot.experiments.mallm.talk.generators import GENERATORS, ResponseGenerator, simple
from folkmoot.experiments.mallm.talk.hooks import BACKGROUNDS, EMBEDDERS, Background, Embed, Hooks
from folkmoot.experiments.mallm.talk.memory import convene
from folkmoot.experiments.mallm.talk.paradigms import PARADIGMS, DiscussionParadigm
from folkmoot.experiments.mallm.talk.paradigms import memory as all_hear_all
from folkmoot.experiments.mallm.talk.protocols import PROTOCOLS, DecisionProtocol
from folkmoot.parts import (
    MOST_ROUNDS,
    PERSONAS,
    STOP_RULES,
    Count,
    Decision,
    ModeratorOption,
    Persona,
    PlantedOption,
    Style,
    Topology,
    expert,
    hybrid,
    wanted_answer,
)

Positive = Annotated[int, Meta(ge=1, le=MOST_ROUNDS)]
Personas = Sequence[Persona | str]
Protocol = Decision | StopRule | str


def _is(description: str) -> Meta:
    return Meta(description=description)


@method
async def mallm(
    d: Discussion,
    *,
    num_agents: Annotated[Positive | None, _is("Panelists. With none: every member, or 3 of a lone one.")] = None,
    num_neutral_agents: Annotated[Count, _is("Moderators, who speak first, only draft and do not vote.")] = 0,
    agent_generator: Annotated[Persona | str, PERSONAS, _is("Who the panelists are told they are.")] = expert,
    agent_generators_list: Annotated[Personas, PERSONAS, _is("One for each panelist; sets num_agents.")] = (),
    discussion_paradigm: Annotated[Topology | str, PARADIGMS, _is("Who speaks when, and to whom.")] = all_hear_all,
    response_generator: Annotated[Style | str, GENERATORS, _is("What a panelist does with the draft.")] = simple,
    decision_protocol: Annotated[Protocol, PROTOCOLS, _is("How the answer is chosen.")] = hybrid,
    max_turns: Annotated[Positive, _is("Most turns of talk.")] = 10,
    vote_turn: Annotated[Positive, _is("The turn after which votes or a judge first decide.")] = 3,
    visible_turns_in_memory: Annotated[Count, _is("Earlier turns that a speaker is shown.")] = 2,
    debate_rounds: Annotated[Positive, _is("Passes in each turn of the debate paradigm.")] = 2,
    use_chain_of_thought: Annotated[bool, _is("Ask for reasoning step by step.")] = True,
    all_agents_generate_first_draft: Annotated[bool, _is("In turn 1, all propose alone.")] = False,
    all_agents_generate_draft: Annotated[bool, _is("In every turn, all propose alone.")] = False,
    skip_decision_making: Annotated[bool, _is("Run every turn in full; the last decision stands.")] = False,
    use_baseline: Annotated[bool, _is("No discussion: one model, one call.")] = False,
    use_ablation: Annotated[bool, _is("Afterwards one model revises alone, once for each message.")] = False,
    voting_protocols_with_alterations: Annotated[bool, _is("Also hold each ballot in seven other ways.")] = False,
    calculate_persona_diversity: Annotated[bool, _is("Record how alike the personas are; needs embed.")] = False,
    challenge_final_results: Annotated[bool, _is("Afterwards each panelist may reject the answer.")] = False,
    judge_intervention: Annotated[Literal["regenerate", "policy"] | None, _is("What a judge does about drift.")] = None,
    judge_model_name: Annotated[str | int | None, _is("That judge: a member's name, or its seat from 0.")] = None,
    judge_always_intervene: Annotated[bool, _is("It acts whether or not it finds drift.")] = False,
    judge_metric: Annotated[str | None, _is("Ignored, as it would show the panel the reference answer.")] = None,
    background: Annotated[Background | None, BACKGROUNDS, _is("Your function from a question to text.")] = None,
    embed: Annotated[Embed | None, EMBEDDERS, _is("Your function from a list of texts to vectors.")] = None,
    stop: Annotated[StopRule | str | None, STOP_RULES, _is("Makes a turn the last, whatever the protocol.")] = None,
    moderator: ModeratorOption = None,
    planted: PlantedOption = False,
) -> Verdict:
    """Members with personas take turns to accept or replace a draft, until consensus, a vote or a judge decides.

    Source: "MALLM: Multi-Agent Large Language Models Framework", arXiv 2509.11656.
    """
    wanted = wanted_answer(d, planted, has_talk=max_turns > 1 and not (use_baseline or all_agents_generate_draft))
    topology, rule = PARADIGMS.get(discussion_paradigm), PROTOCOLS.get(decision_protocol)
    all_at_once = declared(topology, "all_at_once")
    if moderator and (all_agents_generate_draft or all_at_once):
        raise InputError("All speak at once here, so there is nobody to call on. Leave out moderator.")
    if use_baseline:
        return await baseline(d, use_chain_of_thought)
    judge_seat = find_judge(d, judge_model_name)
    personas = [PERSONAS.get(persona) for persona in agent_generators_list or [agent_generator]]
    memory = await convene(
        d, len(agent_generators_list) or num_agents, personas, num_neutral_agents, visible_turns_in_memory
    )

    hooks = Hooks(d.question, background, embed)
    style = simple if all_at_once else GENERATORS.get(response_generator)
    alterations = Alterations(memory, hooks) if voting_protocols_with_alterations else None
    consensus = rule if declared(rule, "consensus") and not skip_decision_making else None
    generator = ResponseGenerator(memory, style, stepwise=use_chain_of_thought, logprobs=bool(alterations))
    paradigm = DiscussionParadigm(memory, generator, topology, debate_rounds, consensus, moderator, wanted)
    protocol = DecisionProtocol(memory, generator, rule, vote_turn, not skip_decision_making, alterations)
    judge = DriftJudge(memory, judge_seat, judge_intervention, judge_always_intervene)

    async for turn in d.rounds(memory.talk, max_turns):
        now = turn.aside()  # a position is the draft that a message backs, so the paradigm enters them
        alone = all_agents_generate_draft or (all_agents_generate_first_draft and turn.round == 1)
        if wanted is not False and turn.round > 1:
            await paradigm.hear_plant(now)
        await paradigm.hold_turn(now, alone=alone)
        intervention = await judge.review(now)
        if intervention == "regenerate":
            memory.erase_turn()
            await paradigm.hold_turn(now.within("again"), alone=alone)
        if wanted is False or turn.round > 1:  # nothing is decided before a planted member is heard
            ending = "moderator" if paradigm.adjourned else generator.support.reason_to_stop(stop) if stop else ""
            if verdict := await protocol.after_turn(now, ending or ("turn limit" if turn.is_last else "")):
                break
        if intervention == "policy":
            await judge.advise(now)
    assert verdict  # the last turn always decides

    record = Record(
        paradigm=PARADIGMS.name_of(topology),
        protocol=PROTOCOLS.name_of(rule),
        decided=protocol.decided,
        turns=turn.round,
        decisions=protocol.held,
        judgements=judge.judgements,
        persona_diversity=await diversity(d, memory, hooks) if calculate_persona_diversity else None,
        challenges=await challenge(now, memory, verdict.answer, hooks) if challenge_final_results else None,
        ablation=await ablate(now, memory, use_chain_of_thought) if use_ablation else None,
    )
    verdict.details |= memory.write_up(d, record)
    return paradigm.plant.report(memory.talk, verdict) if paradigm.plant else verdict
