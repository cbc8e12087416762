"""Matrices as 8-bit whole numbers, with a scale for each block of a row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 64


def quantise(
    weight: NDArray[Any], kind: type[np.floating[Any]]
) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """The levels, as rows × blocks × BLOCK, and their scales, which are of this kind."""
    rows, columns = weight.shape
    blocks = np.pad(weight, ((0, 0), (0, -columns % BLOCK))).reshape(rows, -1, BLOCK)
    scales = np.maximum(np.abs(blocks).max(-1) / 127, np.finfo(kind).tiny).astype(kind)
    return np.rint(blocks / scales[..., None]).astype(np.int8), scales


def restore(levels: NDArray[np.int8], scales: NDArray[Any]) -> NDArray[np.float32]:
    """From levels in the shape of the matrix."""
    return levels * scales.astype(np.float32).repeat(BLOCK, -1)[:, : levels.shape[1]]
