"""The real Claude Code, Codex and OpenCode. `make test-hosts` installs them, and cuts off the network."""

import socket
import sys
from pathlib import Path

import pytest

from tests.hosts_real.terminal import Terminal
from tests.support.hosts.agents import PROGRAMS

FOLDER = Path(sys.prefix, "hosts", "node_modules", ".bin")


@pytest.fixture(scope="session")
def make(tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these with `make test-hosts`"
    assert all((FOLDER / name).exists() for name in PROGRAMS), "run these with `make test-hosts`"
    return lambda name: PROGRAMS[name](tmp_path_factory.mktemp("h"), FOLDER, Terminal)


@pytest.fixture(scope="module", params=PROGRAMS)
def agent(request, make):
    """One running program for a whole file."""
    with make(request.param) as agent:
        yield agent.start()


@pytest.fixture(params=PROGRAMS)
def unstarted(request, make):
    with make(request.param) as agent:
        yield agent


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    for name in "agent", "unstarted":
        if report.failed and (agent := item.funcargs.get(name)):
            report.sections.append(("The screen and the daemon's output", agent.output[-9000:]))
    return report
