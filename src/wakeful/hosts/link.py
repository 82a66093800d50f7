"""The daemon's end of a relay's connection, for any host. The other end is `dsh/relay/link.mjs`.

Down goes one streamed response of JSON lines: a welcome, then requests. Up come posts with state, events
and replies, and the relay's own calls. A post is acknowledged once what it caused is on disk.
A relay may keep a logbook of what is not yet acknowledged, to be read if it never gets to post it.
"""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec
from aiohttp import web
from msgspec import Struct

from wakeful.core.errors import StoreFailed, WakefulError
from wakeful.engine.engine import Engine
from wakeful.json_http import read, reply

log = logging.getLogger(__name__)

RELAYS_KEPT = 50  # how many relays' last event numbers are remembered
T = TypeVar("T")
State = dict[str, Any]  # None removes a key


class RelayError(WakefulError):
    """The relay could not do it, or went away before it answered."""


class Hello(Struct):
    relay: str
    process: str  # the same for every relay that one process loads
    pid: int
    hello: dict[str, Any]
    state: State


class Mail(Struct):
    seq: int = 0
    event: dict[str, Any] = {}
    reply: int = 0
    result: Any = None
    error: str | None = None


class Entry(Mail):
    """A line of a logbook: an event, or a change of state."""

    state: State = {}


class Post(Struct):
    relay: str
    state: State
    mail: list[Mail]


class Call(Struct):
    relay: str
    method: str
    params: dict[str, Any]


class Link:
    """One connection. A relay that comes back gets a new one."""

    def __init__(self, hello: Hello) -> None:
        self.process, self.pid = hello.process, hello.pid
        self.open = True
        self._lines: asyncio.Queue[object] = asyncio.Queue()
        self._numbers = itertools.count(1)
        self._asked: dict[int, asyncio.Future[Any]] = {}

    def tell(self, method: str, **params: Any) -> None:
        self._lines.put_nowait({"method": method, "params": params})

    async def ask(self, method: str, answer: type[T], **params: Any) -> T:
        """Raises RelayError. Cancelling it aborts the signal of the relay's handler."""
        if not self.open:
            raise RelayError("the host has gone")
        number = next(self._numbers)
        future = self._asked[number] = asyncio.get_running_loop().create_future()
        self._lines.put_nowait({"id": number, "method": method, "params": params})
        try:
            return msgspec.convert(await future, answer)
        finally:
            if self._asked.pop(number, None):
                self._lines.put_nowait({"cancel": number})

    def take_reply(self, mail: Mail) -> None:
        if (future := self._asked.pop(mail.reply, None)) and not future.done():
            if mail.error is None:
                future.set_result(mail.result)
            else:
                future.set_exception(RelayError(mail.error))

    async def stream(self, response: web.StreamResponse, welcome: object) -> None:
        line: object = {"welcome": welcome}
        while line:
            await response.write(msgspec.json.encode(line) + b"\n")
            line = await self._lines.get()

    def close(self) -> None:
        self.open = False
        self._lines.put_nowait(None)
        for number in list(self._asked):
            self.take_reply(Mail(reply=number, error="the host has gone"))


class Peer(Protocol):
    """A host's side of one link."""

    async def greet(self, state: State) -> object:
        """Take the relay's whole state, and give the welcome."""

    def update(self, state: State) -> None: ...

    def hear(self, event: dict[str, Any]) -> None:
        """Each event comes once, in order."""

    async def call(self, method: str, params: dict[str, Any]) -> object:
        """May be repeated. A WakefulError goes to the relay as its message."""

    def leave(self) -> None: ...


