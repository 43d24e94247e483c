"""Every request, call key and verdict of every method on the stand-in.

python tests/recording.py FILE writes them whole, so that two versions can be compared with diff.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

import folkmoot as fm
from folkmoot.testing import StandIn

QUESTIONS = {
    "number": ("What is 17 + 25?", {"answer_type": "number"}),
    "text": ("Name the tree by the gate.", {"context": "A birch stands there.", "instruction": "Be exact."}),
    "choice": ("Which is a tree?", {"choices": ["kelp", "birch", "dune"], "brief": True}),
    "labels": ("Which apply?", {"answer_type": "labels", "choices": {"red": "like blood", "round": "", "soft": ""}}),
    "fields": ("What is 3 + 4?", {"fields": ["total:number", "odd:boolean"]}),
}
PLAIN = "single vote self-consistency adaptive self-refine mixture cascade debate exchange brainstorm gossip roundtable"
SHARED = {
    "rounds": [0, 1, 3],
    "topology": ["report", "relay", "debate"],
    "fanout": [1],
    "style": ["rework", "weigh", "justify", "rebut", "synthesize"],
    "stop": ["majority", "supermajority", "hybrid", "consistent", "stalled", "oscillating", "stuck", "never"],
    "decision": [
        *(f"{kind}_voting" for kind in ("simple", "approval", "cumulative", "ranked", "consensus")),
        *("judge", "aggregate", "synthesis"),
    ],
    "persona": ["pupils", "expert", "ipip"],
    "moderator": ["chair", "dissenter"],
    "planted": [True],
}
MALLM = {
    "num_agents": [2],
    "num_neutral_agents": [1],
    "agent_generator": ["none", "ipip", "mock"],
    "discussion_paradigm": ["relay", "report", "debate", "collective_refinement"],
    "response_generator": ["freetext", "critical", "reasoning", "splitfreetext"],
    "decision_protocol": ["unanimity_consensus", "supermajority_consensus", *SHARED["decision"][:6]],
    "judge_intervention": ["regenerate", "policy"],
    "moderator": ["chair"],
    "stop": ["stalled"],
    "use_chain_of_thought": [False],
    **{
        name: [True]
        for name in (
            *("all_agents_generate_first_draft", "all_agents_generate_draft", "skip_decision_making", "planted"),
            *("use_baseline", "use_ablation", "voting_protocols_with_alterations", "challenge_final_results"),
        )
    },
}
OWN = {
    "gossip": {"variant": ["judge", "hierarchy"]},
    "brainstorm": {"elaborate": [True], "window": [1]},
    "cascade": {"agree": [3], "order": ["given"]},
    "mixture": {"layers": [3]},
    "vote": {"decision": ["ranked_voting", "judge"]},
    "mallm": MALLM,
}
MANNERS = ("yielding", "stubborn", "failing")


def cases():
    for name in (*PLAIN.split(), "pool", "review", "mallm"):
        method = getattr(fm, name.replace("-", "_"))
        for kind in QUESTIONS:
            yield name, {}, kind
        shared = {option: values for option, values in SHARED.items() if option in method.options and name != "mallm"}
        for option, values in (shared | OWN.get(name, {})).items():
            for value in values if name == "debate" or option in OWN.get(name, ()) else values[-1:]:
                yield name, {option: value}, "number"


def behave(manner):
    """Members give way once they read each other, or never do, or one is refused after its first reply."""
    from aiohttp import web

    def reply(model, body):
        last, is_first = body["messages"][-1]["content"], "Member " not in json.dumps(body["messages"])
        if manner == "failing" and model == "b" and not is_first:
            return web.json_response({"error": {"message": "No."}}, status=400)
        if manner == "stubborn" and "17 + 25" in json.dumps(body) and "Final answer" in last.rpartition("\n")[2]:
            return f"{'[DISAGREE] ' * ('[AGREE]' in last)}I hold to it.\nFinal answer: {42 + 'abcd'.index(model) % 3}"
        return None

    return reply


def record(server, name, options, kind, manner):
    text, form = QUESTIONS[kind]
    server.reset()
    server.reply = behave(manner)
    members = [fm.Member(server.spec(model), price=(1, 1), endpoint="standin") for model in "abcd"]
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store.db")
        try:
            method = getattr(fm, name.replace("-", "_"))(**options)
            verdict = fm.Panel(members, method, store=store, seed=3, budget=1000).ask(text, **form)
        except fm.InputError:
            return "refused"
        with closing(sqlite3.connect(store)) as db:
            keys = sorted(key.hex() for (key,) in db.execute("SELECT key FROM calls"))
    plain = msgspec.to_builtins(verdict)
    for timed in (plain, *plain["transcript"]):
        timed.pop("seconds", None)
    plain["transcript"].sort(key=lambda reply: json.dumps(reply, sort_keys=True))
    requests = sorted((request.body for request in server.requests), key=lambda body: json.dumps(body, sort_keys=True))
    return {"requests": requests, "keys": keys, "verdict": plain | {"id": "", "model_seconds": None}}


def record_all():
    with StandIn(agree=0) as server:
        return {
            f"{name} {json.dumps(options)} {kind} {manner}": record(server, name, options, kind, manner)
            for name, options, kind in cases()
            for manner in (MANNERS if kind == "number" else MANNERS[:1])
        }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(record_all(), indent=1, sort_keys=True))
