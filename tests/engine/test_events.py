import json

from wakeful.core import limits


async def test_history_is_bounded_and_its_numbers_go_on_after_a_restart(bench):
    for _ in range(30):
        for _ in range(1000):
            bench.engine.events.add("armed", None, "watch-1", "file", "/x")
        await bench.engine.store.stored()
    await bench.restart()
    bench.engine.events.add("armed", None, "watch-1", "file", "/x")
    await bench.engine.store.stored()
    seqs = [json.loads(line)["seq"] async for page in bench.engine.events.read() for line in page]
    assert limits.HISTORY_EVENTS <= len(seqs) <= limits.HISTORY_EVENTS + 1000
    assert seqs == list(range(seqs[0], 30_002))


async def test_an_event_is_not_shown_before_it_is_stored(bench):
    bench.engine.events.add("armed", None, "watch-1", "file", "/x")
    assert [page async for page in bench.engine.events.read()] == []
