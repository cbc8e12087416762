"""The fast CPU engine: ONNX Runtime, with 8-bit weights and a cache that is written in place."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from khutwa.engines import onnx_graph
from khutwa.engines.local import Steps

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import
import onnxruntime

BATCH = 32


def can_run(config: dict[str, Any]) -> bool:
    """The runtime's attention operator rotates heads of some sizes only."""
    return bool(config.get("dtype") == "float32" and config["head_dim"] % 16 == 0)


class OnnxRunner:
    def __init__(self, config: dict[str, Any], weights: dict[str, NDArray[Any]]) -> None:
        self.config = config
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)  # as torch does
        self.session = onnxruntime.InferenceSession(
            onnx_graph.build(config, weights), options, providers=["CPUExecutionProvider"]
        )

    def _bind(self, binding: Any, cache: NDArray[np.float32]) -> None:
        for index, part in enumerate(cache):
            place = ("cpu", 0, np.float32, part.shape, part.ctypes.data)
            binding.bind_input(f"past_{index}", *place)
            binding.bind_output(f"present_{index}", *place)

    def __call__(self, prompts: Sequence[list[int]], max_tokens: int) -> Steps:
        config, width = self.config, max(map(len, prompts))
        room = min(width + max_tokens, config["max_position_embeddings"])
        heads = config["num_key_value_heads"], room, config["head_dim"]
        cache = np.zeros((2 * config["num_hidden_layers"], len(prompts), *heads), np.float32)
        ids = np.array([prompt + [0] * (width - len(prompt)) for prompt in prompts], np.int32)
        ends = np.array([len(prompt) - 1 for prompt in prompts], np.int32)
        last, binding = ends[:, None].astype(np.int64), self.session.io_binding()
        order = list(range(len(prompts)))  # the caller's slot of each of ours
        self._bind(binding, cache)
        while True:
            logits = np.empty((len(ids), config["vocab_size"]), np.float32)
            total = np.array([ends.max() + 1], np.int32)
            for name, array in {"ids": ids, "ends": ends, "total": total, "last": last}.items():
                binding.bind_cpu_input(name, array)
            binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
            self.session.run_with_iobinding(binding)
            alive, tokens = yield logits[np.argsort(order)]
            if len(alive) < len(order):
                slots = {slot: index for index, slot in enumerate(alive)}
                for gap in reversed([i for i, slot in enumerate(order) if slot not in slots]):
                    used = ends[len(order) - 1] + 1  # the last row moves up, so only it is copied
                    cache[:, gap, :, :used] = cache[:, len(order) - 1, :, :used]
                    ends[gap], order[gap] = ends[len(order) - 1], order[-1]
                    order.pop()
                order, ends = [slots[slot] for slot in order], ends[: len(order)]
                self._bind(binding, cache[:, : len(order)])
            ids, ends = np.array([[tokens[slot]] for slot in order], np.int32), ends + 1
            last = np.zeros((len(order), 1), np.int64)
