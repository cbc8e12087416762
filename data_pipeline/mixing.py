"""Endless fresh examples from weighted sources."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from random import Random
from typing import Protocol

from khutwa.data_pipeline.variation import Template, make_template, vary
from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.problem import Problem


class Source(Protocol):
    def draw(self, rng: Random) -> Problem: ...


@dataclass(frozen=True)
class Varied:
    """Checked problems, drawn with new numbers."""

    problems: Sequence[Problem]
    _templates: dict[int, Template] = field(default_factory=dict, repr=False, compare=False)

    def draw(self, rng: Random) -> Problem:
        index = rng.randrange(len(self.problems))
        if rng.random() < 0.1:  # real numbers too, which have habits that drawn ones lack
            return self.problems[index]
        if index not in self._templates:
            self._templates[index] = make_template(self.problems[index])
        return vary(self._templates[index], rng)


@dataclass(frozen=True)
class Mix:
    sources: Sequence[Source]
    weights: Sequence[float]

    def examples(self, *key: object) -> Iterator[Problem]:
        """An endless stream whose example i depends on the key and i alone."""
        for index in count():
            rng = Random(repr((*key, index)))
            yield rng.choices(self.sources, self.weights)[0].draw(rng)


def hold_out(problems: Sequence[Problem], one_in: int) -> tuple[list[Problem], list[Problem]]:
    """Training and validation problems. A wording falls on one side whatever its numbers."""
    sides: tuple[list[Problem], list[Problem]] = ([], [])
    for problem in problems:
        wording = re.sub(r"[\W\d]", "", normalize(problem.question))
        sides[zlib.crc32(wording.encode()) % one_in == 1].append(problem)
    return sides
