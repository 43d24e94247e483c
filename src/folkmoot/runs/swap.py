"""Judging a pair in both orders."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from folkmoot import voting
from folkmoot.answers import choice_text, type_of
from folkmoot.core import Answer, Dissent, Form, InputError, Reply, Verdict
from folkmoot.core.account import SWAPPED, is_member
from folkmoot.runs.scoring import is_finished


def mirror_of(form: Form) -> dict[str, str]:
    """Return what each answer turns into when the pair changes places. Other answers, such as a tie, stay."""
    if len(options := type_of(form).options(form)) < 2 or type_of(form).shape is not str:
        raise InputError("Swapping needs a yes-or-no question, or choices whose first two stand for the pair's places.")
    first, second = options[:2]
    return {first: second, second: first}


def orders(form: Form, verdict: Verdict) -> list[list[Reply]]:
    """Return the replies of each order that was asked, with all answers turned to mean the given one."""
    swapped = [reply for reply in verdict.transcript if reply.step.startswith(SWAPPED)]
    if not swapped:
        return [verdict.transcript]
    turned = [replace(r, step=r.step.removeprefix(SWAPPED), answer=_back(form, r.answer)) for r in swapped]
    return [verdict.transcript[: -len(swapped)], turned]


def had_same_members(form: Form, verdict: Verdict) -> bool:
    """If a member failed in one order only, a change of result may be its doing, and not the order's."""
    failed = [{reply.member for reply in replies if reply.error} for replies in orders(form, verdict)]
    return failed[0] == failed[-1]


def across_orders(decided: Sequence[Answer | None], held: Sequence[Answer | None]) -> Answer | None:
    """Return what each order decided. Where they differ, all answers `held` count, and a tie is no answer."""
    if decided[0] == decided[-1]:
        return decided[0]
    (leader, most), (_, next_most), *_ = [*Counter(filter(None, held)).most_common(2), (None, 0), (None, 0)]
    return leader if most > next_most else None


def join_orders(form: Form, given: Verdict, swapped: Verdict) -> Verdict:
    """Return one verdict on both orders."""
    verdict = replace(given, failures=swapped.failures | given.failures, notes=sorted({*given.notes, *swapped.notes}))
    verdict.add(swapped)
    verdict.transcript = given.transcript + [replace(r, step=SWAPPED + r.step) for r in swapped.transcript]
    first_took, second_took = given.model_seconds, swapped.model_seconds
    verdict.model_seconds = None if first_took is None or second_took is None else first_took + second_took
    if unfinished := next((v for v in (given, swapped) if not is_finished(v)), None):
        return replace(
            verdict, status=unfinished.status, stop=unfinished.stop, answer=None, choice=None, confidence=None
        )

    finals = _finals(given) | {f"{member} (swapped)": _back(form, held) for member, held in _finals(swapped).items()}
    failed = {*given.failures, *(f"{member} (swapped)" for member in swapped.failures)}
    # A member that failed backs nothing but still counts, or its failure would raise the confidence.
    backed = [None if member in failed else answer for member, answer in finals.items()]
    decided = given.answer, _back(form, swapped.answer)
    if changed := decided[0] != decided[1]:
        verdict.answer = across_orders(decided, backed)
        verdict.tie = verdict.answer is None and any(backed)
        verdict.reply = given.reply if verdict.answer in (None, given.answer) else swapped.reply
    members = list(finals)
    verdict.status = "no_answer" if verdict.answer is None else "answered"
    verdict.choice = choice_text(form, verdict.answer)
    verdict.confidence = None if verdict.answer is None else backed.count(verdict.answer) / len(backed)
    verdict.confidence_kind = "samples" if given.confidence_kind == "samples" else "agreement"
    verdict.dissent = [
        Dissent(camp.answer, [members[seat] for seat in camp.seats], "", choice_text(form, camp.answer))
        for camp in voting.camps(form, [dict(enumerate(finals.values()))])
        if camp.answer != verdict.answer
    ]
    first, second = given.answers[0], swapped.answers[0]
    readable = [m for m in first if None not in (first[m], second.get(m)) and is_member(m)]
    by_member = {member: first[member] != _back(form, second[member]) for member in readable}
    verdict.details = given.details | {"order_changed": changed, "order_changed_members": by_member}
    return verdict


def _back(form: Form, answer: Answer | None) -> Answer | None:
    return mirror_of(form).get(answer, answer) if isinstance(answer, str) else answer


def _finals(verdict: Verdict) -> dict[str, Answer | None]:
    held: dict[str, Answer | None] = dict.fromkeys(verdict.failures)
    held |= {member: answer for answers in verdict.answers for member, answer in answers.items()}
    return {member: answer for member, answer in held.items() if is_member(member)}
