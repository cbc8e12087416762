import json
import shutil
import weakref
from dataclasses import replace

import pytest
import torch
from accelerate import Accelerator
from filelock import FileLock
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from khutwa.data_pipeline import builtin
from khutwa.model.checkpoint import load_checkpoint
from khutwa.model.location import SHIPPED
from khutwa.reasoning.errors import KhutwaError
from khutwa.train.forward import PackedLoss
from khutwa.train.hardware import Mode
from khutwa.train.loop import train
from khutwa.train.packing import stack
from khutwa.train.recipe import load_recipe
from khutwa.train.samples import Sample


@pytest.fixture
def recipe(toy_recipe):
    return load_recipe(str(toy_recipe))


def assert_same_weights(one, other, tolerance=0.0):
    weights = [load_file(run / "model" / "model.safetensors") for run in (one, other)]
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)


def history(run, key):
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return {metrics["step"]: metrics[key] for metrics in lines if key in metrics}


def test_a_run_learns_and_leaves_its_records(toy_run):
    assert history(toy_run, "loss")[12] < history(toy_run, "loss")[1] - 0.5
    assert list(history(toy_run, "accuracy")) == [6, 12]
    assert (toy_run / "progress.png").read_bytes().startswith(b"\x89PNG")
    assert len(list((toy_run / "checkpoints").iterdir())) == 2


def test_resumed_run_equals_unbroken_run_even_past_a_damaged_checkpoint(
    recipe, toy_run, tmp_path, capsys
):
    train(recipe, tmp_path, max_steps=5)
    train(recipe, tmp_path, max_minutes=0)
    assert "Paused at step 6 of 12" in capsys.readouterr().out
    max((tmp_path / "checkpoints").iterdir()).write_bytes(b"damaged")
    train(replace(recipe, workers=1), tmp_path)
    said = capsys.readouterr().out
    assert "is damaged; going back further." in said and "Resuming at step 5." in said
    assert_same_weights(tmp_path, toy_run)


def test_accumulation_gives_the_same_weights(recipe, toy_run, tmp_path):
    train(replace(recipe, micro_tokens=128), tmp_path)
    assert_same_weights(tmp_path, toy_run, 1e-4)


def test_two_processes_give_the_same_weights_and_resume_a_run_of_one(
    run, root, recipe, toy_recipe, toy_run, tmp_path
):
    train(recipe, tmp_path, max_steps=2)
    launch = ["launch", "--multi_gpu", "--num_processes", 2, "--main_process_port", 29613]
    flags = ["--recipe", toy_recipe, "--out", tmp_path, "--max-steps", 10]
    done = run("accelerate", *launch, root / "train/sft.py", *flags, ACCELERATE_USE_CPU="true")
    assert "2 processes" in done.stdout and "Resuming at step 2." in done.stdout
    train(recipe, tmp_path)
    assert_same_weights(tmp_path, toy_run, 1e-4)


def test_the_wrapped_model_is_freed_before_the_process_group(recipe, tmp_path, monkeypatch):
    """In the other order, a run of several processes can hang as it ends."""
    prepare, wrapped, alive = Accelerator.prepare, [], []

    def watched(accelerator, model):
        wrapped.append(weakref.ref(model := prepare(accelerator, model)))
        return model

    monkeypatch.setattr(Accelerator, "prepare", watched)
    monkeypatch.setattr(Accelerator, "end_training", lambda _: alive.append(wrapped[0]()))
    train(recipe, tmp_path, max_steps=1)
    assert alive == [None]


def test_a_finished_run_is_left_as_it_is(recipe, toy_run, capsys):
    before = {path: path.stat().st_mtime_ns for path in toy_run.rglob("*")}
    train(recipe, toy_run)
    assert "is finished" in capsys.readouterr().out
    with pytest.raises(KhutwaError, match="steps was 12, now 13"):
        train(replace(recipe, steps=13), toy_run)
    assert before == {path: path.stat().st_mtime_ns for path in toy_run.rglob("*")}


