"""Read a mathematical expression as LaTeX, without working it out."""

import re
from itertools import pairwise, takewhile

from folkmoot.answers.numbers import stated_number
from folkmoot.answers.phrases import BECAUSE, DOUBT, HEDGES, REFUSAL, Unclear, bare, first_sentence, pattern

_SPAN = pattern(
    r"\$\$(.{1,600}?)\$\$|\\\[(.{1,600}?)\\\]|\\\(([^\n]{1,600}?)\\\)|(?<!\\)\$((?:\\.|[^$\n\\]){1,600}+)\$(?!\d)",
    re.DOTALL,
)
_BETWEEN_PARTS = pattern(
    r"(?:[\s$,]|\\[()\[\], ]|\\q?quad)*(?:(?:and|or|\\text\{ ?(?:and|or) ?\})(?:[\s$]|\\[(\[ ]|\\q?quad)*)?"
)
_LEAD_IN = pattern(rf"\A(?:[\s:\"]|\\\")*{HEDGES}", re.IGNORECASE)
_COMMAND = pattern(r"\\(?:text\w*|mbox|mathrm|operatorname|begin|end)\{[^{}]*\}|\\[A-Za-z]+")
_FUNCTIONS = "sqrt|arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|log|ln|exp|pi"
_PROSE_WORD = pattern(
    rf"(?<![\\\w])(?!(?:{_FUNCTIONS}|and|inf|mod|abc|xyz)\b)(?:[^\W\d_]{{3,}}|is|in|of|to|it|no|so|as|cm|km)\b(?![(^_{{])|[\u3040-\u9fff]"
)
_UNSLASHED = pattern(rf"(?<![\\A-Za-z])({_FUNCTIONS})(?![A-Za-z])")
_ROOT = pattern(r"\\sqrt ?(?:\(((?:[^()]|\([^()]*\))*)\)|(\d+(?:\.\d+)?))")
_POWER = pattern(r"\^(?:\(([^()]*)\)|(-?\d{2,}|-\w))")
_SYMBOLS = str.maketrans(
    {"√": "\\sqrt ", "π": "\\pi ", "∞": "\\infty ", "×": "\\times ", "·": "\\cdot ", "÷": "/", "±": "\\pm "}
    | {"½": "\\frac{1}{2}", "¼": "\\frac{1}{4}", "¾": "\\frac{3}{4}"}
    | {"≤": "\\le ", "≥": "\\ge ", "≠": "\\ne ", "∪": "\\cup ", "°": "^\\circ ", "²": "^2", "³": "^3", "θ": "\\theta "}
)
_NAME = r"\\?[A-Za-z]{1,8}(?:_\{?\w{1,8}\}?|\(\w{1,8}\))?"
_NAMED_VALUE = pattern(rf"{_NAME} ?= ?([^=,]+)|([^=,<>!]+?) ?= ?[A-Za-z](?:_\{{?\w{{1,8}}\}}?)?")
_PERCENT = pattern(r" ?(?:\\(?:text\w*|mbox)\{ ?(?:per ?cent|pct|\\?%) ?\}|\b(?:per ?cent(?:age)?|pct)\b|\\?%)")
_GLOSS = pattern(rf"\b(?:{BECAUSE}|where|for)\b|\(|, not ")
_BRACE = pattern(r"\\.|[{}]", re.DOTALL)
_TELLS = pattern(r"(?:\b(?:is|are|be|equals|get|gives|to)|[=:是为]) *$")
_CONDITION = pattern(r"\b(?:when(?:ever)?|where|for|provided|assuming|since|because)(?: \w+)? x\W*$")
_NO_RESULT = pattern(r"\b(?:unknown|unclear|unsure|answer|result|expression|above|the|I)\b", re.IGNORECASE)
_LAYOUT = pattern(r"\\(?:left|right|displaystyle)(?![a-z])|\\[!;: ]|\s")


def tidy(expression: str) -> str | None:
    """Return an expression in LaTeX, or None if it is empty or broken off."""
    expression = expression.replace("\\boxed ", "").replace("\\$", "").replace("$", "").strip().rstrip(".,").strip()
    if expression.count("{") != expression.count("}") or expression.endswith(("=", "+", "\\", "/", "^")):
        return None
    if not any(map(str.isalnum, expression.translate(_SYMBOLS))):
        return None
    expression = _UNSLASHED.sub(r"\\\1", expression).translate(_SYMBOLS).replace("**", "^")
    expression = _ROOT.sub(lambda root: f"\\sqrt{{{root[1] or root[2]}}}", expression)
    expression = _POWER.sub(lambda power: f"^{{{power[1] or power[2]}}}", expression)
    named = _NAMED_VALUE.fullmatch(expression)
    if named and not re.search("[A-Za-z]", _COMMAND.sub("", value := named[1] or named[2])):
        expression = value
    return " ".join(_PERCENT.sub(r"\\%", expression).split())


