"""The problems that ship in the package, and what is drawn from them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from fractions import Fraction
from functools import cache
from itertools import islice, product
from pathlib import Path
from random import Random

from khutwa.data_pipeline.arithmetic_questions import ArithmeticQuestions
from khutwa.data_pipeline.composer.compose import Composer
from khutwa.data_pipeline.declines import Declines, messages
from khutwa.data_pipeline.equations import read_equation, work_out
from khutwa.data_pipeline.mixing import Mix, wording
from khutwa.data_pipeline.readers import ProblemSet, Row
from khutwa.data_pipeline.scratchpad_corpus import sample_questions
from khutwa.data_pipeline.scratchpad_scenarios import Question
from khutwa.data_pipeline.variation.slips import with_slips
from khutwa.data_pipeline.variation.varied import Varied
from khutwa.reasoning.arithmetic import leaves, parse_expression
from khutwa.reasoning.files import require_new_file, staged
from khutwa.reasoning.numbers import written
from khutwa.reasoning.problem import Decline, Problem, find_fault
from khutwa.reasoning.steps import find_steps

FOLDER = Path(__file__).with_name("problems")
FILES = sorted(FOLDER.rglob("*.jsonl"))
SETS = (
    "builtin",
    "builtin-unseen",
    "one-step",
    "one-step-unseen",
    "unanswerable",
    "scratchpad",
    "arithmetic",
    "decimals",
)
TEST_ROWS = 400
# Problems that differ in a word stand together in a file, so they are held out in runs.
HELD_RUN, HELD_EVERY = 12, 200
SLIPS = 0.15


@cache
def word_problems(basic: bool = False) -> tuple[list[Problem], list[Problem]]:
    """Those to train on, and those that no recipe trains on. The tests check them all."""
    kept: list[Problem] = []
    held: list[Problem] = []
    for file in FILES:
        if basic and file.parent.name != "basic":
            continue
        for index, line in enumerate(file.read_text("utf-8").splitlines()):
            is_held = (index + HELD_EVERY // 2) % HELD_EVERY < HELD_RUN
            (held if is_held else kept).append(Problem(**json.loads(line)))
    unseen = {wording(problem.question) for problem in held}
    return [problem for problem in kept if wording(problem.question) not in unseen], held


def declines(held_out: bool = False, basic: bool = False) -> Declines:
    return Declines(messages()[held_out], Varied(word_problems(basic)[held_out]), Composer(3))


def is_one_step(problem: Problem) -> bool:
    """One operation on two whole numbers below 100, at least one of them with two digits."""
    steps = find_steps(problem.thinking)
    numbers = [leaf.text for step in steps for leaf in leaves(step.operation)]
    return len(numbers) == 2 and all(map(str.isdigit, numbers)) and max(map(len, numbers)) == 2


def _scratchpad_problem(question: Question) -> Problem:
    left, operator, right = question
    if operator == "/" and not right:
        return Decline(question.prompt, "", "NaN")
    return Problem(
        question.prompt, *work_out(read_equation(f"({left}) {operator} ({right})", "")[0])
    )


def _arithmetic_rows(name: str) -> Iterator[Row]:
    """25 of each operation at each width; a division is exact, by up to three digits.

    In `decimals`, each operand has its point moved by up to three places, and one by at least one.
    """
    rng, kinds = Random(name), product(range(1, 7), "+-×÷", range(25))
    for number, (digits, symbol, _) in enumerate(kinds, 1):
        left, right = sorted(rng.randrange(10 ** (digits - 1), 10**digits) for _ in "ab")[::-1]
        if symbol == "÷":
            right = int(str(right)[: (digits + 1) // 2])
            left -= left % right
        places = [0, 0]
        if name == "decimals":
            places = rng.sample([rng.randint(least, min(digits, 3)) for least in (0, 1)], 2)
        operands = (Fraction(value, 10**n) for value, n in zip((left, right), places, strict=True))
        text = f" {symbol} ".join(written(operand).text for operand in operands)
        problem = Problem(f"{text} =", *work_out(parse_expression(text)))
        yield Row(number, problem, None, group=f"{digits}-digit")


def _test_problems(name: str) -> Iterable[Problem]:
    trained, held = word_problems(basic=name.startswith("one-step"))
    if name == "builtin-unseen":
        return held
    if name == "unanswerable":
        drawn = Mix([declines(held_out=True)], [1]).examples(name)
        return islice(dict.fromkeys(islice(drawn, 2 * TEST_ROWS)), TEST_ROWS)
    if name == "scratchpad":
        return map(_scratchpad_problem, next(sample_questions())[1])
    wordings = list(filter(is_one_step, trained if name == "one-step" else held))
    drawn, known = Mix([Varied(wordings, reword=False)], [1]).examples(name), set(trained)
    return islice((each for each in drawn if is_one_step(each) and each not in known), TEST_ROWS)


def named_set(name: str) -> ProblemSet:
    """One of `SETS`; docs/data.md says what each holds."""
    if name in ("arithmetic", "decimals"):
        return ProblemSet(name, list(_arithmetic_rows(name)))
    if name == "builtin":
        rows = [(problem, find_fault(problem)) for side in word_problems() for problem in side]
    else:
        rows = [(problem, None) for problem in _test_problems(name)]
    return ProblemSet(name, [Row(number, *row) for number, row in enumerate(rows, 1)])


def write_problems(count: int, seed: int, out: Path, slips: bool = False) -> None:
    """Writes varied, composed and arithmetic problems as JSON Lines."""
    require_new_file(out)
    sources = Varied(word_problems()[0]), Composer(9, taper=1.05), ArithmeticQuestions(digits=3)
    rng = Random(seed)
    with staged(out) as draft, draft.open("w", encoding="utf-8") as file:
        for problem in islice(Mix(sources, [8, 11, 1]).examples("problems", seed), count):
            question = with_slips(problem.question, rng, SLIPS) if slips else problem.question
            row = asdict(problem) | {"question": question}
            print(json.dumps(row, ensure_ascii=False), file=file)
