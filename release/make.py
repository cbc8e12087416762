"""Trains a recipe, packs it as the package ships it, scores it and writes its model card.

Run as `python release/make.py --minutes 8 --gsm8k FILE --out DIR`; docs/release.md has the rest.
"""

import json
import math
import os
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import jinja2
import torch
import typer

from khutwa.data_pipeline.decontamination import trained_wordings
from khutwa.data_pipeline.sources import load_source
from khutwa.engines.completion import EngineName
from khutwa.eval.evaluation import evaluate
from khutwa.eval.results import Mode
from khutwa.model.engine_choice import for_many
from khutwa.model.export import export_hf
from khutwa.model.location import read_config, read_weights
from khutwa.model.shards import is_packed
from khutwa.model.solver import Solver
from khutwa.reasoning.errors import KhutwaError, short_errors
from khutwa.reasoning.reply import read_reply
from khutwa.train.command import RECIPE_FLAGS, read_flags
from khutwa.train.loop import train
from khutwa.train.recipe import Recipe, chosen_keys, load_recipe
from khutwa.train.run_folder import RunFolder

OUTSIDE = ("armath", "arabic-mwps", "agsm8k")
OWN = ("builtin-unseen", "unanswerable", "arithmetic", "decimals", "scratchpad")
LARGEST_FILE = 16 << 20
MARGIN = 0.93  # of the time left; the rest is for starting again, validating and saving
FAILURES = 4


def lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").rstrip("\n").split("\n")]


