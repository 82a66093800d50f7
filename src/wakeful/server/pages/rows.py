"""Watches, fires and their owners, as the pages show them."""

import os
from collections.abc import Reversible
from typing import Any

from wakeful.core.quoting import head, one_line
from wakeful.core.timeline import Timeline
from wakeful.engine.engine import Engine
from wakeful.engine.stream_watch import StreamWatch
from wakeful.engine.watch import Watch
from wakeful.server.pages.history import Fired, History, Name

TARGET_CHARS = 2000
MARKS = 8

Row = dict[str, Any]


def owner(engine: Engine, session_id: str | None) -> Row | None:
    """None is the person."""
    if session_id is None:
        return None
    if (session := engine.sessions.get(session_id)) is None:
        return {"id": session_id}
    presence, link = engine.presence(session), str(session.extra.get("link", ""))
    opens = presence != "closed" and link.startswith(("http://", "https://"))
    return {
        "id": session_id,
        "title": one_line(session.title, 200),
        "host": session.host,
        "presence": presence,
        "link": link if opens else None,
    }


def of_live(watch: Watch, history: History) -> Row:
    muted = isinstance(watch, StreamWatch) and watch.muted
    row = watch.view()
    return row | {
        "target": head(watch.spec.target, TARGET_CHARS),
        "name": watch.spec.label or _name(watch.engine, watch.session_id, watch.spec.kind, watch.spec.target),
        "owner": owner(watch.engine, watch.session_id),
        "verdict": "broken" if watch.problem else "muted" if muted else "watching",
        "state": one_line(watch.problem or watch.state or "", 300),
        "next": _next(watch),
        "marks": _marks(history.live.get((watch.session_id, watch.id))),
    }


def of_ended(engine: Engine, name: Name, timeline: Timeline) -> Row:
    assert timeline.end
    end = timeline.end
    return {
        "sessionId": name[0],
        "id": name[1],
        "kind": timeline.kind,
        "target": head(timeline.target, TARGET_CHARS),
        "name": _name(engine, name[0], timeline.kind, timeline.target),
        "note": timeline.note,
        "fireCount": timeline.fires,
        "maxFires": timeline.max_fires,
        "owner": owner(engine, name[0]),
        "verdict": end.event,
        "state": one_line(end.detail, 300) if end.event == "failed" else end.text,
        "endedAt": end.at,
        "marks": _marks(timeline),
    }


def of_fires(engine: Engine, fires: Reversible[Fired]) -> list[Row]:
    """Newest first."""
    return [
        {
            "id": watch_id,
            "kind": timeline.kind,
            "name": _name(engine, session_id, timeline.kind, timeline.target),
            "owner": owner(engine, session_id),
            "entry": entry,
        }
        for (session_id, watch_id), timeline, entry in reversed(fires)
    ]


def _name(engine: Engine, session_id: str | None, kind: str, target: str) -> str:
    """A path is shown as its session would write it."""
    if kind in ("file", "log") and session_id and (session := engine.sessions.get(session_id)):
        target = target.removeprefix(session.cwd + os.sep)
    return one_line(target, 300)


def _next(watch: Watch) -> Row | None:
    """What to count down to: the next probe, unless the watch expires first. A stream has no probes."""
    due = watch.probe.due_at if watch.probe and not watch.spec.is_stream else None
    instants = [(at, what) for at, what in ((due, "probe"), (watch.spec.expires_at, "expiry")) if at]
    if not instants:
        return None
    at, what = min(instants)
    return {"what": what, "at": round(at * 1000)}


def _marks(timeline: Timeline | None) -> list[Row]:
    entries = timeline.entries[-MARKS:] if timeline else []
    return [{"event": entry.event, "stage": entry.stage, "stuck": bool(entry.problem)} for entry in entries]
