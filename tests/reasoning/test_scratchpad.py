import operator
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from khutwa.reasoning.numbers import same_answer
from khutwa.reasoning.scratchpad import scratchpad

DECIMALS = st.builds(
    lambda digits, places: Fraction(digits, 10**places),
    st.integers(-(10**14), 10**14) | st.integers(-999, 999),
    st.integers(0, 4),
)


def decoded(pad):
    return (
        Fraction(pad.answer if pad.operation == "div" else pad.answer[::-1]) * (-1) ** pad.negative
    )


@pytest.mark.parametrize(
    ("symbol", "exact"), [("+", operator.add), ("-", operator.sub), ("×", operator.mul)]
)
@given(left=DECIMALS, right=DECIMALS)
def test_columns_are_exact_at_any_width(symbol, exact, left, right):
    assert decoded(scratchpad(left, symbol, right)) == exact(left, right)


@given(DECIMALS, DECIMALS.filter(bool))
def test_long_division_is_right_to_three_decimals(left, right):
    quotient = decoded(scratchpad(left, "÷", right))
    assert same_answer(quotient, left / right)
    assert abs(quotient - left / right) <= Fraction(1, 2000)


@given(DECIMALS.map(abs), DECIMALS.map(abs).filter(bool))
def test_whole_division_stops_at_the_point(left, right):
    assert decoded(scratchpad(left, "⌊", right)) == left // right


@pytest.mark.parametrize(
    ("left", "symbol", "right", "text"),
    [
        (
            "84",
            "÷",
            "7",
            "<div><pos><state>847<step>0808<qmul>107<rem>1<step>1414<qmul>214<rem>0<ans>12",
        ),
        ("2.5", "+", "7", "<add><pos><state>5207<step>50050<step>27090<ans>5.90"),
        (
            "23",
            "×",
            "0.4",
            "<mul><pos><state>324<step>3412012<col>201<step>2408009<col>900<ans>2.90",
        ),
    ],
)
def test_operands_take_only_the_digits_they_need(left, symbol, right, text):
    assert str(scratchpad(Fraction(left), symbol, Fraction(right))) == text
