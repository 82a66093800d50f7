"""How long calls take: arming, and commands from start to end."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from bench import fleets
from bench.delay import LINE, Native, Ours, timed
from bench.figures import Figure, ratio_at_most
from bench.stage import Stage, ms_since
from tests.support.daemon import Daemon
from tests.support.processes import BIN

OLD_ARMING_MS = 4000  # its best
CALLS = 15


def _arm(watches: list[dict]) -> float:
    with Stage() as stage:
        client = stage.daemon().client()
        started = time.perf_counter()
        client.watch_many(watches)
        return ms_since(started)


def _from_file(stage: Stage, daemon: Daemon, watches: list[dict]) -> subprocess.Popen[str]:
    (source := stage.folder() / "watches.jsonl").write_text("\n".join(map(json.dumps, watches)))
    return daemon.spawn("watch", "--from", source)


def arming(stage: Stage) -> Iterator[Figure]:
    twentieth, files, mixed = ratio_at_most(1 / 20), fleets.files(stage, 10_000), fleets.mixed(stage, 10_000)
    for what, many in ("files", files), ("mixed", mixed):
        few = median(_arm(many[::10]) for _ in range(3))
        yield Figure(f"Arming 1,000 {what} in one call", few, "ms", "old", OLD_ARMING_MS, twentieth)
        yield Figure(f"Arming 10,000 {what}", _arm(many), "ms", "1,000", few, ratio_at_most(12))

    daemon, started = stage.daemon(), time.perf_counter()
    assert _from_file(stage, daemon, files[:1000]).wait() == 0
    yield Figure(
        "Arming 1,000 files by `wakeful watch --from`",
        ms_since(started),
        "ms",
        "old",
        OLD_ARMING_MS,
        twentieth,
    )
    client, started = daemon.client(), time.perf_counter()
    for watch in files[1000:2000]:
        client.watch(**watch)
    yield Figure(
        "Arming 1,000 files, a call and a commit for each", ms_since(started), "ms", "old", OLD_ARMING_MS
    )

    daemon = stage.daemon()
    sample, command, delays = Ours(stage, daemon).post(0), _from_file(stage, daemon, mixed), []
    while command.poll() is None:
        delays.append(sample(0))
    assert command.returncode == 0
    yield Figure("Post to fired while 10,000 are being armed, p50", median(delays), "ms")
    yield Figure("Post to fired while 10,000 are being armed, slowest", max(delays), "ms")


def commands(stage: Stage) -> Iterator[Figure]:
    daemon, wakeful = stage.daemon(), BIN / "wakeful"
    (folder := stage.folder()).joinpath("there").touch()
    times = defaultdict(list)

    def run(name: str, *argv: object, given: bytes = b"") -> None:
        started = time.perf_counter()
        subprocess.run(argv, env=daemon.env, cwd=folder, input=given, capture_output=True, check=True)
        times[name].append(ms_since(started))

    for n in range(1, CALLS + 1):
        run("python", sys.executable, "-c", "pass")
        for call in "watch file absent", "list", "status", f"cancel watch-{n}":
            run(f"`wakeful {call.split()[0]}`", wakeful, *call.split())
    bare = median(times.pop("python"))
    for name, taken in times.items():
        yield Figure(name, median(taken), "ms", "python -c pass", bare, ratio_at_most(10))

    native, waits, peers = Native(stage).file(0), [], []
    for n in range(5):
        run("wait", wakeful, "wait", "file", "there")
        waiting = daemon.spawn("wait", "file", folder / str(n))
        time.sleep(2 * times["wait"][-1] / 1000)
        waits.append(timed(lambda n=n: (folder / str(n)).write_bytes(LINE), waiting.stdout.readline))
        peers.append(native(n))
    yield Figure("`wakeful wait` on what already holds", median(times["wait"]), "ms", "python -c pass", bare)
    yield Figure(
        "File closed to `wakeful wait`'s answer, p50", median(waits), "ms", "inotifywait", median(peers)
    )
