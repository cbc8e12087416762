"""Every reply so far, on disk: no text is translated twice, even across a kill."""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from khutwa.data_pipeline.translation.model import Reply
from khutwa.data_pipeline.translation.text_checks import Reason


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class Memory:
    """The processes of one machine may share a file; machines may not."""

    def __init__(self, path: Path | None = None) -> None:
        self._store = sqlite3.connect(path or ":memory:", timeout=600, isolation_level="IMMEDIATE")
        with FileLock(f"{path}.lock") if path else self._store:  # changing the mode does not wait
            self._store.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, text TEXT, fault TEXT)"
            )

    def get(self, text: str) -> Reply | None:
        query = "SELECT text, fault FROM replies WHERE key = ?"
        found = self._store.execute(query, (_key(text),)).fetchone()
        return Reply(found[0], found[1] and Reason(found[1])) if found else None

    def put(self, replies: dict[str, Reply]) -> None:
        rows = [(_key(text), *reply) for text, reply in replies.items()]
        with self._store:
            self._store.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?, ?)", rows)

    def is_empty(self) -> bool:
        return not self._store.execute("SELECT 1 FROM replies LIMIT 1").fetchone()

    def close(self) -> None:
        self._store.close()


def has_replies(folder: Path) -> bool:
    for path in folder.glob("*.sqlite"):
        with closing(Memory(path)) as memory:
            if not memory.is_empty():
                return True
    return False
