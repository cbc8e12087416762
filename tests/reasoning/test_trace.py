import pytest

from khutwa.reasoning.problem import Problem
from khutwa.reasoning.reply import read_reply
from khutwa.reasoning.trace import calculator_endings, write_reply


def visible(thinking, answer, labels=True):
    reply = read_reply(write_reply(Problem("كم؟", thinking, answer), labels))
    assert reply.checked
    return reply.thinking


def test_only_hard_operations_get_a_scratchpad():
    problem = Problem("كم؟", "الدفاتر: 4 × 6 = 24\nالمجموع: 24 + 57 = 81", "81")
    assert write_reply(problem) == (
        "<think>\nالدفاتر: 4 × 6 = 24\n"
        "المجموع: 24 + 57 = <add><pos><state>4275<step>47011<step>25180<ans>180 81\n"
        "</think>\nالإجابة: 81"
    )


def test_a_long_calculation_becomes_one_operation_a_line():
    assert (
        visible("الخصم: 80 × 25 ÷ 100 = 20", "20") == "نضرب: 80 × 25 = 2000\nالخصم: 2000 ÷ 100 = 20"
    )


def test_a_fraction_of_a_number_is_multiplied_then_divided():
    assert visible("الجزء: 3/4 × 80 = 60", "60", False) == "نضرب: 80 × 3 = 240\nنقسم: 240 ÷ 4 = 60"


def test_prose_keeps_its_lines():
    prose = "نبدأ بالجمع.\nمعه 3 + 4 = 7 أقلام\nوهذا كل شيء."
    assert visible(prose, "7") == prose


def test_rounding_survives_the_scratchpad():
    assert visible("الحصة: 842 ÷ 37 ≈ 22.757", "842/37") == "الحصة: 842 ÷ 37 ≈ 22.757"


def test_the_answer_may_be_the_remainder():
    assert write_reply(Problem("كم؟", "17 ÷ 5 = 3 والباقي 2", "2")).endswith("الإجابة: 2")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>\n3 + 4 = 8\n</think>\nالإجابة: 8", "8"),
        ("<think>\n3 + 4 = 7\n</think>\nالإجابة: 9", "9"),
        ("<think>\n3 + 4 = 7", None),
        ("", None),
    ],
)
def test_a_wrong_or_unfinished_reply_is_not_checked(text, answer):
    reply = read_reply(text)
    assert (reply.predicted, reply.checked) == (answer, False)


def test_the_calculator_offers_each_right_ending():
    endings = [
        read_reply(f"<think>={end}").thinking for end in calculator_endings("نقسم: 17 ÷ 3 =")
    ]
    assert endings == ["= 17/3", "≈ 5.667", "= 5 والباقي 2"]


@pytest.mark.parametrize("line", ["5 ÷ 0 =", "المجموع =", "3 + =", "3 + 4"])
def test_the_calculator_leaves_other_lines_alone(line):
    assert calculator_endings(line) == []


@pytest.mark.parametrize(
    ("question", "thinking", "checked"),
    [
        ("كم يوما في ٣ أسابيع ويومين؟", "3 × 7 = 21\n21 + 2 = 23", True),
        ("كم 3/4 من ثمانين؟", "80 × 3 = 240\n240 ÷ 4 = 60", True),
        ("اجمع 12 و 10", "12 + 11 = 23", False),
        ("مرحبا", "2 × 2 = 4", False),
    ],
)
def test_numbers_that_the_question_does_not_give_fail_the_check(question, thinking, checked):
    text = f"<think>{thinking}</think>{thinking.split()[-1]}"
    assert read_reply(text, question).checked is checked
