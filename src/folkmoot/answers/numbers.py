"""Read a number, however it is written, as a plain decimal string."""

import re
import unicodedata
from contextlib import suppress
from decimal import Context, Decimal

from folkmoot.answers.phrases import (
    BECAUSE,
    DOUBT,
    HEDGES,
    OR,
    QUALIFIES,
    Unclear,
    first_sentence,
    pattern,
    without_asides,
)

CANONICAL = pattern(r"0|-?(?:[1-9][0-9]*(?:\.[0-9]*[1-9])?|0\.[0-9]*[1-9])")
_EXACT = Context(prec=400)
_MOST_DIGITS = 250
_DIVIDING = Context(prec=15)
# A decimal with this many significant places stands for any longer one that rounds to it.
_ROUNDED_PLACES = 6

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SCALES |= {"k": 10**3, "千": 10**3, "万": 10**4, "亿": 10**8}

_DIGITS = r"(?:\d{1,3}(?:[ '_]\d{3}(?!\d|/)){1,20}(?:[.,]\d{1,60})?|\d{1,120}(?:[.,]\d{1,120}){0,20}|\.\d{1,120})"
_EXPONENT = r"-?\d{1,3}(?![.,]?\d)|\{-?\d{1,3}\}|\(-?\d{1,3}\)"
_NUMBER = pattern(
    r"(?<![A-Za-z\d^_.])(?P<sign>(?<![)%])-|minus |negative |\+)?"
    rf"(?:(?P<word>(?a:(?:(?:{_TENS.replace(' ', '|')})-)?(?:{'|'.join(_WORDS)})))\b"
    rf"|(?:(?P<whole>\d{{1,20}}) (?=\d{{1,9}}/\d))?(?P<digits>{_DIGITS})(?!\d)"
    rf"(?: ?/ ?(?P<under>-?{_DIGITS})|(?:\^|\*\*)(?P<exponent>{_EXPONENT}))?"
    r"(?:(?:e| ?[x×*·] ?10 ?\^ ?)[({]?(?P<power>[-+]?\d{1,3})(?!\d)[)}]?)?)"
    rf"(?:(?: (?!k))?(?P<scale>(?!(?-i:K))(?:{'|'.join(_SCALES)}))(?![a-z]))?",
    re.IGNORECASE,
)
_GROUPED = pattern(r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")
_GROUPED_BY_DOTS = pattern(r"[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})")
_SUPERSCRIPT = pattern("[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOWERED = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_VULGAR = pattern(r"(?:(\d) ?)?([¼-¾⅐-⅞])")
_LATEX_FRACTION = pattern(r"(-?)(\d{0,20}) ?\\[dtc]?frac ?(?:\{ ?(-?[\d.,]+) ?\}|(\d)) ?(?:\{ ?(-?[\d.,]+) ?\}|(\d))")
_LATEX_WORDS = pattern(r"\\(?:text\w{0,6}|math\w{0,4}|mbox|boxed) ?\{([^{}]*)\}")
_NOISE = pattern(r"\\! ?|\\[()\[\]]|\\left|\\right|\\displaystyle|\\?[$€£¥₹]|\^ ?\{?\\circ\}?|\\(?=%)")

# Money has two decimal places, so this point separates thousands.
_EUROS = pattern(r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3})(?= ?(?:€|[Ee]uro))")

_LEAD_IN = pattern(rf"[\s\"'(\[{{:~≈=]*{HEDGES}(?:USD|EUR|US|Rs\.?|de |大?约)? ?", re.IGNORECASE)
_GLOSS = pattern(rf",? {BECAUSE}\b|, (?:not|rather than|unlike) |;(?! ?-?\d)| - (?=[a-z])|—", re.IGNORECASE)
_SCALE_END = pattern(r"(?<=\d) (?:points? )?out of (?:a possible )?\d+")
_GRADE = pattern(r"(-?[\d.,]+) ?/ ?(?:5|10|20|100)\b(?![.,/]\d)")
_EQUALS = pattern(r"(?<![<>!])[=≈]")
# With one of these before or after it, a number is a bound, a place in a list or part of an expression.
_QUALIFIED = pattern(
    r"(?i)(?:[-+*×÷/^<>≤≥≠±√{]|\\[a-z]+|\b(?:than|least|most|under|over|below|above|up to|twice|double|half|sqrt|log"
    r"|ln|sin|cos|tan|(?:half|root|square|third|quarter) of|one|step|question|member|candidate|option|line))[ (]*$"
)
_GOES_ON = pattern(
    r" ?(?:[+*×÷^/:] ?[\d(.{]|\\[a-z]|[√π±百億萬]|pi\b|sqrt|[-+*×÷=/]\s*$)|_\{?\d|![^\s]|[xynMB]\b|h\d|\)\^|\^[-nkx]"
    r"|\*\*\d|(?i:[- ]?(?:dozen|lakh|crore|hundred|thousand|mil+[ijh]?(?:on|ón|ões|ard)\w*|mil|bn|mn|mio|mrd|млн"
    r"|one|squared|cubed|or (?:more|less|fewer)|and (?:an?|one)|(?:half|third|quarter|(?:fif|eigh|ten)th)s?)\b)"
)


def canonical(value: Decimal) -> str:
    return format(value.normalize(_EXACT), "f") if value else "0"


def same_number(a: str, b: str) -> bool:
    """Compare two canonical numbers. 0.333333 is 1/3, but 0.33 is not."""
    short, long = sorted((a, b), key=len)
    whole, _, places = short.partition(".")
    significant = places if whole.strip("-0") else places.lstrip("0")
    if a == b or len(significant) < _ROUNDED_PLACES:
        return a == b
    return 2 * abs(Decimal(long) - Decimal(short)) <= Decimal(1).scaleb(-len(places))


def exact_number(text: str) -> str | None:
    """Read a text that is one number in digits and nothing else, but for a currency sign."""
    if CANONICAL.fullmatch(text):
        return text
    match = _NUMBER.fullmatch(_without_latex(text).strip()) if len(text) < 400 else None
    with suppress(Unclear):
        return _value(match) if match and match["digits"] and not (match["scale"] or match["exponent"]) else None
    return None


def stated_number(line: str, *, in_prose: bool = False) -> str | None:
    """Read the one number that a line gives, or that its sum comes to, once a trailing gloss is set aside."""
    line = _without_latex(line)
    if re.search(
        rf"\d[^(.]{{0,20}}(?:\(|, )(?!or -?[\d./]+%)(?:{QUALIFIES})[^.]{{0,20}}\d|\d,? which is [-\d,.]+$", line
    ):
        raise Unclear
    line = _SCALE_END.sub("", _GLOSS.split(without_asides(first_sentence(line)))[0])
    *working, line = _EQUALS.split(line)
    if any(re.search(rf"\d,? {OR} |\d [a-z]{{3,}}.*[,:]|\d, \w+ ?$", side) for side in working):
        raise Unclear  # more than one sum
    # Among other words, "one" is mostly no number.
    found = [match for match in _NUMBER.finditer(line) if match[0].lower() != "one" or len(line.split()) <= 2]
    if not found:
        return None
    first, lead_in = found[0], _LEAD_IN.match(line)
    opens = lead_in and lead_in.end() >= first.start()
    if not opens and (not in_prose or DOUBT.search(line) or _QUALIFIED.search(line[: first.start()][-20:])):
        return None
    if _GOES_ON.match(line, first.end()) or len(found) > 1:
        raise Unclear
    return _value(first)


def without_denominator(line: str) -> str:
    """Make the grade "8/10" into "8"."""
    return grade[1] + line[grade.end() :] if (grade := _GRADE.match(line)) else line


def _without_latex(text: str) -> str:
    text = _SUPERSCRIPT.sub(lambda power: "^" + power[0].translate(_LOWERED), text)
    text = _VULGAR.sub(lambda f: (f"{f[1]} " if f[1] else "") + unicodedata.normalize("NFKC", f[2]), text)
    text = _NOISE.sub("", _EUROS.sub(r"\1\2", text).replace("{,}", ",").replace("⁄", "/"))
    text = _LATEX_FRACTION.sub(lambda f: f"{f[1]}{f[2] and f[2] + ' '}{f[3] or f[4]}/{f[5] or f[6]}", text)
    for command, meaning in (("\\times", "×"), ("\\cdot", "×"), ("\\approx", "≈"), ("\\,", " "), ("\\ ", " ")):
        text = text.replace(command, meaning)
    return _LATEX_WORDS.sub(r" \1", text)


def _value(match: re.Match[str]) -> str:
    words = [_WORDS[word] for word in (match["word"] or "").casefold().split("-") if word]
    value = Decimal(sum(words)) if words else _decimal(match["digits"])
    under = _decimal(match["under"] or "1")
    if match["exponent"]:
        exponent = int(match["exponent"].strip("{}()"))
        if not value or len(f"{value:f}") * abs(exponent) > _MOST_DIGITS:
            raise Unclear
        value, under = _EXACT.power(value, max(exponent, 0)), _EXACT.power(value, max(-exponent, 0))
    if not under or max(words[1:], default=0) > 9:  # "fifty-fifty" is no sum
        raise Unclear
    if under != 1:
        value = _EXACT.divide(value, under) if not _EXACT.remainder(value, under) else _DIVIDING.divide(value, under)
    value = _EXACT.add(value, int(match["whole"] or 0)).scaleb(int(match["power"] or 0), _EXACT)
    value = _EXACT.multiply(value, _SCALES.get((match["scale"] or "").lower(), 1))
    return canonical(value if match["sign"] in (None, "+") else value.copy_negate())


def _decimal(digits: str) -> Decimal:
    digits = re.sub("[ '_]", "", digits)
    if _GROUPED.fullmatch(digits):
        return Decimal(digits.replace(",", ""))
    if _GROUPED_BY_DOTS.fullmatch(digits):
        digits = digits.replace(".", "")
    if digits.count(",") + digits.count(".") > 1 or len(digits) > _MOST_DIGITS:
        raise Unclear  # a list, a date or a version
    return Decimal(digits.replace(",", "."))
