"""A review, whose answer is a list of findings."""

from collections.abc import Sequence
from textwrap import indent

from msgspec import to_builtins

from folkmoot.core import InputError, Reply, Verdict
from folkmoot.engine import Discussion, Ending, Expect, Seat, as_data, method
from folkmoot.parts import (
    Check,
    Finding,
    merge_findings,
    own_orders,
    pool_findings,
    read_checks,
    read_findings,
    type_of,
)

_REVIEW = "Review this with care, and list your findings, the most important first."
_FINDINGS = Expect(
    read_findings,
    'Start each finding on a new line with "- ", and say in a sentence or two what is wrong and where. '
    'If nothing is wrong, write "No findings".',
)
_CHECK = "Reviewers made the findings above. Check each one against the material."
_HOW_TO_CHECK = (
    "Write one line for each finding: the word Finding, its number and a colon, then `agree`, or `disagree` and "
    "your reason, or `same as` and the number of an earlier finding that makes the same point."
)


@method
async def review(d: Discussion) -> Verdict:
    """All review alone, then check each other's findings; the answer is one merged list.

    Each finding has its backers and objections, and one that a single member saw is kept and marked.
    The confidence is the mean share of members behind a finding. Source: folkmoot's own.
    """
    if not type_of(d.question).free_text:
        raise InputError("review answers with a list of findings. Leave out the answer type, choices and fields.")
    reviews = await d.together(lambda seat: d.ask(seat, _REVIEW, step="review", expect=_FINDINGS))
    found = {reply.member: reply.value for reply in reviews if reply.value is not None}
    if not found:
        return d.verdict([])
    findings = pool_findings(found)
    is_disputed = any(len(finding.found_by) < len(d.seats) for finding in findings)
    checks = await _check(d.within("round 1", round=1), findings) if is_disputed else {}
    findings = merge_findings(findings, checks, absent=len(d.failed))
    present = {seat.name for seat in d.seats}  # one that failed might have taken its finding back
    backing = [len(present.intersection(finding.backers)) for finding in findings] or [len(found)]
    text = _write(findings, len(reviews))
    verdict = d.verdict([], text, stop="findings checked" if checks else "findings unchecked")
    verdict.reply, verdict.details = text, {"findings": to_builtins(findings)}
    verdict.confidence, verdict.confidence_kind = sum(backing) / len(backing) / len(reviews), "backing"
    return verdict


async def _check(d: Discussion, findings: Sequence[Finding]) -> dict[str, dict[int, Check]]:
    """Return each member's checks. It sees the findings in an order of its own, and they come back in ours."""
    orders, expect = own_orders(d, len(findings)), _checks(len(findings))

    async def check(seat: Seat) -> Reply:
        shown = (f"Finding {n}: {as_data(findings[index].text)}" for n, index in enumerate(orders[seat.index], 1))
        return await d.ask(seat, "\n\n".join([*shown, _CHECK]), step="check", expect=expect)

    def renumbered(reply: Reply) -> dict[int, Check]:
        ours = [0, *(index + 1 for index in orders[reply.seat])]
        return {ours[number]: made._replace(repeats=ours[made.repeats]) for number, made in reply.value.items()}

    replies = await d.together(check)
    if unread := [reply.member for reply in replies if not (reply.value or reply.error)]:
        d.note(f"The checks of {', '.join(unread)} could not be read, so they back only their own findings.")
    return {reply.member: renumbered(reply) for reply in replies if reply.value}


def _checks(findings: int) -> Expect:
    def line(number: int) -> str:
        repeat = "".join(f' | "same as {earlier}"' for earlier in range(1, number))
        return rf'("agree" | "disagree, " [^\n]{{1,160}}{repeat})'

    grammar = line(1) + "".join(rf' "\nFinding {number}: " {line(number)}' for number in range(2, findings + 1))
    return Expect(lambda text: read_checks(text, findings), _HOW_TO_CHECK, Ending("Finding 1", grammar, alone=True))


def _write(findings: Sequence[Finding], members: int) -> str:
    written = []
    for number, finding in enumerate(findings, 1):
        lone = "; only one member saw it" if finding.lone and members > 1 else ""
        lines = [
            finding.text,
            *(f"Also put as: {wording}" for wording in finding.wordings),
            f"[backed by {len(finding.backers)} of {members}{lone}]",
            *(f"Objection from {o.member}: {o.reason or 'no reason given'}" for o in finding.objections),
        ]
        written.append(f"{number}. " + indent("\n".join(lines), "   ").lstrip())
    return "\n".join(written) or "No findings."
