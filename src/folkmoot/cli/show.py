"""`folkmoot show`."""

from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from folkmoot.cli.declaring import argument, option
from folkmoot.cli.options import Json, StoreFile

if TYPE_CHECKING:
    from folkmoot.core import Verdict
    from folkmoot.store import History, Run


def show(
    id: Annotated[str | None, argument(metavar="[ID]", help="A run, or RUN/QUESTION for one transcript.")] = None,
    store: StoreFile = None,
    limit: Annotated[int, option(metavar="N", min=1, help="The most rows to list; 20 by default.")] = 20,
    as_json: Json = False,
) -> None:
    """List past runs, or the questions of one, or print a transcript."""
    import msgspec

    from folkmoot.cli.terminal import say, say_json
    from folkmoot.cli.verdicts import print_transcript
    from folkmoot.core import InputError
    from folkmoot.core.text import columns
    from folkmoot.store import History

    with History(store) as history:
        if id is None:
            rows = [_run_row(history, run) for run in history.runs(limit)]
            nothing = f"Nothing yet in {history.path}."
        else:
            run = history.run(id.partition("/")[0])
            nothing = f"Run {run.id} has no verdict. Its state is: {run.state}."
            if "/" not in id and run.questions > 1:
                rows = _question_rows(history, run, limit, as_json)
            elif "/" not in id and next(history.pages(run.id), None) is None:
                raise InputError(nothing)
            elif as_json:
                return say_json(msgspec.to_builtins(history.result(id).verdict))
            else:
                members = [member["name"] for member in run.setup.get("members", ())]
                return print_transcript(history.result(id).verdict, members)
    if as_json:
        return say_json(rows)
    cells = [["-" if value is None else value for value in row.values()] for row in rows]
    return say(columns([list(rows[0]), *cells]) if rows else nothing)


def _run_row(history: "History", run: "Run") -> dict[str, object]:
    from folkmoot.cli.terminal import percent
    from folkmoot.core import dollars
    from folkmoot.core.text import one_line

    progress = history.progress(run.id)
    is_scored = progress.scored and run.kind == "run"  # an experiment's arms have no one accuracy
    return {
        "id": run.id,
        "started": f"{datetime.fromtimestamp(run.started_at):%Y-%m-%d %H:%M}",
        "kind": run.kind,
        "method": run.setup.get("method"),
        "state": run.state,
        "done": f"{progress.finished}/{run.questions}",
        "accuracy": percent(progress.correct / progress.scored) if is_scored else None,
        "cost": dollars(progress.cost_usd),
        "about": one_line(run.title, 50),
    }


def _question_rows(history: "History", run: "Run", limit: int, as_json: bool) -> list[dict[str, object]]:
    from folkmoot.core.account import gist
    from folkmoot.core.text import one_line

    def answer(verdict: "Verdict") -> object:
        if as_json or verdict.answer is None:
            return verdict.answer and one_line(verdict.answer, 30)
        return gist(verdict, 30)

    return [
        {
            "id": f"{run.id}/{result.verdict.id}",
            "status": result.verdict.status,
            "answer": answer(result.verdict),
            "correct": result.correct,
            "question": one_line(result.question.text, 60),
        }
        for result in islice(history.results(run.id), limit)
    ]
