"""Every example in the manual runs, prints what the page says, and stays on loopback.

A page's blocks run in order, in one new folder. Words after a block's language say more about it:

    ```python file=mine.py    it is added to that file, for later blocks to use
    ```text output            the command before it prints these lines, but for ids and seconds
    ```text output=model      a real model gave these, so only the label that starts each line is checked
    ```sh skip=WHY            it cannot run here, and is listed in NOT_RUN

A `text`, `json`, `yaml` or `sql` block with no such word is only shown.
Python blocks that follow each other are one program, in which `print(x)  # 42` must print 42.
Every provider, every URL and the default panel lead to the stand-in. A `local/` model becomes the smallest one.
"""

import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pytest
from command import wait_until

import folkmoot as fm
from folkmoot.models import PROVIDERS
from folkmoot.testing import StandIn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_RUN = {
    "README.md": ["install"],
    "cluster.md": ["cluster"],
    "datasets.md": ["download"],
    "metrics.md": ["install"],
    "server.md": ["docker"],
    "tutorial.md": ["install"],
}
SERVED = "127.0.0.1:8400"
SMALLEST = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
LOCAL = re.compile(r"\blocal/[\w./:-]+")
VARIES = re.compile(r"\b[0-9a-f]{12}\b|\b[\d.]+ m?s\b")
RUNS, SHOWN = {"python", "sh", "toml"}, {"text", "json", "csv", "yaml", "sql"}


class Block(NamedTuple):
    language: str
    marks: dict
    code: str


