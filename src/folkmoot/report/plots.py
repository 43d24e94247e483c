"""The kinds of plot: dots with a frontier, rows, and lines. They know nothing of runs."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple

from folkmoot.report.svg import SERIES, Axis, Drawing, Point, linear, logarithmic, path, text_width
from folkmoot.stats.intervals import Estimate

Show = Callable[[float], str]
_LEFT, _RIGHT = 44, 24
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")  # with the colours, these tell lines apart
_MOST_LABELS = 24
_MOST_WHISKERS = 12
# From a dot to the top of its name.
_BESIDE, _FURTHER_OFF = (-18, -7, 4), [rise for far in range(19, 290, 15) for rise in (far, -14 - far)]
_FARTHEST_NAME = 50  # from its dot; longer lines run through other names
_WIDEST_LABEL = 0.4  # of the chart
_HALF_SWELL = ((0.12, 0.9), (0.25, 0.55), (0.38, 0.15), (0.5, 0))
_SWELL = sorted([(0, 1), *_HALF_SWELL, *((-step, share) for step, share in _HALF_SWELL)])
_HIGHEST_LABEL = 20  # the legend is above


class Dot(NamedTuple):
    name: str
    x: float
    y: Estimate
    kind: str  # its entry in the legend
    is_main: bool
    tip: str


class Row(NamedTuple):
    name: str
    label: str
    value: float
    span: tuple[float, float] | None = None  # with one, a dot and a whisker
    counts: Counter[int] | None = None  # with these, a violin


class _Label(NamedTuple):
    dot: Dot
    text: str
    anchor: str
    x: float  # of the end that is nearer its dot
    top: float


def frontier(dots: Sequence[Dot]) -> list[Dot]:
    """Return the dots that nothing cheaper matches, cheapest first."""
    best: list[Dot] = []
    for dot in sorted(dots, key=lambda dot: (dot.x, -dot.y.value)):
        if not best or dot.y.value > best[-1].y.value:
            best.append(dot)
    return best


def scatter(title: str, width: int, dots: Sequence[Dot], x_title: str, show_x: Show, show_y: Show) -> Drawing:
    floor = min(max(width * 0.6, 290), 380)
    drawing = Drawing(width, floor + 44, title)
    cheapest, dearest = min(dot.x for dot in dots), max(dot.x for dot in dots)
    is_wide = cheapest > 0 and dearest > 15 * cheapest
    x = logarithmic(cheapest, dearest, _LEFT, width - _RIGHT) if is_wide else linear(0, dearest, _LEFT, width - _RIGHT)
    whiskered = [dot for dot in dots if dot.is_main]
    whiskered = whiskered if len(whiskered) <= _MOST_WHISKERS else []
    heights = [*(dot.y.value for dot in dots), *(bound for dot in whiskered for bound in dot.y)]
    y = linear(min(heights), max(heights), floor, 44)
    _frame(drawing, x, y, show_x, show_y, x_title + ", log scale" * is_wide)
    colours = {kind: f"c{n}" for n, kind in enumerate(dict.fromkeys(dot.kind for dot in dots))}
    edge = frontier(dots)
    corners = [(x(dot.x), y(dot.y.value)) for dot in edge]
    steps = [point for a, b in zip(corners, [*corners[1:], (x.end, 0)], strict=True) for point in (a, (b[0], a[1]))]
    drawing.line(*steps, colour="muted", width=1.2, stroke_dasharray="4 4")
    for dot in whiskered:
        drawing.line(
            (x(dot.x), y(dot.y.low)), (x(dot.x), y(dot.y.high)), colour=colours[dot.kind], width=2, opacity=0.4
        )
    for dot in sorted(dots, key=lambda dot: dot.is_main):
        drawing.dot(x(dot.x), y(dot.y.value), colours[dot.kind], size=6 if dot in whiskered else 4.5, tip=dot.tip)
    main = [dot for dot in dots if dot.is_main]
    named = dots if sum(bool(dot.name) for dot in dots) <= _MOST_LABELS else main if len(main) <= _MOST_LABELS else []
    named = [dot for dot in dict.fromkeys([*(d for d in main if d in named), *reversed(edge), *named]) if dot.name]
    _name_dots(drawing, named, {dot: (x(dot.x), y(dot.y.value)) for dot in dots}, floor)
    left = 4.0
    for kind, colour in colours.items():
        drawing.dot(left + 2, 8, colour)
        drawing.text(left + 11, 12, kind)
        left += 24 + text_width(kind)
    drawing.line((left, 8), (left + 12, 8), colour="muted", width=1.2, stroke_dasharray="4 4")
    drawing.text(left + 17, 12, "frontier")
    return drawing


def rows(title: str, width: int, items: Sequence[Row], show: Show, *, reach: float = 0, whole: bool = False) -> Drawing:
    """Give each item a row under its name, so that long names fit a phone. Bars run from 0 to `reach` or more."""
    drawing = Drawing(width, 0, title)
    values = [value for item in items for value in (item.value, *(item.span or item.counts or (0, reach)))]
    margin = 0.5 * whole
    ticks = linear(min(values), max(values), 0, width - 40, least_step=whole).ticks
    inset = 18 + margin * (width - 36) / (ticks[-1] - ticks[0] + 1)
    x = Axis(ticks, inset, width - inset)
    middle = -13.0
    for item in items:
        drawing.text(width, middle + 26, item.label, anchor="end")
        middle = drawing.lines_of_text(0, middle + 26, item.name, width - 12 - text_width(item.label)) + 16
        drawing.line((x.start, middle), (x.end, middle), colour="line")
        for tick in ticks:
            drawing.line((x(tick), middle - 4), (x(tick), middle + 4), colour="line")
        if item.counts:
            drawing.shape("polygon", points=path(_violin(item.counts, x, middle)), fill="c0", opacity=0.35)
        elif item.span:
            drawing.line(
                *((x(end), middle) for end in item.span), colour="c0", width=5, opacity=0.35, stroke_linecap="round"
            )
        else:
            drawing.shape("rect", x=x(0), y=middle - 5, width=x(item.value) - x(0), height=10, rx=3, fill="c0")
            continue
        drawing.dot(x(item.value), middle, "c0", size=5)
    for tick in ticks:
        drawing.text(x(tick), middle + 31, show(tick), anchor="middle")
    drawing.height = ceil(middle + 37)
    return drawing


def lines(title: str, width: int, series: dict[str, list[Point]], x_title: str, show_y: Show) -> Drawing:
    """Each series gets a name and a look of its own, for as long as those last; the rest are grey."""
    floor = 220
    styles = [(f"c{colour}", dashes) for dashes in _DASHES for colour in range(SERIES)]
    looks = dict(zip(series, styles, strict=False))
    drawing = Drawing(width, floor + 46, title)
    across, up = zip(*(point for points in series.values() for point in points), strict=True)
    x, y = (
        linear(min(across), max(across), _LEFT + 8, width - _RIGHT, least_step=1),
        linear(min(up), max(up), floor, 10),
    )
    _frame(drawing, x, y, "{:.0f}".format, show_y, x_title)
    # Arms that open alike share their first points, so the shorter line goes on top.
    for name, points in sorted(series.items(), key=lambda pair: (pair[0] in looks, -len(pair[1]))):
        places = [(x(a), y(b)) for a, b in points]
        if name not in looks:
            drawing.line(*places, colour="muted", opacity=0.25, tip=name)
            continue
        colour, dashes = looks[name]
        drawing.line(*places, colour=colour, width=2, stroke_dasharray=dashes, tip=name)
        for place, (_, value) in zip(places, points, strict=True):
            drawing.dot(*place, colour, size=4, tip=f"{name}: {show_y(round(value, 3))}")
    for name, (colour, dashes) in looks.items():
        top = drawing.height
        drawing.line((0, top + 9), (26, top + 9), colour=colour, width=2, stroke_dasharray=dashes)
        drawing.height = ceil(drawing.lines_of_text(32, top + 13, name, width) + 5)
    return drawing


def _frame(drawing: Drawing, x: Axis, y: Axis, show_x: Show, show_y: Show, x_title: str) -> None:
    for tick in y.ticks:
        drawing.line((_LEFT, y(tick)), (x.end, y(tick)), colour="line")
        drawing.text(_LEFT - 7, y(tick) + 4, show_y(tick), anchor="end")
    for tick in x.ticks:
        drawing.line((x(tick), y.start), (x(tick), y.start + 5), colour="line")
        drawing.text(x(tick), y.start + 19, show_x(tick), anchor="middle")
    drawing.text((x.start + x.end) / 2, y.start + 38, x_title, anchor="middle")


def _name_dots(drawing: Drawing, named: Sequence[Dot], places: dict[Dot, Point], floor: float) -> None:
    """Write the names by their dots if all fit whole. If not, write numbers, and a key to them below."""
    labels = _placed({dot: dot.name for dot in named}, places, drawing.width, floor)
    near_enough = [label for label in labels if abs(label.top - places[label.dot][1]) <= _FARTHEST_NAME]
    if len(near_enough) < len(named) or any(text_width(dot.name) > drawing.width * _WIDEST_LABEL for dot in named):
        numbers = {dot: str(n) for n, dot in enumerate(sorted(named, key=lambda dot: -dot.y.value), 1)}
        labels = _placed(numbers, places, drawing.width, floor)
        for dot, number in numbers.items():
            drawing.text(18, drawing.height + 13, number, anchor="end")
            drawing.height = ceil(drawing.lines_of_text(26, drawing.height + 13, dot.name, drawing.width) + 5)
    for dot, text, anchor, near, top in labels:
        x, y = places[dot]
        if round(top - y) not in _BESIDE:
            drawing.line((x, y), (x, top + 7), ((x + 3 * near) / 4, top + 7), colour="muted", width=0.6)
        drawing.text(near, top + 11, text, colour="ink", anchor=anchor, tip=dot.tip)


def _placed(texts: dict[Dot, str], places: dict[Dot, Point], width: int, floor: float) -> list[_Label]:
    """Put each text where it covers nothing: beside its dot, or else further off. Failing that, omit it."""
    taken = [(x - 5, y - 5, x + 5, y + 5) for x, y in places.values()]
    labels = []
    for dot, text in texts.items():
        (x, y), length = places[dot], text_width(text)
        sides = {"end": x - 8 - length, "start": x + 8}
        for anchor, top in [(anchor, y + rise) for rise in (*_BESIDE, *_FURTHER_OFF) for anchor in sides]:
            left, right, bottom = sides[anchor], sides[anchor] + length, top + 14
            inside = left >= _LEFT and right <= width and top >= _HIGHEST_LABEL and bottom <= floor
            if inside and not any(left < r and right > l_ and top < b and bottom > t for l_, t, r, b in taken):
                taken.append((left - 3, top, right + 3, bottom))
                labels.append(_Label(dot, text, anchor, right if anchor == "end" else left, top))
                break
    return labels


def _violin(counts: Counter[int], x: Axis, middle: float) -> list[Point]:
    """Counts are of whole numbers, so each gets a swelling of its own, as tall as it is common."""
    scale = 10 / max(counts.values())
    outline = [(x(value + step), counts[value] * scale * share) for value in sorted(counts) for step, share in _SWELL]
    return [*((at, middle - half) for at, half in outline), *((at, middle + half) for at, half in reversed(outline))]
