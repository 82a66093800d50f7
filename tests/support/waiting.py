"""Wait for a condition, never for a fixed time. The limits only keep a failure from hanging."""

import asyncio
import time


def until(check, what="the condition", timeout=40.0):
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


async def eventually(check, what="the condition", timeout=20.0):
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.005)
    return value
