"""Fitted panels on recorded replies: fit on half of a task's questions, and score on the other half.

    python benchmarks/fitted.py RECORDED --results results.jsonl [--chart docs/frontier.png]

RECORDED has a folder for each task (questions.jsonl.gz, replies/, prices.csv) and samples/. Measurements are added
to the results file as they finish, and the same command resumes. Every split sees the same replies again, so the
reading and comparing of answers is remembered between splits, except where fitting is timed.
"""

import argparse
import json
import math
import random
import time
from contextlib import suppress
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import fmean, geometric_mean
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

import folkmoot as fm
from folkmoot import voting
from folkmoot.answers import is_correct, numeric, read_answer, texts
from folkmoot.datasets import Layout, load
from folkmoot.fitting.guarantee import bar_for
from folkmoot.models import open_models
from folkmoot.report.export import picture
from folkmoot.report.frontier import frontier_chart

TASKS = ("gsm8k", "math-l5", "cruxeval-o", "mmlu-pro", "medqa")
SAMPLED = ("aime2024", "aime2025", "gpqa-diamond", "math500")
ERROR_RATES = (0.05, 0.1, 0.2)
CURVE = (100, 300, 1000)
BLIND = "no references, against plain vote"
Panel = partial(fm.Panel, store=":memory:")


def recorded(folder):
    items = list(load(folder / "questions.jsonl.gz", Layout(ids_only=True)))
    return items, [model for _, model in open_models([fm.Member(f"replay/*@{folder}")])]


def column(rows, name):
    return np.array([row[name] or 0 for row in rows], float)


