import json
import re
from dataclasses import dataclass

import pytest

from khutwa.data_pipeline.sources import load_source
from khutwa.engines.completion import Completion
from khutwa.eval.comparison import compare
from khutwa.eval.evaluation import evaluate
from khutwa.eval.results import Mode
from khutwa.eval.scoring import score
from khutwa.eval.statistics import paired_p, precision_curve, wilson_interval
from khutwa.model.solver import Solver
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.problem import Decline, Problem

GREEDY = Mode("test", "scripted", False, 1)
STORY = Problem("مع هند 9 أقلام و4 كتب، واشترت 5 أقلام. كم قلما معها؟", "9 + 5 = 14", "14")


@dataclass
class Scripted:
    reply: object
    batch = 8

    def complete(self, prompts, sampling):
        return [Completion(self.reply(prompt), 0.99) for prompt in prompts]


def adding(question):
    a, b, *_ = map(int, re.findall(r"\d+", question))
    return f"<think>{a} + {b} = {a + b}</think>الإجابة: {a + b}"


def problem_set(tmp_path, *lines):
    (path := tmp_path / "set.csv").write_text("\n".join(lines), "utf-8")
    return load_source(path, need_steps=False)


def test_the_interval_is_wilsons():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998


def test_the_paired_test_is_the_two_sided_binomial():
    assert paired_p(1, 9) == paired_p(9, 1) == 2 * 11 / 1024
    assert paired_p(0, 0) == paired_p(700, 700) == 1


def test_the_curve_lowers_its_threshold_past_ties_at_once():
    answers = [(0.5, False), (0.9, True), (0.5, True)]
    assert precision_curve(answers, 4) == [(0.9, 0.25, 1), (0.5, 0.75, 2 / 3)]


def test_every_row_is_reported_in_order_and_only_readable_golds_are_scored(tmp_path):
    rows = [("احسب مجموع 12 و 15", "٢٧٫٠٠"), ("3+4", "8"), ("2+2", "لا أدري"), ("1" * 3000, "1")]
    problems = problem_set(tmp_path, "question,answer", *map(",".join, rows))
    results = evaluate(Solver(Scripted(adding)), problems, GREEDY, tmp_path / "out")
    assert (results.n, results.accuracy, results.refused) == (3, 1 / 3, 1)
    assert results.left_out == {"unreadable answer": 1}
    assert (results.well_formed, results.right_steps, results.sure.n) == (2 / 3, 1, 2)
    lines = (tmp_path / "out" / "samples.jsonl").read_text("utf-8").splitlines()
    samples = [(s["question"], s["predicted"], s["correct"]) for s in map(json.loads, lines)]
    expected = [("27", True), ("7", False), ("4", None), (None, False)]
    assert samples == [(row[0], *outcome) for row, outcome in zip(rows, expected, strict=True)]


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ("<think>9 + 5 = 14</think>14", None),
        ("<think>9 + 5 = 15</think>15", "wrong arithmetic"),
        ("<think>9 + 6 = 15</think>15", "a number from nowhere"),
        ("<think>9 + 4 = 13</think>13", "left out a needed number"),
        ("<think>9 + 5 + 4 = 18</think>18", "used an unneeded number"),
        ("<think>9 - 5 = 4</think>4", "wrong operations"),
        ("<think>9 + 5 = 14", "no answer"),
        ("لا أعرف", "declined"),
        ("She has 13 pens.", "no readable steps"),
    ],
)
def test_an_error_is_named_by_its_kind(reply, error):
    assert score(Solver(Scripted(lambda _: reply)), [STORY])[0].error == error


def test_only_a_decline_is_right_where_there_is_no_answer():
    problems = [Decline("مرحبا 1 2", "", "أهلا")]
    assert score(Solver(Scripted(lambda _: "لا أعرف")), problems)[0].correct
    assert not score(Solver(Scripted(adding)), problems)[0].correct


def test_a_model_that_knows_answers_by_heart_fails_the_variants(tmp_path):
    lines = (f"مع هند {n} قلما واشترت 31 قلما. كم معها؟,{n}+31" for n in range(40, 60))
    problems = problem_set(tmp_path, "question,equation", *lines, "كم ضعف 3 و 4 معا؟,(3+4)*2")
    known = {problem.question: problem.answer for problem in problems.problems}
    by_heart = evaluate(Solver(Scripted(lambda q: known.get(q, "0"))), problems, GREEDY)
    assert (by_heart.variants.original.accuracy, by_heart.variants.changed.accuracy) == (1, 0)
    reader = evaluate(Solver(Scripted(adding)), problems, GREEDY, trained={"كمضعفومعا"})
    assert {steps: part.accuracy for steps, part in reader.by_steps.items()} == {"1": 1, "2": 0}
    assert reader.variants.changed.accuracy > 0.9 and (reader.unseen.n, reader.unseen.accuracy) == (
        20,
        1,
    )


def test_arithmetic_is_scored_by_its_digits():
    results = evaluate(Solver(Scripted(adding)), load_source("arithmetic"), GREEDY, variants=False)
    assert [*results.by_group] == [f"{digits}-digit" for digits in range(1, 7)]
    assert results.by_group["6-digit"].accuracy == 0.25


def test_the_page_keeps_text_as_text_and_two_runs_compare(tmp_path):
    problems = problem_set(tmp_path, "question,answer", "<script>3 4</script>,8", "1 2,3", "2 5,7")
    evaluate(Solver(Scripted(lambda _: "8")), problems, GREEDY, tmp_path / "a")
    evaluate(Solver(Scripted(adding)), problems, GREEDY, tmp_path / "b")
    page = (tmp_path / "b/report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "data:image/png" in page
    outcome = compare(tmp_path / "a", tmp_path / "b")
    assert (outcome.gained, outcome.lost, outcome.accuracies) == (2, 1, (1 / 3, 2 / 3))
    other = problem_set(tmp_path, "question,answer", "1 2,3")
    evaluate(Solver(Scripted(adding)), other, GREEDY, tmp_path / "c")
    with pytest.raises(KhutwaError, match="different rows"):
        compare(tmp_path / "a", tmp_path / "c")
