"""The real dsh, as the contract sees a host."""

from contextlib import ExitStack

from tests.support.hosts.agents import Agent
from tests.support.model import Call
from tests.support.rig import Rig


class Dsh(Agent):
    name, label = "dsh", "DSH"
    approval = Call(
        "bash",
        command="touch made",
        description="Make",
        sandbox_permissions="workspace-write",
        justification="Make",
    )
    question = Call(
        "ask_user_question",
        questions=[
            {"id": "colour", "question": "Which colour?", "options": [{"label": "red"}, {"label": "blue"}]}
        ],
    )

    def __init__(self, root):
        self.parts = ExitStack()
        self._rig = self.parts.enter_context(Rig(root))
        self.daemon, self.model = self._rig.daemon, self._rig.model
        self.listen()

    def start(self):
        self._session = self._rig.start().session(permission="read-only")
        self.id, self.cwd = self._session.id, self._session.cwd
        return self

    def say(self, line):
        self._session._send([{"type": "text", "text": line}], "queue")

    def answer(self):
        ask = self._session.wait_ask()
        return ask.answer(colour="red") if "questions" in ask.request else ask.approve()

    def close(self):
        self._rig.dsh.stop()

    def reopen(self):
        self._rig.dsh.start()
