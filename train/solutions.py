"""Steps for problems that have only an answer, sampled from a model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from khutwa.model.solver import Solver
from khutwa.reasoning.numbers import parse_number, same_answer
from khutwa.reasoning.problem import Problem, find_fault

SAMPLES = 32
TEMPERATURE = 1.0


def find_solutions(solver: Solver, problems: Sequence[Problem]) -> list[Problem | None]:
    """Each with its commonest sampled working that checks and reaches its answer, if any does."""
    asked = [index for index, problem in enumerate(problems) if solver.accepts(problem.question)]
    found: list[Problem | None] = [None] * len(problems)
    questions = [problems[index].question for index in asked]
    for slot, replies in solver.sample_all(questions, True, SAMPLES, TEMPERATURE):
        problem = problems[asked[slot]]
        gold = parse_number(problem.answer)
        right = (
            r for r in replies if r.checked and gold is not None and same_answer(r.value, gold)
        )
        for thinking, _ in Counter(reply.thinking for reply in right).most_common(1):
            solved = replace(problem, thinking=thinking)
            found[asked[slot]] = None if find_fault(solved) else solved
    return found
