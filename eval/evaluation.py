"""`khutwa eval`: scoring a set, and writing the scores to a folder."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from random import Random

from rich.console import Console
from rich.progress import Progress

from khutwa.data_pipeline.readers import ProblemSet
from khutwa.data_pipeline.variation.varied import with_other_numbers_and_names
from khutwa.eval.results import Mode, Results, summarise
from khutwa.eval.scoring import score
from khutwa.model.solver import Solver
from khutwa.reasoning.files import staged
from khutwa.reasoning.problem import Problem, find_fault

MOST_VARIANTS = 500


def _variants(problems: list[Problem]) -> dict[int, Problem]:
    """By the index of each original, for a fixed sample of those that have sound steps."""
    rng, found = Random(0), {}
    for index in rng.sample(range(len(problems)), len(problems)):
        problem = problems[index]
        if not find_fault(problem) and (variant := with_other_numbers_and_names(problem, rng)):
            found[index] = variant
            if len(found) == MOST_VARIANTS:
                break
    return found


def evaluate(
    solver: Solver,
    problem_set: ProblemSet,
    mode: Mode,
    out: Path | None = None,
    variants: bool = True,
    trained: set[str] | None = None,
) -> Results:
    """Writes `results.json`, `samples.jsonl` and `report.html` under `out`, if given."""
    problems = [row.problem for row in problem_set.rows]
    varied = _variants(problems) if variants else {}
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Scoring", total=len(problems) + len(varied))
        samples, others = (
            score(solver, each, mode.calculator, mode.votes, lambda: bar.advance(task))
            for each in (problems, [*varied.values()])
        )
    samples = [
        replace(sample, correct=None, error=None) if row.fault else sample
        for sample, row in zip(samples, problem_set.rows, strict=True)
    ]
    results = summarise(problem_set, samples, mode, dict(zip(varied, others, strict=True)), trained)
    if out:
        from khutwa.eval.report import render  # matplotlib takes a while to load

        with staged(out) as draft:
            draft.mkdir()
            for name, written in (("samples", samples), ("variants", others)):
                lines = (json.dumps(asdict(each), ensure_ascii=False) + "\n" for each in written)
                (draft / f"{name}.jsonl").write_text("".join(lines), "utf-8")
            (draft / "results.json").write_text(json.dumps(asdict(results), indent=2) + "\n")
            (draft / "report.html").write_text(render(results, samples), "utf-8")
    return results
