import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from transformers import AutoModelForCausalLM

from khutwa.model.checkpoint import load_checkpoint, save_checkpoint
from khutwa.model.decoder import new_decoder
from khutwa.model.export import export_gguf, export_hf
from khutwa.model.location import read_weights
from khutwa.model.shards import PATTERN
from khutwa.model.solver import Solver
from khutwa.reasoning.errors import KhutwaError
from khutwa.train.recipe import load_recipe


@pytest.fixture
def packed(stock, tmp_path, monkeypatch):
    monkeypatch.setattr("khutwa.model.shards.SHARD_BYTES", 1 << 20)
    export_hf(str(stock), tmp_path / "packed", packed=True)
    return tmp_path / "packed"


def test_each_weight_is_within_half_a_level_of_its_block(stock, packed):
    exact, restored = read_weights(stock), read_weights(packed)
    assert exact.keys() == restored.keys() and len([*packed.glob(PATTERN)]) > 1
    for name, weight in exact.items():
        blocks, gaps = (
            np.abs(w).reshape(-1, 64).max(-1) for w in (weight, weight - restored[name])
        )
        assert (gaps <= np.maximum(blocks / 250, 4e-5) * (weight.ndim == 2)).all(), name


def test_shards_answer_in_both_engines_and_export_as_stock(packed, tmp_path):
    for engine in ("onnx", "transformers"):
        assert Solver.load(packed, engine).solve("ما ناتج 37 × 145؟").predicted == str(37 * 145)
    export_hf(str(packed), tmp_path / "hf")
    ids = torch.arange(40)[None]
    ours, theirs = load_checkpoint(packed)[0], AutoModelForCausalLM.from_pretrained(tmp_path / "hf")
    torch.testing.assert_close(ours(ids).logits, theirs(ids).logits)


def test_a_missing_shard_is_named(packed, tmp_path):
    max(packed.glob(PATTERN)).unlink()
    for use in (Solver.load, lambda model: export_gguf(model, tmp_path / "a.gguf")):
        with pytest.raises(KhutwaError, match=r"int8-.*Restore it"):
            use(str(packed))


def test_base_packs_into_55_mb_of_shards_under_16_mib(solver, tmp_path):
    decoder = new_decoder(recipe := load_recipe("base"), solver.tokenizer, 0)
    decoder.resize_token_embeddings(recipe.vocab_size, mean_resizing=False)
    save_checkpoint(decoder, solver.tokenizer, tmp_path / "model")
    export_hf(str(tmp_path / "model"), out := tmp_path / "out", packed=True)
    sizes = [file.stat().st_size for file in out.iterdir()]
    assert max(sizes) < 16 << 20 and sum(sizes) < 55e6
    levels = [part for file in out.glob(PATTERN) for part in load_file(file).values()]
    assert sum(part.size for part in levels if part.dtype == np.int8) > 51e6
