import pytest
from hypothesis import given
from hypothesis import strategies as st

from khutwa.reasoning.direction import split_maths
from khutwa.reasoning.scratchpad import TAGS, scratchpad
from khutwa.reasoning.steps import final_operation
from khutwa.space.columns import lay_out
from khutwa.space.rendering import thinking_html
from khutwa.space.text import WESTERN


def written(expression):
    symbol, (left, right) = final_operation(expression)
    return str(scratchpad(left.value, symbol, right.value))


def drawn(expression, pad=None):
    rows = lay_out(pad or written(expression), final_operation(expression))
    return [row.lead + "|" * bool(row.lead) + row.digits + "_" * row.shift for row in rows]


@pytest.mark.parametrize(
    ("expression", "rows"),
    [
        ("47.5 + 68", ["11  ", "47.5", "+|68.0", "115.5"]),
        ("52 - 27", ["1 ", "52", "−|27", "25"]),
        ("145 × 37", ["145", "×|37", "1015", "+|4350", "5365"]),
        ("0.25 × 13", ["0.25", "×|13", "75", "+|250", "3.25"]),
        ("456 ÷ 8", ["57", "8|456", "−|40_", "56", "−|56", "0"]),
        ("27 ÷ 4", ["6.75", "4|27.00", "−|24__", "30_", "−|28_", "20", "−|20", "0"]),
        ("1.56 ÷ 1.3", ["1.2", "13|15.6", "−|13_", "26", "−|26", "0"]),
    ],
)
def test_columns_are_those_of_a_schoolbook(expression, rows):
    assert drawn(expression) == rows


def test_the_models_own_slips_are_drawn():
    pad = written("24 × 13").replace("<step>4312", "<step>4313").replace("<ans>2", "<ans>3")
    assert drawn("24 × 13", pad) == ["24", "×|13", "73", "+|240", "313"]


@given(
    st.sampled_from(["47.5 + 68", "52 - 27", "145 × 37", "27 ÷ 4"]),
    st.integers(0, 150),
    st.integers(0, 12),
    st.lists(st.sampled_from([*TAGS, *"0159.\n="]), max_size=3).map("".join),
    st.booleans(),
)
def test_a_damaged_scratchpad_never_crashes(expression, start, lost, added, done):
    pad = written(expression)
    for damaged in (pad[:start], f"{pad[:start]}{added}{pad[start + lost :]} 7"):
        assert "khutwa-step" in thinking_html(f"<think>\n{expression} = {damaged}", WESTERN, done)


@pytest.mark.parametrize(
    ("text", "maths"),
    [
        ("نطرح: 12 - 5 = 7.", ["12 - 5 = 7"]),
        ("الناتج -436", ["-436"]),
        ("احسب (3 + 4) × 2", ["(3 + 4) × 2"]),
        ("قلم (5 ريالات)", ["5"]),
        ("الأكبر(-3، 5) = 5", ["-3", "5", "5"]),
        ("نقرب: ⌈17 ÷ 5⌉ = 4", ["⌈17 ÷ 5⌉ = 4"]),
    ],
)
def test_calculations_are_told_from_prose(text, maths):
    assert split_maths(text)[1::2] == maths and "".join(split_maths(text)) == text
