"""Batched decoding with a transformers model."""

import inspect
from collections.abc import Callable, Iterator, Sequence

import torch
from transformers import DynamicCache, PreTrainedModel

# Given a row and its tokens so far: the tokens that may come next, or none for no constraint.
Constraint = Callable[[int, list[int]], Sequence[int]]


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@torch.inference_mode()
def decode(
    model: PreTrainedModel,
    prompts: Sequence[list[int]],
    max_tokens: int,
    constraint: Constraint | None = None,
    temperature: float = 0.0,
) -> Iterator[list[list[int]]]:
    """Yields every row's tokens so far, without EOS, after each step.

    Unlike `generate`, it drops finished rows from the batch: replies differ tenfold in length.
    """
    device, config = model.device, model.config
    width = max(map(len, prompts))
    ids = torch.tensor(
        [[config.pad_token_id] * (width - len(p)) + p for p in prompts], device=device
    )
    starts = torch.tensor([width - len(prompt) for prompt in prompts], device=device)
    mask = (torch.arange(width, device=device) >= starts[:, None]).long()
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    limits = [min(max_tokens, config.max_position_embeddings - len(p)) for p in prompts]
    generator = torch.Generator(device).manual_seed(0)  # the same votes on every run
    cache = DynamicCache(config=config)
    renamed = "cache" in inspect.signature(model.forward).parameters  # in later 5.x releases
    cache_name = "cache" if renamed else "past_key_values"
    replies: list[list[int]] = [[] for _ in prompts]
    rows = list(range(len(prompts)))
    while rows:
        logits = model(
            ids,
            attention_mask=mask,
            position_ids=positions,
            logits_to_keep=1,
            **{cache_name: cache},
        ).logits[:, -1]
        for slot, row in enumerate(rows):
            if constraint and (allowed := list(constraint(row, replies[row]))):
                kept = logits[slot, allowed]
                logits[slot] = -torch.inf
                logits[slot, allowed] = kept
        if temperature:
            ids = (logits / temperature).softmax(-1).multinomial(1, generator=generator)
        else:
            ids = logits.argmax(-1, keepdim=True)
        alive = []
        for slot, (row, token) in enumerate(zip(rows, ids[:, 0].tolist(), strict=True)):
            if token != config.eos_token_id:
                replies[row].append(token)
                if len(replies[row]) < limits[row]:
                    alive.append(slot)
        yield replies
        mask, positions = torch.nn.functional.pad(mask, (0, 1), value=1), positions[:, -1:] + 1
        if len(alive) < len(rows):
            rows, index = [rows[slot] for slot in alive], torch.tensor(alive, device=device).long()
            ids, mask, positions = ids[index], mask[index], positions[index]
            cache.batch_select_indices(index)
