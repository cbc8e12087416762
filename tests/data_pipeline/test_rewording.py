import re
from fractions import Fraction
from random import Random

import pytest

from khutwa.data_pipeline.lexicon.entries import PLAIN_NAMES
from khutwa.data_pipeline.variation.slips import with_slips
from khutwa.data_pipeline.variation.varied import Varied
from khutwa.reasoning.problem import Problem, find_fault

PENS = Problem(
    "لدى مريم 9 أقلام. اشترت مريم 14 قلما. كم قلما لدى مريم؟", "أقلام مريم: 9 + 14 = 23", "23"
)


def drawn(problem, reword=True, count=600):
    assert not find_fault(problem)
    source = Varied([problem], reword)
    problems = [source.draw(Random(seed)) for seed in range(count)]
    assert not any(map(find_fault, problems))
    return problems


def test_a_noun_follows_its_new_number_into_the_dual_and_beyond():
    seen = set()
    for problem in drawn(PENS, reword=False):
        for number, noun in re.findall(r"(\d+) (\w+)", problem.question):
            assert noun == ("أقلام" if int(number) <= 10 else "قلما")
            seen.add(noun)
        if "قلمان" in problem.question:
            assert "لدى مريم قلمان." in problem.question and ": 2 + " in problem.thinking
            seen.add("قلمان")
    assert seen == {"أقلام", "قلما", "قلمان"}


def test_no_dual_is_made_before_a_plural_pronoun():
    problem = Problem("لدى أحمد 3 أقلام، ثمن كل منها 15. كم ثمنها؟", "3 × 15 = 45", "45")
    assert not any("قلمان" in each.question for each in drawn(problem))


def test_a_name_is_swapped_everywhere_for_one_of_its_gender():
    names = set()
    for problem in drawn(PENS):
        found = [word for word in re.findall(r"\w+", problem.question) if word in PLAIN_NAMES[True]]
        assert len(found) == 3 and len(set(found)) == 1
        names.add(found[0])
        assert found[0] in problem.thinking or " س " in problem.question
    assert len(names) > 50


def test_objects_synonyms_number_words_and_asides_all_occur():
    questions = "\n".join(problem.question for problem in drawn(PENS))
    for sign in ("كم دفترا", "عند ", "عشر"):
        assert sign in questions
    assert any(
        len(re.findall(r"\d+", line)) == 3 and " س " not in line for line in questions.split("\n")
    )


@pytest.mark.parametrize(
    ("question", "thinking", "kept"),
    [
        ("معه 9 أقلام رصاص واشترى 14. كم معه؟", "9 + 14 = 23", "رصاص"),
        ("معه 9 تفاحات واشترى 14. كم معه من التفاح؟", "9 + 14 = 23", "معه (\\S+ ){0,2}تفاح"),
        ("قطع 9 كيلومترات. كم مترا قطع؟", "9 × 1000 = 9000", "كيلومتر"),
        ("قطع 90 كيلومترا بسرعة 30 كم في الساعة. كم ساعة؟", "90 ÷ 30 = 3", "كيلومتر"),
        ("معه 9 كتب و14 قصة و5 كرات. كم كتابا وقصة معه؟", "9 + 14 = 23", "كتابا وقصة"),
    ],
)
def test_an_object_that_other_words_depend_on_stays(question, thinking, kept):
    for problem in drawn(Problem(question, thinking, thinking.split()[-1]), count=100):
        assert re.search(kept, problem.question)
        assert "رصاص" not in question or re.search("(قلم|أقلام)ا? رصاص", problem.question)


def test_a_reversed_question_asks_for_the_hidden_number():
    story = Problem("في الصندوق 48 كرة. ضاعت 13 كرة. كم بقي؟", "48 - 13 = 35", "35")
    reversed_ = [each for each in drawn(story, count=1500) if " س " in each.question]
    assert len(reversed_) > 15
    for problem in reversed_:
        told = re.sub(r"^.*?(?=في الصندوق)", "", problem.question).replace(
            " س ", f" {problem.answer} ", 1
        )
        numbers = [*map(Fraction, re.findall(r"\d+", told))]
        assert numbers[0] - numbers[-1] in numbers[1:-1]


def test_a_number_is_left_out_only_if_no_other_could_replace_it():
    source = Varied([PENS])
    for seed in range(20):
        question = source.incomplete(Random(seed))
        assert re.search("عدة|بعض", question) and len(re.findall(r"\d+", question)) <= 1
    spare = Problem("لدى مريم 9 أقلام و5 كرات. اشترت 14 قلما. كم قلما؟", "9 + 14 = 23", "23")
    assert Varied([spare]).incomplete(Random(0)) is None


def test_slips_change_spelling_and_never_a_number():
    question = "اشترى أحمد 5 أقلام، و2.5 كيلوغرام. 3 منها في الحقيبة؟"
    slipped = {with_slips(question, Random(seed), 0.3) for seed in range(200)}
    assert all(re.findall(r"[\d.]*\d", each) == ["5", "2.5", "3"] for each in slipped)
    for slip in ("احمد", "الحقيبه", "اشتري", "5 قلم", "أحمد5"):
        assert any(slip in each for each in slipped)
    assert with_slips(question, Random(0), 0) == question
