"""The accuracy-cost frontier beside every single model."""

from collections.abc import Mapping
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

from folkmoot.core import InputError
from folkmoot.core.extras import require
from folkmoot.core.files import check_replaceable, written_whole
from folkmoot.fitting.policy import Point, Policy

_FORMATS = (".png", ".svg", ".pdf", ".html")
_COLOURS = {
    "one model alone": "#a9b1bb",
    "the best model": "#16191d",
    "fitted panels": "#1f6feb",
    "this panel": "#d1570f",
}


def check_chart(path: str | Path) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot tell what to draw to {str(path)!r}. End it with one of {', '.join(_FORMATS)}.")
    if not Path(path).parent.is_dir():
        raise InputError(f"Cannot draw to {str(path)!r}. Give a file in a folder that exists.")
    check_replaceable(Path(path))
    for module in ("altair", "vl_convert"):
        require(module, extra="report", purpose="A chart")


def save_chart(policies: Mapping[str, Policy], path: str | Path, chosen: str = "this panel") -> None:
    """Draw each policy's frontier under its title. `chosen` is what the legend calls the policy itself."""
    check_chart(path)
    import altair as alt

    plots = [_plot(alt, title, policy, chosen, alone=len(policies) == 1) for title, policy in policies.items()]
    legend = {"orient": "none", "legendX": 760, "legendY": 370} if len(plots) % 3 == 2 < len(plots) else {}
    chart = alt.concat(*plots, columns=3).configure_view(stroke=None).configure_axis(gridColor="#eceff2")
    chart = chart.configure_legend(labelFontSize=13, **legend).configure_title(anchor="start", fontSize=14)
    kind: Any = Path(path).suffix.lower()[1:]
    drawn = BytesIO() if kind in ("png", "pdf") else StringIO()
    chart.save(drawn, format=kind, scale_factor=2 if kind == "png" else 1, inline=kind == "html")
    content = drawn.getvalue()
    with written_whole(Path(path).expanduser()) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def _plot(alt: Any, title: str, policy: Policy, chosen: str, *, alone: bool) -> Any:
    outlook = policy.outlook
    if outlook.accuracy is None:
        raise InputError("A panel that was fitted with no references has no accuracy to draw.")
    single, best, fitted, _ = _COLOURS
    factor, unit = (1000, "dollars for 1,000 questions") if outlook.unit == "usd" else (1, "tokens for a question")

    def layer(kind: str, points: list[Point], **more: float) -> Any:
        rows = [
            {"kind": kind, "cost": p.cost * factor, "accuracy": p.accuracy, "name": p.name.rpartition("/")[2], **more}
            for p in points
        ]
        return alt.Chart(alt.Data(values=rows)).encode(
            x=alt.X("cost:Q", title=f"{unit}, log scale", scale=alt.Scale(type="log", nice=False, padding=14)).axis(
                format="~g", tickCount=4
            ),
            y=alt.Y("accuracy:Q", title="accuracy", scale=alt.Scale(zero=False)).axis(format="%", tickCount=5),
            color=alt.Color("kind:N", title=None).scale(
                domain=[single, best, fitted, chosen], range=[*_COLOURS.values()]
            ),
            tooltip=["name:N", "cost:Q", "accuracy:Q"],
        )

    singles = outlook.singles
    unmatched = [p for at, p in enumerate(singles) if all(p.cost < better.cost for better in singles[:at])]
    own = layer(chosen, [Point(outlook.cost.value, outlook.accuracy.value)])
    names = layer(single, unmatched if alone else []).mark_text(dy=12, fontSize=10)
    heading = alt.Title(title, subtitle=f"best model: {singles[0].name.rpartition('/')[2]}")
    return alt.layer(
        layer(single, singles[1:]).mark_circle(size=45, opacity=1),
        layer(fitted, outlook.frontier).mark_line(strokeWidth=2.5),
        own.mark_circle(size=130, opacity=1),
        layer(best, singles[:1]).mark_circle(size=60, opacity=1),
        names.encode(text="name:N", color=alt.value("#57606a")),
    ).properties(title=heading, width=600 if alone else 300, height=360 if alone else 240)