class Task:
    """A task's questions, and what each member, a plain vote and a cascade make of every one."""

    def __init__(self, folder):
        self.items, self.models = recorded(folder)
        replies = {}

        async def noted_vote(d):
            replies[d.question.id] = [(r.answer, r.cost_usd) for r in (await d.open()).latest.values()]
            return await fm.vote(d)

        self.vote = column(Panel(self.models, noted_vote).run(self.items), "correct")
        said = [replies[item.question.id] for item in self.items]
        pairs = list(zip(self.items, ([answer for answer, _ in row] for row in said), strict=True))
        self.costs = np.array([[cost for _, cost in row] for row in said])
        self.right = np.array([[is_correct(i.question, a, i.reference) for a in row] for i, row in pairs], float)
        self.camps = [[c.seats for c in voting.camps(i.question, [dict(enumerate(row))])] for i, row in pairs]
        self.unanimous = np.array([[len(seats) for seats in camps] == [len(self.models)] for camps in self.camps])
        self.by_cost = np.argsort(self.costs.mean(axis=0))
        self.cascade = Panel([self.models[m] for m in self.by_cost], "cascade").run(self.items)

    def halves(self, seed):
        rows = random.Random(seed).sample(range(len(self.items)), len(self.items))
        return rows[: len(rows) // 2], rows[len(rows) // 2 :]

    def fit(self, rows, members=None, references=True, **options):
        items = [self.items[row] if references else replace(self.items[row], reference=None) for row in rows]
        return Panel(self.models if members is None else [self.models[m] for m in members]).fit(items, **options)

    def run(self, panel, rows):
        return panel.run([self.items[row] for row in rows])

    def best_of(self, members, rows):
        return max(members, key=lambda m: (self.right[rows, m].mean(), -self.costs[rows, m].mean()))

    def against(self, member, rows, right, cost):
        rival = self.right[rows, member]
        error = float((right - rival).std() / math.sqrt(len(rows)))
        ratio = cost.mean() / self.costs[rows, member].mean()
        return {"accuracy": right.mean(), "rival": rival.mean(), "error": error, "cost": ratio}

    def score(self, panel, member, rows):
        table, outlook = self.run(panel, rows), panel.policy.outlook
        right, cost, confidence = (column(table, name) for name in ("correct", "cost_usd", "confidence"))
        scores = self.against(member, rows, right, cost)
        bins = np.minimum(confidence * 10, 9).astype(int)
        scores["bins"] = [np.bincount(bins, values, 10).tolist() for values in (right - confidence, None)]
        if outlook.accuracy:
            scores["covered"] = bool(outlook.accuracy.low <= right.mean() <= outlook.accuracy.high)
            scores["cost covered"] = bool(outlook.cost.low <= cost.mean() <= outlook.cost.high)
            scores["max error"] = [self.declining(panel, rate, rows, right, confidence) for rate in ERROR_RATES]
        return scores

    def declining(self, panel, rate, rows, right, confidence):
        """Apply the bar that --max-error sets. Where it is refused, nothing is answered."""
        answered = np.zeros(len(rows), bool)
        with suppress(fm.InputError):
            answered = confidence >= bar_for(panel.policy, rate).confidence
        agreed = self.unanimous[rows]
        agreement_holds = (1 - self.vote[rows])[agreed].sum() <= rate * agreed.sum()
        holds = bool((1 - right)[answered].sum() <= rate * answered.sum())
        return {"holds": holds, "answered": answered.mean(), "unanimous": agreed.mean() * agreement_holds}

    def weighted_vote(self, seen, rows):
        accuracy = (self.right[seen].sum(axis=0) + 1) / (len(seen) + 2)
        options = len(self.items[0].question.choices) or 10
        weights = np.maximum(np.log((options - 1) * accuracy / (1 - accuracy)), 0)
        winners = [max(self.camps[row], key=lambda seats: weights[seats].sum(), default=[0])[0] for row in rows]
        return self.right[rows, winners]

    def measure(self, seed, in_full):
        seen, rows = self.halves(seed)
        best, cheap = self.best_of(self.by_cost, seen), self.fit(seen)
        found = {"cheap": self.score(cheap, best, rows)}
        compare, everyone = partial(self.against, best, rows), self.costs[rows].sum(axis=1)
        spend = found["cheap"]["cost"] * self.costs[rows, best].mean()
        affordable = [m for m in self.by_cost if self.costs[rows, m].mean() <= spend] or self.by_cost[:1]
        singles = {"best single at that cost": self.best_of(affordable, seen)}
        singles["best single in hindsight"] = self.best_of(self.by_cost, rows)
        found |= {name: compare(self.right[rows, m], self.costs[rows, m]) for name, m in singles.items()}
        found["plain vote"] = compare(self.vote[rows], everyone)
        found["weighted vote"] = compare(self.weighted_vote(seen, rows), everyone)
        found["two-agree cascade"] = compare(*(column(self.cascade, name)[rows] for name in ("correct", "cost_usd")))
        found["ceiling"] = compare(self.right[rows].max(axis=1), everyone)
        if in_full:
            found["best"] = self.score(cheap.for_goal("best"), best, rows)
            found["router"] = self.score(cheap.for_goal("cheap", routed=True), best, rows)
        return found

    def variants(self, seed):
        seen, rows = self.halves(seed)
        half = self.by_cost[: len(self.models) // 2]
        found = {"cheaper half, best": self.score(self.fit(seen, half, goal="best"), self.best_of(half, seen), rows)}
        blind = self.score(self.fit(seen, references=False), self.best_of(self.by_cost, seen), rows)
        found[BLIND] = blind | {"rival": self.vote[rows].mean()}
        for size in (size for size in CURVE if size <= len(seen)):
            own_best = self.best_of(self.by_cost, seen[:size])
            found[f"cheap from {size}"] = self.score(self.fit(seen[:size]), own_best, rows)
        return found


def sampling(folder):
    items, models = recorded(folder)
    found = []
    for model in models:
        full, early = (Panel([model] * 40, "vote").run(items), Panel([model], "adaptive").run(items))
        found.append([column(table, name).mean() for table in (full, early) for name in ("correct", "calls")])
    return np.mean(found, axis=0).tolist()


def timing(folder):
    began = time.process_time()
    Panel(f"replay/*@{folder}").fit(folder / "questions.jsonl.gz")
    return time.process_time() - began


def table(title, header, rows):
    print(f"\n{title}\n", *(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), sep="\n")


def mean(splits, name):
    return fmean(split[name] for split in splits)


def comparison(name, by_task):
    gains = [100 * (mean(s, "accuracy") - mean(s, "rival")) for s in by_task]
    fewer = [1 - (1 - mean(s, "accuracy")) / (1 - mean(s, "rival")) for s in by_task]
    costs = [geometric_mean(split["cost"] for split in splits) for splits in by_task]
    cells = [f"{gain:+.1f}, {cost:.2f}x" for gain, cost in zip(gains, costs, strict=True)]
    overall = f"{fmean(gains):+.2f}, {geometric_mean(costs):.2f}x"
    return [name, str(len(by_task[0])), *cells, overall, f"{-fmean(fewer):+.1%}"]


def trust(name, by_task):
    everything = [split for splits in by_task for split in splits]
    pooled = [np.sum([split["bins"] for split in splits], axis=0) for splits in by_task]
    alone = fmean(np.abs(split["bins"][0]).sum() / sum(split["bins"][1]) for split in everything)
    errors = ", ".join(f"{np.abs(gaps).sum() / counts.sum():.3f}" for gaps, counts in pooled)
    return [name, errors, f"{alone:.3f}", *(f"{mean(everything, key):.0%}" for key in ("covered", "cost covered"))]


def declining(name, at, by_task):
    tried = [[split["max error"][at] for split in splits] for splits in by_task]
    everything = [one for task in tried for one in task]
    offered = [one for one in everything if one["answered"]]
    shares = [f"{mean(task, 'answered'):.0%} / {mean(task, 'unanimous'):.0%}" for task in [*tried, everything]]
    return [name, f"{ERROR_RATES[at]:g}", f"{sum(one['holds'] for one in offered)} of {len(offered)}", *shares]


def report(results):
    arms = {}
    for key, found in results.items():
        task, seed, *_ = key.split("/")
        for name, scores in found.items() if seed.isdigit() else ():
            arms.setdefault(name, {}).setdefault(task, []).append(scores)
    whole = {name: list(tasks.values()) for name, tasks in arms.items() if len(tasks) == len(TASKS)}
    header = ["", "splits", *TASKS, "mean", "errors"]
    table("Points and cost against the best member", header, [comparison(*arm) for arm in whole.items()])
    for name in arms.keys() - whole.keys():
        print(f"On {', '.join(arms[name])} only:", *comparison(name, list(arms[name].values()))[:-2])
    print("Best member:", *(f"{mean(splits, 'rival'):.1%}" for splits in whole["cheap"]))
    print("One standard error of `best`, in points:", *(f"{100 * mean(s, 'error'):.1f}" for s in whole["best"]))
    header = ["goal", "calibration error by task", "within one split", "accuracy in range", "cost in range"]
    table("Confidence and forecast", header, [trust(goal, whole[goal]) for goal in ("cheap", "best")])
    blind = [np.sum([split["bins"] for split in splits], axis=0) for splits in whole[BLIND]]
    print("With no references, confidence less accuracy:", *(f"{-gaps.sum() / n.sum():+.2f}" for gaps, n in blind))
    rows = [declining(goal, at, whole[goal]) for goal in ("cheap", "best") for at in range(len(ERROR_RATES))]
    table("--max-error: share answered / by unanimity", ["goal", "rate", "held", *TASKS, "mean"], rows)
    sampled = {task: results[f"{task}/samples"] for task in SAMPLED}
    sampled["mean"] = np.mean(list(sampled.values()), axis=0)
    rows = [[task, f"{a:.2%}", f"{b:.2%}", f"{m:.1f}", f"{n / m:.1f}x"] for task, (a, n, b, m) in sampled.items()]
    table("Adaptive self-consistency", ["", "40 samples", "adaptive", "samples", "fewer"], rows)
    print(f"\nFitting all of mmlu-pro took {results['mmlu-pro/timing']:.1f} s of CPU.")


def draw(outlooks, path):
    charts = (frontier_chart(outlook, name, "--goal cheap").markup(480) for name, outlook in outlooks.items())
    cells = "".join(f'<g transform="translate({n % 3 * 512} {n // 3 * 420})">{svg}</g>' for n, svg in enumerate(charts))
    sheet = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1536 840" width="640" height="350">'
    path.write_bytes(picture(f'{sheet}<rect width="1536" height="840" fill="white"/>{cells}</svg>', path.suffix))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recorded", type=Path)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--full-splits", type=int, default=5, help="those that measure more than the goal `cheap`")
    parser.add_argument("--chart", type=Path, help="draw the frontiers of the first split")
    options = parser.parse_args()
    options.results.touch()
    results = dict(map(json.loads, options.results.read_text().splitlines()))
    task = cache(lambda name: Task(options.recorded / name))

    def once(key, measure):
        if key not in results:
            results[key] = measure()
            with options.results.open("a") as file:
                print(json.dumps([key, results[key]]), file=file)

    once("mmlu-pro/timing", lambda: timing(options.recorded / "mmlu-pro"))
    with (
        patch("folkmoot.engine.expect.read_answer", cache(read_answer)),
        patch.object(texts, "same_text", cache(texts.same_text)),
        patch.object(numeric, "_accepts", cache(numeric._accepts)),
    ):
        for seed, name in product(range(options.full_splits), TASKS):
            once(f"{name}/{seed}", lambda n=name, s=seed: task(n).measure(s, in_full=True))
        if options.chart:
            draw({name: task(name).fit(task(name).halves(0)[0]).policy.outlook for name in TASKS}, options.chart)
        for name in SAMPLED:
            once(f"{name}/samples", lambda name=name: sampling(options.recorded / "samples" / name))
        for seed, name in product(range(options.full_splits), TASKS):
            once(f"{name}/{seed}/variants", lambda n=name, s=seed: task(n).variants(s))
        for seed, name in product(range(options.full_splits, options.splits), TASKS):
            once(f"{name}/{seed}", lambda n=name, s=seed: task(n).measure(s, in_full=False))
    report(results)


if __name__ == "__main__":
    main()
