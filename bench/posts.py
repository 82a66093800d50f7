"""Webhook posts: the rate from many senders, which write to bare sockets so that they cost little."""

import selectors
import socket
import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from bench.figures import Figure, at_most, ratio_at_least
from bench.stage import Stage

SENDERS = 32
BODY = b'{"status": "success", "pipeline": 48213, "ref": "refs/heads/main", "duration": 412}'


class Sender:
    def __init__(self, url: str, body: bytes = BODY) -> None:
        parts = urlsplit(url)
        self.socket = socket.create_connection((parts.hostname, parts.port))
        self._request = (
            f"POST {parts.path}?{parts.query} HTTP/1.1\r\nHost: {parts.netloc}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        ).encode() + body

    def send(self) -> None:
        self.socket.sendall(self._request)

    def read_answer(self) -> None:
        answer = b""
        while not answer.endswith(b"}"):
            answer += (more := self.socket.recv(4096))
            assert more, "the connection was closed"
        assert answer.startswith(b"HTTP/1.1 200"), answer

    def close(self) -> None:
        self.socket.close()


def bare_url(stage: Stage) -> str:
    server = stage.spawn(sys.executable, "-I", Path(__file__).with_name("bare_server.py"))
    return f"http://127.0.0.1:{int(server.stdout.readline())}/"


def flood(url: str, seconds: float, body: bytes) -> tuple[int, float]:
    """How many posts were accepted, and how many that is a second."""
    accepted, started = 0, time.perf_counter()
    with selectors.DefaultSelector() as selector:
        for sender in [Sender(url, body) for _ in range(SENDERS)]:
            selector.register(sender.socket, selectors.EVENT_READ, sender)
            sender.send()
        while selector.get_map():
            for key, _ in selector.select():
                key.data.read_answer()
                accepted += 1
                if time.perf_counter() - started < seconds:
                    key.data.send()
                else:
                    selector.unregister(key.fileobj)
                    key.data.close()
    return accepted, accepted / (time.perf_counter() - started)


def rate(stage: Stage) -> Iterator[Figure]:
    daemon, bare = stage.daemon(), bare_url(stage)
    arm = partial(daemon.client().watch, "webhook", "ci", max_fires=0, cooldown_seconds=0)
    mine, agents = arm()["hookPath"], arm(session="closed", note="Deploy")["hookPath"]
    accepted, half = 0, ratio_at_least(0.5)
    large = b'{"commits": [%s]}' % b", ".join([BODY] * 100)
    for what, hook, body, rounds, target in (
        ("", mine, BODY, 5, half),
        (", each queued for an agent", agents, BODY, 5, half),
        (", 8 KB each", mine, large, 2, None),
    ):
        runs = [(flood(hook, 0.6, body), flood(bare, 0.6, body)) for _ in range(rounds)]
        accepted += sum(ours[0] for ours, _ in runs)
        ours, peer = (statistics.median(run[side][1] for run in runs) for side in (0, 1))
        yield Figure(f"Posts from {SENDERS} senders{what}", ours, "/s", "bare aiohttp", peer, target)
    daemon.kill()
    stored = sum(watch["fireCount"] for watch in daemon.start().client().list())
    yield Figure(f"Lost of {accepted:,} posts, after `kill -9`", accepted - stored, "", target=at_most(0))
