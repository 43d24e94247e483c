"""`folkmoot run`."""

from dataclasses import asdict, astuple, field, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

from click.exceptions import Exit

from folkmoot.cli.declaring import argument, option
from folkmoot.cli.options import DryRun, ExperimentFlags, PanelFlags, QuestionFlags, ReviewFlags, TableFlags
from folkmoot.experiments.mallm.keys import KEYS

Data = Annotated[
    str | None,
    argument(
        metavar="[DATA]", help="Questions: CSV, TSV, JSON, JSON Lines, Parquet, XLSX, hf:REPO or a named data set."
    ),
]


def _flag(key: str) -> tuple[str, Any, Any]:
    names = (f"--{key}", f"--{key.replace('_', '-')}")
    return key, Annotated[str | None, option(*names, help="", hidden=True)], field(default=None, repr=False)


if TYPE_CHECKING:
    MallmFlags = Any
else:
    MallmFlags = make_dataclass("MallmFlags", map(_flag, KEYS))


def run(
    *,
    data: Data = None,
    members: PanelFlags,
    form: QuestionFlags,
    table: TableFlags,
    review: ReviewFlags,
    experiment: ExperimentFlags,
    mallm_flags: MallmFlags,
    out: Annotated[
        str | None, option(metavar="FILE", help=".jsonl, .csv, .parquet or .xlsx; by default, standard output.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Answer a file of questions, label a table or run an experiment. The same command again resumes."""
    from folkmoot.cli.arguments import make_panel, question_arguments, table_arguments
    from folkmoot.cli.progress import watch_run
    from folkmoot.cli.summaries import describe_experiment, describe_summary
    from folkmoot.cli.terminal import say
    from folkmoot.cli.verdicts import print_forecast
    from folkmoot.core import InputError, count
    from folkmoot.fitting.review import Review
    from folkmoot.runs import check_outputs

    if not review.review and review != ReviewFlags():
        raise InputError("--review-unsure and --review-random need a file for those rows. Add --review FILE.")
    check_outputs([out, review.review], [members.panel, experiment.config])
    layout = question_arguments(form, [out, review.review]) | table_arguments(table)
    flags = {key: text for key, text in asdict(mallm_flags).items() if text is not None}
    if experiment.config or flags:
        from folkmoot.cli.experiment import make_experiment, print_plan
        from folkmoot.report import text_report

        if review.review or members.max_error is not None:
            raise InputError("--review and --max-error go with one panel, not an experiment. Leave them out.")
        made, unit = make_experiment(data, members, layout, experiment, flags), "verdict"
        if dry_run:
            return print_plan(made)
        with watch_run() as update:
            rows = made.run(out=out, keep_rows=False, on_progress=update)
        said = f"{text_report(rows.outcomes)}\n\n{describe_experiment(rows.summary, getattr(made, 'outputs', []))}"
    elif data is None:
        raise InputError("There is nothing to run. Name a file of questions, or an experiment with --config FILE.")
    elif experiment != ExperimentFlags():
        raise InputError("--metric, --same-spend and --extensive go with --config. `report --metric` scores any run.")
    else:
        panel, unit, out = make_panel(members), "question", out or "-"
        if dry_run:
            return print_forecast(panel.forecast_run(data, out=out, **layout), panel.budget)
        wanted = Review(*astuple(review)) if review.review else None
        with watch_run() as update:
            rows = panel.run(data, out=out, keep_rows=False, review=wanted, on_progress=update, **layout)
        said = describe_summary(rows.summary)
    say(said, err=out == "-")
    if unfinished := rows.summary.unfinished:
        cure = "with a higher --budget" if rows.summary.statuses["over_budget"] else "once the cause is mended"
        say(f"{count(unfinished, unit)} did not finish. The same command resumes, {cure}.", err=True)
    raise Exit(bool(unfinished))
