"""From a file's writing to the model's request in real dsh, beside a prompt that is typed into it."""

import time
from collections.abc import Iterator
from statistics import median
from uuid import uuid4

from bench.figures import Figure, ratio_at_most
from bench.loads import LOADS, UNHURT
from bench.stage import Stage
from tests.support.rig import Rig

WARM_UP = 5
SAMPLES = 30
SAMPLES_UNDER_LOAD = 10
SAMPLES_PER_SESSION = 5  # a long conversation makes dsh slower
REST_SECONDS = 0.03  # dsh goes on writing for a moment after a turn's end


def _samples(rig: Rig, count: int) -> tuple[list[float], list[float]]:
    """Woken and typed, in ms."""
    woken, typed = [], []
    for n in range(count):
        if n % SAMPLES_PER_SESSION == 0:
            session = rig.session()
        name = uuid4().hex
        session.call("sentinel_watch", kind="file", target=name, until="up", note=f"woken {name}")
        for samples, text in (woken, f"woken {name}"), (typed, f"typed {name}"):
            time.sleep(REST_SECONDS)
            started = time.time()
            if samples is woken:
                (session.cwd / name).write_text("done\n")
            else:
                session.prompt(text=text)
            samples.append((session.wait_for(text, after=started).time - started) * 1000)
            session.wait_answered(text)
    return woken, typed


def in_dsh(stage: Stage) -> Iterator[Figure]:
    rig = stage.enter_context(Rig(stage.folder())).start()
    _samples(rig, WARM_UP)
    woken, typed = map(median, _samples(rig, SAMPLES))
    what = "File written to the model's request in dsh, p50"
    yield Figure(what, woken, "ms", "a typed prompt", typed, ratio_at_most(1.2))
    for name, load in LOADS.items():
        with load(stage, rig.daemon):
            loaded, typed = map(median, _samples(rig, SAMPLES_UNDER_LOAD))
        yield Figure(f"The same with {name}", loaded, "ms", "quiet", woken, UNHURT)
        yield Figure("Beside dsh's own time under that load", loaded, "ms", "a typed prompt", typed)
