"""A value as a sheet's number format shows it (ECMA-376, 18.8.31), with English names and separators."""

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import cached_property
from itertools import groupby, takewhile
from typing import NamedTuple

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"?|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|(?P<elapsed>\[(?:h+|m+|s+)\])'
    r"|\[(?P<condition>[<>=]+ *-?\d+(?:\.\d+)?)\]|(?P<layout>[_*].|\[[^\]]*\])|(?P<general>General)"
    r"|(?P<date>y+|m+|d+|h+|s+|AM/PM|A/P)|(?P<exponent>E[+-])|(?P<digit>[0#?])|(?P<mark>[.,%/@;])|(?P<text>.)",
    re.IGNORECASE | re.DOTALL,
)
_THOUSANDS = re.compile(r"\B(?=(?:\d{3})+$)")
_LITERALS = ("quoted", "escaped", "currency", "text")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "<>": operator.ne}
_UNSET = {"0": "0", "#": "", "?": " "}  # what a digit's place shows when the number does not reach it
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_ROUNDING = Context(prec=2000, rounding=ROUND_HALF_UP)


class _Token(NamedTuple):
    kind: str
    text: str


_POINT, _COMMA, _PERCENT, _SLASH, _TEXT, _BREAK = (_Token("mark", mark) for mark in ".,%/@;")


def general(number: float) -> str:
    """A sheet keeps 15 digits. Where a narrow column would show fewer, or a power of ten, this writes them out."""
    if isinstance(number, int):
        return str(number)
    text = f"{number:.15g}"
    return f"{Decimal(text):f}" if "e" in text and 1e-9 <= abs(number) < 1e21 else text


class NumberFormat:
    """A format code: up to four sections, for positive numbers, negative ones, zero and text."""

    def __init__(self, code: str) -> None:
        self.code = code
        parts: list[list[_Token]] = [[]]
        for found in _TOKEN.finditer(code):
            kind = str(found.lastgroup)
            token = _Token("text" if kind in _LITERALS else kind, found[kind])
            if token == _BREAK:
                parts.append([])
            elif kind != "layout":
                parts[-1].append(token)
        self._for_text = parts.pop() if _TEXT in parts[-1] else [_TEXT]
        self._sections = [_Section(part) for part in parts[:3] or [[]]]
        kinds = {token.kind for token in self._sections[0].tokens}
        self.is_duration, self.is_date = "elapsed" in kinds, not kinds.isdisjoint(("date", "elapsed"))
        self.has_day = self.is_date and any(t.kind == "date" and t.text[0] in "ymd" for t in self._sections[0].dated)

    def show_text(self, text: str) -> str:
        return text if len(self._for_text) == 1 else "".join(text if t == _TEXT else t.text for t in self._for_text)

    def show_date(self, moment: datetime, elapsed: timedelta) -> str:
        return self._sections[0].show_date(moment, elapsed)

    def show(self, number: float) -> str:
        """A number that the format hides is shown all the same."""
        sections, signed = self._sections, True
        if any(section.condition for section in sections):
            section = next((each for each in sections if each.takes(number)), sections[-1])
            signed = not section.condition or section.takes(1)
        elif number < 0 and len(sections) > 1:
            section, signed = sections[1], False
        else:
            section = sections[2 if number == 0 and len(sections) > 2 else 0]
        text = " ".join(section.show(abs(number)).split())
        if not text.strip("."):
            return general(number)
        return f"-{text}" if number < 0 and signed and re.search("[1-9]", text) else text


