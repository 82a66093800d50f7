"""Finding a wake in a conversation."""

import asyncio
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, Protocol

Seen = Literal[
    "absent",
    "queued",  # the host has it, but the conversation has not
    "shown",
    "answered",
    "stopped",  # by the user, before the model answered
]
UNSHOWN: tuple[Seen, ...] = ("absent", "queued")
Row = dict[str, Any]


class Trace(Protocol):
    async def look(self) -> Seen:
        """How far one wake has come. Raises WakefulError if that cannot be known."""


class Reader:
    """The rows that were added to a file of JSON lines since the last read. Use it from a thread."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._offset = 0

    def skip(self) -> None:
        with suppress(FileNotFoundError):
            self._offset = os.path.getsize(self.path)

    def rows(self, wanted: Callable[[bytes], object]) -> Iterator[Row]:
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            if os.fstat(file.fileno()).st_size < self._offset:
                self._offset = 0
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                if wanted(line) and (row := _parse(line)):
                    yield row


class FileTrace:
    """`arrival` judges the rows that hold the wake's id, and `reply` those after the one that shows it."""

    def __init__(
        self,
        path: str,
        wake_id: str,
        arrival: Callable[[Row], Seen | None],
        reply: Callable[[Row], Seen | None],
        *,
        unsent: bool,
    ) -> None:
        self._reader, self._id = Reader(path), f"({wake_id})".encode()
        self._arrival, self._reply = arrival, reply
        self._unsent = unsent
        self._seen: Seen = "absent"

    async def look(self) -> Seen:
        await asyncio.to_thread(self._reader.skip if self._unsent else self._read)
        self._unsent = False
        return self._seen

    def _read(self) -> None:
        for row in self._reader.rows(lambda line: self._seen == "shown" or self._id in line):
            if self._seen in UNSHOWN:
                self._seen = self._arrival(row) or self._seen
            elif self._seen == "shown":
                self._seen = self._reply(row) or self._seen


def _parse(line: bytes) -> Row | None:
    with suppress(ValueError):
        row = json.loads(line)  # msgspec would refuse a row with half a surrogate pair in it
        return row if isinstance(row, dict) else None
    return None
