"""Streams in the real dsh: as jobs, and as standing watches."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

from tests.e2e.dsh.steps import events, settle, wait_queued, wakes, watches, working_in
from tests.support.model import Call, Hold
from tests.support.waiting import until

WAIT_FOR_GO = "until [ -e go ]; do sleep 0.05; done"


def job_id(result):
    return re.search(r"Watch armed \((\S+)\)", result)[1]


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_dev_server_is_followed_and_is_a_job(session):
    (session.cwd / "package.json").write_text('{"scripts": {"dev": "sh server.sh"}}')
    (session.cwd / "server.sh").write_text(
        f"echo compiling; {WAIT_FOR_GO}; echo Ready on 3000; exec sleep 600"
    )
    command = (
        "npm run dev" if any(os.access(f"{d}/npm", os.X_OK) for d in os.get_exec_path()) else "sh server.sh"
    )
    job = job_id(
        session.call("watch", source="command", command=command, pattern="error|warn|Ready", label="dev")
    )
    (session.cwd / "go").touch()
    session.wait_answered("Ready on 3000")
    assert "compiling" not in wakes(session)[0].text
    assert wakes(session)[0].text.startswith(f"[watch dev · {job}] 1 line:")

    listed, output, again = session.calls(
        Call("job_list"), Call("job_output", job_id=job), Call("job_output", job_id=job)
    )
    assert f"{job} [watch] running — watch: {command}" in listed
    assert "Ready on 3000" in output
    assert "Ready" not in again

    session.call("job_kill", job_id=job)
    until(lambda: not working_in(session.cwd), "the command to end")
    assert "No watches" in session.call("sentinel_list")
    settle(session)
    assert len(wakes(session)) == 2


def test_a_log_is_followed_and_either_id_cancels_it(session):
    append(session.cwd / "app.log", "ERROR of yesterday\n")
    first = job_id(session.call("watch", source="file", path="app.log", pattern="ERROR|FATAL"))
    session.call("watch", source="file", path="other.log")
    append(session.cwd / "app.log", "all is well\nFATAL disk\n")
    session.wait_answered("FATAL disk")
    assert not re.search("yesterday|all is well", wakes(session)[0].text)

    results = session.calls(Call("sentinel_cancel", id=first), Call("sentinel_cancel", id="watch-2"))
    assert all("Cancelled" in result for result in results)
    assert session.call("job_list").count("[watch] killed") == 2
    assert not [message for message in session.messages() if message.source["kind"] == "tool-jobs"]


def test_the_end_of_a_command_wakes_the_agent_once_and_settles_its_job(session):
    job = job_id(session.call("watch", source="command", command=f"{WAIT_FOR_GO}; exit 3"))
    (session.cwd / "go").touch()
    until(lambda: wakes(session), "the wake")
    settle(session)
    assert "3" in wakes(session)[0].source["summary"]
    kinds = [message.source["kind"] for message in session.messages()]
    assert (kinds.count("wakeful"), kinds.count("tool-jobs")) == (2, 0)
    assert f"{job} [watch] failed" in session.call("job_list")


def test_a_busy_agent_reads_lines_at_its_next_step(session):
    session.call("watch", source="file", path="app.log")
    hold = session.busy(then=Call("sentinel_list"))
    append(session.cwd / "app.log", "while you work\n")
    until(lambda: "while you work" in str(session.events("agent/inbox/spliced")), "the line to be queued")
    hold.release()
    session.wait_answered("while you work")
    assert len(session.events("turn/start")) == 2


def test_a_busy_log_does_not_keep_a_turn_going_unless_the_agent_works(shared_rig, session):
    session.call("watch", source="file", path="app.log", max_events=0)
    steps = [Hold(), Hold(), Hold(Call("sentinel_list")), Hold(), Hold(), Hold()]
    session.on("line 0", *steps)
    append(session.cwd / "app.log", "line 0\n")
    for number, step in enumerate(steps, 1):
        step.wait()
        append(session.cwd / "app.log", f"line {number}\n")
        until(lambda: len(events(shared_rig, session, "fired")) > number, "the line to be stored")  # noqa: B023
        if number not in (3, 5):  # these wait for a tool call, or for the turn's end
            wait_queued(session, f"line {number}")
        step.release()
    session.wait_answered("line 6")
    starts = [event["seq"] for event in session.events("turn/start")]
    turns = [sum(start < wake.seq for start in starts) for wake in wakes(session)]
    assert turns == [2, 2, 2, 2, 2, 3, 3]


def test_a_job_says_how_many_lines_its_backlog_dropped(shared_rig, session):
    shared_rig.daemon.configure(backlogBytes=1024)
    job = job_id(session.call("watch", source="file", path="app.log"))
    append(session.cwd / "app.log", "".join(f"line {number:04}\n" for number in range(300)))
    session.wait_answered("300 lines")
    trimmed, *lines, _ = session.call("job_output", job_id=job).splitlines()
    shared_rig.daemon.configure()
    assert trimmed == f"[backlog trimmed: {300 - len(lines)} older line(s) dropped]"
    assert lines == [f"line {number:04}" for number in range(300 - len(lines), 300)]


def test_streams_work_under_a_preset_without_jobs(shared_rig):
    session = shared_rig.session(preset="minimal")
    result = session.call("watch", source="file", path="app.log")
    assert job_id(result) == "watch-1"
    assert "not a job" in result
    append(session.cwd / "app.log", "heard anyway\n")
    session.wait_answered("heard anyway")
    assert "Cancelled" in session.call("sentinel_cancel", id="watch-1")


def test_a_stream_works_when_dsh_has_no_room_for_another_job(session):
    sleep = Call("bash", command="sleep 600", description="wait", run_in_background=True)
    jobs = [re.search(r"bash-\w+", result)[0] for result in session.calls(*[sleep] * 10)]
    assert "limit: 10" in session.call("watch", source="file", path="app.log")
    append(session.cwd / "app.log", "heard anyway\n")
    session.wait_answered("heard anyway")
    session.calls(*(Call("job_kill", job_id=job) for job in jobs))


def test_a_job_keeps_its_id_and_its_result_when_the_daemon_is_killed(shared_rig, session):
    job = job_id(session.call("watch", source="command", command=f"{WAIT_FOR_GO}; echo fini''shed"))
    shared_rig.daemon.kill()
    shared_rig.daemon.wait_up()
    until(lambda: watches(shared_rig, session)[0].get("jobId") == job, "the job to be known again")
    (session.cwd / "go").touch()
    until(lambda: not watches(shared_rig, session), "the command to end")
    session.wait_answered("finished")
    assert re.search(r"finished\n.*completed", session.call("job_output", job_id=job), re.S)


def test_what_ends_with_dsh_and_what_goes_on(shared_rig):
    rig = shared_rig
    tied, detached, following = rig.session(), rig.session(), rig.session()
    tied.call("watch", source="command", command="sleep 600")
    detached.call("watch", source="command", command=f"{WAIT_FOR_GO}; echo trai''ned", detach=True)
    old_job = job_id(following.call("watch", source="file", path="app.log"))
    until(lambda: working_in(tied.cwd), "the command to start")

    rig.dsh.stop()
    until(lambda: not working_in(tied.cwd), "the command to end with dsh")
    (detached.cwd / "go").touch()
    append(following.cwd / "app.log", "written meanwhile\n")
    rig.dsh.start()

    tied.wait_answered("dsh exited")
    detached.wait_answered("trained")
    following.wait_answered("written meanwhile")
    job = watches(rig, following)[0]["jobId"]
    assert job != old_job
    assert "written meanwhile" in following.call("job_output", job_id=job)


def test_standing_watches_are_armed_once_and_revive_no_session(shared_rig):
    rig = shared_rig
    rig.daemon.configure(
        autoArm=[
            {"source": "file", "path": "app.log", "pattern": "ERROR", "label": "{{errors}}"},
            {"source": "file", "path": "."},
            {"source": "command", "command": "sleep 600"},
        ]
    )
    session, coder = rig.session(), rig.session(preset="ptc")
    for one in (session, coder):
        until(lambda: len(watches(rig, one)) == 2, "the standing watches")  # noqa: B023
    assert "autoArm entry 2 was refused" in rig.daemon.output
    append(session.cwd / "app.log", "ERROR one\n")
    session.wait_answered("ERROR one")
    prompt = str(rig.model.requests(session.id)[-1].body["system"])
    assert "for each root session: {{errors}}; .; a command (entry 3)." in prompt
    until(lambda: events(rig, session, "delivered"), "the wake to be confirmed")  # else it is looked up again

    rig.dsh.restart()
    append(session.cwd / "app.log", "ERROR two\n")
    until(lambda: watches(rig, session)[0]["pendingWakeups"], "the line to be stored")
    settle(rig.session())
    assert [(watch["id"], watch["live"]) for watch in watches(rig, session)] == [("watch-1", False)]

    session.prompt()
    session.wait_for("ERROR two")
    until(lambda: len(watches(rig, session)) == 2, "the command to be armed again")
    assert [watch["kind"] for watch in watches(rig, session)] == ["log", "output"]


def test_sessions_that_load_together_each_get_watches_that_are_standing(shared_rig):
    rig = shared_rig
    rig.daemon.configure(autoArm=[{"source": "file", "path": f"{number}.log"} for number in range(6)])
    with ThreadPoolExecutor(6) as pool:
        sessions = list(pool.map(lambda _: rig.session(), range(6)))
    until(lambda: all(len(watches(rig, session)) == 6 for session in sessions), "the standing watches")
    rig.dsh.restart()
    for session in sessions:
        for number in range(6):
            append(session.cwd / f"{number}.log", "a line\n")
    until(lambda: all(w["fireCount"] for session in sessions for w in watches(rig, session)), "the lines")
    settle(rig.session())
    assert not any(watch["live"] for session in sessions for watch in watches(rig, session))


def test_a_headless_run_has_standing_watches_and_leaves_none(shared_rig):
    rig, cwd = shared_rig, shared_rig.dsh.new_workspace()
    rig.daemon.configure(autoArm=[{"source": "file", "path": "run.log"}])

    def standing():
        return [watch for watch in rig.daemon.client().list() if watch["target"] == str(cwd / "run.log")]

    with ThreadPoolExecutor() as pool:
        run = pool.submit(rig.dsh.headless, hold := Hold(), cwd=cwd)
        try:
            until(standing, "the standing watch", timeout=90)
        finally:
            hold.release()
        run.result()
    until(lambda: not standing(), "the standing watch to end")
