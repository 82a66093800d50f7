"""Following lines. Most of these hold alike for a log watch and for a file watch with a pattern."""

import asyncio
import os
import shutil
import subprocess
import time

import msgspec
import psutil
import pytest

from tests.support import files
from tests.support.files import append, native_only
from tests.support.waiting import eventually
from wakeful.core.observation import Batch, Broken, Following, Silence, Snapshot
from wakeful.core.settings import Settings
from wakeful.sensors.sources import line_file
from wakeful.sensors.sources.opening import TICK_NS
from wakeful.sensors.sources.sieve import Cursor

sensing = files.sensing


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    monkeypatch.setattr("wakeful.sensors.sources.stream.BATCH_SECONDS", 0.01)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "a.log").write_text("".join(f"ERROR before {n}\n" for n in range(5)))
    return tmp_path / "a.log"


@pytest.fixture(params=["log", "file"])
async def watch(request, sensing, log):
    return await sensing.watch(request.param, log, pattern="ERROR")


def errors(numbers):
    return [f"ERROR {n}" for n in numbers]


def text(lines):
    return "".join(line + "\n" for line in lines)


async def all_lines(watch, log):
    append(log, "ERROR last\n")
    return (await watch.hears("ERROR last"))[:-1]


def rotate(log, how):
    for number in reversed(range(1, 30)):
        if os.path.exists(f"{log}.{number}"):
            os.rename(f"{log}.{number}", f"{log}.{number + 1}")
    (os.rename if how == "rename" else shutil.copy)(log, f"{log}.1")
    log.write_bytes(b"")


async def test_it_starts_at_the_end_and_sees_a_match_in_a_busy_log(watch, log):
    with open(log, "ab", buffering=0) as file:
        file.write(b"filler\n" * 100_000 + b"an ERROR\r\n" + b"filler\n" * 100_000)
        assert await watch.hears("an ERROR") == ["an ERROR"]


async def test_a_line_written_in_pieces_comes_whole(watch, log, monkeypatch):
    monkeypatch.setattr("wakeful.sensors.file.QUIET_SECONDS", 3600)
    data = "ERROR 错误\n".encode()
    with open(log, "ab", buffering=0) as file:
        for piece in data[:3], data[3:7], data[7:]:
            file.write(piece)
            await asyncio.sleep(0.01)
    assert await all_lines(watch, log) == ["ERROR 错误"]


async def test_a_renamed_log_is_heard_until_its_writer_lets_go(watch, log):
    with open(log, "ab", buffering=0) as old:
        log.rename(f"{log}.1")
        old.write(b"ERROR A\n")
        append(log, "ERROR B\n")
        await watch.hears("ERROR B")
        old.write(b"ERROR C\n")
        await watch.hears("ERROR C")
    assert await all_lines(watch, log) == errors("ABC")
    assert not any(batch.missed for batch in watch.batches)


async def test_a_renamed_log_is_heard_though_it_was_idle_at_the_time(watch, log):
    with open(log, "ab", buffering=0) as old:
        log.rename(f"{log}.1")
        append(log, "ERROR new file\n")
        await watch.hears("ERROR new file")
        old.write(b"ERROR old file\n")
        await watch.hears("ERROR old file")


@native_only
async def test_a_writer_that_never_reopens_its_log_is_heard_once_after_any_pause(sensing, log, monkeypatch):
    monkeypatch.setattr("wakeful.sensors.sources.tail.LINGER_SECONDS", -1)
    watch = await sensing.watch("log", log, interval=0.02)
    rotate(log, "rename")
    await eventually(lambda: time.time_ns() > log.stat().st_ctime_ns + 2 * TICK_NS)
    await watch.looks()
    append(f"{log}.1", "ERROR 0\n")
    await watch.hears("ERROR 0")
    await sensing.stop()
    append(f"{log}.1", "ERROR 1\n")
    (log.parent / "other").touch()
    await sensing.start()
    assert await all_lines(watch, log) == errors(range(2))


