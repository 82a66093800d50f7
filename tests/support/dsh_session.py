"""One dsh session. It stays usable across restarts of dsh."""

import time
from dataclasses import dataclass
from uuid import uuid4

from tests.support.model import Call, Hold
from tests.support.model_wire import texts
from tests.support.waiting import until


@dataclass
class Message:
    """A message in the user's role: the person's, the host's or a wake."""

    seq: int
    id: str
    source: dict
    text: str


class Session:
    def __init__(self, dsh, id, cwd):
        self.dsh, self.model, self.id, self.cwd = dsh, dsh.model, id, cwd

    def prompt(self, *steps, text=None, mode="queue"):
        """Send a prompt, which the model answers with `steps`, and return its text without waiting."""
        text = self.model.script(text or f"Task {uuid4().hex[:8]}", *steps, session=self.id)
        self._send([{"type": "text", "text": text}], mode)
        return text

    def run(self, *steps, text=None):
        """Send a prompt, wait for the end of its turn, and return the `turn/end` event."""
        before = self.last_seq()
        return self.wait_answered(self.prompt(*steps, text=text), after=before)

    def call(self, tool, /, **args):
        """Have the agent call one tool and end its turn. Gives the result as the model read it."""
        return self.calls(Call(tool, **args))[0]

    def calls(self, *calls):
        """The same for several tools in one step."""
        started, text = time.time(), f"Task {uuid4().hex[:8]}"
        self.run(list(calls), text=text)
        asked = self.model.wait_for(text, self.id, started)
        return next(r.results for r in self.model.requests(self.id, after=asked.time) if r.results)

    def busy(self, then="ok"):
        """Start a turn that lasts until the returned hold is released."""
        hold = Hold(then)
        self.prompt(hold)
        return hold.wait()

    def on(self, cue, *steps):
        """Take these steps when `cue` next reaches the model, as in a wake's note."""
        return self.model.script(cue, *steps, session=self.id)

    def wait_for(self, text, after=0.0, timeout=40.0):
        """The first model request of this session whose new text holds `text`."""
        return self.model.wait_for(text, self.id, after, timeout)

    def wait_answered(self, text, after=-1):
        """Wait for a message that holds `text` and for the end of its turn; gives the `turn/end` event."""
        message = self._poll(lambda: self.messages(text, after), f"a message with {text!r}")[0]
        return self.wait_event("turn/end", after=message.seq)

    def stop(self):
        """Press the stop button."""
        self.dsh.rpc("session/cancel", request={"sessionId": self.id})

    def command(self, line):
        return self.dsh.rpc("commands/execute", agentId=self.id, line=line, submittedAttachments=[])

    def set_permission(self, mode):
        """`read-only`, `workspace-write` or `danger-full-access`."""
        self.command(f"/permission {mode}")

    def archive(self):
        self.dsh.rpc("workspace/archiveSession", request={"sessionId": self.id})

    def unarchive(self):
        self.dsh.rpc("workspace/unarchiveSession", request={"sessionId": self.id})

    def wait_ask(self):
        """The approval or question that the page shows for this session."""
        return until(lambda: self.dsh.tab.asks(self.id), "an approval or a question")[0]

    def last_seq(self):
        return self.dsh.rpc("session/projections", request={"sessionId": self.id})["asOfSeq"]

    def events(self, kind=None, after=-1):
        """The session's log. Reading it does not revive a dormant session."""
        return [event for event in self._log() if event["seq"] > after and kind in (None, event["type"])]

    def wait_event(self, kind, after=-1):
        return self._poll(lambda: self.events(kind, after), kind)[0]

    def messages(self, containing="", after=-1):
        """Messages in the user's role. Count wakes here, since a model request may repeat one."""
        found = [
            Message(e["seq"], e["data"]["id"], e["data"]["source"], "\n".join(texts(e["data"]["content"])))
            for e in self.events("user/message", after)
        ]
        return [message for message in found if containing in message.text]

    def _send(self, content, mode):
        request = {"sessionId": self.id, "requestId": str(uuid4()), "mode": mode, "content": content}
        self.dsh.rpc("session/prompt", request=request)

    def _log(self):
        address = {"kind": "session", "sessionId": self.id}
        request = {"address": address, "throughSeq": self.last_seq(), "maxMessages": 1_000_000}
        return [record["event"] for record in self.dsh.rpc("session/page", request=request)["records"]]

    @staticmethod
    def _poll(read, what):
        # Reading the log costs dsh some work, so it is asked less often than `until` would.
        return until(lambda: read() or time.sleep(0.04), what)
