"""Approvals and questions, as an open browser tab receives and answers them."""

import json
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.waiting import until


@dataclass
class Ask:
    tab: "Tab"
    id: str
    session: str
    event: str  # "approval/request" or "user-questions/request"
    request: dict

    def approve(self):
        self.tab.reply(self, "allowed-once")

    def reject(self):
        self.tab.reply(self, "rejected")

    def answer(self, **labels):
        """Choose an option for each question, by the question's id."""
        self.tab.reply(self, {"answers": [{"id": id, "selected": [label]} for id, label in labels.items()]})


class Tab:
    def __init__(self, dsh, cookie):
        self._dsh, self._open, self._client = dsh, {}, None
        url = dsh.url.replace("http", "ws", 1) + "/api/remote.mux"
        self._stack = ExitStack()
        self._socket = self._stack.enter_context(
            connect(url, additional_headers={"Cookie": cookie}, proxy=None, max_size=None)
        )
        self._socket.send(
            json.dumps({"type": "open", "streamId": "asks", "endpoint": "$events", "payload": {"args": {}}})
        )
        threading.Thread(target=self._listen, daemon=True).start()
        until(lambda: self._client, "dsh to greet the tab")

    def asks(self, session=None):
        """The cards that the page shows now."""
        return [ask for ask in list(self._open.values()) if session in (None, ask.session)]

    def reply(self, ask, value):
        self._open.pop(ask.id, None)
        outcome = {"kind": "result", "value": value}
        self._dsh.rpc("$events/result", clientId=self._client, eventId=ask.id, outcome=outcome)

    def close(self):
        self._stack.close()

    def _listen(self):
        with suppress(ConnectionClosed):
            for frame in self._socket:
                match json.loads(frame).get("value"):
                    case {"type": "waterfall", "eventId": id} as ask:
                        self._open[id] = Ask(self, id, ask["agentId"], ask["event"], ask["request"])
                    case {"type": "cancel", "eventId": id}:
                        self._open.pop(id, None)
                    case {"clientId": client}:
                        self._client = client
