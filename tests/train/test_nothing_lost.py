import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
from dataclasses import replace
from random import Random

import pytest
import torch

from khutwa.reasoning.errors import KhutwaError
from khutwa.train.loop import train
from khutwa.train.optimizer import Optimizers
from khutwa.train.recipe import load_recipe
from khutwa.train.run_folder import RunFolder

KILLS = 20


@pytest.fixture
def recipe(toy_recipe):
    return load_recipe(str(toy_recipe))


def weights(run):
    return (run / "model" / "model.safetensors").read_bytes()


def wait_for(condition, process):
    while not condition():
        assert process.is_alive()
        time.sleep(0.0005)


def test_a_run_killed_at_twenty_moments_ends_as_an_unbroken_one(recipe, tmp_path):
    recipe = replace(recipe, steps=60, save_every=2, eval_every=60, eval_rows=1, threads=1)
    context, rng, out = multiprocessing.get_context("forkserver"), Random(0), tmp_path / "killed"
    context.set_forkserver_preload(  # or each start would take seconds
        ["khutwa.train.loop", "matplotlib.figure", "torch._dynamo"]
    )

    def start(folder, **limits):
        (process := context.Process(target=train, args=(recipe, folder), kwargs=limits)).start()
        return process

    mid_write = 0
    for kill in range(KILLS):
        stale = set(out.glob("**/.*.partial"))
        pausing = kill % 5 == 4  # so that the model's own save is hit too
        process = start(out, max_minutes=0 if pausing else None)
        if kill < 2:
            wait_for((out / "run.json").exists, process)
            time.sleep(rng.uniform(0, 0.5))
        else:
            pattern = ".model.*.partial" if pausing else "checkpoints/.*.partial"
            wait_for(lambda: set(out.glob(pattern)) - stale, process)  # noqa: B023
            time.sleep(rng.uniform(0, 0.002 if pausing or kill % 2 else 0.3))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        mid_write += bool(set(out.glob("**/.*.partial")) - stale)
    assert mid_write >= 3
    for process in [start(out), start(tmp_path / "unbroken")]:
        process.join()
    assert weights(out) == weights(tmp_path / "unbroken")
    assert not any(out.glob("**/.*.partial"))


@pytest.mark.parametrize("kind", [signal.SIGINT, signal.SIGTERM])
def test_a_request_to_stop_saves_first(root, toy_recipe, tmp_path, kind):
    flags = ["--recipe", toy_recipe, "--out", tmp_path, "--steps", "2000", "--save-every", "2000"]
    command = [sys.executable, root / "train/sft.py", *flags, "--workers", "1"]
    pipe = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **pipe) as process:
        next(line for line in process.stdout if line.startswith("step 1/"))
        os.killpg(process.pid, kind)  # its data workers get it too, as from a terminal
        assert "Paused at step" in process.stdout.read()
    assert process.returncode == 128 + kind and any((tmp_path / "checkpoints").iterdir())


def test_a_disk_with_no_room_leaves_the_last_checkpoint(recipe, toy_run, tmp_path):
    train(recipe, tmp_path, max_steps=4)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(KhutwaError, match=r"of step 8 .*too large.*00000004.pt is intact"):
            train(recipe, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    train(recipe, tmp_path)
    assert weights(tmp_path) == weights(toy_run)


def test_one_flipped_bit_in_a_checkpoint_is_noticed(recipe, tmp_path):
    train(recipe, tmp_path, max_steps=6)
    newest = max((tmp_path / "checkpoints").iterdir())
    data = bytearray(newest.read_bytes())
    data[len(data) // 4] ^= 1
    newest.write_bytes(data)
    said = []
    assert RunFolder(tmp_path).latest(said.append)["step"] == 4 and "damaged" in said[0]


def test_loading_a_checkpoint_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "checkpoints").mkdir()
    torch.save({"step": Trap()}, tmp_path / "checkpoints" / "step-00000001.pt")
    assert RunFolder(tmp_path).latest(print) is None and not (tmp_path / "ran").exists()


def test_weights_spoilt_by_the_last_update_are_not_saved(recipe, tmp_path, monkeypatch):
    step = Optimizers.step

    def spoiling(self, number):
        step(self, number)
        if number == 7:
            self.both[0].param_groups[0]["params"][0].data.fill_(torch.nan)

    monkeypatch.setattr(Optimizers, "step", spoiling)
    with pytest.raises(KhutwaError, match="A weight is not finite at step 8"):
        train(recipe, tmp_path)
    assert RunFolder(tmp_path).latest(print)["step"] == 4
