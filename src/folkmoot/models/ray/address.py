"""Refuse a wrong address in a moment. Ray itself would try it for minutes."""

import os
import re
import socket

from folkmoot.core import InputError

AUTO = "auto"
CURE = "Give --ray the HOST:PORT that `ray start --head` printed, such as 10.0.0.1:6379."

_SECONDS = 3
_HOST_AND_PORT = re.compile(r"\[?([\w.-]+|(?<=\[)[\da-f:]+(?=\]))\]?:(\d{1,5})", re.IGNORECASE | re.ASCII)
# Ray's head speaks gRPC, so it answers HTTP/2's greeting with a frame of settings.
_SETTINGS_FRAME = 4
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, _SETTINGS_FRAME, 0, 0, 0, 0, 0])


def split(address: str) -> tuple[str, int]:
    found = _HOST_AND_PORT.fullmatch(address)
    if not found or not 0 < int(found[2]) < 2**16:  # not quoted back, as it may hold a password
        raise InputError(f"That is not the address of a Ray cluster's head. {CURE}")
    return found[1], int(found[2])


def check_answers(address: str) -> None:
    try:
        with socket.create_connection(split(address), _SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true"):
                return
            connection.sendall(_GREETING)
            with connection.makefile("rb") as reply:
                answers = reply.read(4)[3:] == bytes([_SETTINGS_FRAME])
    except (OSError, UnicodeError):
        answers = False
    if not answers:
        raise InputError(f"No Ray cluster answers at {address}. {CURE}")
