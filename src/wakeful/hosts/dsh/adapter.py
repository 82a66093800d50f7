"""dsh as a host: which of the connected processes takes a session's wake."""

import msgspec
from aiohttp import web

from wakeful.core.delivery import Outcome, Retry, Withdrawn
from wakeful.core.hosting import Presence, Wake
from wakeful.core.session import Session
from wakeful.engine.engine import Engine
from wakeful.hosts.dsh import wire
from wakeful.hosts.dsh.lifetimes import Lifetimes
from wakeful.hosts.dsh.process import HOST, Process
from wakeful.hosts.dsh.survey import Survey
from wakeful.hosts.link import Hub, RelayError


def attach(engine: Engine) -> list[web.RouteDef]:
    dsh = Dsh(engine)
    engine.add_host(HOST, dsh)
    hub = Hub(engine, HOST, lambda link, hello: Process(dsh, link, msgspec.convert(hello, wire.Hello)))
    return hub.routes()


class Dsh:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.processes: list[Process] = []
        self.survey = Survey(self)
        self._lifetimes = Lifetimes(
            engine, lambda token: any(p.link.process == token for p in self.processes)
        )
        engine.status[HOST] = lambda: [
            {"pid": p.link.pid, "home": p.home, "profile": p.hello.profile, "url": p.url or None}
            for p in self.processes
        ]

    def join(self, process: Process) -> None:
        self.processes.append(process)

    def leave(self, process: Process) -> None:
        if process in self.processes:
            self.processes.remove(process)
            self._lifetimes.unlinked(process.link)
            if not self.engine.closing:
                self.engine.poke()

    def note_loaded(self, process: Process, session_id: str) -> None:
        self._lifetimes.loaded(process.link, session_id)

    def holder(self, session_id: str) -> Process | None:
        return next((process for process in self.processes if session_id in process.loaded), None)

    def presence(self, session: Session) -> Presence:
        if any(session.id in process.archived for process in self.processes):
            return "held"
        if holder := self.holder(session.id):
            return "idle" if holder.loaded[session.id] == "idle" else "busy"
        return "dormant" if self._taker(session) else "closed"

    async def offer(self, session: Session, wake: Wake) -> Outcome:
        answer = await self._ask("offer", session, wake)
        return answer if isinstance(answer, Retry) else answer.meaning()

    async def recall(self, session: Session, wake: Wake) -> Outcome:
        answer = await self._ask("recall", session, wake)
        if isinstance(answer, Retry):
            return answer
        return Withdrawn() if answer.outcome == "absent" else answer.meaning()

    def _taker(self, session: Session) -> Process | None:
        """The process that has the session, else one that can revive it, by choice in the same profile."""
        able = [process for process in self.processes if process.revives and process.home == session.home]
        return self.holder(session.id) or min(able, key=lambda p: p.profile != session.profile, default=None)

    async def _ask(self, method: str, session: Session, wake: Wake) -> wire.Answer | Retry:
        if (process := self._taker(session)) is None:
            return Retry("dsh is not running")
        try:
            answer = await process.link.ask(method, wire.Answer, session=session.id, wake=wake)
        except RelayError as error:
            return Retry(f"dsh could not take it: {error}")
        if answer.outcome == "session/not-found":
            self.engine.end_session(session.id)
        return answer
