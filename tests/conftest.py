import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
TOY = """
layers = 2
width = 32
feed_forward = 64
heads = 2
kv_heads = 1
vocab_size = 600
context = 256
steps = 12
batch_tokens = 512
eval_every = 6
eval_rows = 4
save_every = 4
compile = false
bf16 = false
wandb = "disabled"
"""


@pytest.fixture(autouse=True)
def no_outside_data(monkeypatch, tmp_path):
    """No test finds a user's files or reaches a server that it did not start."""
    monkeypatch.delenv("KHUTWA_DATA", raising=False)
    monkeypatch.delenv("WANDB_MODE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("KHUTWA_MIRROR", (tmp_path / "no-mirror").as_uri())
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the outside data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def toy_recipe(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "toy.toml"
    path.write_text(TOY)
    return path


@pytest.fixture(scope="session")
def run():
    """Runs a program of this environment, and requires the given exit status."""

    def run(program, *words, status=0, cwd=None, **variables):
        command = [Path(sys.executable).with_name(program), *map(str, words)]
        env = os.environ | variables
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=cwd, env=env, timeout=300
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory, toy_recipe):
    """A finished run of a very small model."""
    from khutwa.train.loop import train
    from khutwa.train.recipe import load_recipe

    out = tmp_path_factory.mktemp("toy") / "run"
    train(load_recipe(str(toy_recipe)), out)
    return out


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    """The shipped weights as a stock checkpoint, whether or not they ship as int8."""
    from khutwa.model.export import export_hf

    export_hf(None, out := tmp_path_factory.mktemp("stock") / "model")
    return out


@pytest.fixture(scope="session")
def solver():
    from khutwa.model.solver import Solver

    return Solver.load()
