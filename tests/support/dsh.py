"""The real `dsh web`, driven through the calls that its page makes."""

import json
import re
import signal
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import requests

from tests.support.dsh_session import Session
from tests.support.dsh_tab import Tab
from tests.support.processes import BIN, bare_environment, end
from tests.support.waiting import until


class Refused(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code = code


class Dsh:
    """`env` and `patches` (files for `--patch`) may be changed before `start`."""

    def __init__(self, root, model, home=None, env=None, program=BIN / "dsh"):
        self.root, self.model, self.program = Path(root), model, str(program)
        self.home = Path(home or self.root / "dsh")
        self.home.mkdir(parents=True, exist_ok=True)
        self.env = bare_environment(self.root / "user") | model.env | {"DSH_HOME": str(self.home)}
        self.env |= env or {}
        self.patches = []
        self.process = self.url = self.login_url = self._output = self._tab = None
        self._cookies = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def output(self):
        """What dsh has printed since it was last started."""
        return self._output.read_text(errors="replace") if self._output else ""

    def start(self, port=0):
        assert self.process is None, "dsh is running already"
        self._output = self.root / f"dsh-{uuid4().hex[:6]}.out"
        with self._output.open("wb") as output:
            self.process = subprocess.Popen(
                self.command("web", "--no-open", "--port", str(port)),
                env=self.env,
                cwd=self.env["HOME"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.login_url, self.url = until(self._announced, "dsh web to start", timeout=120).groups()
        self._cookies = self.request("GET", self.login_url.removeprefix(self.url), login=False).cookies
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process is None:
            return None
        process, self.process = self.process, None
        if process.poll() is None:
            end(process.pid, how)
        self.close_tab()
        return process.wait()

    def kill(self):
        return self.stop(signal.SIGKILL)

    def restart(self):
        self.stop()
        return self.start()

    def command(self, profile, *args):
        patches = [part for patch in self.patches for part in ("--patch", str(patch))]
        return [self.program, "--profile", profile, *patches, *args]

    def new_workspace(self):
        return Path(tempfile.mkdtemp(prefix="work-", dir=self.root))

    def session(self, cwd=None, preset=None, permission=None):
        """A new session, in a new workspace unless `cwd` is given."""
        cwd = cwd or self.new_workspace()
        request = {"cwd": str(cwd)} | ({"agentPreset": preset} if preset else {})
        session = Session(self, self.rpc("session/create", request=request)["sessionId"], Path(cwd))
        if permission:
            session.set_permission(permission)
        return session

    def headless(self, *steps, cwd=None):
        """Run one task in `dsh headless`. The session can be used once `dsh web` runs."""
        cwd = cwd or self.new_workspace()
        task = self.model.script(f"Task {uuid4().hex[:8]}", *steps)
        done = subprocess.run(
            self.command("headless", task),
            env=self.env,
            cwd=cwd,
            input="",
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return Session(self, self.model.wait_for(task).session, Path(cwd))

    def request(self, method, path, login=True, **options):
        """An HTTP request to dsh's port, with the options of `requests.request`."""
        with requests.Session() as http:
            http.trust_env = False
            options = {"timeout": 60, "allow_redirects": False} | options
            return http.request(method, self.url + path, cookies=self._cookies if login else None, **options)

    def rpc(self, method, **args):
        call = {"type": "client-request", "rpcId": uuid4().hex, "method": method, "payload": {"args": args}}
        response = self.request("POST", f"/api/{method}", json=call)
        if not response.ok:
            raise Refused(response.status_code, response.text)
        result = json.loads(response.content)["result"]
        if not result["ok"]:
            raise Refused(result["error"]["code"], result["error"]["message"])
        return result.get("value")

    @property
    def tab(self):
        """The page's view of approvals and questions. No tab is open until this is first used."""
        if self._tab is None:
            self._tab = Tab(self, "; ".join(f"{name}={value}" for name, value in self._cookies.items()))
        return self._tab

    def close_tab(self):
        if self._tab is not None:
            self._tab.close()
            self._tab = None

    def _announced(self):
        assert self.process.poll() is None, f"dsh web ended:\n{self.output}"
        return re.search(r"((http://127\.0\.0\.1:\d+)/\?token=\S+)\s", self.output)