def test_a_folder_in_other_use_is_refused(recipe, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(KhutwaError, match="Another run"):
        train(recipe, tmp_path)
    (tmp_path / "notes.txt").touch()
    with pytest.raises(KhutwaError, match="not a run"):
        train(recipe, tmp_path)


def test_changed_data_is_refused(recipe, tmp_path):
    builtin.write_problems(20, 0, data := tmp_path / "a.jsonl")
    recipe = replace(recipe, data=[str(data)])
    train(recipe, tmp_path / "run", max_steps=1)
    builtin.write_problems(20, 1, tmp_path / "b.jsonl")
    shutil.copy(tmp_path / "b.jsonl", data)
    with pytest.raises(KhutwaError, match="different data fingerprint: data was"):
        train(recipe, tmp_path / "run")


def test_a_changed_tokenizer_is_refused(recipe, tmp_path):
    train(recipe, tmp_path, max_steps=1)
    shutil.copy(SHIPPED / "tokenizer.model", tmp_path / "tokenizer")
    with pytest.raises(KhutwaError, match="different tokenizer"):
        train(recipe, tmp_path)


def test_a_run_outlives_the_weights_that_it_began_from(recipe, toy_run, stock, tmp_path):
    shutil.copytree(toy_run / "model", start := tmp_path / "start")
    train(recipe := replace(recipe, init=str(start)), tmp_path / "run", max_steps=1)
    shutil.copytree(stock, start, dirs_exist_ok=True)
    train(recipe, tmp_path / "run", max_steps=2)
    assert load_checkpoint(tmp_path / "run/model")[0].config.hidden_size == recipe.width


def test_a_run_of_format_1_goes_on_with_its_own_recipe(recipe, tmp_path, capsys):
    train(recipe, tmp_path, max_steps=2)
    record = json.loads((tmp_path / "run.json").read_text())
    for key in (
        "composer_weight",
        "drill_weight",
        "declines_weight",
        "composed_steps",
        "reword",
        "slips",
        "splits",
    ):
        del record["recipe"][key]
    del record["built_in"], record["recipe"]["basic"]
    record |= {"format": 1, "fingerprints": {"builtin": "0123456789abcdef"}}
    (tmp_path / "run.json").write_text(json.dumps(record))
    later = replace(recipe, steps=99)  # as if a release had changed the default
    with pytest.raises(KhutwaError, match="steps was 12, now 99"):
        train(later, tmp_path, chosen=["steps"])
    train(later, tmp_path, max_steps=4)
    assert "Resuming at step 2.\n" in (said := capsys.readouterr().out) and "step 4 of 12" in said
    train(later, tmp_path)
    train(later, tmp_path)
    assert "is finished" in capsys.readouterr().out


def test_a_run_of_format_2_goes_on_without_drills(recipe, tmp_path):
    train(recipe, tmp_path, max_steps=2)
    record = json.loads((tmp_path / "run.json").read_text())
    del record["recipe"]["drill_weight"]
    (tmp_path / "run.json").write_text(json.dumps(record | {"format": 2, "built_in": "older"}))
    train(replace(recipe, drill_weight=1.0), tmp_path)  # as if that were this release's default
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["format"], record["finished"], record["recipe"]["drill_weight"]) == (3, True, 0)


def test_a_format_1_fine_tune_outlives_the_shipped_shape(recipe, toy_run, tmp_path, monkeypatch):
    shape = {"layers": 6, "width": 192, "feed_forward": 512, "heads": 3, "kv_heads": 3}
    train(replace(recipe, **shape, context=1024), tmp_path / "old", max_steps=1)
    monkeypatch.setattr("khutwa.model.location.SHIPPED", tmp_path / "old/model")
    train(recipe := replace(recipe, init="shipped"), run := tmp_path / "run", max_steps=1)
    state = torch.load(file := next((run / "checkpoints").iterdir()))
    torch.save(
        {key: value for key, value in state.items() if key not in ("config", "tokenizer")}, file
    )
    monkeypatch.setattr("khutwa.model.location.SHIPPED", toy_run / "model")
    train(recipe, run, max_steps=2)
    assert load_checkpoint(run / "model")[0].config.hidden_size == 192


def test_a_loss_that_is_not_finite_spoils_no_checkpoint(recipe, tmp_path):
    with pytest.raises(KhutwaError, match=r"is (nan|not finite)"):
        train(replace(recipe, adam_lr=1e38), tmp_path)
    assert not (tmp_path / "checkpoints").exists()
    train(recipe, tmp_path, max_steps=1)  # nothing is left in the way of a mended command


def test_init_starts_from_a_checkpoint(recipe, toy_run, tmp_path):
    train(replace(recipe, init=str(toy_run), layers=9, muon_lr=0.0, adam_lr=0.0), tmp_path, 1)
    assert_same_weights(tmp_path, toy_run)


def test_base_has_52m_parameters_takes_steps_and_loads_as_stock(shared, monkeypatch, tmp_path):
    monkeypatch.setenv("KHUTWA_DATA", str(shared))
    flags = {"batch_tokens": 512, "row_tokens": 512, "bf16": False, "wandb": "disabled"}
    train(load_recipe("base", flags | {"gsm8k": str(shared / "gsm8k-ar/train.jsonl")}), tmp_path, 2)
    stock = AutoModelForCausalLM.from_pretrained(tmp_path / "model")
    assert 50e6 < stock.num_parameters() < 54e6
    assert stock.model.layers[0].mlp.down_proj.weight.any()  # it starts at zero
    decoder, tokenizer = load_checkpoint(tmp_path / "model")
    state = torch.load(max((tmp_path / "checkpoints").iterdir()))
    decoder.load_state_dict(state["weights"])
    ids = tokenizer.prompt("ما ناتج 37 × 145؟")
    batch = stack([[Sample(ids, list(range(len(ids))), ids)]], len(ids))
    with torch.no_grad():
        torch.testing.assert_close(
            PackedLoss(decoder, Mode()).logits(batch), stock(batch.ids).logits
        )
    shutil.rmtree(tmp_path)
