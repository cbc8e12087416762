"""The figures of one scoring run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

from khutwa.data_pipeline.mixing import wording
from khutwa.data_pipeline.readers import ProblemSet
from khutwa.eval.scoring import Sample
from khutwa.eval.statistics import Share, share

Key = TypeVar("Key", int, str)
MOST_STEPS = 8  # longer problems are counted with these


@dataclass(frozen=True)
class Mode:
    model: str
    engine: str
    calculator: bool
    votes: int


def describe(calculator: bool, votes: int) -> str:
    decoding = f"{votes} votes" if votes > 1 else "greedy"
    return f"{decoding}, {'calculator' if calculator else 'own arithmetic'}"


@dataclass(frozen=True)
class Variants:
    """The rows that could be given other numbers and names: as they are, and with those."""

    original: Share
    changed: Share


@dataclass(frozen=True)
class Results(Mode):
    """docs/scoring.md explains each field."""

    source: str
    rows: int
    n: int
    accuracy: float
    interval: tuple[float, float]
    left_out: dict[str, int]
    refused: int
    well_formed: float
    right_steps: float | None
    checked: float
    declined: float
    sure: Share | None
    unseen: Share | None
    variants: Variants | None
    by_steps: dict[str, Share]
    by_group: dict[str, Share]
    errors: dict[str, int]

    def __str__(self) -> str:
        whole = Share(self.n, self.accuracy, self.interval)
        lines = [f"{self.source}: {whole}; {describe(self.calculator, self.votes)}"]
        return "\n".join(lines + [f"{name}: {text}" for name, text in self.details().items()])

    def details(self) -> dict[str, str]:
        """What else is known, in words."""
        found = {f"Left out, {fault}": f"{count:,}" for fault, count in self.left_out.items()}
        if self.refused:
            found["Too long for this model, and counted wrong"] = f"{self.refused:,}"
        if self.unseen:
            found["Unseen wordings"] = str(self.unseen)
        if self.sure:
            found[f"Sure of {self.sure.n / self.n:.1%}"] = str(self.sure)
        if self.variants:
            before = f"{self.variants.original.accuracy:.1%} as written"
            found["With other numbers and names"] = f"{self.variants.changed}; {before}"
        found["Well formed"] = f"{self.well_formed:.1%}"
        if self.right_steps is not None:
            found["Right steps"] = f"{self.right_steps:.1%}"
        found["Declined"] = f"{self.declined:.1%}"
        for name, parts in (("By steps", self.by_steps), ("By group", self.by_group)):
            if len(parts) > 1:
                found[name] = ", ".join(
                    f"{key}: {part.accuracy:.0%}" for key, part in parts.items()
                )
        return found


def _by(pairs: Iterable[tuple[Key | None, Sample]]) -> dict[str, Share]:
    outcomes: dict[Key, list[bool | None]] = defaultdict(list)
    for key, sample in pairs:
        if key is not None:
            outcomes[key].append(sample.correct)
    return {str(key): part for key in sorted(outcomes) if (part := share(outcomes[key]))}


def summarise(
    problem_set: ProblemSet,
    samples: Sequence[Sample],
    mode: Mode,
    variants: dict[int, Sample],
    trained: set[str] | None,
) -> Results:
    """`variants` are by the index of their original; `trained` are wordings that are not unseen."""
    scored = [sample for sample in samples if sample.correct is not None]
    whole = share(sample.correct for sample in scored)
    assert whole
    before = share(samples[index].correct for index in variants)
    after = share(sample.correct for sample in variants.values())
    steps = sum(sample.steps for sample in scored)
    return Results(
        **vars(mode),
        **vars(whole),
        source=problem_set.source,
        rows=len(samples),
        left_out=problem_set.faults,
        refused=sum(sample.refused for sample in scored),
        well_formed=fmean(sample.well_formed for sample in scored),
        right_steps=sum(sample.right_steps for sample in scored) / steps if steps else None,
        checked=fmean(sample.checked for sample in scored),
        declined=fmean(sample.declined for sample in scored),
        sure=share(sample.correct for sample in scored if sample.sure),
        unseen=share(s.correct for s in scored if trained and wording(s.question) not in trained),
        variants=Variants(before, after) if before and after else None,
        by_steps=_by((s.gold_steps and min(s.gold_steps, MOST_STEPS), s) for s in scored),
        by_group=_by(zip((row.group for row in problem_set.rows), samples, strict=True)),
        errors=dict(Counter(sample.error for sample in scored if sample.error).most_common()),
    )
