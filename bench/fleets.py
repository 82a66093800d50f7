"""Many watches whose targets are distinct and do not change."""

import socket
from itertools import cycle, islice
from pathlib import Path
from uuid import uuid4

from bench.stage import Stage

MOST_PORTS = 2500  # beyond that, watches share them
FILES_PER_FOLDER = 100


def paths(stage: Stage, count: int, per_folder: int = FILES_PER_FOLDER) -> list[Path]:
    root = stage.folder()
    made = [root / str(n // per_folder) / f"{n}.log" for n in range(count)]
    for path in made:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"%-99s\n" % path.name.encode() * 10)
    return made


def files(stage: Stage, count: int, per_folder: int = FILES_PER_FOLDER) -> list[dict]:
    return [{"kind": "file", "target": str(path)} for path in paths(stage, count, per_folder)]


def logs(stage: Stage, count: int) -> list[dict]:
    return [{"kind": "log", "target": str(path), "pattern": "ERROR|FATAL"} for path in paths(stage, count)]


def ports(stage: Stage, count: int) -> list[dict]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(min(count, MOST_PORTS))]
    numbers = [stage.enter_context(listener).getsockname()[1] for listener in listeners]
    return [{"kind": "port", "target": str(number)} for number in islice(cycle(numbers), count)]


def processes(stage: Stage, count: int) -> list[dict]:
    return [{"kind": "process", "target": f"worker-{uuid4().hex[:8]}.*--serve"} for _ in range(count)]


def mixed(stage: Stage, count: int) -> list[dict]:
    return [watch for kind in (files, logs, ports, processes) for watch in kind(stage, count // 4)]
