"""A recipe's data: the training mix, the validation problems and the tokenizer."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice, zip_longest
from pathlib import Path

from khutwa.data_pipeline import builtin
from khutwa.data_pipeline.arithmetic_questions import ArithmeticQuestions
from khutwa.data_pipeline.composer.compose import Composer
from khutwa.data_pipeline.drills import Drills
from khutwa.data_pipeline.mixing import Mix, Source, hold_out
from khutwa.data_pipeline.named_sets import ARMATH_TRAINING
from khutwa.data_pipeline.own_rows import read_own_rows
from khutwa.data_pipeline.readers import Layout
from khutwa.data_pipeline.sources import load_source
from khutwa.data_pipeline.variation.varied import Varied
from khutwa.model.tokenizer import Tokenizer, train_tokenizer
from khutwa.reasoning.conversation import Conversation
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.trace import write_reply
from khutwa.train.recipe import FOLDER as RECIPES
from khutwa.train.recipe import Recipe

HOLD_OUT_ONE_IN = 50
PREVIEW_ROWS = 20_000  # of each of the user's files, for the tokenizer and the word counts
Example = Problem | Conversation


@dataclass(frozen=True)
class TrainingData:
    """The user's own rows join `mix` later, once a tokenizer can measure them."""

    mix: Mix[Example]
    held_out: list[list[Problem]]  # of each source
    written: list[Example]  # what is trained on and is not generated
    fingerprints: dict[str, str]
    summaries: list[str]

    @property
    def problems(self) -> list[Problem]:
        return [example for example in self.written if isinstance(example, Problem)]

    def validation(self, rows: int) -> list[Problem]:
        """From each source in turn."""
        spread = (sorted(held, key=_digest) for held in self.held_out)  # files go by topic
        return list(filter(None, chain(*zip_longest(*spread))))[:rows]

    def adding(self, source: Source[Example], weight: float, held: list[Problem]) -> "TrainingData":
        mix = Mix([*self.mix.sources, source], [*self.mix.weights, weight])
        return replace(self, mix=mix, held_out=[held, *self.held_out])


def own_layout(recipe: Recipe) -> Layout:
    fields = ("question", "answer", "thinking", "equation")
    columns = {field: getattr(recipe, f"{field}_column") for field in fields}
    return Layout(**columns, revision=recipe.revision or None)


def _own_preview(recipe: Recipe) -> tuple[list[Example], str]:
    """The first sound rows of each of the user's sources, and a fingerprint of them all."""
    examples: list[Example] = []
    versions = []
    for source in recipe.data:
        name, rows = read_own_rows(source, own_layout(recipe))
        sound = (example for row in rows if not row.fault for example in row.examples)
        examples += islice(sound, PREVIEW_ROWS)
        if Path(name).is_file():
            with Path(name).open("rb") as file:
                name = hashlib.file_digest(file, "sha256").hexdigest()
        versions.append(name)
    return examples, _digest(versions)


def load_data(recipe: Recipe, say: Callable[[str], None]) -> TrainingData:
    """Reads every source that has weight, and says how many rows each lost."""
    written: list[Example] = []
    splits, fingerprints, summaries = {}, {}, []
    if recipe.has_own_data:  # first, so that a mistake there shows before any download
        written, fingerprints["data"] = _own_preview(recipe)
    outside = {
        "gsm8k": ([recipe.gsm8k] if recipe.gsm8k else [], Layout(revision=recipe.revision or None)),
        "armath": (ARMATH_TRAINING, Layout()),
    }
    for key, (names, layout) in outside.items():
        if names and getattr(recipe, f"{key}_weight"):
            sets = [load_source(name, layout).usable() for name in names]
            summaries += [problem_set.summary() for problem_set in sets]
            problems = [problem for problem_set in sets for problem in problem_set.problems]
            fingerprints[key] = _digest([row.cells for each in sets for row in each.rows])
            few = len(problems) < 2 * HOLD_OUT_ONE_IN
            splits[key] = (problems, []) if few else hold_out(problems, HOLD_OUT_ONE_IN)
    for summary in summaries:
        say(summary)
    if recipe.builtin_weight:
        splits["builtin"] = builtin.word_problems(recipe.basic)

    sources: dict[str, Source[Problem]] = {
        key: Varied(kept or held, recipe.reword) for key, (kept, held) in splits.items()
    }
    held_out = [held for kept, held in splits.values() if kept]
    if recipe.arithmetic_weight:
        sources["arithmetic"] = ArithmeticQuestions(recipe.digits)
        fresh = Mix([sources["arithmetic"]], [1]).examples("validation")
        held_out.append(list(islice(fresh, 1 + recipe.eval_rows // 8)))
    if recipe.drill_weight:
        sources["drill"] = Drills(recipe.digits)
    if recipe.composer_weight:
        sources["composer"] = Composer(recipe.composed_steps)
    if recipe.declines_weight:
        sources["declines"] = builtin.declines(basic=recipe.basic)
    if not sources and not recipe.has_own_data:
        raise KhutwaError("The recipe has no data. Give builtin_weight or another source a weight.")
    mix = Mix[Example]([*sources.values()], [getattr(recipe, f"{key}_weight") for key in sources])
    written += [problem for kept, _ in splits.values() for problem in kept]
    return TrainingData(mix, held_out, written, fingerprints, summaries)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@cache
def built_in_fingerprint() -> str:
    """Of the recipes and the data files in the package, which releases change."""
    files = sorted([*RECIPES.glob("*.toml"), *builtin.FOLDER.parent.rglob("*.toml")])
    return _digest([file.read_text("utf-8") for file in [*files, *builtin.FILES]])


def build_tokenizer(recipe: Recipe, data: TrainingData) -> Tokenizer:
    def text(example: Example) -> str:
        if isinstance(example, Conversation):
            return "\n".join(turn.content for turn in example.turns)
        return f" {example.question}\n{write_reply(example, recipe.labels)}"

    drawn = islice(data.mix.examples("tokenizer"), 4 * recipe.vocab_size * bool(data.mix.sources))
    if not data.written and not data.mix.sources:
        raise KhutwaError(
            "No row of --data has steps. Give builtin_weight a weight, or add --init."
        )
    return train_tokenizer(map(text, chain(data.written[:200_000], drawn)), recipe.vocab_size)
