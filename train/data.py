"""A recipe's data: the training mix, the validation problems and the tokenizer."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, zip_longest

from khutwa.data_pipeline import builtin
from khutwa.data_pipeline.arithmetic_questions import ArithmeticQuestions
from khutwa.data_pipeline.composer.compose import Composer
from khutwa.data_pipeline.mixing import Mix, Source, hold_out
from khutwa.data_pipeline.named_sets import ARMATH_TRAINING
from khutwa.data_pipeline.readers import Layout
from khutwa.data_pipeline.sources import load_source
from khutwa.data_pipeline.variation.varied import Varied
from khutwa.model.tokenizer import Tokenizer, train_tokenizer
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.trace import write_reply
from khutwa.train.recipe import FOLDER as RECIPES
from khutwa.train.recipe import Recipe

HOLD_OUT_ONE_IN = 50


@dataclass(frozen=True)
class TrainingData:
    mix: Mix
    validation: list[Problem]
    problems: list[Problem]  # the written ones among those trained on
    fingerprints: dict[str, str]
    summaries: list[str]


def load_data(recipe: Recipe, say: Callable[[str], None]) -> TrainingData:
    """Reads every source that has weight, and says how many rows each lost."""
    revision = recipe.revision or None
    columns = {
        f: getattr(recipe, f"{f}_column") for f in ("question", "answer", "thinking", "equation")
    }
    outside = {  # the user's own first, so that a mistake there shows before any download
        "data": (recipe.data, Layout(**columns, revision=revision)),
        "gsm8k": ([recipe.gsm8k] if recipe.gsm8k else [], Layout(revision=revision)),
        "armath": (ARMATH_TRAINING, Layout()),
    }
    splits, fingerprints, summaries = {}, {}, []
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
        splits["builtin"] = builtin.word_problems()

    sources: dict[str, Source] = {
        key: Varied(kept or held, recipe.reword) for key, (kept, held) in splits.items()
    }
    held_out = [held for kept, held in splits.values() if kept]
    if recipe.arithmetic_weight:
        sources["arithmetic"] = ArithmeticQuestions(recipe.digits)
        fresh = Mix([sources["arithmetic"]], [1]).examples("validation")
        held_out.append(list(islice(fresh, 1 + recipe.eval_rows // 8)))
    if recipe.composer_weight:
        sources["composer"] = Composer(recipe.composed_steps)
    if recipe.declines_weight:
        sources["declines"] = builtin.declines()
    if not sources:
        raise KhutwaError("The recipe has no data. Give builtin_weight or another source a weight.")
    spread = (sorted(held, key=_digest) for held in held_out)  # files are ordered by topic
    return TrainingData(
        mix=Mix(list(sources.values()), [getattr(recipe, f"{key}_weight") for key in sources]),
        validation=list(filter(None, chain(*zip_longest(*spread))))[: recipe.eval_rows],
        problems=[problem for kept, _ in splits.values() for problem in kept],
        fingerprints=fingerprints,
        summaries=summaries,
    )


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@cache
def built_in_fingerprint() -> str:
    """Of the recipes and the data files in the package, which releases change."""
    files = sorted([*RECIPES.glob("*.toml"), *builtin.FOLDER.parent.rglob("*.toml")])
    return _digest(
        [file.read_text("utf-8") for file in [*files, *sorted(builtin.FOLDER.iterdir())]]
    )


def build_tokenizer(recipe: Recipe, data: TrainingData) -> Tokenizer:
    drawn = islice(data.mix.examples("tokenizer"), 4 * recipe.vocab_size)
    problems = chain(islice(data.problems, 200_000), drawn)
    texts = (f" {each.question}\n{write_reply(each, recipe.labels)}" for each in problems)
    return train_tokenizer(texts, recipe.vocab_size)
