"""Samples packed into full rows. A step's batch depends on the recipe and the step alone."""

from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import NamedTuple

import numpy as np
import torch

from khutwa.data_pipeline.mixing import Mix
from khutwa.reasoning.conversation import Conversation
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.problem import Problem
from khutwa.train.samples import IGNORED, Encoder, Sample

BLOCK_ROWS = 16  # rows that are filled together, from one stream of examples


class Batch(NamedTuple):
    """Each is rows × row_tokens. Tokens see only earlier ones with the same sample number."""

    ids: torch.Tensor
    positions: torch.Tensor
    targets: torch.Tensor
    samples: torch.Tensor  # numbered from 1 in each row; 0 is padding


def stack(rows: list[list[Sample]], length: int) -> Batch:
    array = np.zeros((4, len(rows), length), dtype=np.int64)
    array[2] = IGNORED
    for index, row in enumerate(rows):
        start = 0
        for number, sample in enumerate(row, 1):
            end = start + len(sample.ids)
            array[:3, index, start:end] = sample
            array[3, index, start:end] = number
            start = end
    return Batch(*torch.from_numpy(array))


def fill_rows(samples: list[Sample], count: int, length: int) -> list[list[Sample]]:
    """Each row takes the longest sample left, and the others that fill it best. The rest drop."""
    pool = sorted(samples, key=lambda sample: len(sample.ids), reverse=True)
    rows: list[list[Sample]] = []
    while len(rows) < count and pool:
        rows.append(row := [pool.pop(0)])
        room = length - len(row[0].ids)
        sums = [1]  # bit n of sums[i] says that some of the first i samples have n tokens
        for sample in pool:
            sums.append((sums[-1] | sums[-1] << len(sample.ids)) & ((2 << room) - 1))
        best = sums[-1].bit_length() - 1
        for index in reversed(range(len(pool))):
            if not sums[index] >> best & 1:
                row.append(pool.pop(index))
                best -= len(row[-1].ids)
    return rows + [[] for _ in range(count - len(rows))]


@dataclass(frozen=True)
class Batches(torch.utils.data.Dataset[tuple[Batch, int]]):
    """One process's rows of each step, and how many examples were too long to use."""

    mix: Mix[Problem | Conversation]
    encoder: Encoder
    rank: int = 0
    processes: int = 1

    @property
    def rows(self) -> int:
        """Of all processes together."""
        return max(1, self.encoder.recipe.batch_tokens // self.encoder.recipe.row_tokens)

    def __getitem__(self, step: int) -> tuple[Batch, int]:
        first, end = (self.rows * rank // self.processes for rank in (self.rank, self.rank + 1))
        starts = range(first - first % BLOCK_ROWS, end, BLOCK_ROWS)
        blocks = [self._block(step, start) for start in starts]
        rows = [row for block, _ in blocks for row in block][first - starts[0] : end - starts[0]]
        return stack(rows, self.encoder.recipe.row_tokens), sum(long for _, long in blocks)

    def _block(self, step: int, start: int) -> tuple[list[list[Sample]], int]:
        recipe, count = self.encoder.recipe, min(BLOCK_ROWS, self.rows - start)
        rng = Random(repr((recipe.seed, step, start)))
        samples, tokens, too_long = [], 0, 0
        for example in islice(self.mix.examples(recipe.seed, step, start), 1000 * count):
            if sample := self.encoder.encode(example, rng):
                samples.append(sample)
                tokens += len(sample.ids)
            else:
                too_long += 1
            if tokens >= count * recipe.row_tokens:
                break
        if not samples:
            raise KhutwaError("No example fits in a row. Raise row_tokens and context.")
        return fill_rows(samples, count, recipe.row_tokens), too_long
