"""Opening the database, and what happens to one that is damaged."""

import sqlite3
import time
from pathlib import Path

from wakeful.core.errors import StoreFailed
from wakeful.store.schema import migrate

DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Damaged(Exception):
    pass


def connect(path: Path | None) -> sqlite3.Connection:
    """A checked and migrated database; in memory if there is no path."""
    try:
        try:
            return _connect(path)
        except Damaged:
            assert path is not None
            _keep_aside(path)
            return _connect(path)
    except (sqlite3.Error, OSError) as error:
        raise StoreFailed(f"cannot open {path}: {error}") from error


def damaged_copies(path: Path) -> list[Path]:
    """They are reported for as long as the user keeps them."""
    return sorted(path.parent.glob(f"damaged-*/{path.name}"))


def _connect(path: Path | None) -> sqlite3.Connection:
    if path and _is_cut_to_nothing(path):
        raise Damaged
    connection = sqlite3.connect(path or ":memory:", isolation_level=None)
    try:
        # Exclusive, so that no reader, such as a sandboxed command, can hold up a commit.
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")
        connection.execute("PRAGMA journal_size_limit = 8388608")
        if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise Damaged
        migrate(connection)
    except BaseException as error:
        connection.close()
        if isinstance(error, sqlite3.DatabaseError) and error.sqlite_errorcode & 0xFF in DAMAGE:
            raise Damaged from error
        raise
    return connection


def _is_cut_to_nothing(path: Path) -> bool:
    """SQLite would take an empty file for a new database, and delete the log that goes with it."""
    log = path.with_name(f"{path.name}-wal")
    return log.exists() and log.stat().st_size > 0 and not (path.exists() and path.stat().st_size)


def _keep_aside(path: Path) -> None:
    folder = path.with_name(f"damaged-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**6:06}")
    folder.mkdir()
    path.touch()
    for file in sorted(path.parent.glob(f"{path.name}*"), reverse=True):
        file.rename(folder / file.name)
