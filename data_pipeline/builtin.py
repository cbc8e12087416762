"""The word problems that ship in the package, and what is drawn from them."""

import json
from dataclasses import asdict
from functools import cache
from itertools import islice
from pathlib import Path

from khutwa.data_pipeline.arithmetic_questions import ArithmeticQuestions
from khutwa.data_pipeline.mixing import Mix, Varied, hold_out
from khutwa.data_pipeline.readers import ProblemSet, Row, read_problems
from khutwa.reasoning.arithmetic import leaves
from khutwa.reasoning.files import require_unused, staged
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.steps import find_steps

FOLDER = Path(__file__).with_name("problems")
TEST_SETS = ("one-step", "one-step-unseen")
TEST_ROWS = 400


@cache
def word_problems() -> tuple[list[Problem], list[Problem]]:
    """Those to train on, and those that no recipe trains on."""
    files = sorted(FOLDER.glob("*.jsonl"))
    return hold_out([problem for file in files for problem in read_problems(file).problems], 14)


def is_one_step(problem: Problem) -> bool:
    """One operation on two whole numbers below 100, at least one of them with two digits."""
    steps = find_steps(problem.thinking)
    numbers = [leaf.text for step in steps for leaf in leaves(step.operation)]
    return len(numbers) == 2 and all(map(str.isdigit, numbers)) and max(map(len, numbers)) == 2


def test_set(name: str) -> ProblemSet:
    """One-step problems with fresh numbers, in wordings that training has seen or has not."""
    wordings = word_problems()[TEST_SETS.index(name)]
    drawn = Mix([Varied(list(filter(is_one_step, wordings)))], [1]).examples(name)
    trained = set(word_problems()[0])
    fresh = (problem for problem in drawn if is_one_step(problem) and problem not in trained)
    rows = [Row(i, problem, None) for i, problem in enumerate(islice(fresh, TEST_ROWS), 1)]
    return ProblemSet(name, rows)


def write_problems(count: int, seed: int, out: Path) -> None:
    """Writes fresh word problems and arithmetic questions as JSON Lines."""
    require_unused(out)
    mix = Mix([Varied(word_problems()[0]), ArithmeticQuestions(digits=3)], [4, 1])
    with staged(out) as draft, draft.open("w", encoding="utf-8") as file:
        for problem in islice(mix.examples("problems", seed), count):
            print(json.dumps(asdict(problem), ensure_ascii=False), file=file)
