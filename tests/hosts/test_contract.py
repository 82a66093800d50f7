"""The contract, on the real dsh and on stand-ins for the other three."""

import pytest

from tests.hosts.contract import Contract
from tests.support.hosts.agents import PROGRAMS
from tests.support.hosts.dsh import Dsh
from tests.support.hosts.stand_ins import Pipe, make_programs
from tests.support.waiting import until


@pytest.fixture(scope="module", params=[*PROGRAMS, "dsh"])
def agent(request, tmp_path_factory):
    root, programs = tmp_path_factory.mktemp("h"), make_programs(tmp_path_factory.mktemp("bin"))
    with Dsh(root) if request.param == "dsh" else PROGRAMS[request.param](root, programs, Pipe) as agent:
        yield agent.start()


class TestEveryHost(Contract):
    pass


@pytest.mark.parametrize("agent", PROGRAMS, indirect=True)
def test_a_wake_that_starts_no_turn_stays_pending_is_told_and_outlives_its_host(agent):
    flag = agent.arm()
    agent.configure(delivery={"retryBaseMs": 50})
    (deaf := agent.home / "deaf").touch()
    agent.fired(flag)
    assert "took the wake, but has not shown it" in agent.notice("undeliverable")["text"]
    (stuck,) = agent.events("undeliverable", flag)
    assert not agent.events("delivered", flag)
    until(lambda: agent.pending() == 1, "the wake alone to be pending")

    agent.close()
    agent.configure()
    deaf.unlink()
    assert agent.pending() == 1
    agent.reopen()
    assert stuck["messageId"] in agent.woken(flag).text
    assert agent.wakes(flag) == 1
    assert len(agent.notices("undeliverable")) == 1
