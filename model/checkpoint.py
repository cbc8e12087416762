"""Checkpoints as torch modules."""

from pathlib import Path
from typing import Any

import torch
from transformers import Qwen3Config, Qwen3ForCausalLM
from transformers.utils import logging

from khutwa.model.location import read_weights, reading
from khutwa.model.shards import is_packed
from khutwa.model.tokenizer import Tokenizer
from khutwa.model.tokenizer_files import save_tokenizer
from khutwa.reasoning.files import staged


def load_checkpoint(folder: Path) -> tuple[Qwen3ForCausalLM, Tokenizer]:
    logging.disable_progress_bar()
    with reading(folder):
        source: dict[str, Any] = {"pretrained_model_name_or_path": folder, "use_safetensors": True}
        if is_packed(folder):
            weights = {name: torch.from_numpy(part) for name, part in read_weights(folder).items()}
            config = Qwen3Config.from_pretrained(folder)
            source = {
                "pretrained_model_name_or_path": None,
                "config": config,
                "state_dict": weights,
            }
        decoder, report = Qwen3ForCausalLM.from_pretrained(
            **source, dtype=torch.float32, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError("some weights are missing")
    return decoder, Tokenizer.load(folder)


def save_checkpoint(decoder: Qwen3ForCausalLM, tokenizer: Tokenizer, folder: Path) -> None:
    logging.disable_progress_bar()
    decoder.generation_config.max_length = decoder.config.max_position_embeddings
    with staged(folder) as draft:
        decoder.save_pretrained(draft)
        save_tokenizer(tokenizer, draft)
