"""A node whose state folder is gone, or has gone back in time."""

import shutil

from tests.support.signing import post
from tests.support.waiting import until


def test_its_owners_are_told_and_what_had_fired_does_not_fire_again(site, folder):
    repeating = {"max_fires": 0, "cooldown_seconds": 0}
    (log := folder / "log").write_text("ERROR old\n")
    held = site.watch("file", log, pattern="ERROR", **repeating)
    waiting = site.watch("file", folder / "done", until="up")
    changing = site.watch("file", folder / "done")
    hook = site.watch("webhook", "twice", max_fires=2, cooldown_seconds=0)
    assert post(hook["hookPath"], "a").ok
    site.wait(hook)
    site.node.kill()
    shutil.rmtree(site.node.state / "store")
    (folder / "done").touch()
    site.node.start()

    site.wait(waiting)
    for watch in (held, changing, hook):
        (told,) = site.wait(watch, name="failed")
        assert ("the node gpu lost its state" in told["reason"], told["ended"]) == (True, False)
    assert "Now: exists (0 bytes)" in site.events(changing, "failed")[0]["reason"]
    with log.open("a") as file:
        file.write("ERROR new\n")
    assert [fire.get("lines") for fire in site.wait(held, 2)] == [None, ["ERROR new"]]
    assert post(hook["hookPath"], "b").ok
    assert [(fire["fireNumber"], fire["ended"]) for fire in site.wait(hook, 2)] == [(1, False), (2, True)]


def test_a_node_restored_from_a_backup_is_still_heard(site, tmp_path):
    hook = site.watch("webhook", "ci", max_fires=0, cooldown_seconds=0)
    site.node.stop()
    shutil.copytree(site.node.state / "store", tmp_path / "backup")
    site.node.start()
    for count, body in enumerate("abcd", 1):
        assert post(hook["hookPath"], body).ok
        site.wait(hook, count)
    site.node.stop()
    shutil.rmtree(site.node.state / "store")
    shutil.copytree(tmp_path / "backup", site.node.state / "store")
    site.node.start()
    assert post(hook["hookPath"], "e").ok
    assert [fire["after"] for fire in site.wait(hook, 5)] == list("abcde")
    until(lambda: site.server.stream().messages == 0, "the stream to be empty")
