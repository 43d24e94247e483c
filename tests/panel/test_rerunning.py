"""Running a job again: what is reused, what is kept, and what counts as another job."""

import asyncio
import subprocess
import sys
from functools import partial

import pytest
from msgspec.structs import replace

import folkmoot as fm
from folkmoot.experiments.outcomes import load_outcomes, rescore
from folkmoot.parts.polls import ONE_ORDER
from folkmoot.testing import Scripted

ROWS = [{"question": f"What is {n} + 1?", "answer": n + 1} for n in range(3)]


def team():
    return [Scripted(name, f"Final answer: {answer}") for name, answer in zip("abc", (1, 1, 2), strict=True)]


def calls(members):
    return sum(len(member.requests) for member in members)


@pytest.fixture
def reword(monkeypatch):
    """Changes every prompt, as a later release may."""
    from folkmoot.engine import prompt

    def change():
        usual = prompt.user
        monkeypatch.setattr(prompt, "user", lambda *parts: usual(*parts, "Think well."))

    return change


def test_a_finished_job_makes_no_call_after_its_prompts_have_changed(reword):
    members = team()
    panel = fm.Panel(members, fm.debate(rounds=1), seed=1)

    def jobs():
        return panel.run(ROWS), fm.Grid(ROWS, members, same_spend=True).run(), replace(panel.ask("Why?"), seconds=0)

    before, paid = jobs(), calls(members)
    reword()
    assert jobs() == before and calls(members) == paid
    corrected = panel.run([row | {"answer": 1} for row in ROWS])
    assert [row["correct"] for row in corrected] == [True] * 3 and calls(members) == paid
    panel.run(ROWS[:2])  # another job
    assert calls(members) > paid


def test_a_question_that_lacked_a_member_is_taken_up_again():
    def reply(request):
        if down:
            raise fm.ModelError("No credit left.", "fatal")
        return "Final answer: 1"

    panel, down = fm.Panel([*team(), Scripted("d", reply)], "vote"), True
    assert all(row["left_out"] for row in panel.run(ROWS))
    down = False
    assert not any(row["left_out"] for row in panel.run(ROWS))


def test_stored_scores_survive_the_same_run():
    def length(case):
        return 0.5

    panel = fm.Panel(team(), "vote")
    run = panel.run(ROWS).summary.run
    rescore(run, [length])
    assert [record.scores["length"] for record in panel.run(ROWS).outcomes] == [0.5] * 3


def test_different_panels_never_share_a_run():
    def after(rounds):
        return lambda talk: talk.round >= rounds

    def reached(talk, rounds):
        return talk.round >= rounds

    stops = [
        after(0),
        after(3),
        partial(reached, rounds=0),
        partial(reached, rounds=3),
        lambda t: True,
        lambda t: False,
    ]
    runs = [fm.Panel(team(), fm.debate(rounds=3, stop=stop)).run(ROWS).summary.run for stop in stops]
    assert [next(iter(load_outcomes(run))).result.verdict.calls for run in runs] == [3, 12] * 3
    assert fm.Panel(team(), fm.debate(rounds=3, stop=after(0))).run(ROWS).summary.run == runs[0]


def test_a_run_records_its_state_the_version_and_every_option():
    async def hang(d):
        await asyncio.sleep(300)

    async def crash(d):
        raise ZeroDivisionError

    def newest():
        with fm.History() as history:
            return history.runs(1)[0]

    panel, states = fm.Panel(team()), []
    panel.run(ROWS, on_progress=lambda _: states.append(newest().state))
    run = newest()
    assert (states[0], run.state, run.version) == ("running", "finished", fm.__version__)
    assert run.setup["defaults"][0]["stop"] == "unanimous"
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(panel.replace(method=hang).run_async(ROWS), 1))
    assert newest().state == "stopped"
    with pytest.raises(ZeroDivisionError):
        panel.replace(method=crash).run(ROWS)
    assert newest().state == "failed"


@pytest.mark.parametrize("stop", ["enough", "lambda talk: True"])
def test_a_script_cannot_save_a_part_of_its_own(tmp_path, stop):
    (tmp_path / "mine.py").write_text(
        "import folkmoot as fm\ndef enough(talk):\n    return True\n"
        f"fm.Panel('a@http://127.0.0.1:9/v1', fm.debate(stop={stop})).save('team.toml')"
    )
    done = subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, capture_output=True, text=True)
    assert "InputError" in done.stderr and not (tmp_path / "team.toml").exists()


def test_the_equal_cost_arm_follows_corrected_references():
    model = Scripted("m", lambda request: f"Final answer: {1 if 'Say one' in request.messages[0].text else 2}")
    members = [fm.Member(model, "Say one."), fm.Member(model, "Say two.")]
    for right in ("1", "2", "1"):
        rows = fm.Grid([row | {"answer": right} for row in ROWS], members, ["debate"], same_spend=True).run()
        assert [row["answer"] for row in rows if "at the spend" in row["arm"]] == [right] * 3


@pytest.mark.parametrize("job", ["judge", "own part"])
def test_ballots_that_were_cast_in_one_order_are_not_paid_for_again(job):
    def reply(answer):
        return lambda request: "Vote: 1" if "Candidate" in request.messages[-1].text else f"Final answer: {answer}"

    def judge():
        panel, rubrics = fm.Panel(members, method), {"polite": "Is it polite?"}
        return fm.Grid(ROWS, team(), ["vote"], metrics=["polite"], judge=panel, rubrics=rubrics).run()

    def own_part():
        return fm.Panel(members, method(stop=lambda talk: False)).run(ROWS, answer_type="text")

    members = [Scripted(name, reply(answer)) for name, answer in zip("abc", ("yes", "no", "no"), strict=True)]
    method, run = fm.debate(rounds=1, decision="simple_voting"), judge if job == "judge" else own_part
    token = ONE_ORDER.set(True)
    before, paid = run(), calls(members)
    ONE_ORDER.reset(token)
    assert run() == before and calls(members) == paid and paid >= 27
