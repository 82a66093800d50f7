"""Each kind of watch wakes a sleeping agent in the real dsh, once."""

import socket
import subprocess
from uuid import uuid4

import requests

from tests.e2e.dsh.steps import arm_hook, settle, wakes
from tests.support.processes import free_port
from tests.support.services import Service


def expect_one_wake(session, note):
    session.wait_answered(note)
    settle(session)
    (wake,) = wakes(session, note)
    return wake


def test_a_file_wakes_the_agent_with_its_note_and_a_card(session):
    assert "watch-1" in session.call("sentinel_watch", kind="file", target="out/done", note="read the report")
    (session.cwd / "out").mkdir()
    (session.cwd / "out/done").write_text("42 passed")
    wake = expect_one_wake(session, "read the report")
    assert "42 passed" in wake.text
    assert [(card["id"], card["note"]) for card in wake.source["cards"]] == [("watch-1", "read the report")]


def test_a_command_wakes_the_agent(session):
    session.call("sentinel_watch", kind="command", target="cat state", pattern="green", note="deploy it")
    (session.cwd / "state").write_text("green")
    expect_one_wake(session, "deploy it")


def test_a_url_wakes_the_agent(session):
    with Service("custom") as service:
        service.stop()
        session.call("sentinel_watch", kind="http", target=service.url, note="run the smoke test")
        service.start()
        expect_one_wake(session, "run the smoke test")


def test_the_end_of_a_process_wakes_the_agent(session):
    name = f"job-{uuid4().hex}"
    with subprocess.Popen(["sh", "-c", "read line", name], stdin=subprocess.PIPE):
        session.call("sentinel_watch", kind="process", target=name, until="down", note="collect the results")
        assert not wakes(session)
    expect_one_wake(session, "collect the results")


def test_a_port_wakes_the_agent(session):
    port = free_port()
    session.call("sentinel_watch", kind="port", target=str(port), until="up", note="open the page")
    with socket.create_server(("127.0.0.1", port)):
        expect_one_wake(session, "open the page")


def test_a_post_wakes_the_agent(session):
    url = arm_hook(session, "merge it")
    assert requests.post(url, data="build 7 is green").json()["fired"]
    assert "build 7 is green" in expect_one_wake(session, "merge it").text
