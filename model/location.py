"""Finding a checkpoint, and reading one without torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from khutwa.model.shards import is_packed, read_shards
from khutwa.model.tokenizer import ASSISTANT, FILE, Tokenizer
from khutwa.reasoning.errors import KhutwaError

SHIPPED = Path(__file__).with_name("weights")


def own_checkpoint(name: str | Path | None) -> Path | None:
    """The folder that a user means, if it is Khutwa's: a checkpoint, a run, or the shipped one."""
    folder = SHIPPED if name in (None, "shipped") else Path(str(name))
    for candidate in (folder, folder / "model"):
        if (candidate / "config.json").is_file() and (candidate / FILE).is_file():
            return candidate if Tokenizer.load(candidate).has(ASSISTANT) else None
    return None


def find_checkpoint(name: str | Path | None) -> Path:
    if folder := own_checkpoint(name):
        return folder
    raise KhutwaError(
        f"{name} is not a Khutwa checkpoint: it lacks config.json or Khutwa's {FILE}. "
        "Name the `model` folder that `khutwa train` wrote."
    )


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Reports whatever goes wrong as damage to the checkpoint."""
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise KhutwaError(f"Cannot load {folder} ({cause}). Restore it from a copy.") from error


def read_config(folder: Path) -> dict[str, Any]:
    with reading(folder):
        return dict(json.loads((folder / "config.json").read_text("utf-8")))


def read_weights(folder: Path) -> dict[str, NDArray[Any]]:
    with reading(folder):
        return read_shards(folder) if is_packed(folder) else load_file(folder / "model.safetensors")
