"""What a row measures on: a folder on a real disk, daemons and other processes. All go when it ends."""

import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.daemon import Daemon

# /tmp may be kept in memory, where a sync costs nothing, and dsh's sandbox hides it.
PARENT = os.environ.get("BENCH_FOLDER", "/var/tmp")


class Stage(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.root = Path(tempfile.mkdtemp(prefix="wakeful-bench-", dir=PARENT))
        self.callback(shutil.rmtree, self.root, ignore_errors=True)
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.root))

    def daemon(self, *, portable: bool = False) -> Daemon:
        """A running daemon with default settings."""
        daemon = Daemon(self.folder(), env={"WAKEFUL_PORTABLE": "1"} if portable else None)
        return self.enter_context(daemon).start()

    def spawn(self, *argv: object, **options: object) -> subprocess.Popen[bytes]:
        """A process in the C locale, with pipes for input and output. It ends with its whole group."""
        defaults = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "env": os.environ | {"LC_ALL": "C"},
        }
        child = subprocess.Popen([*map(str, argv)], process_group=0, **defaults | options)
        self.callback(end_group, child)
        return child


def end_group(child: subprocess.Popen[bytes]) -> None:
    if child.returncode is None:
        os.killpg(child.pid, signal.SIGKILL)
    with suppress(BrokenPipeError), child:
        pass


class Events:
    """Follows a daemon's events through the Python client."""

    def __init__(self, daemon: Daemon) -> None:
        client = daemon.client()
        last = max((event["seq"] for event in client.events()), default=1)
        self._events = client.events(follow=True, after=last - 1)
        client.cancel(client.watch("webhook", "connect")["id"])
        self.next("cancelled")

    def next(self, kind: str = "fired", watch_id: str | None = None) -> dict:
        return next(e for e in self._events if e["event"] == kind and watch_id in (None, e["id"]))


def cpu_seconds(pid: int) -> float:
    """Of a process and its children, living or ended. /proc alone counts only in steps of 10 ms."""
    total = 0.0
    for process in (top := psutil.Process(pid), *top.children(recursive=True)):
        with suppress(psutil.Error, OSError):
            times = process.cpu_times()
            cpu_clock = (~process.pid << 3) | 2  # what clock_getcpuclockid(3) gives
            total += time.clock_gettime(cpu_clock) + times.children_user + times.children_system
    return total


def resident_mib(pid: int) -> float:
    return psutil.Process(pid).memory_info().rss / 2**20


def ms_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000


@contextmanager
def time_limit(seconds: int) -> Iterator[None]:
    """A fire that never comes fails its row, and the other rows still run."""

    def give_up(*_: object) -> None:
        raise RuntimeError(f"not done after {seconds} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
