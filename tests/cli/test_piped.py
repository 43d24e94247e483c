"""Text that is piped to `ask` is never passed over in silence, and a silent input never hangs it."""

import os
import shlex
import subprocess
import sys
import types

import pytest
from command import COMMAND, folkmoot, members

from folkmoot.cli import piped

# The real command, with a shorter wait.
IMPATIENT = [
    *(sys.executable, "-c"),
    "from folkmoot.cli import main, piped; piped.PATIENCE_SECONDS = piped._QUIET_SECONDS = 0; main()",
]


def prompts(standin):
    return [request.body["messages"][0]["content"] for request in standin.requests]


def start(standin, stdin):
    command = [*IMPATIENT, "ask", "Is this safe?", *members(standin, "a")]
    return subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_piped_text_is_asked_as_announced_context_is(standin, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("From the file.")
    job = ["ask", "Is this safe?", *members(standin, "a"), "--context", notes]
    done = folkmoot(*job, stdin="- old\n+ new\n")
    assert done.returncode == 0 and "Took 2 lines from standard input" in done.stderr
    folkmoot(*job, "--context", "-", stdin="- old\n+ new\n")
    first, second = prompts(standin)
    assert first == second and "From the file.\n\n- old\n+ new" in first


def test_a_redirected_file_is_taken_and_an_empty_pipe_is_mentioned(standin, tmp_path):
    (tmp_path / "diff").write_text("A diff.")
    job = [*COMMAND, "ask", "Is this safe?", *members(standin, "a")]
    with (tmp_path / "diff").open() as file:
        subprocess.run(job, stdin=file, capture_output=True, check=True)
    assert "A diff." in prompts(standin)[0]
    assert "input was empty" in subprocess.run(job, input="\n", capture_output=True, text=True).stderr
    assert "input" not in subprocess.run(job, stdin=subprocess.DEVNULL, capture_output=True, text=True).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="there is no /dev/stdin")
def test_input_that_is_named_by_its_path_is_read_once(standin):
    done = folkmoot("ask", "Is this safe?", *members(standin, "a"), "--context", "/dev/stdin", stdin="A diff.")
    assert done.returncode == 0 and prompts(standin)[0].count("A diff.") == 1


def test_a_document_that_is_not_text_is_refused(standin, tmp_path):
    (tmp_path / "a.pdf").write_text(pdf := "%PDF-1.4\n1 0 obj\n")
    for extra, stdin in ((["--context", tmp_path / "a.pdf"], ""), ([], pdf)):
        done = folkmoot("ask", "Why?", *members(standin), *extra, stdin=stdin)
        assert (done.returncode, standin.stats["calls"]) == (2, 0) and "is a PDF" in done.stderr


@pytest.mark.parametrize("late", ["", "A diff."])
def test_a_silent_input_is_left_with_a_word_and_late_text_voids_the_answer(standin, late):
    theirs, ours = os.pipe()
    standin.reply = lambda *_: (os.write(ours, late.encode()), "Final answer: yes")[1]
    with start(standin, theirs) as process:
        out, err = process.communicate()
    os.close(ours)
    os.close(theirs)
    assert "stayed silent" in err and ("yes" in out) != bool(late) == ("only after" in err) == process.returncode


@pytest.mark.parametrize("shell", ["script", "interactive"])
def test_a_slow_program_in_a_pipeline_is_waited_for(standin, tmp_path, shell):
    """The producer writes only once the command says that it waits."""
    ask = shlex.join([*IMPATIENT, "ask", "Is this safe?", *members(standin, "a")])
    producer = "(until grep -qs 'Waiting\\|silent' err; do sleep 0.05; done; echo A diff.)"
    if shell == "interactive":  # job control alone must tell, so the pipe is not the writer's standard output
        producer = f"set -m; {producer} | (exec 3>&1 >/dev/null; cat >&3; true)"
    elif sys.platform != "linux":
        pytest.skip("only Linux shows a script's pipelines")
    line = f"{producer} | {ask} 2>err"
    subprocess.run(["bash", "-c", line], cwd=tmp_path, start_new_session=True, check=True, timeout=120)
    assert "A diff." in prompts(standin)[0]


def test_windows_looks_into_the_pipe_without_blocking(monkeypatch):
    def peek(_):
        if (found := next(states)) is None:
            raise BrokenPipeError
        return found, 0

    monkeypatch.setitem(sys.modules, "_winapi", types.SimpleNamespace(PeekNamedPipe=peek))
    monkeypatch.setitem(sys.modules, "msvcrt", types.SimpleNamespace(get_osfhandle=int))
    monkeypatch.setattr(piped, "sys", types.SimpleNamespace(platform="win32", stdin=sys.__stdin__))
    monkeypatch.setattr(piped, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(piped, "_QUIET_SECONDS", 0)
    for found, ready in (([7], True), ([None], True), ([0, 7], True), ([0, 0], False)):
        states = iter(found)
        assert piped.wait_for_input() == ready
