"""The command, the notebook and a server's clients are told the same facts of a verdict."""

import json
from html import escape

import pytest
from command import folkmoot, members, sums

import folkmoot as fm
from folkmoot.core import Reply, Verdict
from folkmoot.core.account import account_of, gist, percent, short_names
from folkmoot.server.responses import summary
from folkmoot.testing import Scripted

LONG_LINE = (
    "Use a dictionary from each key to the list of its values, and append to that list as the rows come in, once."
)


def saying(**answers):
    return [Scripted(name, f"Because.\nFinal answer: {answer}") for name, answer in answers.items()]


def told(verdict):
    """Return the facts, once the notebook and a server's summary are seen to give them too."""
    facts = account_of(verdict).facts()
    for label, text in facts:
        assert escape(text) in verdict._repr_html_() and f"{label}: {text}" in summary(verdict)["account"]
    return dict(facts)


def as_released(rounds, **verdict):
    """Return a verdict as the first release stored it. An exception stands for a member's failure."""
    replies = [
        Reply(seat=seat, member=member, step="opening", round=n, answer=said)
        if isinstance(said, str)
        else Reply(seat=seat, member=member, step="opening", round=n, error=str(said))
        for n, answers in enumerate(rounds)
        for seat, (member, said) in enumerate(answers.items())
    ]
    answers = [{r.member: r.answer for r in replies if r.round == n and not r.error} for n in range(len(rounds))]
    failures = {r.member: r.error for r in replies if r.error}
    return Verdict(answer="42", transcript=replies, answers=answers, failures=failures, **verdict)


@pytest.mark.parametrize("method", ["single", "self-refine"])
def test_one_member_agreeing_with_itself_gives_no_confidence(method):
    verdict = fm.Panel(saying(a=42, b=42, c=42), method).ask("?", answer_type="number")
    facts = told(verdict)
    assert facts["Confidence"] == "unknown, as only one member was asked" and "Dissent" not in facts
    assert summary(verdict)["confidence"] is None
    assert account_of(verdict, "abc").turnout == "1 of 3 members"


@pytest.mark.parametrize("method", ["self-consistency", "adaptive"])
def test_samples_are_not_called_members(method):
    verdict = fm.Panel(saying(a=42, b=1, c=2), method).ask("?", answer_type="number")
    assert told(verdict)["Confidence"] == "100% of one member's samples agree"
    assert account_of(verdict, "abc").turnout == f"{verdict.calls} samples of one member"


def test_dissent_names_its_choice_and_an_unread_member_is_named():
    panel = fm.Panel([*saying(a="A", b="A", c="B"), Scripted("d", "Hard to say.")], "vote")
    facts = told(panel.ask("Capital?", choices=["Paris", "Rome"]))
    assert (facts["Confidence"], facts["Dissent"], facts["Unreadable"]) == ("50% of members agree", "c: B) Rome", "d")


def test_verdicts_that_the_first_release_stored_get_a_true_account():
    rounds = [{"a": "42", "b": "42", "c": "41"}, {"a": "42", "b": "42", "c": OSError("HTTP 402")}]
    facts = told(as_released(rounds, confidence=1.0, stop="unanimous"))
    assert facts["Confidence"] == "100% of the members left agree"
    assert (facts["Left out"], facts["Stopped"]) == ("c: HTTP 402 (it had answered 41)", "those left agree")

    sampled = as_released([{"a#2": "42", "a#3": "42"}], confidence=1.0, stop="the leader is safe")
    assert told(sampled)["Confidence"] == "100% of one member's samples agree"

    late = as_released([{"a": "42"}], confidence=1 / 3, stop="deadline")
    account = account_of(late, "abc")
    assert account.status == "Partial verdict: the deadline passed, and only 1 of 3 members spoke."
    assert (account.confidence_words, account.silent, gist(late)) == ("33% of members agree", ["b", "c"], "partial: 42")


def test_a_blend_is_neither_one_member_nor_agreement():
    account = account_of(as_released([{"local/a+local/b": "42"}], confidence=1.0), ["local/a", "local/b"])
    assert account.confidence_words == "unknown, as the members wrote one reply together"
    assert account.turnout == "a blend of 2 members"


def test_near_certainty_is_not_certainty_and_short_names_stay_distinct():
    assert (percent(0.998), percent(1)) == ("99%", "100%")
    names = ["local/one/model", "local/two/model", "local/one/other"]
    assert list(short_names(names).values()) == ["local/one/model", "local/two/model", "other"]


@pytest.mark.parametrize(
    "reply",
    [
        f"Like this:\n```python\ngroups[key].append(2*3*4)\n```\nFinal answer: {LONG_LINE}",
        "* 2*3*4 is in the *\n\nFinal answer: short",
        "One line.\nFinal answer: first\n```sh\nmake *.o\n```",
    ],
)
def test_the_command_prints_the_whole_reply(standin, reply):
    standin.reply = lambda *_: reply
    printed = folkmoot("ask", "How?", *members(standin)).stdout
    assert all(part.strip() in printed for part in reply.split("Final answer: "))
    assert printed.count(LONG_LINE) == reply.count(LONG_LINE)


def test_ask_and_show_agree_on_a_spent_budget(standin):
    asked = folkmoot("ask", "What is 2 + 3?", *members(standin, price="1000,1000"), "--budget", 0.01)
    shown = folkmoot("show", asked.stderr.split("folkmoot show ")[1].split()[0])
    assert "No answer: the budget ran out." in asked.stdout and "Never spoke  a, b, c" in shown.stdout
    assert shown.stdout.endswith(asked.stdout)


def test_show_gives_a_run_its_accuracy_and_an_experiment_none(standin, tmp_path):
    standin.agree = 1
    questions, grid = sums(tmp_path / "sums.jsonl", 2), tmp_path / "grid.toml"
    grid.write_text(f'models = ["{standin.spec("a")}"]\nmethods = ["single", "vote"]\n')
    assert folkmoot("run", questions, *members(standin), cwd=tmp_path).returncode == 0
    assert folkmoot("run", questions, "--config", grid, cwd=tmp_path).returncode == 0
    listed = {run["kind"]: run["accuracy"] for run in json.loads(folkmoot("show", "--json").stdout)}
    assert listed == {"run": "100.0%", "experiment": None}
