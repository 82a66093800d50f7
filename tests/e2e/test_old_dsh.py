"""dsh 0.1.5, where the old plugins' users are. In PyPI's build only the SDK profile works."""

import pytest

from tests.support.dsh_sdk import OLD_DSH, SdkDsh
from tests.support.model import Fail
from tests.support.rig import Rig
from tests.support.services import Service
from tests.support.waiting import until


@pytest.fixture(scope="module")
def slack():
    with Service("slack") as slack:
        yield slack


@pytest.fixture(scope="module")
def dsh(tmp_path_factory, slack):
    assert OLD_DSH.exists(), "`make test` installs dsh 0.1.5"
    with Rig(tmp_path_factory.mktemp("r")) as rig:
        dsh = rig.another_dsh(rig.root / "old", SdkDsh, program=OLD_DSH)
        rig.daemon.configure(webhooks={"slack": {"url": slack.url, "includeSummary": True}})
        rig.daemon.cli("install", "dsh", env={"DSH_HOME": str(dsh.home), "PATH": str(OLD_DSH.parent)})
        yield dsh.start()


def test_it_gets_no_repair_that_it_does_not_need(dsh):
    assert not (dsh.home / "profiles" / "web").exists()


def test_a_sandboxed_command_watch_wakes_the_agent_once(dsh):
    session = dsh.session()
    command = f"touch {dsh.root}/outside; test -e done"
    session.call("sentinel_watch", kind="command", target=command, until="up", note="carry on")
    (session.cwd / "done").touch()
    session.wait_answered("carry on")
    session.run()
    assert len(session.messages("carry on")) == 1
    assert not (dsh.root / "outside").exists()


def test_a_stream_tells_its_lines_and_its_end(dsh):
    session = dsh.session()
    command = "echo noise; echo ERROR $((6 * 7)); until test -e stop; do sleep 0.05; done; echo bye$?; exit 3"
    assert "Watch armed" in session.call("watch", source="command", command=command, pattern="ERROR")
    session.wait_answered("ERROR 42")
    (session.cwd / "stop").touch()
    session.wait_answered("bye0")
    session.run()
    assert len(session.messages("bye0")) == 1


def test_the_person_hears_of_a_finished_and_of_a_failed_turn(dsh, slack):
    session = dsh.session()
    session.run("all is well")
    until(lambda: any("all is well" in text for text in slack.texts), "the notice of the finished turn")
    session.run(Fail(message="out of credit"))
    until(lambda: any("out of credit" in text for text in slack.texts), "the notice of the failed turn")
