from fractions import Fraction
from itertools import islice

import pytest

from khutwa.data_pipeline import builtin
from khutwa.data_pipeline.drills import Drills
from khutwa.data_pipeline.mixing import Mix
from khutwa.reasoning.problem import find_fault


def python_value(question):
    """By Python's own arithmetic, which is in floats."""
    return eval(question.translate(str.maketrans("×÷", "*/", "=")))


def test_drills_are_right_signed_and_never_a_test_prompt():
    drills = [*islice(Mix([Drills(6)], [1]).examples("test"), 5000)]
    for drill in drills:
        assert not find_fault(drill)
        assert float(Fraction(drill.answer)) == pytest.approx(python_value(drill.question))
    assert sum("--" in drill.question for drill in drills) > 50
    tested = {problem.question for problem in builtin.named_set("scratchpad").problems}
    assert tested.isdisjoint(drill.question for drill in drills)


def test_the_decimal_set_is_right():
    problems = builtin.named_set("decimals").problems
    assert len(problems) == 600 and sum("." in problem.question for problem in problems) > 540
    for problem in problems:
        assert float(problem.answer) == pytest.approx(python_value(problem.question))
