"""Finds the files that a log was rotated into while nobody was looking."""

import contextlib
import functools
import os
import re
import stat
import time
from bisect import bisect_left
from collections.abc import Collection, Iterable

from wakeful.sensors.sources.line_file import LineFile, Place
from wakeful.sensors.sources.opening import ABSENT, TICK_NS, Guard, Refused, open_file

MAX_CANDIDATES = 200
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".lz4")
_DIGITS = re.compile(r"\d+")


class Siblings:
    """The files beside a log that are named like it, or have a wanted inode."""

    def __init__(self, path: str, guard: Guard | None, inodes: Collection[int], since: int) -> None:
        self._guard = guard
        self._inodes = inodes
        self._since = since  # the time of the last look
        self._folder, self._name = os.path.split(os.path.realpath(path))
        self._path = path

    @functools.cached_property
    def _files(self) -> dict[str, os.stat_result]:
        names, by_inode = self._listing
        wanted = {by_inode[inode] for inode in self._inodes if inode in by_inode}
        stem = os.path.splitext(self._name)[0]
        for mark in "._~-":
            wanted.update(
                names[bisect_left(names, stem + mark) : bisect_left(names, stem + chr(ord(mark) + 1))]
            )
        return self._regular(wanted - {self._name})

    @functools.cached_property
    def _listing(self) -> tuple[list[str], dict[int, str]]:
        with contextlib.suppress(*ABSENT, PermissionError):
            changed_at = os.stat(self._folder).st_mtime_ns
            settled = time.time_ns() - changed_at > TICK_NS
            return _list(self._folder, changed_at if settled else time.time_ns())
        return [], {}

    def _regular(self, names: Iterable[str]) -> dict[str, os.stat_result]:
        files = {}
        for name in names:
            with contextlib.suppress(*ABSENT, PermissionError):
                status = os.lstat(os.path.join(self._folder, name))
                if stat.S_ISREG(status.st_mode) and not name.endswith(COMPRESSED):
                    files[name] = status
        return files

    def name_of(self, inode: int) -> str | None:
        return next((name for name, status in self._files.items() if status.st_ino == inode), None)

    def holding(self, place: Place, taken: Collection[int]) -> LineFile | None:
        """The file that goes on from a place: the same one renamed, or a copy made lately."""
        renamed = self.name_of(place.inode)
        copies = [
            name
            for name, status in self._files.items()
            if 0 < place.offset <= status.st_size and status.st_ctime_ns > self._since - TICK_NS
        ]
        copies.sort(key=lambda name: self._files[name].st_mtime_ns)
        for name in [renamed, *copies[:MAX_CANDIDATES]]:
            if name and self._files[name].st_ino not in taken and (found := self._open(name)):
                if found.holds(place):
                    found.place = place._replace(inode=found.place.inode)
                    return found
                found.close()
        return None

    def later(self, than: str | None, taken: Collection[int], seen: bytes) -> list[LineFile]:
        """Whole files of the log that came after the one named, or else after a time; oldest first.

        One that starts as `seen` does is a copy of what is read elsewhere.
        """
        since, order = self._since, _age
        if than and _shape(than) == _shape(self._name) and os.path.islink(self._path):
            # A link such as current.log is pointed at one numbered file after another.
            shape, since, order = _shape(than), since - TICK_NS, _numbers
            series = (name for name in self._listing[0] if _shape(name) == shape)
            between = self._regular(name for name in series if order(than) < order(name) < order(self._name))
            self._files.update(between)
            names = list(between)
        elif than and _DIGITS.search(than.removeprefix(self._name)):
            shape, since = _shape(than), since - TICK_NS
            names = [name for name in self._files if _shape(name) == shape and _age(name) > _age(than)]
        else:
            names = [
                name for name in self._files if re.fullmatch(rf"{re.escape(self._name)}[._-][\d._-]+", name)
            ]
        names = [name for name in names if self._files[name].st_mtime_ns > since]
        files = []
        for name in sorted(names, key=order)[-MAX_CANDIDATES:]:
            if self._files[name].st_ino not in taken and (found := self._open(name)):
                start = found.opening()
                if not start or (seen and (start.startswith(seen) or seen.startswith(start))):
                    found.close()
                else:
                    files.append(found)
        return files

    def _open(self, name: str) -> LineFile | None:
        try:
            fd, status = open_file(os.path.join(self._folder, name), self._guard)
        except (*ABSENT, PermissionError, Refused):
            return None
        return LineFile(fd, Place(status.st_ino, status.st_ino))


@functools.lru_cache(maxsize=4)
def _list(folder: str, version: int) -> tuple[list[str], dict[int, str]]:
    """Sorted names, and names by inode. Kept, so that many logs in one folder need one listing."""
    with os.scandir(folder) as entries:
        inodes = {entry.name: entry.inode() for entry in entries}
    return sorted(inodes), {inode: name for name, inode in inodes.items()}


def _shape(name: str) -> str:
    return _DIGITS.sub("0", name)


def _numbers(name: str) -> list[int]:
    return [int(number) for number in _DIGITS.findall(name)]


def _age(name: str) -> list[int]:
    """Sorts the oldest first. Dates count up; without one, `.1` is the newest."""
    numbers = _DIGITS.findall(name)
    dated = any(len(number) >= 4 for number in numbers[-6:]) and not re.search(r"[^\d]\.\d{1,3}$", name)
    return [int(number) if dated else -int(number) for number in numbers]
