"""Decoding with a transformers model, on a CPU or a GPU."""

import inspect
from collections.abc import Sequence
from functools import partial

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache, PreTrainedModel
from transformers.utils import logging

from khutwa.engines.local import LocalEngine, Steps
from khutwa.reasoning.errors import KhutwaError


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def batch_size(model: PreTrainedModel) -> int:
    return 64 if model.device.type == "cpu" else 256


@torch.inference_mode()
def run(model: PreTrainedModel, prompts: Sequence[list[int]], max_tokens: int) -> Steps:
    device, width = model.device, max(map(len, prompts))
    ids = torch.tensor([[0] * (width - len(p)) + p for p in prompts], device=device)
    starts = torch.tensor([width - len(prompt) for prompt in prompts], device=device)
    mask = (torch.arange(width, device=device) >= starts[:, None]).long()
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    cache = DynamicCache(config=model.config)
    renamed = "cache" in inspect.signature(model.forward).parameters  # in later 5.x releases
    cached = {"cache" if renamed else "past_key_values": cache}
    while True:
        output = model(ids, attention_mask=mask, position_ids=positions, logits_to_keep=1, **cached)
        alive, tokens = yield output.logits[:, -1].float().cpu().numpy()
        mask, positions = torch.nn.functional.pad(mask, (0, 1), value=1), positions[:, -1:] + 1
        if len(alive) < len(ids):
            index = torch.tensor(alive, device=device)
            mask, positions = mask[index], positions[index]
            cache.batch_select_indices(index)
        ids = torch.tensor(tokens, device=device)[:, None]


def hub_engine(name: str) -> LocalEngine:
    """Any causal model, from the hub or a folder. None of its own code is run."""
    logging.disable_progress_bar()
    device = best_device()
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.float32 if device.type == "cpu" else "auto", trust_remote_code=False
        ).to(device)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise KhutwaError(
            f"{name} is not a Khutwa checkpoint, and transformers cannot load it ({cause}). "
            "Check the name and your connection."
        ) from error

    def chat(message: str) -> list[int]:
        if not tokenizer.chat_template:
            return list(tokenizer.encode(f"{message}\n"))
        messages = [{"role": "user", "content": message}]
        return list(
            tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        )

    ends = model.generation_config.eos_token_id
    stops = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
    context = getattr(model.config.get_text_config(), "max_position_embeddings", 1 << 16)
    return LocalEngine(
        "transformers", partial(run, model), tokenizer.decode, chat, stops, context, 16
    )