@native_only
async def test_a_log_that_was_moved_away_is_let_go_once_it_is_deleted(sensing, log, monkeypatch):
    for name in "LINGER_SECONDS", "DELETED_LINGER_SECONDS":
        monkeypatch.setattr(f"wakeful.sensors.sources.tail.{name}", -1)
    watch = await sensing.watch("log", log, interval=0.02)
    moved = log.rename(log.parent / "moved")
    await watch.sees(lambda seen: seen == Following("waiting for the file"))
    await watch.looks()
    descriptors = psutil.Process().num_fds()
    moved.unlink()
    await eventually(lambda: psutil.Process().num_fds() < descriptors)


async def test_a_copy_may_overwrite_the_last_one(watch, log):
    for turn in range(3):
        append(log, f"ERROR {turn}\n")
        shutil.copy(log, f"{log}.old")
        log.write_text(f"start {turn}\n")
        await watch.hears(f"ERROR {turn}")
        await watch.looks()
    assert await all_lines(watch, log) == errors(range(3))


@pytest.mark.parametrize("how", ["rename", "copy"])
async def test_no_line_is_lost_or_doubled_over_twenty_rotations(watch, log, how):
    for turn in range(20):
        append(log, text(errors(range(turn * 100, turn * 100 + 50))))
        await asyncio.sleep(0.002 * (turn % 3))
        append(log, text(errors(range(turn * 100 + 50, turn * 100 + 100))))
        rotate(log, how)
    assert await all_lines(watch, log) == errors(range(2000))


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize("mode", ["create", "copytruncate"])
async def test_logrotate_costs_no_line(sensing, watch, log, tmp_path, mode, down):
    config = tmp_path / "rotate.conf"
    config.write_text(f"{log} {{\n rotate 5\n {mode}\n}}\n")
    config.chmod(0o644)
    tmp_path.chmod(0o700)
    logrotate = shutil.which("logrotate", path=os.environ["PATH"] + ":/usr/sbin")
    if down:
        await sensing.stop()
    for turn in range(3):
        append(log, text(errors(range(turn * 20, turn * 20 + 20))))
        await asyncio.to_thread(
            subprocess.run, [logrotate, "-f", "-s", tmp_path / "state", config], check=True
        )
    if down:
        await sensing.start()
    assert await all_lines(watch, log) == errors(range(60))


@pytest.mark.parametrize(
    "names", [["a.log-20270101", "a.log-20270102"], ["a-2027-01-09.log", "a-2027-01-10.log"]]
)
async def test_dated_rotations_while_down_are_read_in_order(sensing, watch, log, names):
    (log.parent / "a-2.log").write_text("ERROR of another log\n")
    await sensing.stop()
    for turn, name in enumerate(names):
        append(log, f"ERROR {turn}\n")
        log.rename(log.parent / name)
    await sensing.start()
    assert await all_lines(watch, log) == errors(range(2))


@native_only
@pytest.mark.parametrize("name", ["app-202701{:02}.log", "app.log.{}"])
async def test_a_link_repointed_several_times_while_down_skips_no_file(sensing, tmp_path, name):
    link = tmp_path / "current.log"
    for number in 7, 8:
        append(tmp_path / name.format(number), "before the watch\n")
    link.symlink_to(name.format(8))
    watch = await sensing.watch("log", link)
    await sensing.stop()
    for number in range(8, 12):
        link.unlink()
        link.symlink_to(name.format(number))
        append(link, f"ERROR {number}\n")
    await sensing.start()
    assert await all_lines(watch, link) == errors(range(8, 12))


@native_only
async def test_a_rotated_file_is_not_taken_for_a_copy_because_all_lines_begin_alike(sensing, log):
    line = '{"level":"error","service":"checkout","time":"2027-01-04T10:00:0%d"}'
    log.write_text(text([line % 0]))
    watch = await sensing.watch("log", log)
    await sensing.stop()
    subprocess.run(["gzip", log.rename(f"{log}.2")], check=True)
    await eventually(lambda: time.time_ns() > os.stat(f"{log}.2.gz").st_ctime_ns + TICK_NS)
    append(f"{log}.1", text([line % 1]))
    await sensing.start()
    assert await all_lines(watch, log) == [line % 1]


async def test_a_rotation_that_was_compressed_while_down_is_told_as_a_gap(sensing, watch, log):
    await sensing.stop()
    append(log, "ERROR unread\n")
    subprocess.run(["gzip", log.rename(f"{log}.1")], check=True)
    await sensing.start()
    assert await all_lines(watch, log) == []
    assert watch.batches[0].missed


