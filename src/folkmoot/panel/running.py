"""Putting a whole table of questions to a panel."""

import time
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from folkmoot.core import InputError, Item, Question
from folkmoot.datasets import open_output, output_row
from folkmoot.datasets.output import check_output
from folkmoot.engine import in_order
from folkmoot.fitting.review import Review
from folkmoot.fitting.watch import watch
from folkmoot.panel.jobs import checked_job, name_run
from folkmoot.runs.rows import Table, result_columns, result_row, score
from folkmoot.runs.scoring import compare_members
from folkmoot.runs.summary import Summary
from folkmoot.runs.swap import join_orders
from folkmoot.store import Result

if TYPE_CHECKING:
    from folkmoot.panel.panel import Panel


class Running:
    """One call of `Panel.run`. Making it reads and checks the questions, and calls no model."""

    def __init__(self, panel: "Panel", data: Any, out: str | Path | None, layout: dict[str, Any]) -> None:
        self._began = time.perf_counter()
        self._panel, self._out, self._swap = panel, out, layout.get("swap")
        self._dataset = panel.dataset(data, **layout)
        if out and out != "-":
            path, choices = Path(out).expanduser(), layout.get("choices")
            kept = [panel.store, *([Path(choices).expanduser()] if isinstance(choices, str | Path) else [])]
            if path.resolve() in map(Path.resolve, kept):
                raise InputError(f"{out} is the store or the choice file, which are never overwritten. Name another.")
            check_output(path, self._dataset)

    def questions(self) -> Iterable[Question]:
        for item in self._dataset:
            yield item.question
            if self._swap:
                yield self._dataset.swapped(item)

    async def run(
        self, keep_rows: bool, review: Review | str | Path | None, report: Callable[[Summary], None]
    ) -> Table:
        panel, dataset, out, swaps = self._panel, self._dataset, self._out, bool(self._swap)
        columns, seed = result_columns(dataset.form, scored=dataset.scored, swapped=swaps), panel.seed or 0
        with (
            watch(panel.method, dataset, review, seed=seed, swaps=swaps, out=out) as watching,
            open_output(out, dataset, columns) if out else nullcontext() as output,
        ):
            seats = await panel.seats()
            watching.announce(seats)
            run = name_run("run", dataset.name, (dataset.digest, self._swap), len(dataset), panel.setup(seats, seed))
            table = Table(summary := Summary(run.id, dataset.form, len(dataset), [seat.name for seat in seats]))

            async def answer(position: int, item: Item) -> tuple[Item, dict[str, Any]]:
                verdict = await job.discuss(seats, panel.method, item.question, priority=position)
                if swaps:
                    swapped = await job.discuss(seats, panel.method, dataset.swapped(item), priority=position)
                    verdict = join_orders(item.question, verdict, swapped)
                compared, correct = await compare_members(item, verdict), score(item, verdict)
                watching.add(position, item, verdict, correct)
                result = Result(item.question, verdict, item.reference, correct, gold=item.gold, compared=compared)
                await store.keep(position, result)
                summary.add(item, verdict, correct)
                summary.seconds = time.perf_counter() - self._began
                report(summary)
                return item, result_row(item, verdict, correct, columns)

            def write(answered: tuple[Item, dict[str, Any]]) -> None:
                if output:
                    output.write(*answered)
                if keep_rows:
                    table.append(output_row(*answered))

            async with checked_job(panel, run, seats, self.questions) as (job, store):
                report(summary)
                await in_order(dataset, answer, write, min(seat.model.parallel for seat in seats))
            summary.paid = store.paid
            watching.finish(summary)
        return table
