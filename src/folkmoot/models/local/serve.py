"""The engine's own process: llama.cpp's server, for as long as the process that started it lives.

It reads one line of settings and answers with its address; with no line, it only loads its libraries.
It runs as a script, so it imports nothing of folkmoot.
"""

import json
import os
import signal
import threading
from typing import BinaryIO


def _leave_with(parent: BinaryIO) -> None:
    """The pipe ends when the parent does, however it dies."""
    parent.read()
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # On Windows, a library that loads while a thread is reading standard input hangs. So that is not the pipe.
    parent = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Whatever llama.cpp prints must not be taken for the address.
    answer = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)

    import xllamacpp  # type: ignore[import-untyped]

    if not (line := parent.readline()):
        return
    settings = json.loads(line)
    watcher = threading.Thread(target=_leave_with, args=(parent,), daemon=True)
    watcher.start()
    params = xllamacpp.CommonParams()
    params.model.path = settings.pop("path")
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings.pop("threads")
    for name, value in settings.items():
        setattr(params, name, value)
    server = xllamacpp.Server(params)
    print(server.listening_address, file=answer, flush=True)
    watcher.join()


if __name__ == "__main__":
    main()
