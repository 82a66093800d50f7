"""Finds the matching lines in a block of a log, with no Python step for each line."""

import re
from functools import partial

from wakeful.core.observation import Batch, Lines
from wakeful.core.patterns import compile_pattern
from wakeful.core.patterns.lanes import off_loop
from wakeful.core.terminal import clean_bytes

_EMPTY_LINES = re.compile(rb"\n\n+")
_CUT = "…"


class LineScanner:
    """A block is whole lines, and ends in a line feed. Each line is cleaned, then tested alone."""

    def __init__(
        self, pattern_source: str | None, *, max_bytes: int, backlog_bytes: int, portable: bool = False
    ) -> None:
        self._pattern = compile_pattern(pattern_source, multiline=False) if pattern_source else None
        self._max_bytes = max_bytes
        self._backlog_bytes = backlog_bytes
        self._portable = portable
        self.slow = self._pattern is not None and self._pattern.slow  # `scan` must not run on the loop

    def scan(self, block: bytes) -> Batch | None:
        """None if no line matches. May raise `Runaway`."""
        lines = self._candidates(block)
        return self._batch(self._pattern.select_lines(lines) if lines and self._pattern else lines)

    async def scan_async(self, block: bytes) -> Batch | None:
        """Like `scan`, for any pattern on the event loop: it uses a thread only when it must."""
        lines, pattern = self._candidates(block), self._pattern
        if not lines or pattern is None:
            return self._batch(lines)
        if pattern.is_quick(len(lines)):
            return self._batch(pattern.select_lines(lines))
        return self._batch(await off_loop(pattern, len(lines), partial(pattern.select_lines, lines)))

    def _candidates(self, block: bytes) -> bytes:
        return _EMPTY_LINES.sub(b"\n", clean_bytes(block)).removeprefix(b"\n")

    def _batch(self, lines: bytes) -> Batch | None:
        if not lines:
            return None
        first = Lines(_first(lines, self._max_bytes), lines.count(b"\n"))
        return Batch(first, _newest(lines, self._backlog_bytes))


def _first(lines: bytes, room: int) -> tuple[str, ...]:
    """The first lines that fit with their line feeds, or else the beginning of the very first."""
    end = lines.rfind(b"\n", 0, room)
    if end < 0:
        return (lines[: max(0, room - len(_CUT.encode()) - 1)].decode(errors="ignore") + _CUT,)
    return tuple(lines[:end].decode().split("\n"))


def _newest(lines: bytes, room: int) -> tuple[str, ...]:
    start = lines.index(b"\n", len(lines) - room - 1) + 1 if len(lines) > room else 0
    if start == len(lines):
        start = lines.rfind(b"\n", 0, -1) + 1
    return _first(lines[start:], room)
