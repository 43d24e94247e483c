"""Running the real command in a process of its own."""

import json
import os
import subprocess
import sys
import time

COMMAND = [sys.executable, "-m", "folkmoot"]


def folkmoot(*arguments, stdin="", **settings):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300, **settings)


def start(*arguments):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **streams)


def on_terminal(*arguments, keys=b"", **variables):
    import pty

    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", **variables}
    with subprocess.Popen([*COMMAND, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=environment) as job:
        os.close(theirs)
        os.write(ours, keys)
        screen = b""
        try:
            while piece := os.read(ours, 4096):
                screen += piece
        except OSError:  # how Linux says that the other side has closed
            pass
    os.close(ours)
    return job.returncode, screen.decode()


def members(server, names="abc", price=None):
    options = [word for name in names for word in ("-m", server.spec(name))]
    return options + [word for name in names if price for word in ("--price", f"{name}={price}")]


def sums(path, count):
    rows = ({"id": f"q{n}", "question": f"What is {n} + 7?", "answer": n + 7} for n in range(count))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)
