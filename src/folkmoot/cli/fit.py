"""`folkmoot fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from click.exceptions import Exit

from folkmoot.cli.declaring import argument, option
from folkmoot.cli.options import DryRun, PanelFlags, QuestionFlags, TableFlags


def fit(
    *,
    data: Annotated[list[str], argument(metavar="DATA...", help="Questions, as for `run`, and review files.")],
    members: PanelFlags,
    form: QuestionFlags,
    table: TableFlags,
    out: Annotated[str, option(metavar="FILE", help="Where the panel goes; by default panel.json.")] = "panel.json",
    goal: Annotated[str, option(metavar="cheap|best|USD", help="cheap (the default), best, or a cost.")] = "cheap",
    samples: Annotated[int | None, option(metavar="N", help="With one model, the most samples; by default 8.")] = None,
    chart: Annotated[str | None, option(metavar="FILE", help="Draw the frontier: .png, .svg, .pdf or .html.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Learn whom to ask, in what order, and when to stop.

    `--method router` learns to pick one member instead. Any other --method is tried on what stays in dispute.
    """
    from folkmoot.cli.arguments import make_panel, question_arguments, table_arguments
    from folkmoot.cli.fit_summary import describe_panel
    from folkmoot.cli.progress import watch_run
    from folkmoot.cli.terminal import log, say
    from folkmoot.cli.verdicts import print_forecast
    from folkmoot.core import InputError
    from folkmoot.core.files import written_whole
    from folkmoot.panel import FittedPanel
    from folkmoot.panel.saved import panel_path
    from folkmoot.report.export import check_target, write_chart
    from folkmoot.report.frontier import frontier_chart
    from folkmoot.runs import Summary, check_outputs

    if members.max_error is not None:
        raise InputError("--max-error goes with `run` and `ask`. `fit` shows what each rate would decline.")
    picture = check_target(chart, (".png", ".svg", ".pdf", ".html")) if chart else None
    panel = make_panel(replace(members, save=None))
    saved = panel_path(members.save) if members.save else None
    layout = question_arguments(form, [out, chart]) | table_arguments(table)
    method = panel.method if members.method else None
    fitting = panel.fitting(data[0], also=data[1:], goal=goal, method=method, samples=samples, out=out, **layout)
    check_outputs([saved], [form.choices, *(form.context or ()), *fitting.training.paths, panel.store])
    if chart and not fitting.training.scored:
        raise InputError("With no references there is no accuracy to draw. Leave out --chart.")
    if dry_run:
        print_forecast(panel.runtime.wait(fitting.forecast()), panel.budget)
        return
    latest: list[Summary] = []
    with watch_run() as update:

        def report(summary: Summary) -> None:
            latest[:] = [summary]
            update(summary)

        fitted = FittedPanel(panel, panel.runtime.wait(fitting.run(report)))
    fitted.save(Path(out))
    say(describe_panel(fitted, latest[0]))
    log.info("Wrote %s. Use it with --panel %s.", out, out)
    if members.save:
        log.info("Saved the panel to %s.", fitted.replace(budget=None).save(members.save))
    if picture:
        with written_whole(picture) as file:
            write_chart(frontier_chart(fitted.policy.outlook), picture.suffix.lower(), file)
    raise Exit(bool(latest[0].unfinished))