class Hub:
    """Serves the links of one kind of host."""

    def __init__(
        self,
        engine: Engine,
        host: str,
        meet: Callable[[Link, dict[str, Any]], Peer],
        inherit: Callable[[Link, dict[str, Any], State], Peer] | None = None,
    ) -> None:
        """`inherit` gives the peer that hears a logbook, from a closed link and the state that was noted."""
        self._engine = engine
        self._host = host
        self._meet = meet
        self._inherit = inherit
        self._links: dict[str, tuple[Link, Peer]] = {}
        engine.keep_alive.append(lambda: bool(self._links))
        engine.on_close.append(self._close)

    def routes(self) -> list[web.RouteDef]:
        handlers = {"link": self._link, "post": self._post, "call": self._call}
        return [web.post(f"/hosts/{self._host}/{name}", handler) for name, handler in handlers.items()]

    def read_logbooks(self) -> None:
        """Hear what relays that are not connected have left unsaid, oldest first."""
        logbooks = []
        for path in (self._engine.home / "logbooks" / self._host).glob("*.jsonl"):
            with contextlib.suppress(FileNotFoundError):
                if path.stem not in self._links:
                    logbooks.append((path.stat().st_mtime, path))
        for written, path in sorted(logbooks):
            try:
                is_over = self._read_logbook(path)
            except (OSError, msgspec.DecodeError) as error:
                # A fresh one may be in the middle of being made or removed.
                if is_over := self._engine.clock.now() - written > 60:
                    log.warning("could not read %s: %s", path, error)
            if is_over:
                self._engine.store.after_commit(partial(path.unlink, missing_ok=True))

    def _read_logbook(self, path: Path) -> bool:
        """Whether its relay had gone before it was read, so that nothing more can come."""
        import psutil

        with path.open("rb") as file:
            hello = msgspec.json.decode(file.readline(), type=Hello)
            is_over = not psutil.pid_exists(hello.pid)
            entries = [msgspec.json.decode(line, type=Entry) for line in file if line.endswith(b"\n")]
        events = [entry.event for entry in entries if entry.seq and self._is_new(hello.relay, entry.seq)]
        if events and self._inherit:
            link = Link(hello)
            link.close()
            state = {
                key: value for entry in entries for key, value in entry.state.items() if value is not None
            }
            peer = self._inherit(link, hello.hello, state)
            for event in events:
                self._hear(peer, event)
        return is_over

    async def _link(self, request: web.Request) -> web.StreamResponse:
        hello = await read(request, Hello)
        if request.transport is None:
            return _not_linked()
        self._drop(hello.relay)
        link = Link(hello)
        _Hangup(request.transport, lambda: self._drop(hello.relay) if link.open else None)
        peer = self._meet(link, hello.hello)
        self._links[hello.relay] = link, peer
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        response.force_close()
        try:
            self.read_logbooks()
            welcome = await peer.greet(hello.state)
            await self._engine.store.stored()
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                await link.stream(response, welcome)
        finally:
            if link.open:
                self._drop(hello.relay)
        return response

    async def _post(self, request: web.Request) -> web.Response:
        post = await read(request, Post)
        if post.relay not in self._links:
            return _not_linked()
        link, peer = self._links[post.relay]
        peer.update(post.state)
        for mail in post.mail:
            if mail.reply:
                link.take_reply(mail)
                await asyncio.sleep(0)  # who asked acts on the reply before any later event is heard
            elif self._is_new(post.relay, mail.seq):
                self._hear(peer, mail.event)
        await self._engine.store.stored()
        return reply({})

    async def _call(self, request: web.Request) -> web.Response:
        call = await read(request, Call)
        if call.relay not in self._links:
            return _not_linked()
        result = await self._links[call.relay][1].call(call.method, call.params)
        await self._engine.store.stored()
        return reply({"result": result})

    def _hear(self, peer: Peer, event: dict[str, Any]) -> None:
        try:
            peer.hear(event)
        except StoreFailed:
            raise
        except Exception:  # it would be sent for ever, and hold up all behind it
            log.exception("dropped an event of %s", self._host)

    def _is_new(self, relay: str, seq: int) -> bool:
        key = f"relays:{self._host}"
        last: dict[str, int] = self._engine.store.get(key, {})
        if seq <= last.pop(relay, 0):
            return False
        self._engine.store.put(key, dict([*last.items(), (relay, seq)][-RELAYS_KEPT:]))
        return True

    def _drop(self, relay: str) -> None:
        if relay in self._links:
            link, peer = self._links.pop(relay)
            link.close()
            peer.leave()

    async def _close(self) -> None:
        for relay in list(self._links):
            self._drop(relay)


class _Hangup(asyncio.Protocol):
    """Stands in front of aiohttp, which tells a handler that its client has left only when it writes."""

    def __init__(self, transport: asyncio.BaseTransport, callback: Callable[[], None]) -> None:
        self._inner, self._callback = transport.get_protocol(), callback
        transport.set_protocol(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._inner.connection_lost(error)
        self._callback()

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()


def _not_linked() -> web.Response:
    return reply({"error": "this relay is not connected"}, 410)
