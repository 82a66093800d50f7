"""Long jobs give the loop back often, so that they delay no wake."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

T = TypeVar("T")

STEP = 8
SLICE_SECONDS = 0.002


async def in_slices(things: Sequence[T]) -> AsyncIterator[Sequence[T]]:
    deadline = time.perf_counter() + SLICE_SECONDS
    for start in range(0, len(things), STEP):
        if time.perf_counter() > deadline:
            await asyncio.sleep(0)
            deadline = time.perf_counter() + SLICE_SECONDS
        yield things[start : start + STEP]
