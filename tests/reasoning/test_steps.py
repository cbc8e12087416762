from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from khutwa.reasoning.arithmetic import Operation, evaluate, parse_expression, write
from khutwa.reasoning.numbers import written
from khutwa.reasoning.problem import Fault, Problem, find_fault
from khutwa.reasoning.steps import find_steps, is_right

EXPRESSIONS = st.recursive(
    st.builds(written, st.fractions(-99, 99, max_denominator=12)),
    lambda inner: st.builds(
        Operation, st.sampled_from([*"+-×÷⌈⌊", "max", "min"]), st.tuples(inner, inner)
    ),
    max_leaves=6,
)


@given(EXPRESSIONS)
def test_a_written_expression_parses_to_itself(expression):
    assert parse_expression(write(expression)) == expression


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2 + 3 × 4", 14), ("6 ÷ 3/4", 8), ("6.5/2/5", "0.65"), ("0.1 + 0.2", "0.3"),
        ("80 × 25%", 20), ("[9 - (1 + 2)] * 2", 12), ("-3^2", -9), ("5²", 25), ("144^0.5", 12),
    ],
)  # fmt: skip
def test_expressions_are_exact(text, value):
    assert evaluate(parse_expression(text)) == Fraction(value)


@pytest.mark.parametrize(
    "text",
    [
        "ثمن 4 دفاتر: 4 × 6 = 24 ريالا.", "10 ÷ 3 = 10/3", "10 ÷ 3 ≈ 3.33", "17 ÷ 5 = 3 والباقي 2",
        "⌈17 ÷ 5⌉ = 4", "⌊17 ÷ 5⌋ = 3", "الأكبر(3، 5) = 5", "√2 ≈ 1.414", "هناك 10/2 = 5 أوز",
        "المجموع = 3 + 4 = 7", "5 - 8 = -3",
    ],
)  # fmt: skip
def test_each_spelling_of_the_notation_checks(text):
    assert [is_right(step) for step in find_steps(text)] == [True]


@pytest.mark.parametrize(
    "text",
    [
        "4 × 6 = 25", "10 ÷ 3 = 3.33", "10 ÷ 3 ≈ 3.34", "17 ÷ 5 = 2 والباقي 7", "5 ÷ 0 = 0",
        "9^9^9 = 1", "3 + 4 = 7 والباقي 0", "√(-4) = 2",
    ],
)  # fmt: skip
def test_wrong_steps_are_found(text):
    assert [is_right(step) for step in find_steps(text)] == [False]


@pytest.mark.parametrize(
    ("question", "thinking", "answer", "fault"),
    [
        ("كم؟", "٣ + ٤ = ٧", "٧", None),
        ("كم؟", "17 ÷ 5 = 3 والباقي 2", "2", None),
        (" ", "3 + 4 = 7", "7", Fault.NO_QUESTION),
        ("9" * 41, "3 + 4 = 7", "7", Fault.LONG_NUMBER),
        ("كم؟", "3 + 4 = 7", "", Fault.UNREADABLE_ANSWER),
        ("كم؟", "نجمع العددين", "7", Fault.NO_STEPS),
        ("كم؟", "س + 3 = 10\n10 - 3 = 7", "7", Fault.UNREADABLE_STEP),
        ("كم؟", "3 + 4 = 8", "8", Fault.WRONG_STEP),
        ("كم؟", "3 + 4 = 7", "8", Fault.WRONG_ANSWER),
    ],
)
def test_faults_are_named(question, thinking, answer, fault):
    assert find_fault(Problem(question, thinking, answer)) == fault


@given(st.text("0123456789 +-×÷*/^√%()⌈⌉=≈.,\nس", max_size=30))
def test_any_text_can_be_checked(text):
    assert find_fault(Problem("كم؟", text, "1")) in (None, *Fault)
