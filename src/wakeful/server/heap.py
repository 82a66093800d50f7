"""Gives back the memory that a large request needed. glibc keeps what is freed between blocks in use."""

import asyncio
import sys

LARGE = 2000  # things in one answer
SENT_SECONDS = 1  # by when the answer itself has been freed


def trim_after(things: int) -> None:
    if things >= LARGE and sys.platform == "linux":
        asyncio.get_running_loop().call_later(SENT_SECONDS, _trim)


def _trim() -> None:
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
