"""Measure one local model's answers, wait and memory, with one seat and no discussion. Linux only.

    python benchmarks/local_models.py HuggingFaceTB/SmolLM2-360M-Instruct --gsm8k test.jsonl -n 6

`test.jsonl` is the test split of GSM8K (github.com/openai/grade-school-math).
"""

import argparse
import asyncio
import json
import os
import random
import time
from pathlib import Path

from folkmoot.answers import ending, how_to_end, read_answer, same_answer
from folkmoot.core import Question, Request, user
from folkmoot.models.local import LocalModel

# An answer is right if it holds the word.
EVERYDAY = {
    "What is the capital of Australia?": "canberra",
    "Who wrote Frankenstein?": "shelley",
    "Which planet is closest to the Sun?": "mercury",
    "How many minutes are in two and a half hours?": "150",
    "What is the chemical symbol for sodium?": "na",
    "How do you say thank you in German?": "danke",
    "What is 15% of 80?": "12",
    "Which day comes two days after Saturday?": "monday",
}
# These have no single right answer, so they are printed to be read.
OPEN = ("Why is the sky blue?", "Write a haiku about rain.")


def engine_usage():
    """Return the CPU seconds and peak resident megabytes of the engine, this process's only child."""
    (pid,) = " ".join(file.read_text() for file in Path("/proc/self/task").glob("*/children")).split()
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"), int(peak) / 1024


async def measure(model, title, cases, show):
    """Ask each (question, judge) once, and print a line of totals."""
    began, (cpu_before, _) = time.monotonic(), engine_usage()
    right = unread = tokens = 0
    for seed, (question, judge) in enumerate(cases):
        steps = "Work it out step by step. " if question.answer_type == "number" else ""
        messages = [user(f"{question.text}\n\n{steps}{how_to_end(question)}")]
        request = Request(messages=messages, max_tokens=model.max_tokens, ending=ending(question), seed=seed)
        reply = await model.complete(request)
        answer = read_answer(question, reply.text)
        unread += answer is None
        right += bool(answer and judge and judge(answer))
        tokens += reply.output_tokens
        if show or not judge:
            print(f"  {question.text[:50]!r}: {reply.text!r} -> {answer!r}", flush=True)
    wall, cpu = time.monotonic() - began, engine_usage()[0] - cpu_before
    score = f"{right}/{len(cases)} right, " if cases[0][1] else ""
    print(
        f"{title}: {score}{unread} unread; a reply takes {tokens / len(cases):.0f} tokens, {wall / len(cases):.1f} s,"
        f" {cpu / len(cases):.1f} CPU s; {tokens / wall:.1f} tokens/s with prompt reading",
        flush=True,
    )


def gsm8k_case(line):
    row = json.loads(line)
    question = Question(text=row["question"], answer_type="number")
    reference = row["answer"].rpartition("####")[2].strip().replace(",", "")
    return question, lambda answer: same_answer(question, answer, reference)


def everyday_case(text, word):
    return Question(
        text=text
    ), lambda answer: word in "".join(c if c.isalnum() else " " for c in answer.lower()).split()


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source")
    parser.add_argument("--gsm8k", type=Path)
    parser.add_argument("-n", type=int, default=6, help="GSM8K questions, drawn with a fixed seed")
    parser.add_argument("--show", action="store_true", help="print every reply")
    options = parser.parse_args()

    model = LocalModel(options.source)
    await model.identify()
    began = time.monotonic()
    await model.end_tokens()
    print(f"start: {time.monotonic() - began:.1f} s")
    await measure(model, "everyday", [everyday_case(*case) for case in EVERYDAY.items()], options.show)
    await measure(model, "open", [(Question(text=text), None) for text in OPEN], options.show)
    if options.gsm8k:
        lines = random.Random(0).sample(options.gsm8k.read_text().splitlines(), options.n)
        await measure(model, "GSM8K", [gsm8k_case(line) for line in lines], options.show)
    print(f"peak memory: {engine_usage()[1]:.0f} MB; load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    asyncio.run(main())
