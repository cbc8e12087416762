"""Messages that get words for a reply: small talk, other subjects, and what has no answer."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from khutwa.data_pipeline import arithmetic_wording
from khutwa.data_pipeline.composer.compose import Composer
from khutwa.data_pipeline.mixing import hold_out
from khutwa.data_pipeline.scratchpad_corpus import is_held_out
from khutwa.data_pipeline.variation.varied import Varied
from khutwa.reasoning.arithmetic import Operation
from khutwa.reasoning.numbers import literal
from khutwa.reasoning.problem import Decline, Problem

_TEXT = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@cache
def messages() -> tuple[list[Problem], list[Problem]]:
    """The written ones: those to train on, and those that no recipe trains on."""
    tables = (table for table in _TEXT.values() if "questions" in table)
    return hold_out([Decline(q, "", t["reply"]) for t in tables for q in t["questions"]], 8)


@dataclass(frozen=True)
class Declines:
    messages: list[Problem]
    written: Varied  # these two give problems with a number left out
    composer: Composer

    def draw(self, rng: Random) -> Problem:
        kind = rng.random()
        if kind < 0.45:
            return rng.choice(self.messages)
        dividend = rng.randrange(10 ** rng.randint(1, 3)) * rng.choice((1, 1, 1, -1))
        by_zero = Operation("÷", (literal(str(dividend)), literal("0")))
        if kind < 0.53 and not is_held_out(by_zero):
            return Decline(arithmetic_wording.question(by_zero, rng), "", _TEXT["zero"]["reply"])
        written = (self.written.incomplete(rng) for _ in range(20 if kind < 0.8 else 0))
        question = next(filter(None, written), None) or self.composer.incomplete(rng)
        return Decline(question, "", _TEXT["missing"]["reply"])
