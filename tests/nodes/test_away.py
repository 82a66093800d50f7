"""A node that stays away."""

import signal

from tests.support.nodes import Site
from tests.support.waiting import until


def test_owners_are_told_once_for_each_absence_and_the_watch_goes_on(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("n"), nats={"awaySeconds": 1}) as site:
        watch = site.start().watch("log", site.node.folder / "log")
        site.node.stop(signal.SIGKILL)
        told = site.wait(watch, name="failed")[-1]
        assert ("the node gpu is away" in told["reason"], told["ended"]) == (True, False)
        assert "the node gpu is away" in site.status()["problems"][0]

        # A restart of the daemon is no new absence. A later one of another node shows that it has judged.
        other = site.add_node("cpu").start()
        marker = site.wait_online("cpu").watch("log", other.folder / "log", "cpu")
        other.kill()
        count = len(site.events(watch, "failed"))
        site.daemon.restart()
        site.wait(marker, name="failed")
        assert len(site.events(watch, "failed")) == count

        (site.node.folder / "log").write_text("meanwhile\n")
        site.node.start()
        assert site.wait(watch)[0]["lines"] == ["meanwhile"]
        until(lambda: "problem" not in site.client.list()[0], "the watch to be well")
        site.server.kill()
        until(lambda: "cannot be reached" in site.events(watch, "failed")[-1]["reason"], "word of NATS")
