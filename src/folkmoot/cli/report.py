"""`folkmoot report`."""

from typing import Annotated

from folkmoot.cli.declaring import argument, option
from folkmoot.cli.options import KeyVariables, Many, PanelFlags, StoreFile


def report(
    run: Annotated[
        str | None, argument(metavar="[RUN]", help="A run, by default the newest; or MALLM's output files.")
    ] = None,
    out: Annotated[
        Many, option(metavar="FILE", help=".html; tables as .csv or .tex; charts as .png, .pdf or .svg. Repeat it.")
    ] = None,
    baseline: Annotated[str | None, option(metavar="ARM", help="Compare every arm with this one.")] = None,
    metric: Annotated[str | None, option(metavar="NAME", help="Score the stored answers by this, and compare.")] = None,
    judge: Annotated[Many, option(metavar="SPEC", help="The model for a metric that needs one. Repeat it.")] = None,
    budget: Annotated[float | None, option(metavar="USD", help="The most that the judge may spend.")] = None,
    price: Annotated[Many, option(metavar="MODEL=IN,OUT", help="The judge's dollars per million tokens.")] = None,
    key_variables: KeyVariables = None,
    store: StoreFile = None,
) -> None:
    """Say whether the panel beat its best member, in the terminal or as one HTML file."""
    from folkmoot.cli.arguments import adjusted
    from folkmoot.cli.terminal import can_confirm, confirm_spending, say
    from folkmoot.core import InputError, count
    from folkmoot.experiments.outcomes import fill_usual_scores, load_outcomes, rescore
    from folkmoot.report import analyse, as_text, write_report
    from folkmoot.report.baselines import free_metric, metric_behind
    from folkmoot.report.export import check_target
    from folkmoot.report.findings import check_baseline

    if judge and not metric:
        raise InputError("--judge has nothing to mark. Add --metric NAME.")
    judges = adjusted(judge or (), PanelFlags(prices=price, key_variables=key_variables))
    targets = [check_target(name) for name in out or ()]
    outcomes = load_outcomes(run, store)
    check_baseline(outcomes, baseline)
    if metric and (judge or free_metric(metric) or not any(metric in record.scores for record in outcomes)):
        confirm = confirm_spending if can_confirm() else None
        names = [metric_behind(metric)]
        outcomes = rescore(
            outcomes.run or run, names, store=store, judge=judges or None, budget=budget, confirm=confirm
        )
    elif not metric:
        fill_usual_scores(outcomes, store)
    found = analyse(outcomes, baseline=baseline, metric=metric)
    if not targets:
        say(as_text(found))
    for target in targets:
        first, *others = write_report(found, target)
        say(f"Wrote {first}" + (f", and {count(len(others), 'more file')} beside it." if others else "."), err=True)
