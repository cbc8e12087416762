"""Checks on the paths that users name, and writing them whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from khutwa.reasoning.errors import KhutwaError


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields a path to write a file or folder at; it replaces `path` once it is complete."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=f".{path.name}.", suffix=".partial", dir=path.parent))
    try:
        yield (draft := stage / "new")
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with file.open("rb+") as handle:
                os.fsync(handle.fileno())
        if draft.is_dir() and path.is_dir():
            if not any(path.iterdir()):  # the user made it, and may be working in it
                for file in draft.iterdir():
                    file.rename(path / file.name)
                return
            path.rename(stage / "old")
        draft.replace(path)
    finally:
        shutil.rmtree(stage)


def require_unused(path: Path) -> None:
    """Refuses an output path that holds anything."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise KhutwaError(f"{path} already exists. Choose another --out, or remove it first.")


def require_new_file(path: Path) -> None:
    if path.is_dir():
        raise KhutwaError(f"{path} is a folder. Give --out the name of a new file.")
    require_unused(path)


def is_hub_name(name: str) -> bool:
    """owner/name, where no folder of that owner is at hand."""
    return bool(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)) and not Path(name).parent.exists()