@native_only
async def test_many_logs_in_one_folder_share_a_listing_after_a_restart(sensing, tmp_path, monkeypatch):
    for n in range(50):
        await sensing.watch("log", tmp_path / f"{n}.log")
    await sensing.stop()
    (tmp_path / "other").touch()
    listed, scandir = [], os.scandir
    with monkeypatch.context() as patch:
        patch.setattr("wakeful.sensors.sources.rotation.TICK_NS", 0)
        patch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
        await sensing.start()
    assert len(listed) == 1


async def test_lines_written_while_down_come_once_however_often_it_restarts(sensing, watch, log):
    await sensing.stop()
    append(log, text(errors(range(100))) + "filler\n" * 2000)
    await sensing.start()
    await watch.hears("ERROR 99")
    for _ in range(2):
        await sensing.stop()
        await sensing.start()
    assert await all_lines(watch, log) == errors(range(100))


async def test_a_log_cleared_while_down_is_read_anew_and_the_gap_is_told(sensing, watch, log):
    await sensing.stop()
    log.write_text("ERROR new\n")
    for _ in range(3):
        await sensing.start()
        await watch.hears("ERROR new")
        await sensing.stop()
    await sensing.start()
    assert await all_lines(watch, log) == ["ERROR new"]
    assert [batch.missed for batch in watch.batches] == [True, False]


@pytest.mark.parametrize("kind", ["log", "file"])
async def test_a_rewrite_is_noticed_by_content(sensing, log, kind):
    log.write_text("status=WAIT\nheld fragment ")
    watch = await sensing.watch(kind, log, pattern="DONE|ERROR")
    log.write_text("status=DONE\n")
    await watch.hears("status=DONE")
    log.write_text(text(errors(range(100))))
    assert await all_lines(watch, log) == ["status=DONE", *errors(range(100))]


async def test_a_stored_place_is_not_trusted_for_its_inode(sensing, log):
    watch = await sensing.watch("log", log)
    await sensing.stop()
    log.unlink()
    log.write_text(text(errors(range(100))))
    cursor = msgspec.msgpack.decode(watch.cursor, type=Cursor)
    place = cursor.position.current._replace(inode=log.stat().st_ino)
    watch.cursor = msgspec.msgpack.encode(cursor._replace(position=cursor.position._replace(current=place)))
    await sensing.start()
    assert await all_lines(watch, log) == errors(range(100))


async def test_a_log_replaced_by_a_longer_copy_gives_only_the_new_lines(watch, log, tmp_path):
    (tmp_path / "tmp").write_text(log.read_text() + "ERROR new\n")
    os.replace(tmp_path / "tmp", log)
    assert await all_lines(watch, log) == ["ERROR new"]


async def test_an_absent_log_is_awaited_and_read_from_its_start(sensing, tmp_path):
    watch = await sensing.watch("log", tmp_path / "logs/a.log")
    assert watch.seen == [Following("waiting for the file")]
    (tmp_path / "logs").mkdir()
    append(tmp_path / "logs/a.log", b"\xef\xbb\xbffirst\r\n\r\nsecond\n")
    assert await watch.hears("second") == ["first", "second"]


async def test_an_unfinished_old_line_is_not_news_when_it_ends(sensing, log):
    append(log, "ERROR old")
    watch = await sensing.watch("log", log, pattern="ERROR")
    append(log, "\n")
    assert await all_lines(watch, log) == []


@native_only
async def test_the_first_match_goes_at_once_and_the_next_are_batched(sensing, log, monkeypatch):
    monkeypatch.setattr("wakeful.sensors.sources.stream.BATCH_SECONDS", 3600)
    watch = await sensing.watch("log", log)
    append(log, "one\n")
    await watch.hears("one")
    for line in "two", "three":
        append(log, line + "\n")
        await watch.looks()
    assert watch.lines == ["one"]
    await sensing.stop()
    await sensing.start()
    await watch.hears("three")
    assert [batch.text for batch in watch.batches] == [("one",), ("two", "three")]


