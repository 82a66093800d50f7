"""Which process has a session. The adapters run in the test's loop, and `sleep` stands for a host."""

import json
import signal
import subprocess

import msgspec
import pytest

from tests.support.engines import Bench
from tests.support.waiting import eventually
from wakeful.core.hosting import Wake
from wakeful.core.notice_making import turn_id
from wakeful.hosts.claude.adapter import Claude
from wakeful.hosts.codex.adapter import Codex
from wakeful.hosts.common import hooked, lives
from wakeful.hosts.common.hooked import Event
from wakeful.hosts.common.program import examine
from wakeful.hosts.link import Hello, Link
from wakeful.hosts.mcp.wire import ToolCall
from wakeful.hosts.opencode.adapter import OpenCode


@pytest.fixture
async def engine(tmp_path):
    bench = await Bench(tmp_path).start()
    yield bench.engine
    await bench.stop()


@pytest.fixture
def start(tmp_path):
    children = []

    def start():
        children.append(subprocess.Popen(["sleep", "600"], env={"HOME": str(tmp_path)}))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.wait()


@pytest.fixture
def hear(tmp_path):
    async def hear(host, child, name, session="s", **facts):
        event = Event(name, session, str(tmp_path), str(tmp_path / "transcript"), "default", **facts)
        await host.hear(event, examine(child.pid), {"HOME": str(tmp_path)})
        return host.engine.sessions.get(session)

    return hear


def show(folder, child, status):
    (sessions := folder / ".claude/sessions").mkdir(parents=True, exist_ok=True)
    (sessions / f"{child.pid}.json").write_text(json.dumps({"sessionId": "s", "status": status}))


async def test_a_session_goes_back_to_the_first_terminal_when_a_second_closes(engine, start, hear, tmp_path):
    claude, first, second = Claude(engine), start(), start()
    for child in first, second:
        show(tmp_path, child, "idle")
        session = await hear(claude, child, "SessionStart")
    await hear(claude, second, "SessionEnd")
    second.kill()
    await eventually(lambda: (life := claude.lives.get(session)) and life.pid == first.pid)


async def test_a_headless_turn_gives_way_to_the_person(engine, start, hear):
    claude, headless, person = Claude(engine), start(), start()
    session = engine.sessions.meet("s")
    claude.lives.enter(session, headless.pid, examine(headless.pid).started, headless=True)
    await hear(claude, headless, "UserPromptSubmit")
    assert claude.holder(session) == "headless" and headless.poll() is None
    await hear(claude, person, "SessionStart")
    assert await eventually(headless.poll) == -signal.SIGTERM
    assert claude.lives.get(session).pid == person.pid


async def test_a_session_whose_process_died_unlinked_can_be_resumed(engine, start, hear):
    engine.config.set_row("", {"resumeWhenClosed": True})
    claude, child = Claude(engine), start()
    session = await hear(claude, child, "SessionStart")
    assert claude.presence(session) == "closed"
    child.kill()
    await eventually(lambda: claude.presence(session) == "dormant")


async def test_old_sessions_are_forgotten_unless_they_wait(engine, start, hear, monkeypatch):
    monkeypatch.setattr(lives, "CLOSED_KEPT", 1)
    claude = Claude(engine)
    for name in "waits", "old", "last":
        session = await hear(claude, child := start(), "UserPromptSubmit", name)
        engine.store.first_time("notice", turn_id(session, 1))
        if name == "waits":
            await engine.call_tool(name, "sentinel_watch", {"kind": "file", "target": "x", "note": "n"})
        await hear(claude, child, "SessionEnd", name)
        child.kill()
        await eventually(lambda: not claude.lives.all)
    assert [name for name in ("waits", "old", "last") if engine.sessions.get(name)] == ["waits", "last"]
    assert claude.lives.turn(await hear(claude, start(), "UserPromptSubmit", "old")).number == 2


