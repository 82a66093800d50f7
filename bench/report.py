"""Tables, and their place in the manual."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from bench.stage import PARENT

MANUAL = Path(__file__).parent.parent / "docs" / "performance.md"


def line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def head(names: Sequence[str]) -> list[str]:
    return [line(names), "|" + "---|" * len(names)]


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    mounts = [one for one in psutil.disk_partitions(all=True) if Path(PARENT).is_relative_to(one.mountpoint)]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux {platform.release().split('-')[0]}, "
        f"{max(mounts, key=lambda one: len(one.mountpoint)).fstype}, Python {platform.python_version()}"
    )


def write(marker: str, command: str, lines: Iterable[str]) -> None:
    """Replace what stands between `<!-- marker -->` and `<!-- /marker -->`."""
    start, end = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    before, rest = MANUAL.read_text().split(start)
    body = "\n".join([f"Measured by `{command}` on {machine()}.", "", *lines])
    MANUAL.write_text(f"{before}{start}\n{body}\n{end}{rest.split(end)[1]}")
