"""Files as the old dsh plugins write them."""

import json
from datetime import UTC, datetime, timedelta

_START = datetime(2026, 3, 1, tzinfo=UTC)


def at(second):
    return (_START + timedelta(seconds=second)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class OldLog:
    """A `sentinel.jsonl`. Each row is a second later than the one before."""

    def __init__(self, dsh_home, session="session-old"):
        self.path, self.session, self._now = dsh_home / "sentinel.jsonl", session, 0
        dsh_home.mkdir(parents=True, exist_ok=True)

    def created(self, id, kind="webhook", target="ci", pattern=None, change="created", **fields):
        spec = {"kind": kind, "target": str(target), "intervalSeconds": 30}
        spec |= {"pattern": pattern} if pattern else {}
        watch = {"id": id, "spec": spec, "note": f"note of {id}", "maxFires": 1, "cooldownSeconds": 0}
        self.row(change, subscription=watch | {"createdAt": at(self._now)} | fields)

    def baseline(self, id, snapshot, state="seen"):
        self.row("baseline", id=id, at=at(self._now), observed={"state": state, "snapshot": snapshot})

    def fired(self, id, after="posted", snapshot=None):
        fact = {"fireNumber": 1, "summary": "到达", "before": "", "after": after, "probeMs": 0}
        observed = {"observed": {"state": "seen", "snapshot": snapshot}} if snapshot else {}
        self.row("fired", id=id, at=at(self._now), fact=fact, **observed)

    def delivered(self, seconds_ago=0):
        self.row("delivered", at=at(self._now - seconds_ago))

    def cancelled(self, id):
        self.row("cancelled", id=id, at=at(self._now), reason="agent")

    def row(self, change, **fields):
        row = {"v": 1, "sessionId": self.session, "change": {"version": 1, "change": change, **fields}}
        self.write(json.dumps(row, separators=(",", ":")) + "\n")
        self._now += 1

    def write(self, text):
        with self.path.open("a") as file:
            file.write(text)


def file_snapshot(path):
    status = path.stat()
    tail = path.read_bytes()[-8192:].decode(errors="replace")
    return f"size={status.st_size} mtime={round(status.st_mtime_ns / 1e6)}\n{tail}"


def save_settings(dsh_home, overrides, removed=()):
    path = dsh_home / "dsh-notify-center" / "settings.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"version": 1, "revision": 4, "overrides": overrides, "removed": removed}))
    return path


def write_profile(dsh_home, name, patch="[]\n", bundles=()):
    folder = dsh_home / "profiles" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "package.json").write_text(json.dumps({"dsh": {"profile": {"bundles": bundles}}}))
    (folder / "cordis.patch.yml").write_text(patch)
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
