"""The dashboard over 10,000 watches: how quick it is, and what an open page costs a fire."""

import time
from collections.abc import Iterator
from statistics import median

from bench.delay import Ours, timed
from bench.figures import Figure, percentile
from bench.stage import Stage, cpu_seconds
from tests.support import browser
from tests.support.live_page import LivePage

WATCHES = 10_000
POSTS = 200
IDLE_SECONDS = 5


def dashboard(stage: Stage) -> Iterator[Figure]:
    daemon, folder = stage.daemon(), stage.folder()
    client = daemon.client()
    client.watch_many({"kind": "file", "target": f"{folder}/job-{n}.done"} for n in range(WATCHES))

    with browser.chromium() as chromium:
        page, url = browser.window(chromium).new_page(), browser.login_url(daemon)

        def shows(text: str) -> None:
            page.wait_for_function(
                "text => document.querySelector('tbody')?.innerText.includes(text)", arg=text
            )

        yield Figure(
            f"Dashboard of {WATCHES:,} watches, loaded",
            timed(lambda: page.goto(url), lambda: shows("job")),
            "ms",
        )
        search, names = page.get_by_role("searchbox"), [f"job-{n}.done" for n in range(10)]
        times = [timed(lambda n=name: search.fill(n), lambda n=name: shows(n)) for name in names]
        yield Figure("A search in it", median(times), "ms")
        search.fill("")
        shows(f"job-{WATCHES - 1}")
        before = cpu_seconds(daemon.pid)
        page.wait_for_timeout(IDLE_SECONDS * 1000)
        yield Figure(
            "The daemon's CPU while it is open", (cpu_seconds(daemon.pid) - before) / IDLE_SECONDS * 100, "%"
        )

    # Without the browser, whose drawing would compete for the cores.
    post = Ours(stage, daemon).post(POSTS)

    def posts() -> list[float]:
        return [time.sleep(0.01) or post(n) for n in range(POSTS)]

    closed = posts()
    with LivePage(daemon) as live:
        live.ask("table")
        opened = posts()
    for rank in (50, 99):
        ours, peer = percentile(opened, rank), percentile(closed, rank)
        yield Figure(f"Post to fired with the table open, p{rank}", ours, "ms", "with no page", peer)