def step_seconds(run: RunFolder) -> float:
    """The median, leaving out the first steps, which compile and use up the prefetched batches."""
    timed = [row["step_seconds"] for row in lines(run.path / "metrics.jsonl") if "loss" in row]
    return median(timed[len(timed) // 3 :])


def fitted(recipe: Recipe, run: RunFolder, deadline: float, chosen: set[str]) -> Recipe:
    """Times the warm-up, then sets the steps so that the schedule ends by the deadline.

    The warm-up keeps its length, so the run is what the new recipe would give from the start.
    """
    record, warm = run.record(), recipe.warmup * recipe.steps
    if record and (record["finished"] or record["recipe"]["steps"] != recipe.steps):
        return replace(recipe, **{key: record["recipe"][key] for key in ("steps", "warmup")})
    if warm < 1 or recipe.cooldown == 1:
        raise KhutwaError("--minutes needs a recipe with a warm-up, and a cooldown below 1.")
    train(recipe, run.path, probe := math.ceil(warm), chosen=chosen)
    if lines(run.path / "metrics.jsonl")[-1]["step"] > probe:  # it began without --minutes
        return recipe
    affordable = probe + int(MARGIN * (deadline - time.monotonic()) / step_seconds(run))
    steps = max(affordable, math.ceil(probe / (1 - recipe.cooldown)))
    run.reschedule(recipe := replace(recipe, steps=steps, warmup=warm / steps))
    return recipe


def scores(
    out: Path, model: Path, engine: EngineName, jobs: list[tuple[str, bool]]
) -> dict[str, Any]:
    """Each set's results, without and with the calculator. Those in `out` are not scored again."""
    solver, found = Solver.load(model, engine), {}
    for name, calculator in jobs:
        folder = out / (key := name + "-calculator" * calculator)
        if not (seconds := folder / "seconds.txt").is_file():
            problems, start = load_source(name, need_steps=False).usable(), time.monotonic()
            mode = Mode(model.name, solver.engine.name, calculator, 1)
            results = evaluate(solver, problems, mode, folder, False, trained_wordings(name))
            seconds.write_text(f"{time.monotonic() - start:.0f}")
            print(
                f"{out.name} {key}: {results.accuracy:.1%} in {seconds.read_text()} s", flush=True
            )
        found[key] = json.loads((folder / "results.json").read_text())
        found[key]["seconds"] = int(seconds.read_text())
    return found


def failures(samples: Path) -> list[dict[str, Any]]:
    """Of our own problems, which may be quoted: the shortest with each of the commonest errors."""
    wrong = [row for row in lines(samples) if row["error"] and row["predicted"]]
    shortest: dict[str, dict[str, Any]] = {}
    for row in sorted(wrong, key=lambda row: len(row["question"]) + len(row["reply"]) // 4):
        steps = [line.rpartition(": ")[2] for line in read_reply(row["reply"]).thinking.split("\n")]
        shortest.setdefault(row["error"], row | {"steps": "; ".join(steps)})
    counts = {kind: sum(row["error"] == kind for row in wrong) for kind in shortest}
    return [shortest[kind] for kind in sorted(counts, key=lambda kind: -counts[kind])[:FAILURES]]


def write_card(out: Path, name: str, flags: dict[str, Any], **figures: Any) -> None:
    run, weights = RunFolder(out / "run"), out / "weights"
    record = run.record() or {}
    recipe, usual = record["recipe"], load_recipe(name, flags)
    flags = flags | {
        key: recipe[key] for key in ("steps", "warmup") if recipe["steps"] != usual.steps
    }
    if Path(recipe["gsm8k"]).is_file():
        flags["gsm8k"] = "/".join(Path(recipe["gsm8k"]).parts[-2:])
    cpu = f"{os.cpu_count()} cores of an {torch.cpu.get_capabilities().get('cpu_name')} CPU"
    environment = jinja2.Environment(
        trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"n": "{:,}".format, "percent": "{:.1%}".format}
    card = environment.from_string(Path(__file__).with_name("card.md").read_text("utf-8")).render(
        name=Path(name).name,
        flags="".join(f" --{key.replace('_', '-')} {value}" for key, value in flags.items()),
        recipe=recipe,
        libraries=record["libraries"],
        config=read_config(weights),
        parameters=sum(weight.size for weight in read_weights(weights).values()),
        packed=is_packed(weights),
        minutes=recipe["steps"] * step_seconds(run) / 60,
        hardware=f"one {torch.cuda.get_device_name()}" if torch.cuda.is_available() else cpu,
        failures=failures(out / "scores/builtin-unseen/samples.jsonl"),
        **figures,
    )
    (weights / "README.md").write_text(card, "utf-8")


def main(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="A new folder, or one to go on with.")],
    recipe: str = "base",
    minutes: Annotated[float | None, typer.Option(min=0, help="Fit the training to this.")] = None,
) -> None:
    """Train, pack, score and write the card. Any recipe key is a flag too."""
    start, run, weights = time.monotonic(), RunFolder(out / "run"), out / "weights"
    flags = read_flags(context.args)
    settings, chosen = load_recipe(recipe, flags), chosen_keys(recipe, flags)
    if settings.init or settings.data:
        raise KhutwaError("The card describes a model trained from scratch, with no --data.")
    for name in OUTSIDE:  # a failed download must not wait until after the training
        load_source(name, need_steps=False)
    if minutes is not None:
        settings = fitted(settings, run, start + 60 * minutes, chosen)
    train(settings, run.path, chosen=chosen)
    if not weights.is_dir():
        size = (run.model / "model.safetensors").stat().st_size
        export_hf(str(run.model), weights, packed=size >= LARGEST_FILE)
    print(f"The weights are in {weights} after {time.monotonic() - start:.0f} s.", flush=True)
    plain, helped = ([(name, calculator) for name in OUTSIDE] for calculator in (False, True))
    exact = scores(out / "exact", run.model, EngineName.TRANSFORMERS, plain)
    jobs = [*plain, *helped, *((name, False) for name in OWN)]
    shipped = scores(out / "scores", weights, for_many(EngineName.AUTO), jobs)
    write_card(out, recipe, flags, scores=shipped, exact=exact)
    print(f"Wrote the card. To ship, replace model/weights with {weights}.")


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(context_settings=RECIPE_FLAGS)(main)
    with short_errors():
        app()
