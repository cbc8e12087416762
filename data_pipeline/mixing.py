"""Endless fresh examples from weighted sources."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import Generic, Protocol, TypeVar

from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.problem import Problem

Example = TypeVar("Example", covariant=True)


class Source(Protocol[Example]):
    def draw(self, rng: Random) -> Example: ...


@dataclass(frozen=True)
class Mix(Generic[Example]):
    sources: Sequence[Source[Example]]
    weights: Sequence[float]

    def examples(self, *key: object) -> Iterator[Example]:
        """An endless stream whose example i depends on the key and i alone."""
        for index in count():
            rng = Random(repr((*key, index)))
            yield rng.choices(self.sources, self.weights)[0].draw(rng)


def wording(question: str) -> str:
    """Its letters alone: what is left once numbers and punctuation are masked."""
    return re.sub(r"[\W\d]", "", normalize(question))


def is_held_out(problem: Problem, one_in: int) -> bool:
    """A wording falls on one side whatever its numbers."""
    return zlib.crc32(wording(problem.question).encode()) % one_in == 1


def hold_out(problems: Sequence[Problem], one_in: int) -> tuple[list[Problem], list[Problem]]:
    """Training and validation problems."""
    sides: tuple[list[Problem], list[Problem]] = ([], [])
    for problem in problems:
        sides[is_held_out(problem, one_in)].append(problem)
    return sides
