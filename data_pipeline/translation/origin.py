"""What a job records of its source: enough to know it again, and no path on the user's disk."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def content_hash(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:16]
