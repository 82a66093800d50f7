"""Finds the matching lines in a block of a log, with no Python step for each line."""

import re
from functools import cached_property, partial
from typing import ClassVar

from wakeful.core.limits import KIB
from wakeful.core.observation import Batch, Lines
from wakeful.core.patterns import compile_pattern
from wakeful.core.patterns.lanes import off_loop
from wakeful.core.terminal import clean_bytes
from wakeful.sensors.sources.line_scan_sieve import hides_text, ready_sieve

_LARGE_BLOCK = 16 * KIB  # a log that only trickles is not worth a hyperscan database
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
        self._question = (pattern_source, max_bytes, backlog_bytes, portable)
        self.slow = self._pattern is not None and self._pattern.slow  # `scan` must not run on the loop

    def scan(self, block: bytes) -> Batch | None:
        """None if no line matches. May raise `Runaway`."""
        shared = _Block.of(block)
        if self._question not in shared.answers:
            lines = self._candidates(shared)
            if lines and self._pattern:
                lines = self._pattern.select_lines(lines)
            shared.answers[self._question] = self._batch(lines)
        return shared.answers[self._question]

    async def scan_async(self, block: bytes) -> Batch | None:
        """Like `scan`, for any pattern on the event loop: it uses a thread only when it must."""
        shared = _Block.of(block)
        if self._question not in shared.answers:
            lines = self._candidates(shared)
            if lines and (pattern := self._pattern):
                select = partial(pattern.select_lines, lines)
                lines = (
                    select() if pattern.is_quick(len(lines)) else await off_loop(pattern, len(lines), select)
                )
            shared.answers[self._question] = self._batch(lines)
        return shared.answers[self._question]

    def _candidates(self, block: "_Block") -> bytes:
        pattern = self._pattern
        if pattern and not self._portable and len(block.raw) >= _LARGE_BLOCK:
            text, sieve = block.raw, ready_sieve(pattern, block.coloured)
            if (not sieve and block.coloured) or (sieve and block.hides_text):
                text, sieve = block.shown, ready_sieve(pattern, coloured=False)
            if sieve and (lines := sieve.candidates(text)) is not None:
                return lines and _shown(lines)
        return block.shown

    def _batch(self, lines: bytes) -> Batch | None:
        if not lines:
            return None
        first = Lines(_first(lines, self._max_bytes), lines.count(b"\n"))
        return Batch(first, _newest(lines, self._backlog_bytes))


class _Block:
    """The work on a block that all the scanners of one log share. Only the latest is kept."""

    _latest: ClassVar["_Block | None"] = None

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self.coloured = b"\x1b" in raw
        self.answers: dict[object, Batch | None] = {}

    @classmethod
    def of(cls, raw: bytes) -> "_Block":
        block = cls._latest
        if block is None or block.raw != raw:
            block = cls._latest = cls(raw)
        return block

    @cached_property
    def shown(self) -> bytes:
        return _shown(self.raw)

    @cached_property
    def hides_text(self) -> bool:
        """Whether a sieve needs it cleaned first, as few logs do."""
        return hides_text(self.raw)


def _shown(lines: bytes) -> bytes:
    return _EMPTY_LINES.sub(b"\n", clean_bytes(lines)).removeprefix(b"\n")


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
