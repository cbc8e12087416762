"""Checked problems as an endless source: each draw has new numbers and new words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from khutwa.data_pipeline.variation.numbers import Template, make_template, renumber
from khutwa.data_pipeline.variation.unknowns import in_reverse, incomplete
from khutwa.data_pipeline.variation.words import Wording, swap_synonyms, swap_words
from khutwa.reasoning.problem import Problem

# Chances, for each draw.
UNCHANGED = 0.1  # real numbers have habits that drawn ones lack
SPELLED = 0.08
OBJECT = 0.6
SYNONYM = 0.3
ASIDE = 0.05
REVERSED = 0.03


@dataclass(frozen=True)
class Varied:
    problems: Sequence[Problem]
    reword: bool = True  # False changes the numbers alone
    _plans: dict[int, tuple[Template, Wording]] = field(
        default_factory=dict, repr=False, compare=False
    )

    def _plan(self, index: int) -> tuple[Template, Wording]:
        if index not in self._plans:
            template = make_template(self.problems[index])
            self._plans[index] = template, Wording.of(template)
        return self._plans[index]

    def draw(self, rng: Random) -> Problem:
        index = rng.randrange(len(self.problems))
        if rng.random() < UNCHANGED:
            return self.problems[index]
        template, wording = self._plan(index)
        variant = renumber(template, rng)
        problem = self.reword and rng.random() < REVERSED and in_reverse(template, variant, rng)
        if not problem:
            pieces = template.written(variant.question, self.reword and rng.random() < SPELLED)
            problem = Problem("".join(pieces), "".join(map(str, variant.thinking)), variant.answer)
        if not self.reword:
            return problem
        swaps = wording.swaps(rng, OBJECT)
        question = swap_synonyms(swap_words(problem.question, swaps), rng, SYNONYM)
        if rng.random() < ASIDE:
            question = wording.with_aside(question, rng)
        return Problem(question, swap_words(problem.thinking, swaps), problem.answer)

    def incomplete(self, rng: Random) -> str | None:
        """A question with a number left out, if the problem drawn has one to spare safely."""
        template, wording = self._plan(rng.randrange(len(self.problems)))
        question = incomplete(template, renumber(template, rng), rng)
        return question and swap_words(question, wording.swaps(rng, OBJECT))


def with_other_numbers_and_names(problem: Problem, rng: Random) -> Problem | None:
    """The same words otherwise. None if no number can change."""
    template = make_template(problem)
    variant = renumber(template, rng)
    if variant.question == template.question:
        return None
    swaps = Wording.of(template).swaps(rng, objects=0)
    question = swap_words("".join(template.written(variant.question, words=False)), swaps)
    return Problem(question, "".join(map(str, variant.thinking)), variant.answer)
