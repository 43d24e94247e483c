"""Regular expressions that cost nothing until they are used."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(*self._arguments), name)
        setattr(self, name, value)
        return value


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compile on first use. All the readers' patterns take longer than the rest of start-up, and a run needs few."""
    return cast(re.Pattern[str], _Lazy(source, flags))
