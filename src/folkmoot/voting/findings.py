"""Merge members' findings, given their checks of each other's."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from folkmoot.answers.findings import Check


class Objection(Struct, frozen=True):
    member: str
    reason: str


class Finding(Struct):
    text: str
    found_by: list[str]
    backers: list[str] = []  # those who found it, and those who agreed on reading it
    objections: list[Objection] = []
    lone: bool = False  # only one member saw it unprompted
    wordings: list[str] = []  # other findings that were merged into this one


def pool(found: Mapping[str, Sequence[str]]) -> list[Finding]:
    """Return each member's findings as one list, with those that match word for word joined."""
    pooled: dict[str, Finding] = {}
    for member, texts in found.items():
        for text in texts:
            finding = pooled.setdefault(" ".join(text.casefold().split()).rstrip("."), Finding(text, []))
            if member not in finding.found_by:
                finding.found_by.append(member)
    return list(pooled.values())


def merge(findings: Sequence[Finding], checks: Mapping[str, Mapping[int, Check]], absent: int = 0) -> list[Finding]:
    """Join what over half of the checkers call the same, and put the best backed first. Nothing is dropped.

    `absent` members failed, and count as checkers that call nothing the same.
    """
    groups = {number: [number] for number in range(1, len(findings) + 1)}
    claims = Counter(
        pair
        for made in checks.values()
        for pair in {tuple(sorted((n, check.repeats))) for n, check in made.items() if check.stance == "repeat"}
    )
    for (first, second), count in sorted(claims.items()):
        if count > (len(checks) + absent) / 2:
            joined = sorted({*groups[first], *groups[second]})
            groups.update(dict.fromkeys(joined, joined))
    merged = [_join(findings, group, checks) for number, group in groups.items() if number == group[0]]
    return sorted(merged, key=lambda f: (len(f.objections) - len(f.backers), -len(f.found_by)))


def _join(findings: Sequence[Finding], group: list[int], checks: Mapping[str, Mapping[int, Check]]) -> Finding:
    first, *rest = (findings[number - 1] for number in group)
    found_by = sorted({member for finding in (first, *rest) for member in finding.found_by})
    backers, objections = list(found_by), []
    for member, made in sorted(checks.items()):
        said = [made[number] for number in group if number in made]
        if objection := next((check for check in said if check.stance == "disagree"), None):
            objections.append(Objection(member, objection.reason))
            backers = [backer for backer in backers if backer != member]  # an author may take a finding back
        elif member not in backers and any(check.stance == "agree" for check in said):
            backers.append(member)
    return Finding(first.text, found_by, backers, objections, len(found_by) == 1, [finding.text for finding in rest])
