"""A real nats-server on loopback, and a link to it that can be cut."""

import asyncio
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import nats

from tests.support.processes import end, free_port
from tests.support.waiting import until

PROGRAM = shutil.which("nats-server") or "/usr/sbin/nats-server"
JETSTREAM = 'jetstream { store_dir: "data" }'


class NatsServer:
    """`config` is the text of a server configuration. Its port is set here."""

    def __init__(self, root, config=JETSTREAM):
        self.root, self.port = Path(root), free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self.root.mkdir(exist_ok=True)
        (self.root / "nats.conf").write_text(config)
        self._child = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    @property
    def pid(self):
        return self._child.pid

    @property
    def output(self):
        return (self.root / "log").read_text()

    def start(self):
        options = ["-c", "nats.conf", "-a", "127.0.0.1", "-p", str(self.port)]
        with (self.root / "log").open("w") as log:
            self._child = subprocess.Popen([PROGRAM, *options], cwd=self.root, stdout=log, stderr=log)
        until(lambda: "Server is ready" in self.output or self._child.poll() is not None, "NATS to start")
        assert self._child.poll() is None, self.output
        return self

    def kill(self):
        if self._child and self._child.poll() is None:
            end(self._child.pid, signal.SIGKILL)
            self._child.wait()

    def lose_data(self):
        self.kill()
        shutil.rmtree(self.root / "data")
        self.start()

    def run(self, work, **options):
        """Give `work` a client of the test's own."""

        async def connected():
            async with await nats.connect(options.pop("url", self.url), **options) as client:
                result = await work(client)
                await client.flush()
                return result

        return asyncio.run(connected())

    def stream(self, name="wakeful-reports"):
        return self.run(lambda client: client.jetstream().stream_info(name)).state

    def orders(self, node):
        """The live keys of a node's bucket, and their values."""

        async def read(client):
            entries = await (await client.jetstream().key_value(f"wakeful-{node}")).watchall()
            found = {}
            while entry := await entries.updates():
                found[entry.key] = None if entry.operation else entry.value
            return {key: value for key, value in found.items() if value}

        return self.run(read)


class Cable:
    """A TCP proxy. `swallow` drops bytes in silence, as a dead network does, until the next `cut`."""

    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"nats://127.0.0.1:{self._listener.getsockname()[1]}"
        self._ends, self._open, self._swallowing = [], True, set()
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        _hang_up(self._listener)
        self._listener.close()

    def swallow(self, *directions):
        self._swallowing = set(directions or ("up", "down"))

    def turn_away(self):
        """Take no new connection, and leave the old ones."""
        self._open = False

    def cut(self):
        with self._lock:
            self._open = False
            while self._ends:
                _hang_up(self._ends.pop())

    def mend(self):
        self._swallowing, self._open = set(), True

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, near):
        with suppress(OSError), near, socket.create_connection(self._target) as far:
            with self._lock:
                if not self._open:
                    return
                self._ends += [near, far]
            down = threading.Thread(target=self._pump, args=[far, near, "down"], daemon=True)
            down.start()
            self._pump(near, far, "up")
            down.join()

    def _pump(self, source, sink, direction):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if direction not in self._swallowing:
                    sink.sendall(data)
        _hang_up(source)
        _hang_up(sink)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