def skeleton(expression: str) -> str:
    """Return an expression without what only changes its layout."""
    expression = re.sub(r"(?<=\d) (?=\d)", "~", expression)  # 2 1/2 is not 21/2
    return _LAYOUT.sub("", expression).replace("\\dfrac", "\\frac").replace("\\tfrac", "\\frac")


def in_words(text: str) -> str | None:
    """Read a result such as "even" or "no solution"."""
    words = "" if "```" in text[:9] else bare(first_sentence(text))
    is_result = re.fullmatch(r"[A-Za-z]+(?: [a-z]+){0,2}", words) and not _NO_RESULT.search(words)
    return f"\\text{{{words}}}" if is_result and not REFUSAL.search(words) else None


def boxed_parts(before: str, after: str) -> list[str]:
    """Return what a box holds, after the contents of any boxes that lead up to it in one list."""
    parts = [_braced(after)]
    while "\\boxed{" in before:
        before, _, earlier = before.rpartition("\\boxed")
        inside = _braced(earlier) if earlier.count("{") == earlier.count("}") else ""
        gap = earlier[len(inside) + 2 :]
        if not inside or "\n\n" in gap or not _BETWEEN_PARTS.fullmatch(gap) or inside in parts:
            break
        parts.insert(0, inside)
    return parts


def stated_expression(line: str) -> str | None:
    """Read the expression that a line opens with, if no more than a unit or a gloss follows."""
    line = _PERCENT.sub("%", first_sentence(_LEAD_IN.sub("", line))).strip('"')
    if line.startswith(("$", "\\(", "\\[")) and (spans := list(_SPAN.finditer(line))):
        # Formulas with only commas, "and" or "or" between them are one list.
        gaps = [line[span.end() : following.start()] for span, following in pairwise(spans)]
        listed = spans[: 1 + len(list(takewhile(_BETWEEN_PARTS.fullmatch, gaps)))]
        rest = line[listed[-1].end() :]
        opening = ", ".join(span[span.lastindex or 0] for span in listed) + "%" * rest.startswith("%")
    elif word := first_word(line):
        opening, rest = re.sub(r"(?: and| or)?[ (,;-]*$", "", line[: word.start()]), line[word.start() - 1 :]
        if not re.search(r"[\d\\^π]", opening):
            return None
        if re.fullmatch(r"-?[\d.]+", opening):
            return stated_number(line)  # which knows "3 million"
    else:
        return tidy(line)
    if re.search(r"(?<!\^)\d|[$\\]", _GLOSS.split(rest)[0]):
        raise Unclear  # "$f(2)$ is $4$" opens with no result
    return tidy(opening)


def concluded_expression(sentence: str) -> str | None:
    """Read the one expression or number of a closing sentence, or the one that it says the result is."""
    spans, prose = list(_SPAN.finditer(sentence)), _SPAN.sub("x", sentence)
    if DOUBT.search(prose) or not first_word(prose) or (len(spans) == 1 and _CONDITION.search(prose)):
        return None
    if not spans or re.search(r" is [-\d.,]+$", prose):
        return stated_number(prose, in_prose=True)
    told = [span for span in spans if _TELLS.search(sentence[max(0, span.start() - 12) : span.start()])] or spans
    return stated_expression(sentence[told[0].start() :]) if len(told) == 1 and not re.search(r"\d", prose) else None


def on_one_line(text: str) -> str:
    """Join the lines of each displayed formula, so that it stays within its sentence."""
    return _SPAN.sub(lambda span: span[0].replace("\n", " "), text)


def _braced(text: str) -> str:
    depth = 0
    for brace in _BRACE.finditer(text):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[1 : brace.start()]
    raise Unclear  # cut off inside the box


def first_word(text: str) -> re.Match[str] | None:
    """Find where prose begins."""
    return _PROSE_WORD.search(_COMMAND.sub(lambda command: "~" * len(command[0]), text))
