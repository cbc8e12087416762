import re
from fractions import Fraction
from itertools import islice
from random import Random

import pytest

from khutwa.data_pipeline import builtin
from khutwa.data_pipeline.arithmetic_questions import ArithmeticQuestions
from khutwa.data_pipeline.mixing import Mix, wording
from khutwa.data_pipeline.sources import load_source
from khutwa.data_pipeline.variation.varied import Varied
from khutwa.data_pipeline.variation.word_noise import WordNoise
from khutwa.reasoning.numbers import same_answer
from khutwa.reasoning.problem import Problem, find_fault
from khutwa.reasoning.reply import read_reply
from khutwa.reasoning.trace import write_reply


def variants(question, thinking, answer):
    """The numbers in each variant's question, and its answer."""
    problem = Problem(question, thinking, answer)
    assert not find_fault(problem)
    source = Varied([problem], reword=False)
    drawn = [source.draw(Random(seed)) for seed in range(200)]
    return [([*map(int, re.findall(r"\d+", p.question))], Fraction(p.answer)) for p in drawn]


def assert_sound(problem):
    assert not find_fault(problem), problem
    reply = read_reply(write_reply(problem))
    assert reply.checked and same_answer(reply.value, Fraction(problem.answer)), problem


def test_variants_follow_the_story_and_keep_the_form_of_nouns_they_cannot_inflect():
    story = "اشترى 4 دفاتر رسم، الدفتر بـ 16 بيزة، ودفع 100 بيزة. كم يعاد إليه؟"
    drawn = variants(story, "4 × 16 = 64\n100 - 64 = 36", "36")
    assert len({tuple(numbers) for numbers, _ in drawn}) > 40
    for (count, price, paid), answer in drawn:
        assert answer == paid - count * price > 0
        assert 3 <= count <= 10 and 11 <= price <= 99 and paid % 100 < 3


def test_shares_stay_whole():
    for (a, b, people), answer in variants(
        "جمع 25 و 23 ووزعها على 6", "25 + 23 = 48\n48 ÷ 6 = 8", "8"
    ):
        assert answer * people == a + b and answer.denominator == 1


def test_a_remainder_is_recomputed():
    for (total, size), answer in variants("كم يبقى من 47 على 5؟", "47 ÷ 5 = 9 والباقي 2", "2"):
        assert answer == total % size > 0


def test_a_part_stays_below_its_whole():
    for (top, bottom, total), answer in variants("كم 3/8 من 80؟", "80 × 3 ÷ 8 = 30", "30"):
        assert top < bottom and answer == Fraction(total * top, bottom)


@pytest.mark.parametrize(
    ("question", "thinking", "answer", "kept"),
    [
        ("يقرأ 7 صفحات يوميا. كم يقرأ في 3 أسابيع؟", "3 × 7 = 21\n21 × 7 = 147", "147", 7),
        ("درجات 3 طلاب 14 و15 و19. ما المتوسط؟", "14 + 15 + 19 = 48\n48 ÷ 3 = 16", "16", 3),
        ("معه 20 وأخذ 5 ثم أعطى 25", "20 + 5 = 25\n25 - 25 = 0", "0", 20),
        ("هو و5 أصدقاء مع كل منهم 8. كم مع الأصدقاء والجميع؟", "5 × 8 = 40\n40 + 6 = 46", "46", 5),
        ("اشترى 4 أقلام بسعر 9", "ثمن أربعة أقلام: 4 × 9 = 36", "36", 4),
        ("قسمت 47 على 5 فكان الناتج 9. ما الباقي؟", "5 × 9 = 45\n47 - 45 = 2", "2", 47),
        ("ربح 5 × 30 أو 6 × 20. ما الأفضل؟", "6 × 20 = 120\n5 × 30 = 150", "150", 30),
    ],
)
def test_a_number_of_doubtful_role_is_left_alone(question, thinking, answer, kept):
    assert all(kept in numbers for numbers, _ in variants(question, thinking, answer))