@native_only
@pytest.mark.parametrize("time_for_a_piece", [0, 1])
async def test_a_flood_keeps_its_true_count_and_bounded_text(sensing, log, monkeypatch, time_for_a_piece):
    monkeypatch.setattr("wakeful.sensors.sources.sieve.SLICE_SECONDS", time_for_a_piece)
    watch = await sensing.watch("log", log, settings=Settings())
    append(log, text(errors(range(300_000))))
    await eventually(lambda: sum(batch.count for batch in watch.batches) == 300_000)
    batches = [seen for seen in watch.seen if isinstance(seen, Batch)]
    assert all(len(text(each.lines.text)) <= 4096 and len(text(each.backlog)) <= 65536 for each in batches)
    assert list(batches[-1].backlog) == errors(range(300_000 - len(batches[-1].backlog), 300_000))


async def test_a_redrawn_line_matches_once_without_a_line_feed(sensing, watch, log):
    append(log, "".join(f"\r{n}%" for n in range(10_000)) + "\r100% ERROR")
    await watch.hears("100% ERROR")
    await sensing.stop()
    await sensing.start()
    append(log, "\r100% ERROR\n")
    assert await all_lines(watch, log) == ["100% ERROR"]


@native_only
async def test_binary_and_endless_lines_give_bounded_text(sensing, log):
    watch = await sensing.watch("log", log, settings=Settings())
    append(log, b"caf\xe9\n" + bytes(range(256)) * 100 + b"\n" + "错".encode() * 3_000_000 + b"\n")
    await eventually(lambda: watch.lines)
    await watch.looks()
    assert watch.lines[0] == "caf\ufffd"
    assert all(len(text(batch.text).encode()) <= 4096 for batch in watch.batches)
    assert not any("\ufffd" in line for line in watch.lines if "错" in line)


@pytest.mark.parametrize(("make", "word"), [(os.mkdir, "a folder"), (os.mkfifo, "a FIFO")])
async def test_what_is_not_a_file_is_refused(sensing, tmp_path, make, word):
    make(tmp_path / "x")
    [seen] = (await sensing.watch("log", tmp_path / "x")).seen
    assert isinstance(seen, Broken)
    assert word in seen.reason


@native_only
async def test_silence_is_told_once_until_something_is_written(sensing, log):
    def silences():
        return sum(isinstance(seen, Silence) for seen in watch.seen)

    watch = await sensing.watch("log", log, pattern="never", quiet=0.03)
    await eventually(silences)
    await sensing.stop()
    await sensing.start()
    later = await sensing.watch("log", log, quiet=0.1)
    await later.sees(lambda seen: isinstance(seen, Silence))
    assert silences() == 1
    append(log, "no match, and no line feed")
    await eventually(lambda: silences() == 2)


@native_only
async def test_the_cursor_is_stored_after_writes_and_not_when_idle(sensing, log, monkeypatch):
    monkeypatch.setattr("wakeful.sensors.sources.stream.CHECKPOINT_SECONDS", 0.01)
    watch = await sensing.watch("log", log, pattern="never", interval=0.01)
    first = watch.cursor
    append(log, "quiet\n")
    await eventually(lambda: watch.cursor != first)
    later = await sensing.watch("log", log, quiet=0.1)
    await later.sees(lambda seen: isinstance(seen, Silence))
    assert watch.seen == [Following("following")] * 2


@native_only
async def test_a_hundred_watches_on_one_log_share_its_reads(sensing, log, monkeypatch):
    watches = [await sensing.watch("log", log, pattern=f"^w{n}$") for n in range(100)]
    reads, read_at = [], line_file.read_at
    monkeypatch.setattr(line_file, "read_at", lambda *args: reads.append(args) or read_at(*args))
    watches.pop().probe.close()
    append(log, text(f"w{n}" for n in range(100)))
    assert [await watch.hears(f"w{n}") for n, watch in enumerate(watches)] == [[f"w{n}"] for n in range(99)]
    assert len(reads) < 10


@native_only
@pytest.mark.parametrize("kind", ["log", "file"])
async def test_a_runaway_pattern_breaks_only_its_own_watch(sensing, log, kind):
    runaway = await sensing.watch(kind, log, pattern=r"^(?=a)(a|aa)+\1$")
    plain = await sensing.watch(kind, log, pattern="ERROR")
    append(log, "a" * 200 + "!\nERROR new\n")
    await plain.hears("ERROR new")
    await runaway.sees(lambda seen: isinstance(seen, Broken))
    assert isinstance(plain.seen[-1], Batch | Snapshot)
