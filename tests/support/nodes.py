"""Real node processes, and a daemon that uses them."""

import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

from tests.support.daemon import Daemon
from tests.support.nats import JETSTREAM, Cable, NatsServer
from tests.support.processes import end
from tests.support.waiting import until

EVERYTHING = "file,log,process,port,http,webhook"


class Node:
    """It has a machine of its own, in the shape of a state folder, unless it is put `beside` a daemon."""

    def __init__(self, root, name, url, beside=None):
        self.root, self.name = Path(root), name
        self.folder = self.root / "files"
        self.folder.mkdir(parents=True)
        self.machine = beside or Daemon(self.root)
        self.state = self.machine.home / "nodes" / name
        self.nats = ["--nats", url] if url else []
        self.allows = ["--allow", EVERYTHING, "--path", self.folder, "--host", "localhost"]
        self._child = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def pid(self):
        return self._child.pid

    @property
    def output(self):
        return (self.root / "node.out").read_text()

    def launch(self):
        command = [*self.machine.command, "node", "--name", self.name, *self.nats, *self.allows]
        with (self.root / "node.out").open("w") as output:
            self._child = subprocess.Popen(
                command, env=self.machine.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        return self

    def wait_for(self, text):
        until(lambda: text in self.output or self._child.poll() is not None, f"the node to say {text!r}")
        assert text in self.output, self.output
        return self

    def start(self):
        return self.launch().wait_for(" allows ")

    def stop(self, how=signal.SIGTERM):
        if self._child and self._child.poll() is None:
            end(self._child.pid, how)
            self._child.wait()

    def kill(self):
        self.stop(signal.SIGKILL)


class Site(ExitStack):
    """A NATS server, a daemon, and the node `gpu`, whose link goes through `cable`."""

    def __init__(self, root, daemon=None, server=JETSTREAM, nats=None, **settings):
        super().__init__()
        self.root = Path(root)
        self.server = self.enter_context(NatsServer(self.root / "nats", server))
        self.cable = self.enter_context(Cable(self.server.port))
        self.daemon = daemon or self.enter_context(Daemon(self.root))
        self.daemon.configure(nats={"url": self.server.url} | (nats or {}), **settings)
        self.client = self.daemon.client()
        self.node = self.add_node("gpu", self.cable.url)

    def add_node(self, name, url=None, **options):
        folder = self.root / f"{name}-{len(list(self.root.glob(f'{name}-*')))}"
        return self.enter_context(Node(folder, name, url or self.server.url, **options))

    def start(self):
        self.node.launch()
        self.daemon.start()
        return self.wait_online()

    def status(self):
        return self.client.request("GET", "/v1/status")

    def wait_online(self, name="gpu", online=True):
        until(lambda: (name, online) in [(n["name"], n["online"]) for n in self.status()["nodes"]], name)
        return self

    def watch(self, kind, target, node="gpu", **options):
        return self.client.watch(kind, str(target), node=node, **options)

    def shown(self, watch):
        return next(one for one in self.client.list() if one["id"] == watch["id"])

    def events(self, watch, name="fired"):
        return [e for e in self.client.events() if (e["id"], e["event"]) == (watch["id"], name)]

    def wait(self, watch, count=1, name="fired"):
        until(lambda: len(self.events(watch, name)) >= count, f"{count} of {name} for {watch['id']}")
        return self.events(watch, name)

    def settle(self):
        """A node's reports keep their order, so once this has fired no earlier one is still to come."""
        self.wait_online()
        self.wait(self.watch("file", self.node.folder, until="up"))
