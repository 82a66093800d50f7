"""The table of kinds. A kind's module is imported when its first watch starts."""

import functools
import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path

from wakeful.core.sensing import Probe, Watcher
from wakeful.sensors.context import Context

PROBES = {
    "file": "wakeful.sensors.file:FileProbe",
    "command": "wakeful.sensors.command:CommandProbe",
    "http": "wakeful.sensors.http:HttpProbe",
    "process": "wakeful.sensors.process:ProcessProbe",
    "port": "wakeful.sensors.port:PortProbe",
    "webhook": "wakeful.sensors.webhook:WebhookProbe",
    "log": "wakeful.sensors.log:LogProbe",
    "output": "wakeful.sensors.output:OutputProbe",
}


@functools.cache
def _probe_class(kind: str) -> Callable[[Context, Watcher], Probe]:
    found: Callable[[Context, Watcher], Probe] = pkgutil.resolve_name(PROBES[kind])
    return found


class LocalSensors:
    """The sensors of this machine."""

    def __init__(self, home: Path) -> None:
        portable = sys.platform != "linux" or bool(os.environ.get("WAKEFUL_PORTABLE"))
        self.context = Context(home, portable=portable)

    def start(self, watcher: Watcher) -> Probe:
        return _probe_class(watcher.spec.kind)(self.context, watcher)

    async def discard_orphans(self, live_keys: set[int]) -> None:
        """End the commands whose watch ended just before the last daemon did."""
        if (self.context.home / "spool").exists():
            from wakeful.sensors.output import discard_orphans

            await discard_orphans(self.context, live_keys)
