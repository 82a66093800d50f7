"""What the stand-ins for Claude Code and Codex share: the loop of turns, hooks, and an MCP client."""

import json
import os
import queue
import re
import subprocess
import sys
import threading
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen
from uuid import uuid4

HOME = Path.home()


class StandIn:
    def __init__(self, hooks_file, server, option):
        self.id = sys.argv[sys.argv.index(option) + 1] if option in sys.argv else str(uuid4())
        self.transcript = HOME / f"{self.id}.jsonl"
        self.prompts, self.answers = queue.Queue(), queue.Queue()
        self.turn = ""
        self._hooks = json.loads(hooks_file.read_text())["hooks"]
        self._history = HOME / f"{self.id}.history"
        self._server = subprocess.Popen(
            [server["command"], *server["args"]], stdin=-1, stdout=-1, text=True, bufsize=1
        )
        self._greeted = False

    def serve(self, ready):
        threading.Thread(target=self._read_input, daemon=True).start()
        print(ready, flush=True)
        while True:
            prompt, self.turn = self.prompts.get(), str(uuid4())
            if self.hook("UserPromptSubmit", prompt=prompt).get("decision") != "block":
                self.started(prompt)
                self._run_turn(prompt)

    def wake(self, text):
        if not (HOME / "deaf").exists():
            self.prompts.put(text)

    def note(self, **row):
        with self.transcript.open("a") as file:
            print(json.dumps(row), file=file)

    def hook(self, name, **facts):
        common = {"session_id": self.id, "cwd": os.getcwd(), "transcript_path": str(self.transcript)}
        event = common | {"hook_event_name": name, "permission_mode": "default", "turn_id": self.turn} | facts
        said = ""
        for group in self._hooks.get(name, ()):
            (hook,) = group["hooks"]
            if re.match(group.get("matcher", ""), facts.get("tool_name", "")):
                argv = [hook["command"], *hook["args"]] if "args" in hook else ["sh", "-c", hook["command"]]
                said = subprocess.run(argv, input=json.dumps(event), stdout=-1, text=True).stdout
        return json.loads(said or "{}")

    def mcp(self, name, arguments, meta):
        if not self._greeted:
            client = {"name": "stand-in", "version": "1"}
            self._request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            print(
                json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=self._server.stdin
            )
            self._greeted = True
        return self._request("tools/call", name=name, arguments=arguments, _meta=meta)["content"][0]["text"]

    def _request(self, method, **params):
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
            file=self._server.stdin,
        )
        return json.loads(self._server.stdout.readline())["result"]

    def _read_input(self):
        for line in sys.stdin:
            (self.prompts if line.strip() else self.answers).put(line.strip())
        os._exit(0)

    def _run_turn(self, prompt):
        messages = json.loads(self._history.read_text()) if self._history.exists() else []
        messages.append({"role": "user", "content": prompt})
        while True:
            body = json.dumps({"model": "", "tools": [{"name": "any"}], "messages": messages}).encode()
            try:
                with urlopen(
                    Request(f"{os.environ['SCRIPTED_MODEL']}/steps", body, {"thread-id": self.id})
                ) as reply:
                    step = json.load(reply)
            except HTTPError as error:
                return self.failed(error.read().decode())
            messages.append({"role": "assistant", "content": step["text"]})
            messages += [{"role": "tool", "content": self.use(*call)} for call in step["calls"]]
            self._history.write_text(json.dumps(messages))
            if not step["calls"]:
                return self.finished(step["text"])
