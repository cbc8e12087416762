import importlib.util
import json
import time
from dataclasses import replace

import pytest
import typer

from khutwa.data_pipeline.readers import ProblemSet
from khutwa.model.shards import is_packed
from khutwa.train.loop import train
from khutwa.train.recipe import load_recipe
from khutwa.train.run_folder import RunFolder


@pytest.fixture
def make(root):
    spec = importlib.util.spec_from_file_location("make", root / "release/make.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_a_fitted_run_is_the_run_that_its_recipe_gives(make, toy_recipe, tmp_path, monkeypatch):
    recipe, run = load_recipe(str(toy_recipe), {"warmup": "0.25"}), RunFolder(tmp_path / "a")
    monkeypatch.setattr(make, "step_seconds", lambda _: 1000)
    train(fitted := make.fitted(recipe, run, time.monotonic() + 19_000, set()), run.path)
    assert fitted == replace(recipe, steps=20, warmup=0.15)  # 3, and 93% of 19 more
    assert make.fitted(recipe, run, 0, set()) == fitted
    train(fitted, tmp_path / "b")
    one, other = ((tmp_path / n / "model/model.safetensors").read_bytes() for n in "ab")
    assert one == other


def test_one_command_trains_packs_scores_and_writes_the_card(
    make, toy_recipe, shared, tmp_path, monkeypatch
):
    def few(name, need_steps, load=make.load_source):
        return ProblemSet(name, load(name, need_steps=need_steps).rows[:6])

    monkeypatch.setenv("KHUTWA_DATA", str(shared))
    monkeypatch.setattr(make, "load_source", few)
    monkeypatch.setattr(make, "LARGEST_FILE", 0)
    (app := typer.Typer()).command(context_settings=make.RECIPE_FLAGS)(make.main)
    words = [
        "--recipe",
        str(toy_recipe),
        "--out",
        str(tmp_path),
        "--minutes",
        "0",
        "--warmup",
        "0.25",
    ]
    app(words, standalone_mode=False)
    card = (tmp_path / "weights/README.md").read_text("utf-8")
    accuracy = json.loads((tmp_path / "scores/armath/results.json").read_text())["accuracy"]
    assert is_packed(tmp_path / "weights") and f"| ArMATH fold 1 | 6 | {accuracy:.1%} (" in card
    assert "--steps 10 " in card and str(toy_recipe.parent) not in card
    app(words, standalone_mode=False)
    assert (tmp_path / "weights/README.md").read_text("utf-8") == card
