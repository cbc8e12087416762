"""Accuracy of a solver on a set of problems."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from khutwa.data_pipeline.mixing import wording
from khutwa.data_pipeline.readers import ProblemSet
from khutwa.model.solver import Solver
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import staged
from khutwa.reasoning.numbers import parse_number, same_answer
from khutwa.reasoning.problem import Decline, Problem
from khutwa.reasoning.trace import read_reply


@dataclass(frozen=True)
class Sample:
    question: str
    gold: str
    reply: str
    predicted: str | None
    correct: bool | None  # None where the gold is unreadable
    checked: bool
    declined: bool  # the model replied in words alone
    refused: bool  # empty or too long for the model


def score(
    solver: Solver,
    problems: Sequence[Problem],
    calculator: bool = False,
    votes: int = 1,
    advance: Callable[[], None] = lambda: None,
) -> list[Sample]:
    """A sample for each problem, in input order. A refused question counts as wrong."""
    asked = []
    for index, problem in enumerate(problems):
        with suppress(KhutwaError):
            solver.prompt(problem.question)
            asked.append(index)
    replies = {}
    for slot, reply in solver.solve_all([problems[i].question for i in asked], calculator, votes):
        replies[asked[slot]] = reply
        advance()
    samples = []
    for index, problem in enumerate(problems):
        reply, gold = replies.get(index, read_reply("")), parse_number(problem.answer)
        correct = None if gold is None else same_answer(reply.value, gold)
        if isinstance(problem, Decline):
            correct = reply.declined
        refused = index not in replies
        outcome = (reply.text, reply.answer, correct, reply.checked, reply.declined, refused)
        samples.append(Sample(problem.question, problem.answer, *outcome))
    return samples


def wilson_interval(right: int, n: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    z = 1.959964
    centre = right + z**2 / 2
    spread = z * math.sqrt(right * (n - right) / n + z**2 / 4)
    return max(0, (centre - spread) / (n + z**2)), min(1, (centre + spread) / (n + z**2))


@dataclass(frozen=True)
class Share:
    n: int
    accuracy: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Share":
        right, n = sum(bool(sample.correct) for sample in samples), len(samples)
        return cls(n, right / n, wilson_interval(right, n))

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.accuracy:.1%} of {self.n:,} right (95% interval {low:.1%} to {high:.1%}"


@dataclass(frozen=True)
class Results:
    source: str
    model: str
    calculator: bool
    votes: int
    rows: int
    n: int  # rows scored
    accuracy: float
    interval: tuple[float, float]
    checked: float  # the share of replies that pass `Reply.checked`
    declined: float
    refused: int
    left_out: dict[str, int]
    unseen: Share | None  # of an ArMATH fold: the wordings that no training fold has

    def __str__(self) -> str:
        mode = "calculator" if self.calculator else "own arithmetic"
        decoding = f"{self.votes} votes" if self.votes > 1 else "greedy"
        lines = [
            f"{self.source}: {Share(self.n, self.accuracy, self.interval)}; {decoding}, {mode})",
            *([f"Unseen wordings: {self.unseen})"] if self.unseen else []),
            *(f"Left out, {fault}: {count:,}" for fault, count in self.left_out.items()),
        ]
        if self.refused:
            lines.append(f"Too long for this model, and counted wrong: {self.refused:,}")
        return "\n".join(lines)


def evaluate(
    problem_set: ProblemSet,
    model: str | None,
    out: Path | None,
    calculator: bool,
    votes: int,
    trained: set[str] | None = None,
) -> Results:
    """Scores a checkpoint, and writes `results.json` and `samples.jsonl` under `out`.

    Given the `trained` wordings, it also scores the others apart.
    """
    solver, rows = Solver.load(model), problem_set.rows
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Scoring", total=len(rows))
        problems = [row.problem for row in rows]
        samples = score(solver, problems, calculator, votes, lambda: bar.advance(task))
    scored = [sample for sample, row in zip(samples, rows, strict=True) if not row.fault]
    whole, n = Share.of(scored), len(scored)
    unseen = [sample for sample in scored if trained and wording(sample.question) not in trained]
    results = Results(
        source=problem_set.source,
        model=model or "shipped",
        calculator=calculator,
        votes=votes,
        rows=len(rows),
        n=n,
        accuracy=whole.accuracy,
        interval=whole.interval,
        checked=sum(sample.checked for sample in scored) / n,
        declined=sum(sample.declined for sample in scored) / n,
        refused=sum(sample.refused for sample in scored),
        left_out=problem_set.faults,
        unseen=Share.of(unseen) if unseen else None,
    )
    if out:
        lines = (json.dumps(asdict(sample), ensure_ascii=False) + "\n" for sample in samples)
        with staged(out) as draft:
            draft.mkdir()
            (draft / "samples.jsonl").write_text("".join(lines), "utf-8")
            (draft / "results.json").write_text(json.dumps(asdict(results), indent=2) + "\n")
    return results
