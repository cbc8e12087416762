"""One problem as the tokens, positions and targets that are trained on."""

import re
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple

from khutwa.data_pipeline.variation.slips import with_slips
from khutwa.data_pipeline.variation.word_noise import WordNoise
from khutwa.model.tokenizer import Tokenizer
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.scratchpad import TAGS
from khutwa.reasoning.trace import write_reply
from khutwa.train.recipe import Recipe

IGNORED = -100


class Sample(NamedTuple):
    ids: list[int]
    positions: list[int]
    targets: list[int]  # the token after each of `ids`, or IGNORED


@dataclass(frozen=True)
class Encoder:
    """Puts the loss on the reply, EOS included, and skips over a share of the scratchpads.

    Scratchpads are most of a reply's tokens but the lesser part of what there is to learn. A
    skipped one keeps its positions, so the distances are those of a whole reply, and its result
    is given without loss, so the model never learns to guess one.
    """

    tokenizer: Tokenizer
    recipe: Recipe
    context: int
    noise: WordNoise

    @cached_property
    def _scratchpad(self) -> re.Pattern[str]:
        """Matches a scratchpad and the space before it, in ids written as characters."""
        space, tags, digits = (
            re.escape("".join(chr(self.tokenizer.id(piece)) for piece in pieces))
            for pieces in ("▁", TAGS, "0123456789.")
        )
        return re.compile(f"{space}[{tags}][{tags}{digits}]*")

    def encode(self, problem: Problem, rng: Random) -> Sample | None:
        """None if the problem is too long for the context or, without scratchpads, for a row."""
        tokenizer, recipe = self.tokenizer, self.recipe
        problem = self.noise(problem, rng)
        prompt = tokenizer.prompt(with_slips(problem.question, rng, recipe.slips))
        prompt = tokenizer.split_some(prompt, recipe.splits, rng)
        ids = [*prompt, *tokenizer.encode(write_reply(problem, recipe.labels)), tokenizer.eos]
        if len(ids) > self.context:
            return None
        targets = [IGNORED] * (len(prompt) - 1) + ids[len(prompt) :]
        ids.pop()
        positions = list(range(len(ids)))
        pads = [match.span() for match in self._scratchpad.finditer("".join(map(chr, ids)))]
        rng.shuffle(pads)
        skipped, length = [], len(ids)
        for start, end in pads:
            if length > recipe.row_tokens or rng.random() >= recipe.worked:
                skipped.append((start, end))
                length -= end - start
        if length > recipe.row_tokens:
            return None
        for start, end in sorted(skipped, reverse=True):
            last = ids.index(tokenizer.id("\n"), end) - 1
            targets[end:last] = [IGNORED] * (last - end)
            del ids[start:end], positions[start:end], targets[start:end]
        return Sample(ids, positions, targets)
