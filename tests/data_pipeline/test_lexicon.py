import pytest

from khutwa.data_pipeline.lexicon.entries import ADJECTIVES, CLASSES, NAMES
from khutwa.data_pipeline.lexicon.inflection import Noun
from khutwa.reasoning.number_words import CASES, spell_count, spelled_numbers
from khutwa.reasoning.numbers import literal

PEN, BALL, PENCIL = map(Noun.read, ("قلم أقلام m", "كرة كرات f", "قلم أقلام m رصاص"))


@pytest.mark.parametrize(
    ("noun", "number", "case", "phrase"),
    [
        (PEN, "1", "acc", "قلما واحدا"),
        (PEN, "2", "nom", "قلمان"),
        (PEN, "3", "nom", "3 أقلام"),
        (PEN, "11", "gen", "11 قلما"),
        (PEN, "100", "acc", "100 قلم"),
        (PEN, "105", "acc", "105 أقلام"),
        (PEN, "2.5", "acc", "2.5 قلم"),
        (BALL, "2", "gen", "كرتين"),
        (BALL, "40", "nom", "40 كرة"),
        (PENCIL, "2", "nom", "قلما رصاص"),
        (PENCIL, "15", "nom", "15 قلم رصاص"),
        (Noun.read("سم سم m"), "2", "nom", "2 سم"),
    ],
)
def test_a_noun_agrees_with_its_number(noun, number, case, phrase):
    assert noun.counted(literal(number), case) == phrase


@pytest.mark.parametrize(
    ("noun", "number", "case", "phrase"),
    [
        (PEN, "3", None, "ثلاثة أقلام"),
        (BALL, "8", None, "ثماني كرات"),
        (BALL, "12", "nom", "اثنتا عشرة كرة"),
        (PEN, "12", "acc", "اثني عشر قلما"),
        (PEN, "12", None, "12 قلما"),
        (BALL, "15", None, "خمس عشرة كرة"),
        (PEN, "25", "nom", "خمسة وعشرون قلما"),
        (BALL, "43", "acc", "ثلاثا وأربعين كرة"),
        (PEN, "200", "gen", "مئتي قلم"),
    ],
)
def test_a_spelled_number_agrees_with_its_noun(noun, number, case, phrase):
    assert noun.counted(literal(number), case, words=True) == phrase


def test_an_adjective_agrees_with_both():
    def phrase(noun, number, word):
        return noun.counted(literal(number), "nom", adjective=ADJECTIVES[word])

    assert phrase(PEN, "4", "أحمر") == "4 أقلام حمراء"
    assert phrase(PEN, "14", "أحمر") == "14 قلما أحمر"
    assert phrase(PEN, "14", "جديد") == "14 قلما جديدا"
    assert phrase(BALL, "2", "أحمر") == "كرتان حمراوان"
    assert phrase(BALL, "2", "آخر") == "كرتان أخريان"


def test_every_spelled_count_reads_back():
    for number in [*range(3, 101), *range(200, 1001, 100)]:
        for feminine in (False, True):
            for case in CASES:
                assert spelled_numbers(spell_count(number, feminine, case)) == [number]


def test_no_name_has_two_genders_and_no_noun_two_classes():
    assert not set(NAMES[False]) & set(NAMES[True])
    singulars = [noun.singular for nouns in CLASSES.values() for noun in nouns]
    assert len(singulars) == len(set(singulars))
