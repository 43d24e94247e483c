"""The real command on a pseudo-terminal: who is silent, Enter, and Ctrl-C."""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
from command import members, read_rows, start, sums, wait_until

from folkmoot.testing import StandIn

pty = pytest.importorskip("pty")

# Takes the terminal as a shell's job has it, and tells of silence sooner.
COMMAND = """
import fcntl, termios
from folkmoot.cli.app import main
from folkmoot.engine import watch
fcntl.ioctl(2, termios.TIOCSCTTY, 0)
watch.SILENT_SECONDS, watch._TICK_SECONDS = 0.2, 0.05
main()
"""


class Terminal:
    def __init__(self, keyboard, process):
        self.keyboard, self.process, self.screen = keyboard, process, b""

    def shows(self, text):
        def has_come():
            with suppress(OSError):
                while select.select([self.keyboard], [], [], 0)[0] and text.encode() not in self.screen:
                    self.screen += os.read(self.keyboard, 65536)
            return text.encode() in self.screen

        wait_until(has_come, 60)

    def press(self, keys):
        os.write(self.keyboard, keys)


@contextmanager
def terminal(*arguments, piped=b""):
    keyboard, its_side = pty.openpty()
    streams = {"stdin": subprocess.PIPE, "stdout": its_side, "stderr": its_side}
    command, env = [sys.executable, "-c", COMMAND, *map(str, arguments)], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, start_new_session=True, env=env, **streams) as process:
        os.close(its_side)
        process.stdin.write(piped)
        process.stdin.close()
        try:
            yield Terminal(keyboard, process)
        finally:
            process.kill()
            os.close(keyboard)


@pytest.fixture
def frozen():
    with StandIn(agree=1, delay={"c": 3600}) as server:
        yield server


def test_enter_decides_without_a_silent_member_though_the_context_was_piped(frozen):
    with terminal("ask", "What is 2 + 3?", "--context", "-", *members(frozen), piped=b"Notes.\n\n") as at:
        at.press(b"\n")  # typed ahead, and so no answer to the offer
        at.shows("silent for 1 s")
        at.shows("Press Enter to decide without c.")
        assert b"Left out" not in at.screen
        at.press(b"\n")
        at.shows("Left out on request")
        at.shows("Cost")
        assert at.process.wait(60) == 0 and b"Answer: 5" in at.screen


def test_a_run_names_a_silent_member_and_enter_leaves_it_out_of_every_row(frozen, tmp_path):
    data, out = sums(tmp_path / "q.jsonl", 30), tmp_path / "out.jsonl"
    # Its calls take every place at the server, so the others wait too, through no fault of theirs.
    with terminal("run", data, *members(frozen), "--concurrency", 4, "--out", out) as at:
        at.shows("c: silent for ")
        at.shows("Press Enter to decide without c.")
        at.press(b"\n")
        at.shows("30 questions")
        assert at.process.wait(60) == 0
    assert [row["correct"] for row in read_rows(out)] == [True] * 30


def test_nothing_is_offered_where_nobody_would_be_left(frozen):
    with terminal("ask", "What is 2 + 3?", *members(frozen, "cc")) as at:
        at.shows("silent for 1 s")
        assert b"Enter" not in at.screen


def test_ctrl_c_ends_the_request_for_consent(frozen, tmp_path):
    with terminal("run", sums(tmp_path / "q.jsonl", 300), *members(frozen, price="10,30")) as at:
        at.shows("Go on?")
        at.press(b"\x03")
        at.shows("Stopped.")
        assert (at.process.wait(60), frozen.stats["calls"]) == (130, 0)


def test_a_pipe_is_told_who_is_silent(frozen):
    with start("ask", "What is 2 + 3?", *members(frozen)) as process:
        assert next(line for line in process.stderr if "Waiting for c" in line).startswith("Waiting for c: silent for")
        process.terminate()
        assert process.wait(60) == 130


@pytest.mark.parametrize("apart", [0, 0.004, 0.05])
def test_a_second_ctrl_c_never_hangs_a_run(standin, tmp_path, apart):
    with start("run", sums(tmp_path / "q.jsonl", 3000), *members(standin), "--out", tmp_path / "out.csv") as process:
        try:
            wait_until(lambda: standin.stats["calls"] > 300)
            process.send_signal(signal.SIGINT)
            time.sleep(apart)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode in (130, -signal.SIGINT) and "Traceback" not in said
