"""Hearing the Enter key without waiting for it. It is read from the terminal, as standard input may be a pipe."""

import os
import sys

if sys.platform == "win32":
    import msvcrt

    def enter_was_pressed() -> bool | None:
        keys = ""
        while msvcrt.kbhit():
            keys += msvcrt.getwch()
        return "\r" in keys

else:
    import termios
    from contextlib import suppress

    def enter_was_pressed() -> bool | None:
        """Say whether it was, since the last look. None if the keyboard is not ours to read."""
        try:
            terminal = os.open(os.ttyname(sys.stderr.fileno()), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:
            return None
        try:
            return _has_lines(terminal) if _is_ours(terminal) else None
        except (OSError, termios.error):
            return None
        finally:
            os.close(terminal)

    def _is_ours(terminal: int) -> bool:
        with suppress(OSError):  # then it is not the terminal of our session, and has no foreground
            if os.tcgetpgrp(terminal) != os.getpgrp():  # reading would stop a job in the background
                return False
        return bool(termios.tcgetattr(terminal)[3] & termios.ICANON)  # or else a pager is reading keys

    def _has_lines(terminal: int) -> bool:
        typed = b""
        with suppress(BlockingIOError):
            while line := os.read(terminal, 4096):
                typed += line
        return b"\n" in typed
