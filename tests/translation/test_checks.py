import json
from collections import Counter

import numpy as np
import pytest

from khutwa.data_pipeline.translation.patterns import choose, pattern, pattern_numbers
from khutwa.data_pipeline.translation.segment_checks import source_fault, translation_fault
from khutwa.reasoning.problem import Problem


@pytest.mark.parametrize(
    ("english", "arabic", "reason"),
    [
        ("He has 25 pens and $1,200.50.", "لديه ٢٥ قلمًا و١٢٠٠٫٥ دولار.", None),
        ("He has 25 pens.", "لديه خمسة وعشرون قلمًا.", None),
        ("He has twenty-five pens.", "لديه 25 قلمًا.", None),
        ("He ran 2 miles in 2 hours on 1 day.", "ركض ميلين في ساعتين في يوم.", None),
        ("He ate 3/4 of it at 5:00.", "أكل ثلاثة أرباعها في الخامسة.", None),
        ("He is 18 and walks 2.5 miles.", "هو في الثامنة عشرة ويمشي ميلين ونصف.", None),
        ("It costs 5,000, or 20% more.", "ثمنه 5 آلاف، أو أكثر بـ 20 في المئة.", None),
        ("He buys an iPhone for $9.", "يشتري iPhone بـ 9 دولارات.", None),
        ("He has 3 pens and 3 books.", "لديه 3 أقلام وكتب.", "number_dropped"),
        ("He has 2 pens, like the players.", "لديه أقلام مثل اللاعبين.", "number_dropped"),
        ("He has 3 times as many.", "لديه ضعف العدد.", "number_dropped"),
        ("He has 12 pens.", "لديه 21 قلمًا.", "number_dropped"),
        ("He has half of the pens.", "لديه نصف الأقلام 2.", "invented_number"),
        ("He has some pens.", "لديه سبعة أقلام.", "invented_number"),
        ("He has 3 red pens today.", "لديه 3 أقلام red اليوم.", "latin_residue"),
        ("He has 3 red pens today.", "لديه 3 أقلام 红色 اليوم.", "latin_residue"),
        ("He has 3 pens.", "He has 3 pens.", "not_arabic"),
        ("The answer is -15", "الإجابة هي 15", "number_dropped"),
        ("The answer is -15", "الإجابة هي سالب 15", None),
        ("The answer is 1", "الإجابة هي", "number_dropped"),
        ("He has 3 pens.", "لديه 3 أقلام <ar>", "latin_residue"),
        ("2+2+2+2 = 8 in all", "المجموع 2 + 2 + 2 + 2 = 8", None),
        ("168 + 19 = 187", "168 + 19 = 187", None),
        ("He has 3 pens.", "", "empty"),
        ("He has 3 red pens.", "لديه 3 أقلام حمراء أقلام حمراء أقلام حمراء.", "repetition_loop"),
        ("Is 7 more than 5?", "نعم، 7 أكبر من 5.", "answered"),
        ("Find the sum of 7 and 5.", "أوجد مجموع 7 و5.", None),
    ],
)
def test_a_translated_question(english, arabic, reason):
    assert translation_fault(english, arabic, is_question=True) == reason


def test_operands_that_change_places_are_caught_by_the_arithmetic():
    english = "She has 12 - 5 = 7 left."
    assert translation_fault(english, "بقي معها 12 - 5 = 7.", is_question=False) is None
    assert translation_fault(english, "بقي معها 5 - 12 = 7.", is_question=False) == "wrong_step"


@pytest.mark.parametrize(
    ("question", "thinking", "answer", "reason"),
    [
        ("How many?", "She has 3 apples + 4 apples = 7 apples.", "7", None),
        ("How many?", "It is $1,200 x 3 = $<<1200*3=3600>>3,600.", "3,600", None),
        ("How many?", "Half of 6 + 2 = 5. Then 10/3 = 3.33, so 4.", "4", None),
        ("How many?", "2x + 3 = 7, so x = 2.", "2", None),
        ("How many?", "After 2 days she has 3 + 4 = 8.", "8", "source_wrong_step"),
        ("How many?", "3 + 4 = 7. The answer is 7.", "8", "source_wrong_answer"),
        ("How many?", "3 + 4 = 7. The answer is 8.", "7", "source_wrong_answer"),
        ("How many?", "3 + 4 = 7. So she has 8.", "8", "source_wrong_answer"),
        ("How many?", "She collects 4. 3 + 4 = 8.", "8", "source_wrong_step"),
        ("How many?", "Step 1: a total of 3 + 4 = 8.", "8", "source_wrong_step"),
        ("How many?", "3 + 4 = 7. The answer is 4.", "4", "source_wrong_answer"),
        ("How many?", "3 + 4 = 7.", "700", "source_wrong_answer"),
        ("How many?", "20 - 35 = -15.", "15", "source_wrong_answer"),
        ("How many?", "17 / 5 = 3 remainder 2. The answer is 2", "2", None),
        ("How many?", "3 + 4 = 7", "many", "unreadable_row"),
        ("How many? " * 300, "3 + 4 = 7", "7", "too_long"),
        ("This week Emil earned $76. She spent 6.", "76 - 6 = 70", "70", "source_pronoun"),
        ("Aisha has 3 pens.", "He gets 3 + 4 = 7.", "7", "source_pronoun"),
        ("Emil and his sister have 3. She gets 4.", "3 + 4 = 7", "7", None),
        ("Emil gave Hana 3. She had 4.", "3 + 4 = 7", "7", None),
        ("Alex has 3. She gets 4.", "3 + 4 = 7", "7", None),
    ],
)
def test_a_source_row(question, thinking, answer, reason):
    assert source_fault(Problem(question, thinking, answer)) == reason


def test_names_and_numbers_do_not_make_a_pattern_but_words_do():
    assert (
        pattern("If Mary Jane has $1,200.50,  Zoë's share is 3/4.")
        == "If @ has $#, @'s share is #."
    )
    questions = ["Tom has 3.", "Aisha has 45.", "Tom had 3.", "Add 3 and 4.", "Divide 3 and 4."]
    assert sorted(Counter(pattern_numbers(questions)).values()) == [1, 1, 1, 2]


def test_each_pattern_gets_its_floor_and_the_rest_go_in_proportion():
    patterns = np.random.default_rng(0).permutation(np.repeat([0, 1, 2, 3], [5, 13, 1013, 3013]))

    def counts(count):
        return np.bincount(patterns[choose(patterns, count, 13, seed=0)]).tolist()

    assert counts(444) == pytest.approx([5, 13, 113, 313], abs=1) and sum(counts(444)) == 444
    assert counts(8) == [2, 2, 2, 2]
    assert counts(10**6) == [5, 13, 1013, 3013]
    assert (choose(patterns, 99, 13, 0) != choose(patterns, 99, 13, 1)).any()


def test_real_translations_are_kept_and_real_and_planted_faults_are_caught(run, root, shared):
    said = run("python", root / "benchmarks/translation_checks.py", KHUTWA_DATA=str(shared)).stdout
    figures = json.loads(said.splitlines()[-1])["arabic-gsm8k"]
    assert {822, 874, 911, 946} <= {660 + row for row in figures["rejected_rows"]}
    assert len(figures["rejected_rows"]) < 0.05 * figures["rows"]
    assert figures["caught"] >= 0.99