async def test_a_wake_that_waits_for_a_compaction_is_not_called_stuck(
    engine, start, hear, tmp_path, monkeypatch
):
    monkeypatch.setattr("wakeful.hosts.common.stuck.PATIENCE", 0.1)
    claude, child, told, looks = Claude(engine), start(), [], []
    engine.signals.undeliverable.connect(lambda *facts: told.append(facts))
    session, is_occupied = await hear(claude, child, "SessionStart"), claude.is_occupied
    show(tmp_path, child, "busy")

    async def take(session, wake):
        pass

    async def look(session):
        looks.append(await is_occupied(session))
        (tmp_path / "transcript").write_text('{"type": "user", "message": {"content": "(wk-1)"}}\n')
        return looks[-1]

    claude.taker, claude.send, claude.is_occupied = lambda _: "it", take, look
    assert (await claude.offer(session, Wake("wk-1", "(wk-1)", ""))).shown
    assert looks == [True] and not told


async def test_a_subagents_request_after_the_turn_does_not_keep_codex_busy(engine, start, hear, monkeypatch):
    monkeypatch.setattr(hooked, "DIALOG_SECONDS", 0.2)
    codex, child, heard = Codex(engine), start(), []
    codex.is_running = lambda *_: True
    engine.signals.heard.connect(lambda _, activity: heard.append(type(activity).__name__))
    session = await hear(codex, child, "SessionStart")
    await hear(codex, child, "PermissionRequest", agent_id="helper")
    await eventually(lambda: heard == ["Asked", "AskSettled"])
    assert codex.presence(session) == "idle"


async def test_codex_asks_about_a_command_if_it_asks_about_its_own(engine, start, hear, tmp_path):
    codex, child, profile = Codex(engine), start(), {"type": "disabled"}
    context = {"approval_policy": "untrusted", "permission_profile": profile}
    (tmp_path / "transcript").write_text(json.dumps({"type": "turn_context", "payload": context}) + "\n")
    await hear(codex, child, "SessionStart")
    state = {"permissionProfile": profile, "sandboxCwd": tmp_path.as_uri()}
    meta = {"threadId": "s", "sessionId": "s", "codex/sandbox-state": state}
    for kind, is_asked in ("command", True), ("file", False):
        watch = {"kind": kind, "target": "true", "note": "n"}
        reply = await codex.call(ToolCall(kind, "sentinel_watch", watch, meta, "", child.pid, "/", {}))
        assert bool(reply.question) == is_asked
    assert [watch.spec.kind for watch in engine.watches.of("s")] == ["file"]


@pytest.mark.parametrize(
    ("option", "presence"),
    [("--mini", "idle"), ("--auto=true", "closed"), ("--yolo", "closed")],
)
async def test_an_opencode_that_approves_all_takes_no_other_sessions_wake(engine, option, presence):
    host = OpenCode(engine)
    instance = host.meet(Link(Hello("relay", "it", 1, {}, {})), {"directory": "/a", "worktree": "/a"})
    instance.program = type(instance.program)(1, 0, argv=("opencode", option))
    host.instances.append(instance)
    assert host.presence(engine.sessions.meet("s", extra={"folder": "/a"})) == presence


async def test_a_wake_whose_turn_opencode_spent_on_a_compaction_is_sent_anew(engine):
    def message(role, agent, text=""):
        info = {"id": str(len(messages)), "role": role, "agent": agent, "finish": "stop"}
        messages.append({"info": info, "parts": [{"type": "text", "text": text}]})

    async def ask(method, answer, **params):
        if method == "messages":
            return msgspec.convert(messages, answer)
        message("user", "build", params["body"]["parts"][0]["text"])
        message("assistant", "build")
        return None

    host, messages, link = OpenCode(engine), [], Link(Hello("relay", "it", 1, {}, {}))
    link.ask = ask
    host.instances.append(host.meet(link, {"directory": "/a", "worktree": "/a"}))
    session = engine.sessions.meet("s", extra={"folder": "/a", "agent": "build"})
    trace = host.trace(session, "wk-1", unsent=False)
    message("user", "build", "(wk-1)")
    message("assistant", "compaction")
    assert await trace.look() == "absent"
    await host.send(session, Wake("wk-1", "(wk-1)", ""))
    assert await trace.look() == "answered"
