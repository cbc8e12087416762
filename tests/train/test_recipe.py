import pytest
import torch

from khutwa.reasoning.errors import KhutwaError
from khutwa.train import hardware
from khutwa.train.optimizer import lr_factor, orthogonalize
from khutwa.train.recipe import load_recipe


def test_a_file_extends_a_recipe_and_flags_override_both(tmp_path):
    (tmp_path / "r.toml").write_text('extends = "base"\nsteps = 5\nseed = 1')
    recipe = load_recipe(
        str(tmp_path / "r.toml"), {"seed": "2", "labels": "false", "muon_lr": "1e-3"}
    )
    assert (recipe.layers, recipe.steps, recipe.seed) == (16, 5, 2)
    assert (recipe.labels, recipe.muon_lr) == (False, 0.001)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stepz = 1", "Unknown recipe key 'stepz'. Did you mean 'steps'"),
        ("steps = 'many'", "steps must be a whole number"),
        ("steps = 0", "steps must be at least 1"),
        ("muon_lr = nan", "muon_lr must be at least 0"),
        ("data = 'a.csv'", "data must be a list"),
        ("heads = 5", "multiple of"),
        ("steps =", "not valid TOML"),
        ("extends = 'huge'", "extends 'huge'"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(KhutwaError, match=message):
        load_recipe(str(tmp_path / "r.toml"))


def test_the_launchers_single_thread_becomes_every_core(monkeypatch):
    chosen = []
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "no")
    monkeypatch.setattr(hardware, "_cores", lambda: 8)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    monkeypatch.setattr(torch, "set_num_threads", chosen.append)
    hardware.set_threads(torch.device("cpu"), load_recipe("tiny"), processes=2)
    assert chosen == [4]


def test_the_rate_warms_up_holds_and_falls():
    recipe = load_recipe("tiny", {"steps": 100, "warmup": 0.1, "cooldown": 0.5})
    assert [lr_factor(step, recipe) for step in (0, 9, 50, 75, 99)] == [0.1, 1, 1, 0.5, 0.02]


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_orthogonalising_keeps_the_directions_and_levels_the_sizes(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, v = torch.linalg.svd(matrices, full_matrices=False)
    assert (u.mT @ orthogonalize(matrices) @ v.mT - torch.eye(16)).abs().max() < 0.35


@pytest.mark.parametrize(
    ("device", "capability", "dtype"),
    [
        ("cuda", (9, 0), torch.bfloat16),
        ("cuda", (7, 5), torch.float32),
        ("mps", None, torch.float32),
    ],
)
def test_only_recent_gpus_leave_the_plain_path(monkeypatch, device, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    mode = hardware.choose_mode(torch.device(device), load_recipe("base"))
    assert mode.dtype == dtype and (dtype == torch.bfloat16 or mode == hardware.Mode())
