import re
from fractions import Fraction
from itertools import islice
from random import Random

import pytest

from khutwa.data_pipeline.composer.compose import Composer
from khutwa.data_pipeline.composer.frames import parse_frame
from khutwa.data_pipeline.composer.world import FOLDER, read_world
from khutwa.data_pipeline.mixing import Mix
from khutwa.reasoning.problem import find_fault
from khutwa.reasoning.reply import read_reply
from khutwa.reasoning.trace import write_reply

# Its frames are equations, so that a test can check an answer without the composer's own steps.
ALGEBRA = """
weight = 1
roles = { A = "person", B = "person", C = "person" }

[quantities."has(A)"]
value = "3..60"
label = "{A}"
goal = 1
stable = true
decoys = ["has(C)"]
give = ["<{A} == {=}>"]
hide = [""]
ask = ["<<{A}>>"]
"""
RULE = """
[[rules]]
equation = "has(A) = FORMULA"
n = { value = "2..12" }
say = ["<{A} == TEXT>"]
"""
FORMULAS = ("B + n", "B - n", "n * 9 - B", "B * n", "B / n", "n * 60 / B", "(B + C) * n")


@pytest.fixture
def algebra(tmp_path):
    text = ALGEBRA
    for formula in FORMULAS:
        rule = RULE.replace("FORMULA", re.sub("[BC]", r"has(\g<0>)", formula))
        spelled = re.sub("[BCn]", r"{\g<0>}", formula).replace("(", "«").replace(")", "»")
        text += rule.replace("TEXT", spelled)
    (tmp_path / "algebra.toml").write_text(text)
    return Composer(6, worlds=[read_world(tmp_path / "algebra.toml")])


def facts_and_asked(question):
    question = question.replace("«", "(").replace("»", ")")
    return re.findall(r"<(\w+) == ([^>]*)>", question), re.search(r"<<(\w+)>>", question)[1]


def settle(facts, values):
    """Works out all that the facts allow. False if they contradict each other or `values`."""
    for _ in facts:
        for name, formula in facts:
            if set(re.findall(r"[^\W\d]+", formula)) <= set(values):
                value = eval(formula, {}, dict(values))
                if values.setdefault(name, Fraction(value)) != value:
                    return False
    return True


def test_the_answer_and_no_other_number_fits_the_facts(algebra):
    backwards = 0
    for seed in range(400):
        problem = algebra.draw(Random(seed))
        facts, asked = facts_and_asked(problem.question)
        assert settle(facts, {asked: Fraction(problem.answer)})
        assert not settle(facts, {asked: Fraction(problem.answer) + 1})
        backwards += asked not in dict(facts)
    assert backwards > 50


def test_an_incomplete_problem_has_no_answer(algebra):
    for seed in range(100):
        facts, asked = facts_and_asked(algebra.incomplete(Random(seed)))
        values = {}
        assert settle(facts, values) and asked not in values


@pytest.mark.parametrize("file", sorted(FOLDER.iterdir()), ids=lambda file: file.stem)
def test_a_world_gives_sound_and_varied_problems(file):
    composer = Composer(9, taper=1, worlds=[read_world(file)])
    problems = list(islice(Mix([composer], [1]).examples(0), 1500))
    for problem in problems:
        assert not find_fault(problem), problem
        assert not re.search(r"[{}\[\]|]|  |[a-zA-Z]", problem.question + problem.thinking), problem
    for problem in problems[:200]:
        assert read_reply(write_reply(problem)).value == Fraction(problem.answer)
    assert len({re.sub(r"\d", "", problem.question) for problem in problems}) > 1300
    assert not composer.worlds[0].incomplete or composer.incomplete(Random(0))


@pytest.mark.parametrize("frame", ["(a|b", "a)", "[A:one]", "{A", "a|b", "{A b}"])
def test_a_malformed_frame_is_named(frame):
    with pytest.raises(ValueError, match="malformed frame"):
        parse_frame(frame)
