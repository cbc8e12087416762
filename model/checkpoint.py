"""Stock checkpoints as torch modules."""

from pathlib import Path

import torch
from transformers import Qwen3ForCausalLM
from transformers.utils import logging

from khutwa.model.location import reading
from khutwa.model.tokenizer import Tokenizer
from khutwa.model.tokenizer_files import save_tokenizer
from khutwa.reasoning.files import staged


def load_checkpoint(folder: Path) -> tuple[Qwen3ForCausalLM, Tokenizer]:
    logging.disable_progress_bar()
    with reading(folder):
        decoder, report = Qwen3ForCausalLM.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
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