class _Section:
    def __init__(self, tokens: list[_Token]) -> None:
        self.condition = next((token.text for token in tokens if token.kind == "condition"), "")
        self.tokens = [token for token in tokens if token.kind != "condition"]
        self._scale, self._grouped = Decimal(100) ** tokens.count(_PERCENT), False
        # A comma among digits groups them, and one after the last stands for a thousand.
        self._numeric: list[_Token] = []
        for index, token in enumerate(self.tokens):
            if token != _COMMA or not self._numeric or self._numeric[-1].kind != "digit":
                self._numeric.append(token)
            elif any(after.kind == "digit" for after in self.tokens[index + 1 : index + 2]):
                self._grouped = True
            else:
                self._scale /= 1000
        kinds = [token.kind for token in self._numeric]
        self._has_digits = "digit" in kinds
        self._exponent = kinds.index("exponent") if "exponent" in kinds else 0
        self._slash = next((n for n, t in enumerate(self._numeric) if n and t == _SLASH and kinds[n - 1] == "digit"), 0)
        mantissa = self._numeric[: self._exponent or None]
        point = mantissa.index(_POINT) if _POINT in mantissa else len(mantissa)
        self._whole, self._decimals = mantissa[:point], mantissa[point:]
        self._step = Decimal(1).scaleb(-_places(self._decimals))

    def takes(self, number: float) -> bool:
        limit = self.condition.lstrip("<>=")
        return not limit or bool(
            _COMPARISONS.get(self.condition.removesuffix(limit), operator.eq)(number, float(limit))
        )

    def show(self, number: float) -> str:
        if not self._has_digits:
            return "".join(general(number) if token.kind == "general" else token.text for token in self.tokens)
        value = _ROUNDING.multiply(Decimal(general(number)), self._scale)
        if self._slash:
            return self._fraction(Fraction(value))
        return self._scientific(value) if self._exponent else self._plain(value)

    def _plain(self, value: Decimal) -> str:
        whole, _, decimals = f"{_ROUNDING.quantize(value, self._step):f}".partition(".")
        digits = iter(decimals.rstrip("0"))
        after = [next(digits, _UNSET[t.text]) if t.kind == "digit" else t.text for t in self._decimals]
        return _whole_number(self._whole, whole, self._grouped) + "".join(after)

    def _scientific(self, value: Decimal) -> str:
        step = max(_places(self._whole), 1)
        power = value.adjusted() // step * step if value else 0
        if _ROUNDING.quantize(value.scaleb(-power), self._step) >= 10**step:
            power += step
        mark, *rest = self._numeric[self._exponent :]
        sign = "-" if power < 0 else mark.text[1].strip("-")
        return self._plain(value.scaleb(-power)) + mark.text[0] + sign + _whole_number(rest, str(abs(power)))

    def _fraction(self, value: Fraction) -> str:
        before, after = self._numeric[: self._slash], self._numeric[self._slash + 1 :]
        before = before[: -len(list(takewhile(lambda token: token.kind == "digit", reversed(before))))]
        below = "".join(token.text for token in takewhile(lambda t: t.kind == "digit" or t.text.isdecimal(), after))
        if below.isdecimal() and (denominator := int(below)):
            numerator = int(value * denominator + Fraction(1, 2))
        else:
            numerator, denominator = value.limit_denominator(10 ** max(len(below), 1) - 1).as_integer_ratio()
        whole, numerator = divmod(numerator, denominator) if _places(before) else (0, numerator)
        part = f"{numerator}/{denominator}" if numerator or not _places(before) else "" if whole else "0"
        return _whole_number(before, str(whole), self._grouped) + part + "".join(t.text for t in after[len(below) :])

    @cached_property
    def dated(self) -> list[_Token]:
        """Return the tokens with minutes as `n`, which are an `m` after hours or before seconds."""
        tokens = [_Token(kind, text if kind == "text" else text.lower()) for kind, text in self.tokens]
        places = [n for n, token in enumerate(tokens) if token.kind in ("date", "elapsed")]
        units = ["", *(tokens[n].text.strip("[")[0] for n in places), ""]
        for place, last, following in zip(places, units, units[2:], strict=False):
            if tokens[place].text in ("m", "mm") and (last == "h" or following == "s"):
                tokens[place] = _Token("date", tokens[place].text.replace("m", "n"))
        runs = ((is_digit, list(run)) for is_digit, run in groupby(tokens, lambda token: token.kind == "digit"))
        return [each for is_digit, run in runs for each in ([_Token("digit", "0" * len(run))] if is_digit else run)]

    def show_date(self, moment: datetime, elapsed: timedelta) -> str:
        places = min(_places(self.tokens), 3)  # of a second
        rounding = timedelta(microseconds=round(moment.microsecond, places - 6) - moment.microsecond)
        if (moment + rounding).day == moment.day:  # a day's last instant is still that day
            moment += rounding
        elapsed += rounding
        twelve_hours = any(token.kind == "date" and token.text[0] == "a" for token in self.dated)
        parts = []
        for kind, text in self.dated:
            if kind == "date":
                parts.append(_date_part(text, moment, twelve_hours))
            elif kind == "elapsed":
                parts.append(str(int(elapsed.total_seconds() // _SECONDS[text[1]])).zfill(len(text) - 2))
            else:
                parts.append(f"{moment.microsecond:06}"[: len(text)] if kind == "digit" else text)
        return "".join(parts).strip()


def _places(tokens: list[_Token]) -> int:
    return sum(token.kind == "digit" for token in tokens)


def _whole_number(tokens: list[_Token], number: str, grouped: bool = False) -> str:
    """Put digits into their places from the right. The first place takes all that are left."""
    digits, parts = number.lstrip("0"), [text for _, text in tokens]
    places = [index for index, (kind, _) in enumerate(tokens) if kind == "digit"]
    if not places:
        return "".join(parts) + digits
    if grouped:
        digits = digits.zfill(parts.count("0"))
        return "".join([*parts[: places[0]], _THOUSANDS.sub(",", digits), *parts[places[-1] + 1 :]])
    for index in reversed(places):
        parts[index], digits = digits[-1:] or _UNSET[parts[index]], digits[:-1]
    parts[places[0]] = digits + parts[places[0]]
    return "".join(parts)


def _date_part(code: str, moment: datetime, twelve_hours: bool) -> str:
    unit, length = code[0], len(code)
    if unit == "a":
        return ("AM" if moment.hour < 12 else "PM")[: 1 if code == "a/p" else 2]
    if unit == "y":
        return str(moment.year)[-2 if length <= 2 else 0 :]
    if unit in "md" and length > 2:
        name = _MONTHS[moment.month - 1] if unit == "m" else _DAYS[moment.weekday()]
        return name[: {"mmm": 3, "ddd": 3, "mmmmm": 1}.get(code)]
    hour = (moment.hour - 1) % 12 + 1 if twelve_hours else moment.hour
    number = {"m": moment.month, "d": moment.day, "h": hour, "n": moment.minute, "s": moment.second}[unit]
    return str(number).zfill(min(length, 2))
