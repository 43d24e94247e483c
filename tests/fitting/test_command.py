import csv
import json
import subprocess
import sys

import pytest
from fitting.simulated import cases, knows

import folkmoot as fm


@pytest.fixture
def folder(tmp_path):
    """Recordings of simulated members on 400 cases, of which the first 200 have references."""
    (tmp_path / "replies").mkdir()
    prices = ["model,input_usd_per_mtok,output_usd_per_mtok"]
    for slip, (name, skill, price) in enumerate([("a", 1.4, 1), ("b", 1.4, 1), ("c", 1.2, 1), ("dear", 2.2, 30)], 1):
        said = [n if knows(name, skill, n) else n + slip for n in range(400)]
        lines = [
            {"id": n, "text": f"Final answer: {a}", "input_tokens": 50, "output_tokens": 9} for n, a in enumerate(said)
        ]
        (tmp_path / "replies" / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
        prices.append(f"{name},{price},{price}")
    (tmp_path / "prices.csv").write_text("\n".join(prices))
    rows = [{"id": n, **row} for n, row in enumerate(cases(0, 200) + cases(200, 200, references=False))]
    write(tmp_path / "known.csv", rows[:200])
    write(tmp_path / "new.csv", rows[200:])
    return tmp_path


def write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def read(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def command(folder, line, status=0):
    words = [sys.executable, "-c", "from folkmoot.cli import main; main()", *line.split()]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def test_fit_run_review_and_fit_again(folder):
    assert "800" in command(folder, "fit known.csv -m replay/*@. --dry-run")
    assert not (folder / "panel.json").exists()
    assert "@ this panel" in command(folder, "fit known.csv -m replay/*@. --goal best")
    run = "run new.csv --answer-type number --panel panel.json --out out.csv --review check.csv"
    said = command(folder, f"{run} --max-error 0.1 --review-unsure 80 --review-random 0.1")
    assert "Declined" in said and "about 95% assurance" in said and "if no member is down" in said
    assert "Not assured" in command(folder, f"{run.removesuffix(' --review check.csv')} --max-error 0.1 --brief")
    assert "corrections" not in command(folder, f"{run} --max-error 0.1 --review-unsure 80 --review-random 0.1")
    picked = read(folder / "check.csv")
    assert sorted(row["picked_as"] for row in picked) == ["random"] * 20 + ["unsure"] * 80
    surest_picked = max(float(row["panel_confidence"]) for row in picked if row["picked_as"] == "unsure")
    others = [row for row in read(folder / "out.csv") if row["id"] not in {row["id"] for row in picked}]
    assert surest_picked <= min(float(row["confidence"]) for row in others)

    again = "fit known.csv check.csv -m replay/*@."
    assert "No answer in check.csv was corrected" in command(folder, again, status=2)
    write(folder / "check.csv", [row | {"answer": row["id"]} for row in picked])
    command(folder, again)
    assert json.loads((folder / "panel.json").read_text())["policy"]["outlook"]["questions"] == 220


@pytest.mark.parametrize("method", [None, "router"])
def test_a_saved_panel_answers_the_same(folder, method):
    fitted = fm.Panel(f"replay/*@{folder}").fit(folder / "known.csv", method=method, out=folder / "panel.json")
    fm.Panel.load(folder / "panel.json").save("team")
    rows = fitted.run(folder / "known.csv")
    assert all(fm.Panel.load(name).run(folder / "known.csv") == rows for name in (folder / "panel.json", "team"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "format 2"),
        ('"ask": [', '"ask": [99, ', "not those of"),
        ("{", "", "Cannot read"),
    ],
)
def test_a_damaged_file_is_refused(folder, old, new, message):
    path = folder / "panel.json"
    fm.Panel(f"replay/*@{folder}").fit(folder / "known.csv", limit=60, out=path)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(fm.InputError, match=message):
        fm.Panel.load(path)


@pytest.mark.parametrize(
    ("option", "message"),
    [("--out known.json", "input file"), ("--save known.json", "input file"), ("--chart gone/c.svg", "folder")],
)
def test_a_bad_destination_is_refused_before_fitting(folder, option, message):
    questions = json.dumps(read(folder / "known.csv"))
    (folder / "known.json").write_text(questions)
    assert message in command(folder, f"fit known.json -m replay/*@. {option}", status=2)
    assert (folder / "known.json").read_text() == questions and not (folder / "panel.json").exists()


def test_the_chart_names_the_best_member(folder):
    command(folder, "fit known.csv -m replay/*@. --chart frontier.svg")
    assert ">dear<" in (folder / "frontier.svg").read_text()
