"""The loss of a packed batch, through the stock decoder's weights.

The stock forward pass gives the same logits. This one fuses projections, keeps samples apart
with the fastest attention that each device has, and compiles one layer for all.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention.flex_attention import BlockMask, create_block_mask, flex_attention
from transformers import Qwen3ForCausalLM

from khutwa.train.hardware import Mode
from khutwa.train.packing import Batch
from khutwa.train.samples import IGNORED

CACHED_LOGITS = 512  # tokens whose logits a CPU keeps in its cache


def _block_mask(samples: Tensor) -> BlockMask:
    def sees(row: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return (query >= key) & (samples[row, query] == samples[row, key])

    rows, length = samples.shape
    return create_block_mask(sees, rows, None, length, length, device=samples.device)


def _dense_mask(samples: Tensor, dtype: torch.dtype) -> Tensor:
    sees = (samples[:, None, :, None] == samples[:, None, None, :]).tril()
    return torch.where(sees, 0.0, -torch.inf).to(dtype)


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | BlockMask) -> Tensor:
    if isinstance(mask, BlockMask):
        # Compiled for a CPU, flex attention silently misreads views of the fused projection.
        q, k, v = q.contiguous(), k.contiguous(), v.contiguous()
        return flex_attention(q, k, v, block_mask=mask, enable_gqa=True)
    if (group := q.shape[1] // k.shape[1]) > 1:
        k, v = k.repeat_interleave(group, 1), v.repeat_interleave(group, 1)
    if q.is_cpu and q.dtype == torch.bfloat16:  # the fused CPU kernel is slower in bf16
        scores: Tensor = (q * q.shape[-1] ** -0.5) @ k.mT + mask
        return scores.softmax(-1) @ v
    return F.scaled_dot_product_attention(q, k, v, mask)


def _norm(x: Tensor, norm: Any) -> Tensor:
    return F.rms_norm(x.float(), x.shape[-1:], norm.weight, norm.variance_epsilon)


def _project(x: Tensor, dtype: torch.dtype, *linears: Any) -> tuple[Tensor, ...]:
    weights = [linear.weight for linear in linears]
    fused = F.linear(x.to(dtype), torch.cat(weights).to(dtype))
    return fused.split_with_sizes([len(weight) for weight in weights], -1)


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def _layer(
    layer: Any, x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor | BlockMask, dtype: torch.dtype
) -> Tensor:
    own, mlp = layer.self_attn, layer.mlp
    qkv = _project(_norm(x, layer.input_layernorm), dtype, own.q_proj, own.k_proj, own.v_proj)
    q, k, v = (part.unflatten(-1, (-1, own.head_dim)) for part in qkv)  # rows, tokens, heads, dim
    q = _rotate(_norm(q, own.q_norm), cos, sin).to(dtype)
    k = _rotate(_norm(k, own.k_norm), cos, sin).to(dtype)
    seen = _attend(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), mask)
    x = x + _project(seen.transpose(1, 2).flatten(2), dtype, own.o_proj)[0]
    gate, up = _project(_norm(x, layer.post_attention_layernorm), dtype, mlp.gate_proj, mlp.up_proj)
    return x + _project(F.silu(gate) * up, dtype, mlp.down_proj)[0]


def _logits(decoder: Any, x: Tensor, dtype: torch.dtype) -> Tensor:
    return _project(_norm(x, decoder.model.norm), dtype, decoder.lm_head)[0].float()


def _loss(decoder: Any, x: Tensor, targets: Tensor, dtype: torch.dtype) -> Tensor:
    logits = _logits(decoder, x, dtype)
    return F.cross_entropy(logits, targets, ignore_index=IGNORED, reduction="sum")


class PackedLoss(nn.Module):
    """Sums the loss over a batch's targets, so that any split of a batch gives one gradient."""

    def __init__(self, decoder: Qwen3ForCausalLM, mode: Mode) -> None:
        super().__init__()
        self.decoder, self.mode = decoder, mode
        self._layer = self._compiled(_layer, mode.compile)
        self._loss = self._compiled(_loss, mode.flex)
        self._block_mask = self._compiled(_block_mask, mode.flex)

    @staticmethod
    def _compiled(function: Callable[..., Any], wanted: bool) -> Callable[..., Any]:
        return torch.compile(function, dynamic=False) if wanted else function

    def hidden(self, batch: Batch) -> Tensor:
        body, dtype = self.decoder.model, self.mode.dtype
        x: Tensor = body.embed_tokens(batch.ids)
        cos, sin = (
            part.chunk(2, -1)[0][:, :, None] for part in body.rotary_emb(x, batch.positions)
        )
        mask = (
            self._block_mask(batch.samples) if self.mode.flex else _dense_mask(batch.samples, dtype)
        )
        for layer in body.layers:
            x = self._layer(layer, x, cos, sin, mask, dtype)
        return x

    def logits(self, batch: Batch) -> Tensor:
        return _logits(self.decoder, self.hidden(batch), self.mode.dtype)

    def forward(self, batch: Batch) -> Tensor:
        x, targets = self.hidden(batch).flatten(0, 1), batch.targets.flatten()
        parts = [(x, targets)]
        if x.is_cpu:  # a GPU gains more from one fixed shape than from fewer tokens
            learnt = (targets != IGNORED).nonzero()[:, 0]
            x, targets = x.index_select(0, learnt), targets[learnt]
            parts = list(zip(x.split(CACHED_LOGITS), targets.split(CACHED_LOGITS), strict=True))
        return torch.stack([self._loss(self.decoder, *p, self.mode.dtype) for p in parts]).sum()
