"""Input far past a limit is refused by name, under a cap on memory and time."""

import json
import subprocess

import psutil
import pytest

from tests.support.http import send
from tests.support.waiting import until
from wakeful.core import limits

MEMORY = 600 * limits.MIB


@pytest.fixture(scope="module")
def capped(shared_daemon):
    process = psutil.Process(shared_daemon.pid)
    process.rlimit(psutil.RLIMIT_DATA, (MEMORY, MEMORY))
    process.rlimit(psutil.RLIMIT_CPU, (30, 30))
    yield shared_daemon
    assert shared_daemon.json("status")["pid"] == process.pid and "Traceback" not in shared_daemon.output


def refusal(daemon, *arguments, text=""):
    command = ["prlimit", f"--data={MEMORY}", "--cpu=20", *daemon.command, *arguments]
    done = subprocess.run(command, env=daemon.env, input=text, capture_output=True, text=True)
    assert done.returncode == 1 and len(done.stderr) < 1000
    return done.stderr


@pytest.mark.parametrize(
    ("field", "value", "limit"),
    [
        ("note", "x" * 10**7, limits.NOTE_CHARS),
        ("target", "x" * 10**7, limits.TARGET_CHARS),
        ("pattern", "x" * 10**7, limits.PATTERN_CHARS),
        ("pattern", "(" * 3000 + ")" * 3000, limits.PATTERN_DEPTH),
        ("pattern", "((a{999}){999}){999}", limits.PATTERN_REPEATS),
        ("label", "x" * 10**7, limits.LABEL_CHARS),
    ],
    ids=["note", "target", "pattern", "nesting", "repeats", "label"],
)
def test_a_field_past_its_limit(capped, field, value, limit):
    line = json.dumps({"kind": "log", "target": "a"} | {field: value})
    said = refusal(capped, "watch", "--from", "-", text=line).replace(",", "")
    assert f"{field}:" in said and str(limit) in said


def test_too_many_watches(capped):
    lines = '{"kind": "file", "target": "a"}\n' * (limits.WATCHES + 1)
    assert str(limits.WATCHES) in refusal(capped, "watch", "--from", "-", text=lines)


def test_an_endless_file_of_watches(capped):
    assert str(limits.FROM_FILE_BYTES) in refusal(capped, "watch", "--from", "/dev/zero")


@pytest.mark.parametrize(
    "text",
    [
        "# padding\n" * 10**6,
        "rules: " + "[" * 50_000,
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)),
    ],
    ids=["size", "nesting", "aliases"],
)
def test_a_settings_file_past_its_limits(capped, text):
    (capped.home / "config.yaml").write_text(text)
    (problem,) = until(lambda: capped.json("status")["problems"])
    assert any(limit in problem.replace(",", "") for limit in ("256", "262144", "32", "5000"))
    capped.configure()
    until(lambda: not capped.json("status")["problems"])


def test_posts_past_the_limit_of_waiting_fires_get_429_and_none_is_dropped(unstarted_daemon):
    daemon = unstarted_daemon
    small = "from wakeful.core import limits; limits.WAITING_PER_DESTINATION = 5"
    daemon.command = [*daemon.command[:2], "-c", f"{small}; from wakeful.cli import main; main()"]
    url = daemon.start().client().watch("webhook", "ci", session="s", note="n", max_fires=0)["hookPath"]
    assert [send("POST", url).status_code for _ in range(7)] == [200, 202, 202, 202, 202, 429, 429]
    assert daemon.json("status")["pending"] == daemon.json("list")[0]["fireCount"] == 5
