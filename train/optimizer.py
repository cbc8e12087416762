"""Muon for the layers' matrices, AdamW for the rest, and the learning-rate schedule."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from khutwa.train.recipe import Recipe


def orthogonalize(matrices: Tensor, steps: int = 5) -> Tensor:
    """Brings each matrix's singular values near 1, by a quintic Newton-Schulz iteration."""
    tall = matrices.shape[-2] > matrices.shape[-1]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(-2, -1), keepdim=True) + 1e-7)
    for _ in range(steps):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x.mT if tall else x


class Muon(torch.optim.Optimizer):
    """Unlike torch's, it batches matrices of one shape and can work in fp32.

    bf16 is tens of times slower on a CPU that lacks it.
    """

    MOMENTUM = 0.95

    def __init__(self, matrices: list[Tensor], lr: float, decay: float, dtype: torch.dtype) -> None:
        shapes = defaultdict(list)
        for matrix in matrices:
            shapes[matrix.shape].append(matrix)
        super().__init__([{"params": same} for same in shapes.values()], {"lr": lr, "decay": decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            matrices, state = group["params"], self.state[group["params"][0]]
            gradients = torch.stack([matrix.grad for matrix in matrices])
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            momentum = state["momentum"].lerp_(gradients, 1 - self.MOMENTUM)
            updates = orthogonalize(gradients.lerp_(momentum, self.MOMENTUM).to(self.dtype))
            scale = max(1, updates.shape[-2] / updates.shape[-1]) ** 0.5
            updates = updates.to(gradients.dtype, memory_format=torch.contiguous_format)
            torch._foreach_mul_(matrices, 1 - group["lr"] * group["decay"])
            torch._foreach_add_(matrices, updates.unbind(), alpha=-group["lr"] * scale)


def lr_factor(step: int, recipe: Recipe) -> float:
    """Linear warm-up, a plateau, then a linear fall toward zero."""
    rise = (step + 1) / max(recipe.warmup * recipe.steps, 1)
    fall = (recipe.steps - step) / max(recipe.cooldown * recipe.steps, 1)
    return min(rise, 1.0, fall)


class Optimizers:
    def __init__(self, decoder: nn.Module, recipe: Recipe, dtype: torch.dtype) -> None:
        matrices: list[Tensor] = []
        rest: list[Tensor] = []
        for name, parameter in decoder.named_parameters():
            (matrices if name.endswith("_proj.weight") else rest).append(parameter)
        self.recipe = recipe
        self.both = (
            Muon(matrices, recipe.muon_lr, recipe.weight_decay, dtype),
            torch.optim.AdamW(rest, recipe.adam_lr, (0.9, 0.99), weight_decay=0, fused=True),
        )

    def step(self, step: int) -> None:
        for optimizer in self.both:
            for group in optimizer.param_groups:
                group["lr"] = optimizer.defaults["lr"] * lr_factor(step, self.recipe)
            optimizer.step()
            optimizer.zero_grad()

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self.both]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimizer, state in zip(self.both, states, strict=True):
            optimizer.load_state_dict(state)
