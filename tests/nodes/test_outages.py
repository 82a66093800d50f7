"""Nothing is lost or doubled while a part is away."""

import socket
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.signing import post
from tests.support.waiting import until
from wakeful.core.errors import WakefulError


@pytest.fixture
def hook(site):
    return site.watch("webhook", "ci", max_fires=0, cooldown_seconds=0)


def send(hook, *bodies):
    for body in bodies:
        assert post(hook["hookPath"], body).ok


def bodies(site, hook):
    site.settle()
    return [fire["after"] for fire in site.events(hook)]


def test_posts_wait_in_the_stream_for_the_daemon_even_if_the_node_is_gone_by_then(site, hook):
    site.daemon.kill()
    before = site.server.stream().last_seq
    for number, body in enumerate("abc", 1):
        send(hook, body)
        until(lambda: site.server.stream().last_seq >= before + number)  # noqa: B023
    site.node.kill()
    site.daemon.start()
    assert [fire["fireNumber"] for fire in site.wait(hook, 3)] == [1, 2, 3]
    site.node.start()
    assert bodies(site, hook) == ["a", "b", "c"]
    until(lambda: site.server.stream().messages == 0, "the stream to be empty")


def test_a_finished_watch_is_not_armed_again_from_its_key(site, folder):
    watch = site.watch("webhook", "once")
    site.daemon.kill()
    send(watch, "first")
    site.node.kill()
    site.node.start().wait_for("connected")
    assert post(watch["hookPath"], "second").status_code == 404
    site.daemon.start()
    assert bodies(site, watch) == ["first"]


def test_fires_that_nats_took_and_then_lost_with_its_data_come_again_in_order(site, hook, folder):
    log = site.watch("log", folder / "log")
    site.daemon.kill()
    before = site.server.stream().last_seq
    send(hook, "a")
    until(lambda: site.server.stream().last_seq > before)
    site.server.lose_data()
    send(hook, "b")
    (folder / "log").write_text("meanwhile\n")
    site.daemon.start()
    site.wait(hook, 2)
    assert bodies(site, hook) == ["a", "b"]
    assert [fire["lines"] for fire in site.events(log)] == [["meanwhile"]]


def test_a_parcel_whose_acknowledgement_was_lost_is_taken_once_even_past_the_duplicate_window(site, hook):
    async def shorten(client):
        config = (await client.jetstream().stream_info("wakeful-reports")).config
        await client.jetstream().update_stream(config.evolve(duplicate_window=0.1))

    site.server.run(shorten)
    site.cable.swallow("down")
    send(hook, "a")
    site.wait(hook)
    taken = site.server.stream().last_seq
    site.node.kill()
    site.cable.cut()
    site.cable.mend()
    site.node.start()
    until(lambda: site.server.stream().last_seq > taken, "the repeat")
    assert bodies(site, hook) == ["a"]


def test_a_watch_cancelled_while_the_node_is_cut_off_never_fires_even_if_its_deletion_is_lost(site, hook):
    site.cable.cut()
    assert site.client.cancel(hook["id"])
    send(hook, "too late")
    site.server.lose_data()
    site.cable.mend()
    until(lambda: post(hook["hookPath"]).status_code == 404, "the node to drop the hook")
    assert bodies(site, hook) == []


def test_a_watch_expires_without_its_node_and_what_was_accepted_in_time_still_follows(site):
    watch = site.watch("webhook", "ci", expires_in_seconds=3, note="late but owed")
    site.cable.swallow()
    send(watch, "in time")
    site.node.kill()
    site.cable.cut()
    site.daemon.restart()
    assert "the node gpu is away" in site.wait(watch, name="expired")[0]["after"]
    assert watch["id"] not in [one["id"] for one in site.client.list()]
    site.cable.mend()
    site.node.start()
    assert bodies(site, watch) == ["in time"]
    assert site.events(watch)[0]["note"] == "late but owed"
    assert len(site.events(watch, "expired")) == 1


def test_a_restart_that_allows_less_ends_the_watches_that_it_no_longer_allows(site, hook, folder):
    file = site.watch("file", folder / "x")
    site.node.stop()
    site.wait_online(online=False)
    allows, site.node.allows = site.node.allows, ["--allow", "file"]
    site.node.start()
    assert "webhook is not allowed there" in site.wait(hook, name="failed")[0]["reason"]
    assert "its --path has nothing" in site.wait(file, name="failed")[0]["reason"]
    site.node.stop()
    site.node.allows = allows
    site.node.start()
    site.wait_online()


def test_a_hooks_port_that_was_taken_at_a_restart_is_taken_back(site, hook):
    address = ("127.0.0.1", urlsplit(hook["hookPath"]).port)
    site.node.kill()
    with socket.create_server(address):
        site.node.start()
        until(lambda: "node gpu: port" in str(site.status()["problems"]), "the problem")
    until(lambda: str(address[1]) in str(psutil.Process(site.node.pid).net_connections()), "the port")
    send(hook, "a")
    assert bodies(site, hook) == ["a"]


def test_adding_a_watch_says_that_nats_cannot_be_reached(site, folder):
    site.server.kill()
    until(lambda: "cannot be reached" in str(site.status()["problems"]), "the daemon to notice")
    with pytest.raises(WakefulError, match=rf"NATS at 127.0.0.1:{site.server.port}: cannot be reached"):
        site.watch("file", folder / "x")
    site.server.start()
    assert site.watch("file", folder / "x")["lastState"] == "absent"