def blocks(page):
    found = re.findall(r"^```(\w*)(.*)\n((?s:.*?))^```$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [Block(language, dict(re.findall(r"(\w+)=?(\S*)", words)), code) for language, words, code in found]


def examples(page):
    return [one for one in blocks(page) if "skip" not in one.marks and (one.language in RUNS or one.marks)]


def supply_files(folder):
    """What the pages suppose that the reader has."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copy(ROOT / "examples/questions.csv", folder)
    shutil.copy(ROOT / "examples/tickets.csv", folder)
    for name, numbers in (("known.csv", range(100)), ("new.csv", range(100, 110))):
        (folder / name).write_text("question,answer\n" + "".join(f"What is {n} + 7?,{n + 7}\n" for n in numbers))
    (folder / "pairs.csv").write_text("task,first,second\nGreet me.,Hello!,Go away.\nName a tree.,Moss,Oak\n")
    (folder / "essays.csv").write_text("text\nThe wall fell on 9 November 1989.\n")
    (folder / "contract.txt").write_text("Either party may end this contract with 30 days' notice.\n")
    (folder / "bin").mkdir()
    for name, command in (("folkmoot", f'"{sys.executable}" -m folkmoot "$@"'), ("git", "echo '+x = 1 / 0'")):
        (folder / "bin" / name).write_text(f"#!/bin/sh\nexec {command}\n")
        (folder / "bin" / name).chmod(0o755)


class Reader:
    """Someone who follows one page."""

    def __init__(self, folder, standin, cleanup):
        self.folder, self.standin, self.cleanup = folder, standin, cleanup
        self.served, self.printed = standin.url.split("/")[2], ""
        supply_files(folder)
        fm.Panel([standin.spec(name) for name in "abc"]).save("default")
        self.variables = os.environ | {"ACME_API_KEY": "sk-acme-0123456789", "COLUMNS": "120"}
        self.variables["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        for name, provider in PROVIDERS.items():
            self.variables |= {f"{name.upper()}_BASE_URL": standin.url, provider.key_variable: "sk-0123456789"}

    def close_the_way_out(self):
        """Whatever is not addressed to loopback goes to the stand-in as its proxy, which refuses it."""
        self.variables = {name: value for name, value in self.variables.items() if not name.lower().endswith("_proxy")}
        proxy = self.standin.url.removesuffix("/v1")
        self.variables |= {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1", "HF_HUB_OFFLINE": "1"}

    def follow(self, block):
        code = re.sub(rf"https?://(?!{SERVED})[\w.:-]+/v1", self.standin.url, block.code)
        code = LOCAL.sub(SMALLEST, code.replace(SERVED, self.served))
        if "file" in block.marks:
            self.save(block.marks["file"], code)
        elif "output" in block.marks:
            self.compare(block)
        elif block.language == "python":
            printed = self.run(sys.executable, "-c", code).stdout.splitlines()
            assert in_order(re.findall(r"print\(.*  # (.*)", code), printed), (code, printed)
        else:
            assert block.language == "sh", f"This block needs file=NAME:\n{code}"
            before, *serve = re.split(r"^(?=folkmoot serve)", code, flags=re.MULTILINE)
            done = self.run("bash", "-eo", "pipefail", "-c", before)
            self.printed = done.stderr + done.stdout
            for line in serve:
                self.serve(line)

    def save(self, name, code):
        with (self.folder / name).open("a", encoding="utf-8") as file:
            file.write(code)
        if name.endswith(".toml"):
            tomllib.loads(code)
        if name == "pyproject.toml":  # as if the package were installed; `python -m` finds it in the folder
            (package := self.folder / "mine-1.dist-info").mkdir()
            (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
            (package / "entry_points.txt").write_text(code.replace("project.entry-points.", "").replace('"', ""))

    def run(self, *command):
        settings = {"cwd": self.folder, "env": self.variables, "stdin": subprocess.DEVNULL, "timeout": 600}
        done = subprocess.run(command, capture_output=True, text=True, **settings)
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
        return done

    def serve(self, line):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = ["bash", "-c", f"exec {line.partition('#')[0].strip()} --port {port}"]
        log = self.cleanup.enter_context((self.folder / f"{port}.log").open("w+"))
        server = subprocess.Popen(command, cwd=self.folder, env=self.variables, stdout=log, stderr=log)
        self.cleanup.enter_context(server)
        self.cleanup.callback(server.terminate)
        self.served = f"127.0.0.1:{port}"
        wait_until(lambda: server.poll() is not None or self.served in Path(log.name).read_text())
        assert server.poll() is None, Path(log.name).read_text()

    def compare(self, block):
        shown, printed = (VARIES.sub("", text) for text in (block.code, self.printed))
        if block.marks["output"] == "model":
            shown, printed = (re.findall(r"^[A-Z][a-z]+(?=  |:)", text, re.MULTILINE) for text in (shown, printed))
            assert shown and set(shown) <= set(printed), self.printed
        else:
            shown, printed = ([line.split() for line in text.splitlines()] for text in (shown, printed))
            assert in_order([line for line in shown if line not in ([], ["…"])], printed), self.printed


def in_order(wanted, found):
    rest = iter(found)
    return all(one in rest for one in wanted)


def needs_the_engine(page):
    return any(LOCAL.search(block.code) for block in examples(page))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.embedded] * needs_the_engine(page))
        for page in PAGES
        if examples(page)
    ],
)
def test_examples_run_and_print_what_the_page_says(page, tmp_path):
    agree = 0.97 if page.name == "fitting.md" else 0.3  # its error rate needs members that are mostly right
    with StandIn(agree=agree) as standin, ExitStack() as cleanup:
        reader = Reader(tmp_path, standin, cleanup)
        if not needs_the_engine(page):  # which may have to fetch its model
            reader.close_the_way_out()
        for is_program, group in groupby(examples(page), lambda block: block[:2] == ("python", {})):
            for block in [Block("python", {}, "\n".join(one.code for one in group))] if is_program else group:
                reader.follow(block)


def test_the_blocks_that_do_not_run_are_those_listed():
    skipped = {page.name: [block.marks["skip"] for block in blocks(page) if "skip" in block.marks] for page in PAGES}
    assert {name: reasons for name, reasons in skipped.items() if reasons} == NOT_RUN
    assert [page.name for page in PAGES for block in blocks(page) if block.language not in RUNS | SHOWN] == []


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts/reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "Run python scripts/reference.py"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8"))
    targets = [(page.parent / name if name else page, anchor) for name, anchor in links]
    assert [
        (to.name, anchor) for to, anchor in targets if not to.exists() or (anchor and anchor not in anchors(to))
    ] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text(encoding="utf-8")] == []
