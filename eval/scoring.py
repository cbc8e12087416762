"""A solver's replies to a set of problems, each judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from khutwa.eval.error_kinds import error_kind
from khutwa.model.solver import Solver
from khutwa.reasoning.answers import is_correct
from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.arithmetic import leaves
from khutwa.reasoning.problem import Decline, Problem, find_fault
from khutwa.reasoning.reply import Reply, read_reply
from khutwa.reasoning.steps import find_steps, is_right
from khutwa.reasoning.trace import CLOSE, OPEN


@dataclass(frozen=True)
class Sample:
    question: str
    gold: str
    reply: str
    predicted: str | None
    correct: bool | None  # None for a row that cannot be scored
    error: str | None
    checked: bool
    sure: bool
    confidence: float | None
    well_formed: bool  # one closed <think>, then a number
    declined: bool  # the model replied in words alone
    refused: bool  # empty or too long for the model
    steps: int
    right_steps: int
    gold_steps: int | None  # operations, where the problem has sound steps


def _judge(problem: Problem, reply: Reply, refused: bool) -> Sample:
    unanswerable = isinstance(problem, Decline)
    correct = reply.declined if unanswerable else is_correct(reply.predicted, problem.answer)
    steps, has_steps = find_steps(normalize(reply.thinking)), not find_fault(problem)
    gold = find_steps(normalize(problem.thinking)) if has_steps else []
    error = None
    if correct is False:
        error = "too long" if refused else error_kind(problem, reply, has_steps)
    tagged = (
        reply.text.lstrip().startswith(OPEN)
        and reply.text.count(OPEN) == reply.text.count(CLOSE) == 1
    )
    return Sample(
        question=problem.question,
        gold=problem.answer,
        reply=reply.text,
        predicted=reply.predicted,
        correct=correct,
        error=error,
        checked=reply.checked,
        sure=reply.sure,
        confidence=reply.confidence,
        well_formed=tagged and reply.predicted is not None,
        declined=reply.declined,
        refused=refused,
        steps=len(steps),
        right_steps=sum(map(is_right, steps)),
        gold_steps=sum(max(1, len([*leaves(step.operation)]) - 1) for step in gold) or None,
    )


def score(
    solver: Solver,
    problems: Sequence[Problem],
    calculator: bool = False,
    votes: int = 1,
    advance: Callable[[], None] = lambda: None,
) -> list[Sample]:
    """A sample for each problem, in input order. A refused question counts as wrong."""
    asked = [index for index, problem in enumerate(problems) if solver.accepts(problem.question)]
    replies = {}
    for slot, reply in solver.solve_all([problems[i].question for i in asked], calculator, votes):
        replies[asked[slot]] = reply
        advance()
    return [
        _judge(problem, replies.get(index, read_reply("")), index not in replies)
        for index, problem in enumerate(problems)
    ]


def accuracy(samples: Sequence[Sample]) -> float:
    return sum(bool(sample.correct) for sample in samples) / len(samples)
