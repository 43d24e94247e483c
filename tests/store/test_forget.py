"""Forgetting, judged by the bytes that are left in the store's folder."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import date, datetime

import pytest

import folkmoot as fm
from folkmoot.core import Image, assistant, user
from folkmoot.core.messages import ImageSource
from folkmoot.experiments.outcomes import rescore
from folkmoot.server.service import Service
from folkmoot.testing import Scripted


def echo(request):
    """Replies quote the names in the whole conversation, as real ones do."""
    words = " ".join(message.text for message in request.messages).split()
    return f"About {' '.join(sorted({word for word in words if word.startswith('Zq')}))}.\nFinal answer: 1"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "kept" / "s.db"


@pytest.fixture
def model():
    return Scripted("m", echo, price=(1, 1))


@pytest.fixture
def panel(store, model):
    return fm.Panel([model], "single", store=store, budget=1)


def holds(store, text):
    return any(text.encode() in file.read_bytes() for file in store.parent.iterdir())


def forget(store, *ids, **options):
    with fm.History(store) as history:
        return history.forget(ids, **options)


def titles(store):
    with fm.History(store) as history:
        return [run.title for run in history.runs()[::-1]]


def sql(store, statement):
    with closing(sqlite3.connect(store, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def rows(*names):
    return [{"id": name[-1], "question": f"Who is {name} then?", "answer": "1"} for name in names]


def test_a_question_goes_with_its_calls_files_and_title(store, panel):
    image = Image(ImageSource("data:image/png;base64," + "ZqImage" * 900))
    gone = panel.ask(fm.Question("Who is ZqAnn ?", context="ZqFile " * 9000, images=(image,)))
    panel.ask("Who is ZqBob ?", context="ZqOther " * 100)
    spent, before = sql(store, "SELECT * FROM ledger"), store.read_bytes()
    preview = forget(store, gone.id, preview=True)
    assert store.read_bytes() == before and [run.id for run in preview.runs] == [gone.id]
    assert (preview.questions, preview.results, preview.calls, preview.files) == (1, 1, 1, 2)
    assert forget(store, gone.id) == preview
    assert not any(holds(store, text) for text in ("ZqAnn", "ZqFile", "ZqImage"))
    assert titles(store) == ["Who is ZqBob ?"] and holds(store, "ZqOther")
    assert sql(store, "SELECT * FROM ledger") == spent and sql(store, "PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("options", [{}, {"context": "ZqAnn " * 99}, {"choices": ["1", "2"], "instruction": "Hm."}])
def test_follow_ups_go_with_what_they_quote(store, panel, options):
    first = panel.ask("Who is ZqAnn ?\n\nTell me.", **options)
    panel.ask("And then?", follows=panel.ask("Why?", follows=first))
    panel.ask("Why?", follows=panel.ask("Who is ZqBob ?"))
    assert len(forget(store, first.id).runs) == 3
    assert not holds(store, "ZqAnn") and titles(store) == ["Who is ZqBob ?", "Why?"]


@pytest.mark.parametrize(
    "question", [fm.Question("", context="ZqAnn"), fm.Question("Who is ZqAnn ?", instruction="Stop at </context>.")]
)
def test_follow_ups_go_with_an_odd_question(store, panel, question):
    first = panel.ask(question)
    panel.ask("Why?", follows=first)
    assert len(forget(store, first.id).runs) == 2 and not holds(store, "ZqAnn")


@pytest.mark.parametrize(("threads", "left"), [(False, ["Hello", "Other"]), (True, [])])
def test_a_follow_up_goes_alone_or_with_its_thread(store, panel, threads, left):
    first = panel.ask("Hello")
    second = panel.ask("Who is ZqAnn ?", follows=first)
    panel.ask("More", follows=second), panel.ask("Other", follows=first)
    forget(store, second.id, threads=threads)
    assert not holds(store, "ZqAnn") and titles(store) == left


def test_the_same_words_in_another_conversation_stay(store):
    panel = fm.Panel([Scripted("m", "Final answer: 1")], "single", store=store)
    threads = [panel.ask("Sum it up.", context=context) for context in ("", "One", "One more")]
    why = [panel.ask("Why?", follows=first) for first in threads]
    for each in why:
        panel.ask("Sure?", follows=each)
    alone = panel.ask("Why?")
    assert len(forget(store, alone.id, preview=True).runs) == 1
    assert [len(forget(store, id, preview=True).runs) for id in (why[1].id, threads[0].id, threads[1].id)] == [2, 3, 3]


def test_a_chat_client_that_drops_old_turns_is_followed(store, panel):
    opening = (user("Hello"), assistant("Hi"))
    secret = panel.ask(fm.Question("Who is ZqAnn ?", turns=opening))
    panel.ask(fm.Question("Why?", turns=(user("Who is ZqAnn ?"), assistant("About ZqAnn."))))
    forget(store, secret.id)
    assert not holds(store, "ZqAnn")


def test_a_row_goes_from_every_run_and_the_rest_costs_nothing(store, panel, model):
    data = rows("ZqRowA", "ZqRowB", "ZqRowC")
    run = panel.run(data, context="Shared " * 99).summary.run
    other = panel.run(data, context="Shared " * 99, instruction="Be exact.").summary.run
    fm.Grid(data, [model], ["single", "vote"], repeats=2, context="Shared " * 99, store=store, budget=1).run()
    rescore(run, [lambda case: 0.5], store=store)
    forgotten = forget(store, f"{run}/B")
    assert (forgotten.runs, len(forgotten.trimmed), forgotten.results, forgotten.files) == ([], 3, 6, 0)
    assert not holds(store, "ZqRowB") and sql(store, "SELECT position FROM scores") == [(0,), (2,)]
    with fm.History(store) as history:
        assert [result.verdict.id for result in history.results(other)] == ["A", "C"]
    made = len(model.requests)
    panel.run(data, context="Shared " * 99)
    assert len(model.requests) == made + 1


def test_a_run_leaves_what_another_has_too_and_names_it(store, panel):
    first = panel.run(rows("ZqRowA", "ZqRowB")).summary.run
    second = panel.run(rows("ZqRowB", "ZqRowC")).summary.run
    assert [run.id for run in forget(store, first).sharing] == [second]
    with fm.History(store) as history:
        assert not holds(store, "ZqRowA") and len(list(history.results(second))) == 2
    forget(store, second)
    assert not holds(store, "Zq")


def test_the_other_order_and_a_judges_questions_go_too(store, panel, model):
    pairs = [{"id": n, "text": f"Is Zq{n} right?", "a": "x", "b": "y"} for n in ("Ann", "Bob")]
    run = panel.run(pairs, question="{text} {a} {b}", choices=["A", "B"], swap=("a", "b")).summary.run
    forget(store, f"{run}/Ann")
    assert not holds(store, "ZqAnn") and holds(store, "ZqBob")
    run = panel.run(rows("ZqRowA", "ZqRowB")).summary.run
    rescore(run, "refused", store=store, judge=panel)
    assert {run.kind for run in forget(store, f"{run}/A").trimmed} == {"run", "score"}
    assert not holds(store, "ZqRowA") and holds(store, "ZqRowB")


def test_a_question_that_was_stopped_goes(store, panel):
    def stop(request):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fm.Panel([Scripted("m", stop)], "single", store=store, seed=1).ask("Who is ZqAnn ?")
    assert len(forget(store, panel.ask("Who is ZqAnn ?").id).runs) == 2 and not holds(store, "ZqAnn")


def test_all_before_a_date_goes(store, panel):
    old = panel.ask("Who is ZqAnn ?")
    panel.ask("Who is ZqBob ?")
    sql(store, f"UPDATE runs SET started_at = {datetime(2020, 5, 1, 12).timestamp()} WHERE id = '{old.id}'")
    assert not forget(store, before=date(2020, 5, 1))
    assert forget(store, before=date(2020, 5, 2)) and not holds(store, "ZqAnn") and titles(store) == ["Who is ZqBob ?"]


def test_a_run_whose_setup_is_damaged_is_named_and_goes(store, panel):
    asked = panel.ask("Who is ZqAnn ?")
    sql(store, "UPDATE runs SET setup = '{'")
    assert [run.id for run in forget(store, before=date.max, preview=True).runs] == [asked.id]
    assert forget(store, asked.id) and not holds(store, "ZqAnn")


@pytest.mark.parametrize("wrong", ["", "/", "ffffffffffff", "{}/", "{}/nobody"])
def test_a_wrong_id_forgets_nothing(store, panel, wrong):
    asked = panel.ask("Who?")
    with pytest.raises(fm.InputError):
        forget(store, asked.id, wrong.format(asked.id))
    assert titles(store) == ["Who?"]


def test_a_run_that_is_under_way_is_refused(store):
    def reply(request):
        with pytest.raises(fm.InputError, match="still running"):
            forget(store, before=date.max)
        return "Final answer: 1"

    assert fm.Panel([Scripted("m", reply)], "single", store=store, seed=1).ask("Who?").answer == "1"


def test_a_server_stores_a_file_again_that_was_forgotten_under_it(store, panel):
    async def serve():
        async with Service(panel) as service:
            first = await service.discuss(fm.Question("One?", context="ZqFile " * 99))
            await service.runtime.flush()
            forget(store, first.id)
            assert not holds(store, "ZqFile")
            return await service.discuss(fm.Question("Two?", context="ZqFile " * 99))

    second = asyncio.run(serve())
    with fm.History(store) as history:
        assert history.result(second.id).question.context == "ZqFile " * 99


def test_a_private_request_leaves_no_text_and_its_cost_counts(store, panel):
    async def serve():
        async with Service(panel, daily_budget=1) as service:
            return await service.discuss(fm.Question("Who is ZqAnn ?"), keep=False)

    verdict = asyncio.run(serve())
    assert not holds(store, "ZqAnn") and titles(store) == []
    assert sql(store, "SELECT total(spent_usd) FROM ledger WHERE account LIKE 'serve %'") == [(verdict.cost_usd,)]
