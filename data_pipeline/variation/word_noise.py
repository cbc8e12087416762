"""Rare words swapped for others at random, so that a model cannot know a problem by heart."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

from khutwa.reasoning.arabic import WORDS, normalize
from khutwa.reasoning.number_words import implied_numbers
from khutwa.reasoning.problem import Problem

_WORD = re.compile("[ء-ي]{3,}")
# Duals stand for 2, and the rest are part of the notation.
_KEPT = re.compile(f"(?:ان|ين|{WORDS['remainder']}|{WORDS['larger']}|{WORDS['smaller']})$")
RARE = 0.01  # a word in this share of the questions is swapped at half the full rate


@dataclass(frozen=True)
class WordNoise:
    """Names and objects are rare and seldom decide the steps; the words that do are common."""

    chances: dict[str, float]
    words: list[str]

    @classmethod
    def fit(cls, problems: Sequence[Problem], rate: float) -> "WordNoise":
        questions = (normalize(problem.question) for problem in problems)
        counts = Counter(word for text in questions for word in set(_WORD.findall(text)))
        words = sorted(w for w in counts if not (implied_numbers(w) or _KEPT.search(w)))
        rare = RARE * len(problems)
        return cls({word: rate * rare / (rare + counts[word]) for word in words}, words)

    def __call__(self, problem: Problem, rng: Random) -> Problem:
        """A word gets the same stand-in wherever it occurs, in the labels of the steps too."""
        strength = 2 * rng.random()  # some questions stay almost clean
        swaps: dict[str, str] = {}

        def swap(match: re.Match[str]) -> str:
            if (word := match[0]) not in swaps:
                hit = rng.random() < strength * self.chances.get(word, 0)
                swaps[word] = rng.choice(self.words) if hit else word
            return swaps[word]

        question = _WORD.sub(swap, normalize(problem.question))
        thinking = _WORD.sub(lambda match: swaps.get(match[0], match[0]), problem.thinking)
        return replace(problem, question=question, thinking=thinking)
