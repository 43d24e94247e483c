"""`folkmoot run`."""

from typing import TYPE_CHECKING, Annotated, Any

from click.exceptions import Exit

from folkmoot.cli.declaring import argument, option
from folkmoot.cli.experiment import (
    ExperimentOptions,
    MallmFlags,
    make_experiment,
    print_plan,
    run_experiment,
    typed_flags,
)
from folkmoot.cli.fit import ReviewOptions
from folkmoot.cli.options import DryRun, PanelOptions, QuestionOptions, TableOptions

if TYPE_CHECKING:
    from folkmoot.panel import Summary

Data = Annotated[
    str | None,
    argument(
        metavar="[DATA]", help="Questions: CSV, TSV, JSON, JSON Lines, Parquet, XLSX, hf:REPO or a named data set."
    ),
]


def run(
    *,
    data: Data = None,
    members: PanelOptions,
    form: QuestionOptions,
    table: TableOptions,
    review: ReviewOptions,
    experiment: ExperimentOptions,
    mallm_flags: MallmFlags,
    out: Annotated[
        str | None, option(metavar="FILE", help=".jsonl, .csv, .parquet or .xlsx; by default, standard output.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Answer a file of questions, label a table or run an experiment. The same command again resumes."""
    from folkmoot.cli.arguments import keep_apart, question_arguments, table_arguments
    from folkmoot.core import InputError

    if not review.review and review != ReviewOptions():
        raise InputError("--review-unsure and --review-random need a file for those rows. Add --review FILE.")
    keep_apart([members.panel, experiment.config], [out, review.review])
    layout = question_arguments(form, [out, review.review]) | table_arguments(table)
    flags = typed_flags(mallm_flags)
    if experiment.config or flags:
        if review.review or members.max_error is not None:
            raise InputError("--review and --max-error go with one panel, not an experiment. Leave them out.")
        made = make_experiment(data, members, layout, experiment, flags)
        if dry_run:
            print_plan(made)
        else:
            _end(run_experiment(made, out), "verdict")
    elif data is None:
        raise InputError("There is nothing to run. Name a file of questions, or an experiment with --config FILE.")
    elif experiment != ExperimentOptions():
        raise InputError("--metric, --same-spend and --extensive go with --config. `report --metric` scores any run.")
    else:
        _run_panel(data, members, layout, out or "-", review, dry_run)


def _run_panel(
    data: str, members: PanelOptions, layout: dict[str, Any], out: str, review: ReviewOptions, dry_run: bool
) -> None:
    from folkmoot.cli.arguments import make_panel
    from folkmoot.cli.progress import watch_run
    from folkmoot.cli.summaries import describe_summary
    from folkmoot.cli.terminal import say
    from folkmoot.cli.verdicts import print_forecast

    panel = make_panel(members)
    if dry_run:
        print_forecast(panel.forecast_run(data, out=out, **layout), panel.budget)
        return
    with watch_run() as update:
        summary = panel.run(
            data, out=out, keep_rows=False, review=review.wanted(), on_progress=update, **layout
        ).summary
    say(describe_summary(summary), err=out == "-")
    _end(summary, "question")


def _end(summary: "Summary", unit: str) -> None:
    from folkmoot.cli.terminal import count, say

    if summary.unfinished:
        cure = "with a higher --budget" if summary.statuses["over_budget"] else "once the cause is mended"
        say(f"{count(summary.unfinished, unit)} did not finish. The same command resumes, {cure}.", err=True)
        raise Exit(1)
