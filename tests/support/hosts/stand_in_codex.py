"""See `stand_ins.py`."""

import asyncio
import fcntl
import os
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

from stand_in import HOME, StandIn

FOLDER = HOME / ".codex"


class Codex(StandIn):
    def __init__(self):
        server = tomllib.loads((FOLDER / "config.toml").read_text())["mcp_servers"]["wakeful"]
        super().__init__(FOLDER / "hooks.json", server, "resume")
        self.flags, self.queue = [], []
        loop = asyncio.new_event_loop()
        loop.run_until_complete(self.listen())
        threading.Thread(target=loop.run_forever, daemon=True).start()
        (FOLDER / "thread-writer-locks").mkdir(exist_ok=True)
        self.lock = (FOLDER / "thread-writer-locks" / f"{self.id}.lock").open("w")
        fcntl.flock(self.lock, fcntl.LOCK_EX)

    async def listen(self):
        from aiohttp import web

        async def talk(request):
            await (socket := web.WebSocketResponse()).prepare(request)
            async for message in socket:
                if "id" in (call := message.json()):
                    await socket.send_json(
                        {"id": call["id"], "result": self.rpc(call["method"], call["params"])}
                    )
            return socket

        await (runner := web.ServerRunner(web.Server(talk))).setup()
        (path := FOLDER / "app-server-control" / "app-server-control.sock").parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(short := HOME / str(os.getpid()))
        await web.UnixSite(runner, short).start()

    def rpc(self, method, params):
        if method == "thread/queue/add":
            self.queue.append(params | {"id": params["clientUserMessageId"]})
        elif method == "thread/queue/start" and not (HOME / "deaf").exists():
            self.wake(self.queue.pop()["input"][0]["text"])
        return {"data": self.queue, "thread": {"status": {"activeFlags": self.flags}}}

    def event(self, kind, **facts):
        self.note(type="event_msg", payload={"type": kind, "turn_id": self.turn, **facts})

    def started(self, prompt):
        self.event("item_completed", item={"type": "UserMessage", "content": [{"text": prompt}]})

    def use(self, tool, arguments):
        space, _, name = tool.rpartition(".")
        if space == "mcp__wakeful":
            sandbox = {"permissionProfile": {"type": "disabled"}, "sandboxCwd": Path.cwd().as_uri()}
            return self.mcp(
                name, arguments, {"threadId": self.id, "sessionId": self.id, "codex/sandbox-state": sandbox}
            )
        self.hook("PreToolUse" if space else "PermissionRequest", tool_name=name, tool_input=arguments)
        self.flags = ["waitingOnApproval"]
        print("enter to confirm", flush=True)
        self.answers.get()
        self.flags = []
        return subprocess.getoutput(arguments.get("cmd", ""))

    def finished(self, text):
        self.note(type="response_item", payload={"role": "assistant"})
        self.hook("Stop")
        self.event("task_complete", last_agent_message=text)

    def failed(self, reason):
        self.event("task_complete", error={"message": reason})


if "--version" in sys.argv:
    print("codex-cli 0.177.4")
elif "app-server" not in sys.argv:
    os.execv(sys.argv[0], [*sys.argv, "app-server", "--listen", "unix://"])
else:
    if "trusted_hash" not in (settings := (FOLDER / "config.toml").read_text()):
        input("Trust all"), input()
        (FOLDER / "config.toml").write_text(f'{settings}\n[hooks.state.all]\ntrusted_hash = "any"\n')
    Codex().serve("Ask Codex")
