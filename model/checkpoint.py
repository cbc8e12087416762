"""Stock checkpoints on disk, the shipped one among them."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from transformers import Qwen3ForCausalLM
from transformers.utils import logging

from khutwa.model.tokenizer import FILE, Tokenizer
from khutwa.model.tokenizer_files import save_tokenizer
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.files import staged

SHIPPED = Path(__file__).with_name("weights")


def find_checkpoint(name: str | Path | None) -> Path:
    """The folder that a user means: a checkpoint, a run folder, or the shipped weights."""
    folder = SHIPPED if name in (None, "shipped") else Path(str(name))
    for candidate in (folder, folder / "model"):
        if (candidate / "config.json").is_file() and (candidate / FILE).is_file():
            return candidate
    raise KhutwaError(
        f"{folder} is not a Khutwa checkpoint: it lacks config.json or {FILE}. "
        "Name the `model` folder that `khutwa train` wrote."
    )


def load_checkpoint(folder: Path) -> tuple[Qwen3ForCausalLM, Tokenizer]:
    logging.disable_progress_bar()
    try:
        decoder, report = Qwen3ForCausalLM.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError("some weights are missing")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise KhutwaError(f"Cannot load {folder} ({cause}). Restore it from a copy.") from error
    return decoder, Tokenizer.load(folder)


def save_checkpoint(decoder: Qwen3ForCausalLM, tokenizer: Tokenizer, folder: Path) -> None:
    logging.disable_progress_bar()
    decoder.generation_config.max_length = decoder.config.max_position_embeddings
    with staged(folder) as draft:
        decoder.save_pretrained(draft)
        save_tokenizer(tokenizer, draft)