@pytest.mark.parametrize("file", builtin.FILES, ids=lambda file: file.stem)
def test_every_built_in_problem_and_a_variant_of_it_is_sound(file):
    found = load_source(file)
    assert not found.faults
    rng = Random(0)
    for problem in found.problems:
        assert_sound(Varied([problem]).draw(rng))


def test_variants_of_outside_problems_are_sound(shared):
    rng = Random(0)
    for name in ("armath/fold_3.json", "gsm8k-ar/train.jsonl"):
        for problem in load_source(shared / name).problems[:2000]:
            assert not find_fault(Varied([problem]).draw(rng))


@pytest.mark.parametrize("digits", [1, 2, 6])
def test_arithmetic_questions_are_sound_and_symbols_mean_what_python_says(digits):
    compared = 0
    for problem in islice(Mix([ArithmeticQuestions(digits)], [1]).examples(0), 1500):
        assert_sound(problem)
        if match := re.fullmatch(r"(?:احسب:? )?([-+*/().\d ]+)=?", problem.question):
            assert eval(match[1]) == pytest.approx(float(Fraction(problem.answer)))
            compared += 1
    assert compared > 20


def test_an_equation_holds_for_its_answer():
    compared = 0
    for problem in islice(Mix([ArithmeticQuestions(3)], [1]).examples(1), 4000):
        text = problem.question.replace("×", "*").replace("÷", "/")
        if match := re.fullmatch(r"(?:حل المعادلة )?([-+*/().\d س]+)=( ?\d[\d./ ]*)", text):
            left = eval(match[1], {"س": float(Fraction(problem.answer))})
            assert left == pytest.approx(eval(match[2]))
            compared += 1
    assert compared > 20


def test_an_example_depends_on_its_key_and_index_alone():
    def first(*key):
        return list(islice(Mix([Varied(builtin.word_problems()[0])], [1]).examples(*key), 30))

    assert first(1, 2) == first(1, 2)
    assert not set(first(1, 2)) & set(first(1, 3)) & set(first(2, 2))


def test_the_unseen_set_shares_no_wording_with_training():
    def wordings(problems):
        return {wording(problem.question) for problem in problems}

    trained = wordings(builtin.word_problems()[0])
    assert not trained & wordings(builtin.named_set("builtin-unseen").problems)
    assert not trained & wordings(builtin.named_set("one-step-unseen").problems)
    assert len(trained & wordings(builtin.named_set("one-step").problems)) > 200


def test_word_noise_swaps_a_word_everywhere_and_keeps_numbers():
    noise = WordNoise.fit(builtin.word_problems()[0], rate=1)
    problem = Problem("مع ليلى ثلاثة أكياس وقلمان. كم مع ليلى؟", "مع ليلى: 3 + 2 = 5", "5")
    noisy = [noise(problem, Random(seed)) for seed in range(50)]
    assert len({each.question for each in noisy}) > 10
    for each in noisy:
        name = each.question.split()[1]
        assert each.question.endswith(f"{name}؟") and each.thinking == f"مع {name}: 3 + 2 = 5"
        assert "ثلاثة" in each.question and "وقلمان" in each.question


def test_no_source_asks_a_prompt_of_the_scratchpad_test_split():
    def plain(text):
        return re.sub(r"[^-+*/.\d]", "", text.translate(str.maketrans("×x÷", "**/")))

    tested = {plain(problem.question) for problem in builtin.named_set("scratchpad").problems}
    drawn = islice(Mix([ArithmeticQuestions(3), builtin.declines()], [9, 1]).examples(0), 8000)
    bare = {plain(each.question) for each in drawn if not re.search("[ء-ي]", each.question)}
    assert len(tested) == 4000 and len(bare) > 500
    assert not tested & {text for text in bare if "/" not in text or text.endswith("/0")}
