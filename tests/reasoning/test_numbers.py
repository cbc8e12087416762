from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.number_words import implied_numbers, spell, spelled_numbers
from khutwa.reasoning.numbers import parse_number, rounded, same_answer, written


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("٢٥", 25), ("۲۵", 25), ("١٢٫٥", "12.5"), ("٨٬٠٠٠", 8000), ("8,000", 8000),
        ("29.00", 29), ("١٦بيضة", 16), ("3/4", "3/4"), ("2½", "5/2"), ("−436", -436),
        ("$45000", 45000), ("٢٥٪", 25), (".5", "1/2"), ("\u202a120\u202c\u200f", 120),
        ("الإجابة: 7.", 7), ("مئة وخمسة", 105),
    ],
)  # fmt: skip
def test_numbers_are_read_as_people_type_them(text, value):
    assert parse_number(text) == Fraction(value)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "لا أدري",
        "3 أو 4",
        "2,5",
        "1/0",
        "1.2.3",
        "5 آلاف",
        "(7)",
        "7-",
        "#DIV/0!",
        "لا أحد",
        "9" * 5000,
    ],
)
def test_text_without_exactly_one_number_has_no_value(text):
    assert parse_number(text) is None


def test_normal_form_drops_marks_and_keeps_squares_and_lines():
    assert normalize("رِيـالاً ﻷحمد ا\u0654ين\n5² （٣）") == "ريالا لأحمد أين\n5² (3)"


@given(st.fractions(-(10**6), 10**6, max_denominator=10**4), st.booleans())
def test_a_written_number_reads_back(value, as_fraction):
    assert parse_number(written(value, as_fraction).text) == value


@pytest.mark.parametrize(
    ("value", "text"), [("842/37", "22.757"), ("-2001/2000", "-1.001"), ("1/700", "0.00143")]
)
def test_rounding_is_half_up_and_keeps_three_digits(value, text):
    assert rounded(Fraction(value)).text == text


@pytest.mark.parametrize(
    ("answer", "gold", "same"),
    [
        ("3.33", "10/3", True),
        ("3.3", "10/3", False),
        ("28.999", "29", False),
        ("0.014", "0.01", False),
    ],
)
def test_only_a_gold_that_is_not_whole_has_a_tolerance(answer, gold, same):
    assert same_answer(Fraction(answer), Fraction(gold)) is same


@pytest.mark.parametrize(
    ("number", "words"),
    [
        (12, "اثنا عشر"),
        (123, "مئة وثلاثة وعشرون"),
        (3015, "ثلاثة آلاف وخمسة عشر"),
        (200_000, "مئتا ألف"),
    ],
)
def test_numbers_are_spelled_in_standard_arabic(number, words):
    assert spell(number) == words


@given(st.integers(0, 999_999))
def test_a_spelled_number_reads_back(number):
    assert spelled_numbers(spell(number)) == [number]


def test_number_words_are_read_with_prefixes_and_slips():
    text = "اشترى بخمسه وعشرين ريالا ثلاث مائة ورقة، ثم اربعة وستة"
    assert spelled_numbers(text) == [25, 300, 4, 6]


def test_units_imply_their_constants():
    assert {3, 7} <= implied_numbers("ثلاثة أسابيع")
