import pytest

from wakeful.core.errors import StoreFailed
from wakeful.store import database
from wakeful.store.database import Store


async def test_callbacks_run_inside_and_after_the_one_commit(tmp_path):
    store, order = Store(tmp_path / "db"), []
    store.after_commit(lambda: order.append(("after", store.get("late"))))
    store.before_commit(lambda: store.put("late", 1))
    await store.stored()
    store.close()
    assert order == [("after", 1)] and Store(tmp_path / "db").get("late") == 1


async def test_a_failed_write_undoes_its_whole_transaction_and_refuses_the_next(tmp_path):
    store, told = Store(tmp_path / "db"), []
    store.put("small", 1)
    store.after_commit(lambda: told.append("stored"))
    store.query("PRAGMA max_page_count = 20")
    with pytest.raises(StoreFailed, match="full"):
        store.put("large", "x" * 10**6)
    for attempt in (store.stored, lambda: store.put("next", 1)):
        with pytest.raises(StoreFailed):
            await attempt()
    store.close()
    assert store.failed.done() and not told and Store(tmp_path / "db").get("small") is None


async def test_the_repeat_check_keeps_the_newest_keys(monkeypatch):
    monkeypatch.setattr(database, "SEEN_KEYS", 150)
    store = Store(None)
    assert all(store.first_time("a", str(number)) for number in range(400))
    assert not store.first_time("a", "399") and store.first_time("b", "399") and store.first_time("a", "0")
