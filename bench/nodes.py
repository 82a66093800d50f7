"""The delay through a node, and the cost of many nodes. All run on this machine, over loopback."""

import asyncio
import time
from collections.abc import Callable, Iterator
from statistics import median

import nats

from bench.delay import LINE, Sample, take, timed
from bench.figures import Figure, percentile, ratio_at_most
from bench.stage import Events, Stage, cpu_seconds, resident_mib
from tests.support.nodes import Node, Site

ROUNDS = 100
NODES, EACH = 20, 1000
RECEIPTS_SECONDS = 1.5  # until the nodes have dropped their copies
IDLE_SECONDS = 10  # one hello from each node


def delay(stage: Stage) -> Iterator[Figure]:
    site = stage.enter_context(Site(stage.folder()))
    site.node.nats = ["--nats", site.server.url]
    events, folder = Events(site.start().daemon), site.node.folder

    def files(name: str, **where: str) -> Sample:
        (folder / name).mkdir()
        paths = [folder / name / str(n) for n in range(ROUNDS)]
        wanted = [{"kind": "file", "target": str(path), "until": "up"} | where for path in paths]
        ids = [watch["id"] for watch in site.client.watch_many(wanted)]
        events.next("armed", ids[-1])
        return lambda n: timed(lambda: paths[n].write_bytes(LINE), lambda: events.next("fired", ids[n]))

    samplers = {"node": files("there", node="gpu"), "local": files("here"), "bare": bare_trip(stage, site)}
    samples = take(samplers, range(ROUNDS))
    local, bare = median(samples["local"]), median(samples["bare"])
    what, peer = "File closed on a node to fired", "3 × the local delay, and a bare JetStream round trip"
    yield Figure(f"{what}, p50", median(samples["node"]), "ms", peer, 3 * local + bare, ratio_at_most(1))
    yield Figure(f"{what}, p99", percentile(samples["node"], 99), "ms")
    yield Figure("The same without a node, p50", local, "ms")
    yield Figure("A bare JetStream round trip, p50", bare, "ms")


def bare_trip(stage: Stage, site: Site) -> Sample:
    """From a publish to a stream on disk until a durable consumer has the message."""
    run = stage.enter_context(asyncio.Runner()).run
    client = run(nats.connect(site.server.url))
    stage.callback(lambda: run(client.close()))
    stream = client.jetstream()
    run(stream.add_stream(name="bare", subjects=["bare"]))
    consumer = run(stream.subscribe("bare", durable="bare"))

    async def trip() -> float:
        await asyncio.sleep(0.002)
        started = time.perf_counter()
        await client.publish("bare", LINE)
        message = await consumer.next_msg(10)
        taken = time.perf_counter() - started
        await message.ack()
        return taken * 1000

    return lambda _: run(trip())


def fleet(stage: Stage) -> Iterator[Figure]:
    """The costs for each node, watch and fire are what docs/nodes.md multiplies."""
    site = stage.enter_context(Site(stage.folder()))
    daemon, server = site.daemon.start(), site.server
    daemon.cli("node", "list")  # it has connected
    server_alone = resident_mib(server.pid)
    nodes = [site.add_node(f"n{number}").launch() for number in range(NODES)]
    for node in nodes:
        site.wait_online(node.name)
        site.client.cancel(site.watch("file", node.folder, node.name)["id"])  # its bucket is in use
    parts = {"the daemon": [daemon.pid], "NATS": [server.pid], "a node": [node.pid for node in nodes]}

    def each(measure: Callable[[int], float]) -> dict[str, float]:
        return {name: sum(map(measure, pids)) / len(pids) for name, pids in parts.items()}

    size, empty, started = f"{NODES} nodes of {EACH:,} watches", each(resident_mib), time.perf_counter()
    site.client.watch_many(
        {"kind": "file", "target": str(node.folder / str(n)), "until": "up", "node": node.name}
        for node in nodes
        for n in range(EACH)
    )
    yield Figure(f"{size}: arming all", time.perf_counter() - started, "s")
    time.sleep(RECEIPTS_SECONDS)
    before = each(cpu_seconds)
    time.sleep(IDLE_SECONDS)
    for name, spent in each(cpu_seconds).items():
        yield Figure(f"{size}: idle CPU of {name}", (spent - before[name]) / IDLE_SECONDS * 100, "%")
    full = each(resident_mib)
    for name, memory in full.items():
        yield Figure(f"{size}: memory of {name}", memory, "MiB", "with no watch", empty[name])
    yield Figure("Memory of NATS for each node", (empty["NATS"] - server_alone) / NODES * 1024, "KiB")
    for name in ("the daemon", "NATS"):
        grown = (full[name] - empty[name]) / (NODES * EACH) * 1024
        yield Figure(f"Memory of {name} for each watch on a node", grown, "KiB")
    yield from fires(site, nodes, size)


def fires(site: Site, nodes: list[Node], size: str) -> Iterator[Figure]:
    events = Events(site.daemon)
    samples = [timed((node.folder / str(n)).touch, events.next) for n in range(5) for node in nodes]
    yield Figure(f"{size}: file closed to fired, p50", median(samples), "ms")
    burst = [node.folder / str(n) for n in range(EACH - 100, EACH) for node in nodes]
    before = cpu_seconds(site.daemon.pid)
    for path in burst:
        path.touch()
    for _ in burst:
        events.next()
    spent = (cpu_seconds(site.daemon.pid) - before) / len(burst) * 1000
    yield Figure(f"The daemon's CPU for each fire, in a burst of {len(burst):,}", spent, "ms")
