"""Every combination of MALLM's parts reaches a verdict, within the calls that the forecast allows."""

import os
import random
from itertools import product

import pytest
from methods.panelists import agreeing, discuss, garbled, record, restless, stubborn

import folkmoot as fm

PERSONAS = ["expert", "ipip", "nopersona"]
GENERATORS = ["simple", "freetext", "critical", "reasoning", "splitfreetext"]
PARADIGMS = ["memory", "relay", "report", "debate", "collective_refinement"]
PROTOCOLS = [
    *(f"{share}_consensus" for share in ("majority", "supermajority", "unanimity", "hybrid")),
    *(f"{kind}_voting" for kind in ("simple", "approval", "cumulative", "ranked", "consensus")),
    "judge",
]
SWITCHES = [
    {"all_agents_generate_first_draft": True},
    {"all_agents_generate_draft": True},
    {"num_neutral_agents": 2},
    {"skip_decision_making": True},
    {"use_baseline": True},
    {"use_ablation": True},
    {"use_chain_of_thought": False},
    {"num_agents": 1},
    {"num_agents": 2},
    {"voting_protocols_with_alterations": True},
    {"challenge_final_results": True},
    {"calculate_persona_diversity": True, "embed": lambda texts: [[1, len(text)] for text in texts]},
    {"judge_intervention": "regenerate", "judge_always_intervene": True},
    {"judge_intervention": "policy", "judge_always_intervene": True},
]
QUESTION = fm.Question(text="What is 2 + 2?", answer_type="number")


def combinations():
    """Each paradigm with each protocol, and a draw of the rest. FOLKMOOT_WHOLE_GRID=1 takes them all."""
    variations = [{"agent_generator": p, "response_generator": g} for p, g in product(PERSONAS, GENERATORS)]
    dice = random.Random(0)
    dice.shuffle(variations)
    for number, (paradigm, protocol) in enumerate(product(PARADIGMS, PROTOCOLS)):
        drawn = variations[number % len(variations)]
        others = [drawn, drawn | SWITCHES[number % len(SWITCHES)]]
        for other in [*variations, *SWITCHES] if os.environ.get("FOLKMOOT_WHOLE_GRID") else others:
            yield {"discussion_paradigm": paradigm, "decision_protocol": protocol, "max_turns": 4, **other}


@pytest.mark.parametrize(("members", "answers"), [(agreeing, "4"), (stubborn, "123"), (garbled, [None])])
def test_the_grid_reaches_verdicts(members, answers):
    for options in combinations():
        verdict = discuss(members(), QUESTION, **options)
        assert verdict.answer in list(answers), options
        assert verdict.status == ("no_answer" if members is garbled else "answered"), options
        if members is not stubborn and not options.get("use_baseline"):
            assert record(verdict).decided == (members is agreeing), options


def test_the_forecast_of_the_defaults():
    forecast = fm.Panel(agreeing(), "mallm", store=":memory:").forecast_ask(QUESTION)
    assert forecast.worst.calls == 33
    assert forecast.likely.calls == pytest.approx(0.7 * 6 + 0.3 * 33)


@pytest.mark.parametrize("protocol", PROTOCOLS[3:])
@pytest.mark.parametrize("generator", ["simple", "reasoning", "splitfreetext"])
def test_the_forecast_is_the_cost_of_members_who_tie_every_ballot(protocol, generator):
    method = fm.mallm(decision_protocol=protocol, response_generator=generator, max_turns=4)
    panel = fm.Panel(restless(), method, store=":memory:")
    assert panel.ask(QUESTION).calls <= panel.forecast_ask(QUESTION).worst.calls


@pytest.mark.parametrize(
    ("options", "calls"),
    [
        ({"response_generator": "splitfreetext", "num_agents": 2}, 2 + 1 + 2 * 9),
        ({"judge_intervention": "regenerate"}, 3 + 15 + 4 * (1 + 3)),
        ({"judge_intervention": "policy"}, 3 + 15 + 4 + 3),
    ],
)
def test_the_worst_case_counts_the_calls_that_only_some_replies_lead_to(options, calls):
    panel = fm.Panel(agreeing(), fm.mallm(max_turns=5, **options), store=":memory:")
    answer_type = "boolean" if "num_agents" in options else "number"
    assert panel.forecast_ask("Is it so?", answer_type=answer_type).worst.calls == calls
