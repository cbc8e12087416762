"""Why a reply is wrong, as far as its steps and the gold steps can tell."""

from fractions import Fraction

from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.arithmetic import leaves
from khutwa.reasoning.grounding import stated_numbers
from khutwa.reasoning.problem import Decline, Problem
from khutwa.reasoning.reply import Reply
from khutwa.reasoning.steps import find_steps, is_right


def _used(thinking: str, stated: set[Fraction]) -> set[Fraction]:
    """The question's numbers that a working uses. A fraction stands for both its halves."""

    def halves(text: str) -> set[Fraction]:
        return {abs(Fraction(half)) for half in text.split("/")}

    operands = (leaf for step in find_steps(normalize(thinking)) for leaf in leaves(step.operation))
    return {value for leaf in operands for value in halves(leaf.text)} & stated


def error_kind(problem: Problem, reply: Reply, has_steps: bool) -> str:
    """The first that applies. `has_steps` says that the problem's own steps are sound."""
    if isinstance(problem, Decline):
        return "answered what has no answer"
    if reply.predicted is None:
        return "declined" if reply.declined else "no answer"
    if not (steps := find_steps(normalize(reply.thinking))):
        return "no readable steps"
    if not all(map(is_right, steps)):
        return "wrong arithmetic"
    if not reply.checked:
        return "a number from nowhere"
    if not has_steps:
        return "misread"
    stated = stated_numbers(problem.question)
    used, needed = _used(reply.thinking, stated), _used(problem.thinking, stated)
    if needed - used:
        return "left out a needed number"
    return "used an unneeded number" if used - needed else "wrong operations"
