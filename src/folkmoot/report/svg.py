"""Just enough SVG for the report's charts. Colours are set twice: for a file, and by class for a page's theme."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

from folkmoot.core.text import one_line

SERIES = 6
_LINE = 15
_FONTS = "Inter, Helvetica, Arial, Liberation Sans, DejaVu Sans, sans-serif"
_COLOURS = {
    "ink": "#1e2026",
    "muted": "#62666f",
    "line": "#e2e0d9",
    "surface": "#ffffff",
    **{f"c{n}": colour for n, colour in enumerate(("#2b59c3", "#a85400", "#0a7470", "#8a3fb8", "#b32d6b", "#566f0c"))},
}
Point = tuple[float, float]


class Drawing:
    def __init__(self, width: int, height: float, title: str) -> None:
        self.width, self.height, self.title = width, ceil(height), one_line(title)
        self._marks = Element("g")

    def shape(self, tag: str, *, fill: str = "", stroke: str = "", tip: str = "", **attributes: object) -> Element:
        values = {
            name.replace("_", "-"): f"{v:.2f}" if isinstance(v, float) else str(v) for name, v in attributes.items()
        }
        paints = {name: role for name, role in (("fill", fill), ("stroke", stroke)) if role}
        values |= {"fill": "none"} | {name: _COLOURS[role] for name, role in paints.items()}
        hues = [f"fm-hue-{role[1:]}" for role in paints.values() if role[1:].isdigit()]
        values["class"] = " ".join([*(f"{name}-{role}" for name, role in paints.items()), *hues])
        element = SubElement(self._marks, tag, values)
        if tip:
            SubElement(element, "title").text = one_line(tip)
        return element

    def line(self, *points: Point, colour: str, width: float = 1, **attributes: Any) -> None:
        self.shape("polyline", points=path(points), stroke=colour, stroke_width=width, **attributes)

    def dot(self, x: float, y: float, colour: str, *, size: float = 4.5, tip: str = "") -> None:
        self.shape("circle", cx=x, cy=y, r=size, fill=colour, stroke="surface", tip=tip)

    def text(
        self, x: float, y: float, text: str, *, colour: str = "muted", anchor: str = "start", tip: str = ""
    ) -> None:
        self.shape("text", x=x, y=y, fill=colour, text_anchor=anchor, tip=tip).text = one_line(text)

    def lines_of_text(self, x: float, y: float, text: str, right: float) -> float:
        """Write all of a text, from the baseline `y` down, and return the baseline of its last line."""
        first, *others = _wrapped(one_line(text), right - x)
        element = self.shape("text", x=x, y=y, fill="ink")
        element.text = first
        for line in others:
            SubElement(element, "tspan", x=f"{x:.2f}", dy=str(_LINE)).text = line
        return y + _LINE * len(others)

    def markup(self, *, caption: str = "") -> str:
        """Return the SVG. With a `caption` it can stand alone: it has its title and a white ground too."""
        top, side = (62, 16) if caption else (0, 0)
        width, height = self.width + 2 * side, self.height + top + side
        frame = {"viewBox": f"{-side} {-top} {width} {height}", "width": str(width), "height": str(height)}
        frame |= {"role": "img", "aria-label": self.title, "font-family": _FONTS, "font-size": "12"}
        root = Element("svg", frame, xmlns="http://www.w3.org/2000/svg")
        if caption:
            SubElement(root, "rect", x=str(-side), y=str(-top), width="100%", height="100%", fill="white")
            heading = SubElement(root, "text", {"font-size": "15", "font-weight": "600"}, y="-36", fill=_COLOURS["ink"])
            heading.text = one_line(self.title, self.width // 8)
            SubElement(root, "text", y="-18", fill=_COLOURS["muted"]).text = caption
        root.append(self._marks)
        return tostring(root, encoding="unicode")


def text_width(text: str) -> float:
    """Return a roomy guess at a text's width, for the usual fonts at 12 pixels."""
    return sum(
        12 if letter in "MWm@" or east_asian_width(letter) in "WF" else 8.6 if letter.isupper() else 6.9
        for letter in text
    )


def _wrapped(text: str, room: float) -> list[str]:
    """Break after a space or a slash, and within a word only if it is longer than a line."""
    lines = [""]
    for word in re.split(r"(?<=[ /])", text):
        for part in [word] if text_width(word) <= room else word:
            if lines[-1] and text_width(lines[-1] + part.rstrip()) > room:
                lines.append("")
            lines[-1] += part
    return lines


def path(points: tuple[Point, ...] | list[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


@dataclass(frozen=True)
class Axis:
    """Maps values to pixels."""

    ticks: list[float]
    start: float
    end: float
    warp: Callable[[float], float] = float

    def __call__(self, value: float) -> float:
        low, high = self.warp(self.ticks[0]), self.warp(self.ticks[-1])
        return self.start + (self.warp(value) - low) / (high - low) * (self.end - self.start)


def linear(low: float, high: float, start: float, end: float, *, least_step: float = 0) -> Axis:
    """Return an axis with round ticks, far enough apart for their labels."""
    if high - low < 1e-12:
        low, high = (low - 0.1, high) if low > 0.1 else (low, high + (least_step or 0.1))
    room = 55 if start < end else 32  # an upright axis runs from the greater pixel to the lesser
    rough = max((high - low) / max(abs(end - start) // room, 2), least_step)
    power = 10.0 ** floor(log10(rough))
    step = next(n * power for n in (1, 2, 5, 10) if n * power >= rough * (1 - 1e-9))
    ticks = [round(n * step, 12) for n in range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)]
    return Axis(ticks, start, end)


def logarithmic(low: float, high: float, start: float, end: float) -> Axis:
    powers = range(floor(log10(low)), ceil(log10(high)) + 1)
    factors = (1, 3) if len(powers) * 2 <= abs(end - start) / 40 else (1,)
    ticks = [factor * 10.0**power for power in powers for factor in factors]
    first, last = max(tick for tick in ticks if tick <= low), min(tick for tick in ticks if tick >= high)
    return Axis([tick for tick in ticks if first <= tick <= last], start, end, log10)
