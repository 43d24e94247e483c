"""Fitting with a discussion that the user wrote."""

import random
import re
import subprocess
import sys

import pytest

import folkmoot as fm
from folkmoot.testing import StandIn

METHOD = """
async def mine(d):
    talk = await d.open()
    return d.verdict(talk, await d.ask(d.seats[0], "Check it.", peers=list(talk.latest.values())))
"""
SUMS = 'sums = [{"question": f"What is {n} + 7?", "answer": n + 7} for n in range(200)]'
SCRIPT = f"""
import sys
import folkmoot as fm
print("started")
{METHOD}
{SUMS}
for method in (mine, fm.debate(stop=lambda talk: talk.round > 0)):
    fitted = fm.Panel(sys.argv[1:]).fit(sums, goal="best", method=method)
    print(max(row["calls"] for row in fitted.run(sums[:20])))
    try:
        fitted.save("panel.json")
    except fm.InputError:
        print("refused")
"""


@pytest.fixture
def members():
    def reply(model, body):
        number = int(re.search(r"What is (\d+)", body["messages"][0]["content"])[1])
        dice, text = random.Random(f"{model}{number}"), str(body)
        error = 0 if "Check" in text or dice.random() < 0.55 else dice.randint(1, 9)
        return f"Final answer: {-1 if 'Spoil' in text else number + 7 + error}"

    with StandIn(reply=reply) as server:
        yield [server.spec(name) for name in "abc"]


def test_a_script_with_no_main_guard_runs_once_and_saves_no_other_panel(members, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    printed = subprocess.check_output([sys.executable, "script.py", *members], cwd=tmp_path, text=True)
    assert printed.split() == ["started", "4", "refused", "6", "refused"] and not (tmp_path / "panel.json").exists()


def test_an_edit_to_it_is_tried_by_the_saved_panel(members, tmp_path):
    def answers():
        script = (
            "import folkmoot as fm\n" + SUMS + "\nprint([r['answer'] for r in fm.Panel.load('p.json').run(sums[:20])])"
        )
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    (file := tmp_path / "mine.py").write_text(METHOD)
    sums = [{"question": f"What is {n} + 7?", "answer": n + 7} for n in range(200)]
    fitted = fm.Panel(members).fit(sums, goal="best", method=f"{file}:mine", out=tmp_path / "p.json")
    assert len({fitted.run(sums[:2]).summary.run for _ in range(2)}) == 1
    assert "-1" not in answers()
    file.write_text(METHOD.replace("Check it.", "Spoil it, please."))
    assert "-1" in answers()
