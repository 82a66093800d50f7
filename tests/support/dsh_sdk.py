"""dsh's SDK profile, over JSON-RPC on its standard streams. It is all that works in PyPI's dsh 0.1.5."""

import json
import subprocess
import threading
from collections import defaultdict
from pathlib import Path
from uuid import uuid4

from tests.support.dsh import Dsh, Refused
from tests.support.dsh_session import Session
from tests.support.waiting import until

OLD_DSH = Path(__file__).parents[2] / ".venv" / "dsh-0.1.5" / "bin" / "dsh"


class SdkDsh(Dsh):
    def start(self, cwd=None):
        """All sessions of the process share one workspace."""
        self.cwd, self.logs, self._replies = cwd or self.new_workspace(), defaultdict(list), {}
        self._output = self.root / f"dsh-{uuid4().hex[:6]}.out"
        with self._output.open("wb") as output:
            self.process = subprocess.Popen(
                self.command("sdk"),
                env=self.env,
                cwd=self.cwd,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
            )
        threading.Thread(target=self._listen, args=(self.process,), daemon=True).start()
        self.rpc("initialize", cwd=str(self.cwd), provider="deepseek-official", model="deepseek-v4-flash")
        return self

    def session(self):
        return SdkSession(self, f"session-{uuid4().hex}", self.cwd)

    def rpc(self, method, **params):
        id = uuid4().hex
        call = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
        self.process.stdin.write(json.dumps(call).encode() + b"\n")
        self.process.stdin.flush()
        until(lambda: id in self._replies or self.process.poll() is not None, method, timeout=120)
        assert id in self._replies, f"dsh ended:\n{self.output}"
        if error := self._replies[id].get("error"):
            raise Refused(error["code"], error["message"])
        return self._replies.pop(id)["result"]

    def _listen(self, process):
        with process.stdin, process.stdout:
            for message in map(json.loads, process.stdout):
                if message.get("method") == "session.event":
                    self.logs[message["params"]["sessionId"]].append(message["params"]["event"])
                elif "method" not in message:
                    self._replies[message["id"]] = message


class SdkSession(Session):
    """Its log is what this dsh process has reported."""

    def last_seq(self):
        return max((event["seq"] for event in self._log()), default=-1)

    def _send(self, content, mode):
        self.dsh.rpc("session/prompt", sessionId=self.id, contentBlocks=content)

    def _log(self):
        return list(self.dsh.logs[self.id])
