"""One self-contained HTML page of a scoring run: its figures, plots and errors by kind."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from khutwa.eval.results import Results, describe
from khutwa.eval.scoring import Sample
from khutwa.eval.statistics import Share, precision_curve
from khutwa.reasoning.direction import split_maths
from khutwa.reasoning.reply import read_reply

EXAMPLES = 15  # of each kind of error
COLOUR = "#0f766e"


def _axes(title: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.set_title(title)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _shares(title: str, parts: dict[str, Share]) -> Figure:
    figure, axes = _axes(title)
    spans = [(p.accuracy - p.interval[0], p.interval[1] - p.accuracy) for p in parts.values()]
    names = [f"{name}\n{part.n:,}" for name, part in parts.items()]
    errors = [[abs(span[side]) for span in spans] for side in (0, 1)]
    axes.bar(names, [part.accuracy for part in parts.values()], yerr=errors, color=COLOUR)
    axes.set(ylim=(0, 1), xlabel="with the number of rows, and 95% intervals")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _errors(counts: dict[str, int]) -> Figure:
    figure, axes = _axes("Errors by kind")
    axes.bar_label(axes.barh([*counts][::-1], [*counts.values()][::-1], color=COLOUR), padding=2)
    return figure


def curve_plot(results: Results, samples: Sequence[Sample]) -> Figure | None:
    """How many answers are right, as the confidence that they need is lowered."""
    scored = (sample for sample in samples if sample.checked and sample.correct is not None)
    answers = [(s.confidence, bool(s.correct)) for s in scored if s.confidence is not None]
    if not answers:
        return None
    figure, axes = _axes("Right among those answered")
    _, coverage, precision = zip(*precision_curve(answers, results.n), strict=True)
    axes.plot(coverage, precision, color=COLOUR)
    if sure := results.sure:
        point = sure.n / results.n, sure.accuracy
        axes.plot(*point, "o", color="#b45309")
        axes.annotate(f"sure: {point[1]:.1%} right", point, (6, 6), textcoords="offset points")
    axes.set(xlim=(0, 1), xlabel="share of the questions answered, most confident first")
    axes.grid(alpha=0.3)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def _image(figure: Figure) -> tuple[str, str]:
    figure.savefig(data := io.BytesIO(), format="png", dpi=130)
    return figure.axes[0].get_title(), base64.b64encode(data.getvalue()).decode()


def render(results: Results, samples: Sequence[Sample]) -> str:
    figures = [
        results.by_steps and _shares("Accuracy by number of steps", results.by_steps),
        results.by_group and _shares("Accuracy by group", results.by_group),
        curve_plot(results, samples),
        results.errors and _errors(results.errors),
    ]
    examples = {
        kind: [(s, read_reply(s.reply)) for s in samples if s.error == kind][:EXAMPLES]
        for kind in results.errors
    }
    page = Path(__file__).with_suffix(".html").read_text("utf-8")
    return (
        jinja2.Environment(autoescape=True)
        .from_string(page)
        .render(
            results=results,
            whole=Share(results.n, results.accuracy, results.interval),
            mode=describe(results.calculator, results.votes),
            images=[_image(figure) for figure in figures if isinstance(figure, Figure)],
            examples=examples,
            split_maths=split_maths,
        )
    )
