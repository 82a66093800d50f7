"""Wakeful's routes on dsh's port, and several dsh on one daemon."""

import http.client
import json
from urllib.parse import urlsplit

import pytest

from tests.e2e.dsh.steps import arm_hook, post, settle, wakes, watches
from tests.support.dsh_session import Session
from tests.support.waiting import until

PAGES = "/plugins/dsh-sentinel"
SETTINGS = "/api/dsh-notify-center/settings"


def test_a_hook_needs_its_secret_and_no_login(shared_rig, session):
    query = urlsplit(arm_hook(session, "through dsh")).query
    send = shared_rig.dsh.request
    assert send("POST", f"{PAGES}/hook?{query}x", login=False).status_code == 403
    assert send("POST", f"{PAGES}/hook?{query}", login=False, data=b"x" * 2_000_000).json()["fired"]
    session.wait_answered("through dsh")


@pytest.mark.parametrize("path", [f"{PAGES}/state", f"{PAGES}/cancel", f"{PAGES}/dashboard", SETTINGS])
def test_the_other_routes_need_the_login_and_origin_of_dsh(shared_rig, path):
    assert shared_rig.dsh.request("GET", path, login=False).status_code == 401
    assert shared_rig.dsh.request("GET", path, headers={"Origin": "https://example.com"}).status_code == 403


def test_a_refusal_has_the_fields_of_its_route(shared_rig):
    foreign = {"headers": {"Origin": "https://example.com"}}
    cancel, settings = (
        shared_rig.dsh.request("POST", path, **foreign) for path in (f"{PAGES}/cancel", SETTINGS)
    )
    assert cancel.json() == {"cancelled": False, "reason": "forbidden"}
    assert settings.json() == {"error": {"code": "invalid_request", "message": "forbidden"}}


def test_a_logged_in_page_lists_and_cancels(shared_rig, session):
    arm_hook(session, "shown")
    (watch,) = shared_rig.dsh.request("GET", f"{PAGES}/state?sessionId={session.id}").json()["watches"]
    assert (watch["note"], watch["live"]) == ("shown", True)
    assert shared_rig.dsh.request("POST", f"{PAGES}/cancel?sessionId={session.id}&id=watch-1").json()[
        "cancelled"
    ]
    assert not watches(shared_rig, session)


@pytest.mark.parametrize(
    "rest", ["hook/../state", "hook/../../../v1/status", "hook/%2e%2e/state", "hook%2f..%2fstate"]
)
def test_the_hooks_path_leads_nowhere_else(shared_rig, rest):
    connection = http.client.HTTPConnection(urlsplit(shared_rig.dsh.url).netloc)
    connection.request("GET", f"{PAGES}/{rest}")
    assert connection.getresponse().status in (401, 404)
    connection.close()


def test_a_page_does_not_start_a_daemon_that_was_stopped(shared_rig):
    shared_rig.cli("stop")
    assert shared_rig.dsh.request("GET", f"{PAGES}/state").status_code == 503
    assert shared_rig.dsh.request("POST", f"{PAGES}/hook").json()["fired"] is False
    shared_rig.cli("start")
    assert shared_rig.dsh.request("GET", f"{PAGES}/state").ok


def test_with_two_dsh_on_one_home_a_wake_goes_to_the_one_that_has_the_session(shared_rig, session):
    second = shared_rig.another_dsh(shared_rig.dsh.home).start()
    other = second.session()
    hooks = (
        arm_hook(session, "for the first"),
        arm_hook(other, "for the second"),
        arm_hook(other, "for who is left"),
    )
    post(hooks[0])
    post(hooks[1])
    session.wait_answered("for the first")
    other.wait_answered("for the second")

    second.stop()
    post(hooks[2])
    other = Session(shared_rig.dsh, other.id, other.cwd)
    other.wait_answered("for who is left")
    settle(other)
    assert len(wakes(other)) == 3


def test_two_homes_on_one_daemon_keep_their_own_sessions_and_settings(shared_rig, session):
    second = shared_rig.another_dsh(shared_rig.root / "另一个 home")
    shared_rig.install(second)
    with (second.home / "profiles/web/cordis.patch.yml").open("a") as patch:
        patch.write(f"- {json.dumps({'id': 'wakeful', 'config': {'locale': 'zh'}})}\n")
    other = second.start().session()
    hooks = arm_hook(session, "first home"), arm_hook(other, "second home"), arm_hook(other, "it waits")
    post(hooks[0])
    post(hooks[1])
    session.wait_answered("first home")
    other.wait_answered("second home")
    assert [wakes(one)[0].source["summary"].isascii() for one in (session, other)] == [True, False]
    locales = [dsh.request("GET", SETTINGS).json()["effective"]["locale"] for dsh in (shared_rig.dsh, second)]
    assert locales == ["en", "zh"]
    row = second.home / "profiles/web/cordis.patch.yml"
    row.write_text(row.read_text().replace('"zh"', '"en"'))
    until(lambda: second.request("GET", SETTINGS).json()["effective"]["locale"] == "en", "the edit to apply")

    second.stop()
    shared_rig.daemon.kill()  # the first dsh is then asked about every session that has watches
    until(lambda: shared_rig.dsh.request("GET", f"{PAGES}/state").ok, "the relay to connect")
    settle(session)
    assert [watch["note"] for watch in watches(shared_rig, other)] == ["it waits"]
