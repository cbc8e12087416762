import tomllib
from pathlib import Path

import pytest

from khutwa.reasoning.answers import final_answer, is_correct

CASES = tomllib.loads(Path(__file__).with_name("answer_cases.toml").read_text("utf-8"))["cases"]


@pytest.mark.parametrize(("text", "gold", "right"), CASES, ids=range(len(CASES)))
def test_answers_are_compared_as_numbers(text, gold, right):
    assert is_correct(final_answer(text), gold) is right


@pytest.mark.parametrize("gold", ["", "لا أدري", "3 أو 4", "#DIV/0!"])
def test_an_unreadable_gold_is_never_right(gold):
    assert is_correct(final_answer(gold), gold) is None
