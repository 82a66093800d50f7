"""Work that must not delay other watches, and the row that measures under it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from statistics import median

from bench import corpus, fleets
from bench.delay import KINDS, Ours, take
from bench.figures import Figure, at_most, ratio_at_most
from bench.polled import Polled
from bench.stage import Stage, end_group
from tests.support.daemon import Daemon

UNHURT = ratio_at_most(2) | at_most(10, "ms")
ROUNDS = 50
RUNAWAYS = 60  # each takes a second, one after another

# It empties the log now and then, as `copytruncate` does, so that the disk does not fill.
WRITER = """
import sys
block, log = open(sys.argv[1], "rb").read(), open(sys.argv[2], "ab", 0)
while True:
    for _ in range(64):
        log.write(block)
    log.truncate(0)
"""


@contextmanager
def full_log(stage: Stage, daemon: Daemon) -> Iterator[None]:
    folder = stage.folder()
    (folder / "block").write_bytes(corpus.block("mixed", [corpus.SEARCHES[0].line]))
    watch = daemon.client().watch("log", folder / "log", pattern="ERROR|FATAL", max_events=0)
    writer = stage.spawn(sys.executable, "-c", WRITER, folder / "block", folder / "log")
    yield
    end_group(writer)
    assert daemon.client().cancel(watch["id"]), "the log's watch ended early"


@contextmanager
def runaway(stage: Stage, daemon: Daemon) -> Iterator[None]:
    client, paths = daemon.client(), fleets.paths(stage, RUNAWAYS)
    watches = client.watch_many(
        {"kind": "log", "target": str(path), "pattern": f"^(a|aa)+(?!a|!|{n})"}
        for n, path in enumerate(paths)
    )
    for path in paths:
        with path.open("a") as log:
            log.write("a" * 80 + "!\n")
    yield
    assert 0 < sum(client.cancel(watch["id"]) for watch in watches) < RUNAWAYS, "nothing was running away"


@contextmanager
def many_watches(stage: Stage, daemon: Daemon) -> Iterator[None]:
    """They stay armed, so this comes last."""
    daemon.client().watch_many(fleets.mixed(stage, 10_000))
    yield


LOADS = {"a log at full rate": full_log, "a runaway pattern": runaway, "10,000 other watches": many_watches}


def _medians(load) -> tuple[dict[str, float], dict[str, float]]:
    with Stage() as stage:
        daemon = stage.daemon()
        ours = Ours(stage, daemon)
        samplers = {what: getattr(ours, kind)(ROUNDS) for kind, (what, _) in KINDS.items()}
        with load(stage, daemon):
            heard = take(samplers, range(ROUNDS))
            polled = Polled(stage, daemon)
            groups = heard, polled.scanned() | polled.probed()
    return tuple({what: median(samples) for what, samples in group.items()} for group in groups)


def busy(stage: Stage) -> Iterator[Figure]:
    quiet = _medians(lambda *_: nullcontext())
    for name, load in LOADS.items():
        for sort, calm, loaded in zip(("events", "polls"), quiet, _medians(load), strict=True):
            figures = [
                Figure(
                    f"With {name}, p50 of the worst of five {sort} ({what.lower()})",
                    p50,
                    "ms",
                    "quiet",
                    calm[what],
                    UNHURT,
                )
                for what, p50 in loaded.items()
            ]
            yield max(figures, key=lambda figure: (figure.falls_short, figure.ratio))
