"""Logs and commands through the command line and a real daemon that is killed."""

import json

from tests.support.waiting import until


def fires(daemon, watch_id):
    events = map(json.loads, daemon.cli("events", "--json").stdout.splitlines())
    return [event for event in events if (event["event"], event["id"]) == ("fired", watch_id)]


def lines(daemon, watch_id):
    return [line for fire in fires(daemon, watch_id) for line in fire["lines"]]


def test_a_killed_daemon_costs_no_line_and_no_result(daemon, tmp_path):
    job = (
        "echo ERROR 1 | tee a.log; until [ -e go ]; do sleep 0.01; done; "
        "echo ERROR 2 | tee -a a.log; mv a.log a.log.1; echo ERROR 3 | tee a.log; touch over; exit 2"
    )
    log, file, output = [
        daemon.json("watch", *args, "--pattern", "ERROR", cwd=tmp_path)["id"]
        for args in (
            ("log", "a.log"),
            ("file", "a.log", "--max-fires", "0", "--cooldown", "0"),
            ("output", job),
        )
    ]
    until(lambda: all(lines(daemon, each) for each in (log, file, output)), "the first line")
    daemon.kill()
    (tmp_path / "go").touch()
    until((tmp_path / "over").exists, "the command to end")
    daemon.start()

    until(lambda: all("ERROR 3" in lines(daemon, each) for each in (log, file, output)), "the last line")
    until(lambda: fires(daemon, output)[-1]["ended"], "the end")
    assert [lines(daemon, each) for each in (log, file, output)] == [["ERROR 1", "ERROR 2", "ERROR 3"]] * 3
    assert [fire["exitCode"] for fire in fires(daemon, output) if fire["ended"]] == [2]
