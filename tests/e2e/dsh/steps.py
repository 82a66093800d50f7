"""What the tests against dsh do again and again."""

import re
from uuid import uuid4

import psutil
import requests

from tests.support.waiting import until


def hook_url(result):
    return re.search(r"http://\S+/hook\?[\w=&%-]+", result)[0]


def arm_hook(session, note, **options):
    return hook_url(session.call("sentinel_watch", kind="webhook", target="ci", note=note, **options))


def post(url, body="go"):
    response = requests.post(url, data=body)
    assert response.ok, response.text


def wakes(session, containing=""):
    return [message for message in session.messages(containing) if message.source["kind"] == "wakeful"]


def settle(session):
    """Wakes keep their order, so once this one has been answered no earlier one is still to come."""
    note = f"marker {uuid4().hex[:8]}"
    post(arm_hook(session, note))
    session.wait_answered(note)


def watches(rig, session):
    return [watch for watch in rig.daemon.client().list() if watch["sessionId"] == session.id]


def working_in(folder):
    """The commands that run there."""
    processes = psutil.process_iter(["cwd", "name"])
    return [p for p in processes if p.info["cwd"] == str(folder) and p.info["name"] in ("bash", "sleep")]


def wait_queued(session, text):
    """Wait until dsh has put a message with this text in its queue, and give the message."""

    def queued():
        inserted = [m for e in session.events("agent/inbox/spliced") for m in e["data"]["inserted"]]
        return [message for message in inserted if text in message["content"][0]["text"]]

    return until(queued, f"{text!r} to be queued")[-1]


def events(rig, session, name):
    return [e for e in rig.daemon.client().events() if (e["event"], e["sessionId"]) == (name, session.id)]


def queue_a_line(session, text):
    """Leave a wake waiting in dsh's own queue, behind a busy turn. Gives the turn's hold and the message."""
    session.call("watch", source="file", path="app.log")
    hold = session.busy()
    (session.cwd / "app.log").write_text(f"{text}\n")
    return hold, wait_queued(session, text)
