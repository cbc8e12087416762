"""Weights as int8 safetensors, in files small enough for a repository."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from khutwa.engines.int8 import quantise, restore

Weights = dict[str, NDArray[Any]]
PATTERN = "int8-*-of-*.safetensors"  # not a stock name, so transformers cannot misread them
SHARD_BYTES = 15 << 20
FORMAT = "1"
_SCALES = ".scales"


def is_packed(folder: Path) -> bool:
    """Exact weights beside the shards come first."""
    return any(folder.glob(PATTERN)) and not (folder / "model.safetensors").exists()


def write_shards(weights: Weights, folder: Path) -> None:
    shards: list[Weights] = [{}]
    for name, weight in sorted(weights.items()):
        packed = {name: weight}
        if weight.ndim == 2:
            levels, scales = quantise(weight, np.float16)
            rows = levels.reshape(len(weight), -1)[:, : weight.shape[1]]
            packed = {name: np.ascontiguousarray(rows), name + _SCALES: scales}
        if shards[-1] and sum(part.nbytes for part in (shards[-1] | packed).values()) > SHARD_BYTES:
            shards.append({})
        shards[-1] |= packed
    for number, shard in enumerate(shards, 1):
        name = f"int8-{number:02}-of-{len(shards):02}.safetensors"
        # Not save_file, which leaves a file that only its owner can read.
        (folder / name).write_bytes(save(shard, {"khutwa_int8": FORMAT}))


def read_shards(folder: Path) -> Weights:
    """In fp32. Raises OSError if a shard is missing."""
    count = int(min(folder.glob(PATTERN)).stem.rpartition("-")[2])
    packed: Weights = {}
    for number in range(1, count + 1):
        packed |= load_file(folder / f"int8-{number:02}-of-{count:02}.safetensors")
    return {
        name: restore(part, packed[name + _SCALES]) if part.dtype == np.int8 else part
        for name, part in packed.items()
        if not name.endswith(_SCALES)
    }
