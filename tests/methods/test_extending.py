"""Users' own parts and methods: the examples, and the code in the manual."""

import re
from pathlib import Path

import pytest
from methods.scripts import ask, members, prompt, stubborn

import folkmoot as fm

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/extending.md").read_text(encoding="utf-8")


def sources(method, store):
    fm.Panel(stubborn(3), method, store=store).ask("What is 9 + 9?", answer_type="number")
    with fm.History(store) as history:
        return next(iter(history.runs())).setup["sources"]


@pytest.mark.parametrize("name", ["skeptic", "hustings"])
def test_an_example_is_short(name):
    assert len((ROOT / f"examples/{name}.py").read_text().splitlines()) < 30


def test_the_skeptic_style(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    method = fm.debate(style="./examples/skeptic.py:skeptic")
    ask(models := stubborn(3), method)
    assert "weakest step" in prompt(models[0], 1) and "outnumbered" in prompt(models[0], 2)
    assert list(sources(method, tmp_path / "s.db")) == ["style"]


def test_the_method_that_holds_a_ballot(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    named = "./examples/hustings.py:hustings"
    verdict = ask(members(1, 2, [3, 2]), fm.Panel(stubborn(1), named).method(kind="simple"))
    assert (verdict.calls, verdict.confidence_kind, verdict.details["ballot"]["candidates"]) == (9, "votes", ["2", "1"])
    assert ask(members(1, 1, 1), named).calls == 3
    assert list(sources(named, tmp_path / "s.db")) == ["method"]


def test_the_recorded_hash_follows_the_source(tmp_path):
    hashes = []
    for name, words in (("a", "Think."), ("b", "Think."), ("c", "Think hard.")):
        (tmp_path / f"{name}.py").write_text(f"def style(d, seat):\n    return {words!r}\n")
        hashes.append(sources(fm.debate(style=f"{tmp_path / name}.py:style"), tmp_path / f"{name}.db")["style"])
    assert hashes[0] == hashes[1] != hashes[2]


def test_personas_in_a_list_are_hashed_and_can_be_named_again(tmp_path):
    (tmp_path / "cast.py").write_text("def baker(d, seat):\n    return 'You bake.'\n")
    method = fm.mallm(agent_generators_list=["none", f"{tmp_path}/cast.py:baker"], max_turns=1)
    assert list(sources(method, tmp_path / "s.db")) == ["agent_generators_list[1]"]
    assert fm.mallm(**method.settings()).chosen == method.chosen


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """The manual's code, saved as it tells the reader to."""
    (tmp_path / "mine.py").write_text("\n".join(re.findall(r"```python file=mine.py\n(.*?)```", MANUAL, re.DOTALL)))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_manuals_parts(mine):
    named = dict(re.findall(r"--set (\w+)=(\./mine.py:\w+)", MANUAL))
    assert set(named) == {"topology", "stop", "persona", "decision", "moderator"}
    models = members(3, 3, 8, [9, 3])
    verdict = ask(models, fm.debate(**named))
    assert (verdict.answer, verdict.stop, verdict.rounds) == ("3", "two_thirds", 1)
    assert [(reply.seat, set(reply.heard)) for reply in verdict.transcript[4:6]] == [(0, {1, 3}), (1, {0, 2})]
    assert "auditor" in prompt(models[0])


def test_the_manuals_methods(mine):
    verdict = ask(members(1, [2, 2, 1], [3, 1]), "./mine.py:two_rounds")
    assert (verdict.answer, verdict.confidence, verdict.rounds, verdict.stop) == ("1", 1, 2, "unanimous")
    assert ask(members([1, 2, 1, 2, 1]), "./mine.py:best_of_five").confidence == 0.6
    assert ask(members(1, 1, 2), "./mine.py:second_opinion").calls == 2
    assert ask(members(1, 2, [2, 2]), "./mine.py:second_opinion").answer == "2"
    models = stubborn(3)
    assert ask(models, fm.Panel(models, "./mine.py:steelman").method(topology="relay", rounds=1)).calls == 6
    assert "strongest" in prompt(models[0])


def test_an_installed_packages_part_is_found_by_name(mine, monkeypatch):
    (mine / "mine-1.dist-info").mkdir()
    (mine / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (mine / "mine-1.dist-info/entry_points.txt").write_text("[folkmoot.stop_rules]\ntwo_thirds = mine:two_thirds\n")
    monkeypatch.syspath_prepend(mine)
    assert ask(members(1, 1, 2), fm.debate(stop="two_thirds")).stop == "two_thirds"


def test_an_option_with_no_default_must_be_given():
    async def needy(d, *, seat: int):
        return d.verdict([await d.ask(d.seats[seat])])

    with pytest.raises(fm.InputError, match="--set seat=VALUE"):
        ask(members(1, 2), needy)
    assert ask(members(1, 2), fm.method(needy)(seat=1)).answer == "2"
