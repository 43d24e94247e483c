"""Starts and stops llama.cpp's server. It has a process of its own, so that its crashes and noise are not ours."""

import atexit
import os
import re
import secrets
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from msgspec import json

from folkmoot.core import ModelError
from folkmoot.core.extras import install_line

# Threads wait for each other many times a token. OpenMP's default spins for so long that a busy machine
# nearly stands still; never spinning costs an idle one a quarter.
_SPIN = {"GOMP_SPINCOUNT": "300"}
_SETTINGS = {
    "hostnames": ["127.0.0.1"],
    "port": 0,
    "ui": False,
    "endpoint_slots": False,
    "verbosity": 1,  # errors only
    "warmup": False,
    # On a CPU, one slot that reuses prefixes is faster than a batch that reads each prompt anew.
    "n_parallel": 1,
    "n_ubatch": 256,
    "n_threads_http": 4,
    "cache_ram_mib": 256,
    # With flash attention, a reply depends on how much of its prompt was cached.
    "flash_attn_type": 0,
}
_LOG_PREFIX = re.compile(r"^[\d.]+ [A-Z] ")
_COMMAND = [sys.executable, "-P", str(Path(__file__).with_name("serve.py"))]
_CURES = {
    "DLL load failed": "Install Microsoft's Visual C++ Redistributable.",
    "libgomp": "Install OpenMP, which is libgomp1 on Debian and Ubuntu.",
}


def why_unusable() -> str | None:
    """Say what keeps the engine from running here at all, whatever the model."""
    trial = subprocess.run(_COMMAND, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    if trial.returncode == 0:
        return None
    cause = trial.stderr.strip().rpartition("\n")[2].rstrip(".") or f"exit status {trial.returncode}"
    install = f"It has no build for Alpine or Windows on ARM; elsewhere run: {install_line('local')}"
    cure = next((cure for sign, cure in _CURES.items() if sign in cause), install)
    return f"The embedded engine cannot run here ({cause}). Name a hosted or Ollama model with -m, or mend it. {cure}"


class Engine:
    """One loaded model. Making it blocks until the model is ready."""

    def __init__(self, path: str, *, context_tokens: int, threads: int) -> None:
        self.key = secrets.token_urlsafe(32)
        self._errors: deque[str] = deque(maxlen=20)
        self._process = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**_SPIN, **os.environ},
            start_new_session=True,  # Ctrl-C is for us; the engine follows when we exit
            encoding="utf-8",
            errors="replace",
        )
        self.pid = self._process.pid
        self._owner = os.getpid()
        atexit.register(self.stop)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        assert self._process.stdin and self._process.stdout
        settings = {**_SETTINGS, "path": path, "n_ctx": context_tokens, "threads": threads, "api_keys": [self.key]}
        with suppress(OSError):  # it has died already, which the missing address shows
            os.write(self._process.stdin.fileno(), json.encode(settings) + b"\n")
        with self._process.stdout as answer:
            self.url = answer.readline().strip()
        if not self.url:
            self.stop()
            raise ModelError(
                why_unusable()
                or f"The embedded engine could not load {Path(path).name} ({self._load_failure()}). "
                "Free some memory, upgrade xllamacpp, or name another model.",
                "fatal",
            )

    def exit_status(self, wait: float = 0) -> int | None:
        """Return how the process ended, or None while it runs."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(wait)
        return self._process.returncode

    def stop(self) -> None:
        if os.getpid() != self._owner:
            return
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            self._errors.extend(_LOG_PREFIX.sub("", line.strip()) for line in lines)

    def _load_failure(self) -> str:
        """Return llama.cpp's first complaint, which is the cause of the rest."""
        self._listener.join(2)
        causes = [line for line in self._errors if re.search("error|failed", line, re.IGNORECASE)]
        return causes[0] if causes else f"exit status {self._process.returncode}"
