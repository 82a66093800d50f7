"""A scripted model on loopback. It answers "ok" unless a script says otherwise.

A script is a list of steps, one for each request, and starts when its cue first shows in the user's new
text. Scripts live here and not in the prompt, because dsh sends an unanswered prompt again with the next
one: a step is spent once, however often its cue comes back.
"""

import json
import threading
import time
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_wire
from tests.support.waiting import until

SESSION_HEADER = "x-deepseek-harness-session-id"


class Call:
    """Call a tool. A list of calls is one step that makes them all."""

    def __init__(self, tool, /, **args):
        self.tool, self.args = tool, args


@dataclass
class Say:
    """End the turn with this text. A plain string means the same."""

    text: str
    cut_off: bool = False  # as if the token limit was reached


@dataclass
class Fail:
    """Refuse the request. dsh retries a 429 or a 5xx, and each retry takes the next step."""

    status: int = 400
    message: str = "the script says no"


class Hold:
    """Keep the agent busy until `release()`, or for `seconds`, then answer with `then`."""

    def __init__(self, then="ok", seconds=None):
        self.then, self.seconds = then, seconds
        self.reached, self.released = threading.Event(), threading.Event()

    def wait(self):
        until(self.reached.is_set, "the model to be asked")
        return self

    def release(self):
        self.released.set()


@dataclass
class Request:
    time: float  # time.time() when its headers had arrived
    session: str | None
    body: dict

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @cached_property
    def text(self):
        """What the user, the host and plugins said since the model last spoke."""
        return "\n".join(model_wire.news(self.body)[0])

    @cached_property
    def results(self):
        """The tool results since the model last spoke."""
        return model_wire.news(self.body)[1]


class Model:
    def __init__(self):
        self._requests, self._cued, self._running, self._holds = [], [], {}, []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"DEEPSEEK_BASE_URL": self.url, "DEEPSEEK_API_KEY": "scripted"}
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        for hold in self._holds:
            hold.release()
        self._server.shutdown()
        self._server.server_close()

    def script(self, cue, *steps, session=None):
        """Take these steps in the first session (or in `session`) whose new text holds `cue`."""
        with self._lock:
            self._cued.append((cue, session, deque(steps)))
        return cue

    def requests(self, session=None, containing="", after=0.0):
        """The requests that agents made, oldest first. Those for titles are left out."""
        return [
            request
            for request in list(self._requests)
            if session in (None, request.session) and request.time > after and containing in request.text
        ]

    def wait_for(self, text, session=None, after=0.0, timeout=40.0):
        """The first request whose new text holds `text`."""
        return until(lambda: self.requests(session, text, after), f"the model to read {text!r}", timeout)[0]

    def answer(self, request):
        if not request.tools:
            return Say("A scripted title")
        with self._lock:
            step = self._next_step(request)
            self._requests.append(request)
        while isinstance(step, Hold):
            self._holds.append(step)
            step.reached.set()
            step.released.wait(step.seconds)
            step = step.then
        if isinstance(step, Call):
            return [step]
        return Say(step) if isinstance(step, str) else step

    def _next_step(self, request):
        for index, (cue, session, steps) in enumerate(self._cued):
            if session in (None, request.session) and cue in request.text:
                self._running[request.session] = steps
                del self._cued[index]
                break
        steps = self._running.get(request.session)
        return steps.popleft() if steps else "ok"


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except (ConnectionError, json.JSONDecodeError):
            self.close_connection = True  # dsh was stopped or killed in mid-request

    def do_POST(self):
        arrived = time.time()
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        step = self.server.model.answer(Request(arrived, self.headers[SESSION_HEADER], body))
        if isinstance(step, Fail):
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": step.message}}
            return self._send(step.status, "application/json", json.dumps(error))
        stream = model_wire.chat_stream if self.path.endswith("/completions") else model_wire.messages_stream
        if isinstance(step, Say):
            return self._send(200, "text/event-stream", stream(body["model"], step.text, [], step.cut_off))
        return self._send(200, "text/event-stream", stream(body["model"], "", step, False))

    def _send(self, status, content_type, text):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
