"""Ending a command together with everything that it started."""

import asyncio
import contextlib
import os
import signal
import sys

GRACE_SECONDS = 2.0


async def end_group(pgid: int, grace: float = GRACE_SECONDS) -> None:
    """Send TERM, then KILL once `grace` is over, and return when the group is gone."""
    if sys.platform == "win32":
        await asyncio.to_thread(_kill_tree, pgid)
        return
    if not _send(pgid, signal.SIGTERM):
        return
    _send(pgid, signal.SIGCONT)  # a stopped process handles TERM only once it runs
    loop = asyncio.get_running_loop()
    deadline, pause = loop.time() + grace, 0.002
    try:
        while True:
            await asyncio.sleep(pause)
            pause = min(pause * 2, 0.1)
            if not _send(pgid, 0 if loop.time() < deadline else signal.SIGKILL):
                return
            if not await asyncio.to_thread(_has_living_member, pgid):
                _send(pgid, signal.SIGKILL)  # for a child born while the members were listed
                return
    except asyncio.CancelledError:
        _send(pgid, signal.SIGKILL)
        raise


def _send(pgid: int, number: int) -> bool:
    """False if the group has no member that we may signal."""
    try:
        os.killpg(pgid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _has_living_member(pgid: int) -> bool:
    """Zombies keep a group in being, for ever in a container whose first process reaps none."""
    import psutil

    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if os.getpgid(pid) == pgid and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                os.kill(pid, 0)  # one that is not ours to end is not ours to wait for
                return True
    return False


def _kill_tree(pid: int) -> None:
    """Windows has no group to signal."""
    import psutil

    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        tree = [root, *root.children(recursive=True)]
        for process in tree:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(tree, GRACE_SECONDS)
