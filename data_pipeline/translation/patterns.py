"""The patterns that questions were generated from, and a sample that holds them all."""

import re
import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from khutwa.data_pipeline.translation.vocabulary import CAPITALISED, COMMON

_NUMBER = re.compile(r"\d+(?:[.,/:]\d+)*")
_NAMES = re.compile(r"@(?:[ -]@)+")


def _unless_common(word: re.Match[str]) -> str:
    return word[0] if word[0] in COMMON else "@"


def pattern(question: str) -> str:
    """`If Mary Jane has $1,200` gives `If @ has $#`."""
    masked = CAPITALISED.sub(_unless_common, _NUMBER.sub("#", " ".join(question.split())))
    return _NAMES.sub("@", masked)


def pattern_numbers(questions: Iterable[str]) -> NDArray[np.intp]:
    """For each question, its pattern's number from 0. Only a 64-bit hash of each is held."""
    encoded = (pattern(question).encode(errors="replace") for question in questions)
    hashes = np.fromiter((zlib.crc32(e) << 32 | zlib.adler32(e) for e in encoded), np.uint64)
    return np.unique(hashes, return_inverse=True)[1]


def choose(patterns: NDArray[np.intp], count: int, floor: int, seed: int) -> NDArray[np.bool_]:
    """Marks `count` rows: `floor` of each pattern, and the rest in proportion to what is left.

    Where `count` cannot pay for every floor, the patterns share it evenly.
    """
    rng, sizes = np.random.default_rng(seed), np.bincount(patterns)
    order = np.lexsort((rng.random(len(patterns)), patterns))
    grouped = patterns[order]
    place = np.arange(len(order)) - (sizes.cumsum() - sizes)[grouped]  # within its pattern
    turn = place + rng.random(len(sizes))[grouped]
    spare = np.maximum(sizes - floor, 1)[grouped]
    turn = np.where(place < floor, turn, floor + (turn - floor) / spare)
    chosen = np.zeros(len(patterns), np.bool_)
    chosen[order[np.argsort(turn, kind="stable")[:count]]] = True
    return chosen
