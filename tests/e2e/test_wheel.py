"""Wakeful as users get it: built, and installed outside the checkout."""

import os
import subprocess
from pathlib import Path

import psutil

from tests.support.processes import BIN

CHECKOUT = Path(__file__).parents[2]


def test_the_wheel_installed_as_a_tool_wakes_an_agent(rig):
    tools = rig.root / "tools"
    subprocess.run([BIN / "hatchling", "build", "-t", "wheel", "-d", rig.root], cwd=CHECKOUT, check=True)
    subprocess.run(
        [BIN / "uv", "tool", "install", "--quiet", "--python", BIN / "python", *rig.root.glob("*.whl")],
        env=os.environ
        | {"UV_TOOL_DIR": str(tools), "UV_TOOL_BIN_DIR": str(tools / "bin")}
        | {"UV_CONSTRAINT": (CHECKOUT / "requirements" / "pins.txt").as_uri()},
        check=True,
    )
    rig.daemon.command = [tools / "bin" / "wakeful"]
    rig.cli("install", "dsh")

    session = rig.dsh.start().session()
    session.call("sentinel_watch", kind="file", target="build.log", pattern="OK", note="carry on")
    (session.cwd / "build.log").write_text("BUILD OK\n")
    assert "BUILD OK" in session.wait_for("carry on").text
    assert Path(psutil.Process(rig.daemon.pid).cmdline()[0]).is_relative_to(tools)
    assert rig.dsh.request("GET", "/plugins/dsh-sentinel/state").ok
