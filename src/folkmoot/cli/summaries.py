"""The closing summary of a run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from folkmoot.cli.terminal import percent
from folkmoot.core import count, dollars
from folkmoot.core.account import describe_usage, short_names
from folkmoot.core.text import columns, one_line
from folkmoot.panel import Summary
from folkmoot.stats.confusion import Confusion, LabelScore

_WIDEST_TABLE = 12
_WORST_CONFUSIONS = 10


def describe_summary(summary: Summary) -> str:
    return "\n\n".join([columns(_facts(summary)), *_label_tables(summary)])


def describe_experiment(summary: Summary, outputs: Sequence[Path]) -> str:
    alone = f"{dollars(summary.usage.cost_usd)}; {count(summary.usage.calls, 'call')}"
    facts = [
        ("Spent now", describe_usage(summary.paid or summary.usage, summary.seconds)),
        ("Unshared", f"{alone}, had each arm paid alone"),
        *_troubles(summary, "verdict", short_names(summary.left_out)),
    ]
    if outputs:
        facts.append(("Wrote", f"{outputs[0]}" + (f" and {len(outputs) - 1:,} more" if outputs[1:] else "")))
    return columns([*facts, ("Run", f"folkmoot report {summary.run}")])


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    statuses = ", ".join(f"{n:,} {status.replace('_', ' ')}" for status, n in summary.statuses.most_common())
    yield "Questions", f"{summary.done:,}: {statuses}"
    yield "Cost", describe_usage(summary.usage, summary.seconds)
    if summary.paid and summary.paid.calls != summary.usage.calls:
        yield (
            "Spent now",
            f"{dollars(summary.paid.cost_usd)} on {count(summary.paid.calls, 'call')}; others were reused",
        )
    if summary.declined.of:
        right = summary.accuracy_of_answers
        rest = f"; of the answers given, {percent(right.value)} were right" if right.of else ""
        yield "Declined", f"{percent(summary.declined.value)}{rest}"
    if summary.seldom_given:
        yield "Seldom given", summary.seldom_given
    if summary.unassured:
        yield "Not assured", summary.unassured
    names = short_names([*summary.members, *summary.left_out, *summary.member_order_changed])
    if summary.accuracy.of:
        yield from _accuracy(summary, names)
    if (unsure := summary.unsure_accuracy).of:
        right_ones = f"{percent(unsure.value)} right ({unsure.count:,.0f} of {unsure.of:,})"
        yield "Unsure rows", f"{right_ones}. They were picked as hard, so the other scores leave them out"
    if (unanimous := summary.unanimous).of:
        asked = "questions" if unanimous.of == summary.done else count(unanimous.of, "question")
        shares = f"{percent(unanimous.value)} of {asked} and any two on {percent(summary.pair_agreement.value)}"
        yield "Agreement", f"before any talk, all agreed on {shares}"
    if (pairs := summary.order_changed).of:
        yield "Order", f"changed the result on {percent(pairs.value)} of {count(pairs.of, 'pair')}"
        for member, share in summary.member_order_changed.items():
            of = "" if share.of == pairs.of else f" of the {share.of:,} that it answered in both orders"
            yield "Order", f"changed the answer of {names[member]} on {percent(share.value)}{of}"
    yield from _troubles(summary, "question", names)
    yield "Run", f"folkmoot show {summary.run}"


def _troubles(summary: Summary, unit: str, names: dict[str, str]) -> Iterator[tuple[str, str]]:
    for member, times in summary.left_out.items():
        yield "Left out", f"{names[member]}, from {count(times, unit)}: {summary.reasons[member]}"
    for note, times in summary.notes.items():
        yield "Note", f"{note} ({count(times, unit)})"


def _accuracy(summary: Summary, names: dict[str, str]) -> Iterator[tuple[str, str]]:
    accuracy, beside = summary.accuracy, summary.beside
    unscored = {"unfinished": summary.unfinished, "picked as unsure": summary.unsure_accuracy.of}
    unscored["with no reference"] = summary.done - accuracy.of - sum(unscored.values())
    left_out = " and ".join(f"{n:,} {why}" for why, n in unscored.items() if n)
    share = f"{percent(accuracy.value)} ({accuracy.count:,.0f} of {accuracy.of:,})"
    yield "Accuracy", f"{share}, leaving out {left_out}" if left_out else share
    for name, field in summary.field_accuracy.items():
        of = "" if field.of == accuracy.of else f", on {count(field.of, 'question')}"
        yield "Field", f"{percent(field.value)} {name}{of}"
    together = {member: pair for member, pair in beside.items() if not pair.apart}
    panel = next((pair.panel for pair in together.values()), accuracy)
    if panel.of < accuracy.of:
        on = f"the {count(panel.of, 'question')} that it and the members below all answered"
        yield "Compared", f"{percent(panel.value)} the panel, on {on}"
    for member, pair in together.items():
        yield "Alone", f"{percent(pair.member.value)} {names[member]}"
    for member, pair in beside.items():
        if pair.apart:
            on = f"the panel's {percent(pair.panel.value)} on the {count(pair.panel.of, 'question')} that both answered"
            yield "Apart", f"{percent(pair.member.value)} {names[member]}, against {on}"


def _label_tables(summary: Summary) -> Iterator[str]:
    for field in dict.fromkeys(field for field, _ in summary.confusions):
        parts = {label: confusion for (name, label), confusion in summary.confusions.items() if name == field}
        head = [field or "label", "precision", "recall", "references"]
        if "" in parts:
            scores = [[label, *_cells(score)] for label, score in parts[""].scores().items()]
            yield f"{columns([head, *scores])}\nCohen's kappa: {_kappa(parts[''])}"
            yield _confusion_table(parts[""])
        else:
            used = {label: part for label, part in parts.items() if "yes" in part.scores()}
            rows = [
                [label, *_cells(part.scores()["yes"]), part.counts["yes", "no"], part.counts["no", "yes"], _kappa(part)]
                for label, part in used.items()
            ]
            yield columns([[*head, "missed", "wrongly given", "kappa"], *rows])


def _confusion_table(confusion: Confusion) -> str:
    labels: list[str | None] = [*confusion.scores()]
    if len(labels) > _WIDEST_TABLE:
        mistakes = [(wanted, given, n) for (wanted, given), n in confusion.counts.most_common() if wanted != given]
        rows = [(wanted, given or "(none)", n) for wanted, given, n in mistakes[:_WORST_CONFUSIONS]]
        return columns([("reference", "most often taken for", "times"), *rows])
    given = labels + [None] * any(answer is None for _, answer in confusion.counts)
    head = ["reference \\ answer", *(one_line(label or "(none)", 16) for label in given)]
    return columns(
        [head, *([label, *(confusion.counts[label, answer] for answer in given)] for label in labels if label)]
    )


def _cells(score: LabelScore) -> list[str]:
    return [percent(score.precision), percent(score.recall), f"{score.support:,}"]


def _kappa(confusion: Confusion) -> str:
    kappa = confusion.kappa()
    return "-" if kappa is None else f"{kappa:.3f}"
