"""A fitted panel's accuracy and cost, beside every single model's."""

from functools import partial

from folkmoot.core import InputError
from folkmoot.fitting.policy import Outlook, Point
from folkmoot.report import plots
from folkmoot.report.charts import Chart, ticks
from folkmoot.stats.intervals import Estimate


def frontier_chart(outlook: Outlook, title: str = "Accuracy against cost", own: str = "this panel") -> Chart:
    if outlook.accuracy is None:
        raise InputError("A panel that was fitted with no references has no accuracy to draw.")
    times, unit = (1000, "dollars for 1,000 questions") if outlook.unit == "usd" else (1, "tokens for one question")

    def dot(point: Point, kind: str, name: str = "") -> plots.Dot:
        tip = f"{point.name or kind}: {point.accuracy:.1%} for {point.cost * times:.3g} {unit}"
        return plots.Dot(name, point.cost * times, Estimate(*[point.accuracy] * 3), kind, kind == own, tip)

    best, *others = outlook.singles
    dots = [
        *(dot(point, "fitted panels") for point in outlook.frontier),
        dot(best, "one model alone", best.name.rpartition("/")[2]),
        *(dot(point, "one model alone") for point in others),
        dot(Point(outlook.cost.value, outlook.accuracy.value), own, own),
    ]
    plot = partial(plots.scatter, dots=dots, x_title=unit, show_x=ticks(False), show_y=ticks(True))
    return Chart("frontier", title, "", "On held-out questions. The best single model is named.", plot)
