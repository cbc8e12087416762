"""How to train on the device at hand."""

import importlib.util
import os
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import psutil
import torch
from transformers import Qwen3Config

from khutwa.train.recipe import Recipe


@dataclass(frozen=True)
class Mode:
    dtype: torch.dtype = torch.float32  # of matrix products; the weights stay in fp32
    compile: bool = False
    flex: bool = False

    def __str__(self) -> str:
        return str(self.dtype).removeprefix("torch.") + ", compiled" * self.compile


def _can_compile() -> bool:
    """`torch.compile` builds Python extensions, on a GPU too."""
    header = Path(sysconfig.get_path("include"), "Python.h")
    return shutil.which("g++") is not None and header.is_file()


def choose_mode(device: torch.device, recipe: Recipe) -> Mode:
    """bf16 where the hardware multiplies in it. Older GPUs and Apple's run plain fp32."""
    if not recipe.bf16:
        return Mode()
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0):
        fast = recipe.compile and _can_compile() and importlib.util.find_spec("triton") is not None
        return Mode(torch.bfloat16, compile=fast, flex=fast)
    if device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return Mode(torch.bfloat16, compile=recipe.compile and _can_compile())
    return Mode()


def micro_rows(device: torch.device, mode: Mode, recipe: Recipe, config: Qwen3Config) -> int:
    """Rows of one forward pass: a power of two, so that the passes of a step have one shape."""
    if recipe.micro_tokens:
        return max(1, recipe.micro_tokens // recipe.row_tokens)
    layer = 28 * config.hidden_size + 8 * config.intermediate_size  # bytes kept for each token
    token = config.num_hidden_layers * layer * (1 if mode.flex else 3) + 10 * config.vocab_size
    memory = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 6e9
    rows = int(0.6 * memory / token / recipe.row_tokens)
    return 1 << max(rows.bit_length() - 1, 0)


def set_threads(device: torch.device, recipe: Recipe, processes: int) -> None:
    """`accelerate launch` leaves each process one thread, which would idle the other cores."""
    launched = "ACCELERATE_MIXED_PRECISION" in os.environ
    if recipe.threads:
        torch.set_num_threads(recipe.threads)
    elif device.type == "cpu" and launched and torch.get_num_threads() == 1:
        torch.set_num_threads(max(1, _cores() // processes))


def _cores() -> int:
    physical: int = psutil.cpu_count(logical=False) or 1
    return min(physical, len(os.sched_getaffinity(0))) if sys.platform == "linux" else physical


def data_workers(device: torch.device, recipe: Recipe, processes: int) -> int:
    spare = _cores() // processes - 1
    return recipe.workers or (min(8, max(spare, 0)) if device.type == "cuda" else 0)
