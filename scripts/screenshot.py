"""Draws docs/screenshot.png from the real dsh and a scripted model: `python -m scripts.screenshot`."""

import re
import tempfile
from pathlib import Path

import requests
from playwright.sync_api import expect

from tests.support import browser
from tests.support.dsh_session import Session
from tests.support.model import Call
from tests.support.rig import Rig

PICTURE = Path(__file__).parents[1] / "docs" / "screenshot.png"
SIZE = {"width": 1200, "height": 860}


def watch(kind, target, note, **options):
    return Call("sentinel_watch", kind=kind, target=target, note=note, **options)


def converse(rig, title, prompt, calls, answer):
    (folder := rig.root / "shop").mkdir(exist_ok=True)
    workspace = rig.dsh.rpc("workspace/create", request={"path": str(folder)})["workspace"]
    request = {"workspaceId": workspace["workspaceId"]}
    session = Session(rig.dsh, rig.dsh.rpc("session/create", request=request)["sessionId"], folder)
    session.run(calls, answer, text=prompt)
    rig.dsh.rpc("session/rename", request={"sessionId": session.id, "title": title})
    return session


def stage(rig):
    """Gives the session to show, which has been woken once and is asleep again."""
    converse(
        rig,
        "Nightly export",
        "Check the export when it is there.",
        [watch("file", "exports/orders.csv", "Check the row count", until="up")],
        "I will.",
    )
    session = converse(
        rig,
        "Release 2.4",
        "Deploy to staging once CI passes, then keep an eye on it.",
        [watch("webhook", "CI on main", "If it passed, deploy to staging")],
        "CI is running. I will be woken when it reports.",
    )
    session.on(
        "If it passed",
        [
            watch("command", "test -f staging/ready", "Run the smoke tests", until="up", interval_seconds=20),
            Call("watch", source="file", path="staging/app.log", pattern="ERROR|FATAL"),
            watch("webhook", "Release approval", "Promote to production", expires_in_seconds=7200),
        ],
        "CI passed, so the deploy has started. I will run the smoke tests when staging is ready.",
    )
    hook = re.search(r"http://\S+/hook\?[\w=&%-]+", str(session.events("tool/result")))[0]
    requests.post(hook, data='{"status": "passed", "tests": 412, "duration": "6m 52s"}').raise_for_status()
    session.wait_answered("If it passed")
    return session


def main():
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        Rig(folder) as rig,
        browser.chromium() as chromium,
    ):
        browser.patch_dsh(rig)
        session = stage(rig.start())
        page = browser.visit(
            browser.window(chromium, viewport=SIZE, device_scale_factor=1.5), rig.dsh.login_url
        )
        browser.open_session(page, session)
        expect(page.locator("[data-wake]")).to_be_visible()
        expect(page.get_by_role("region", name="Watches")).to_contain_text("3 watches")
        page.screenshot(path=PICTURE, animations="disabled")
    print(PICTURE)


if __name__ == "__main__":
    main()
