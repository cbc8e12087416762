"""A Qwen3 checkpoint as an ONNX Runtime graph with 8-bit weights. It needs no torch."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from khutwa.engines.int8 import BLOCK, quantise

_RUNTIME = "com.microsoft"


@dataclass
class _Graph:
    weights: dict[str, NDArray[Any]]
    epsilon: float
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def constant(self, array: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def many(self, kind: str, inputs: list[str], outputs: list[str], **attributes: Any) -> None:
        self.nodes.append(helper.make_node(kind, inputs, outputs, **attributes))

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.many(kind, [*inputs], [name := f"n{len(self.nodes)}"], **attributes)
        return name

    def norm(self, x: str, name: str) -> str:
        scale = self.constant(self.weights[f"{name}.weight"])
        return self.op("SimplifiedLayerNormalization", x, scale, epsilon=self.epsilon, axis=-1)

    def linear(self, x: str, name: str) -> str:
        weight = self.weights[f"{name}.weight"]
        rows, columns = weight.shape
        signed, scales = quantise(weight, np.float32)
        levels = signed.view(np.uint8) ^ 128  # the operator's zero is 128
        # At accuracy level 4, activations are rounded in the same blocks, row by row.
        sizes = {"K": columns, "N": rows, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
        inputs = x, self.constant(levels), self.constant(scales)
        return self.op("MatMulNBits", *inputs, domain=_RUNTIME, **sizes)


def build(config: dict[str, Any], weights: dict[str, NDArray[Any]]) -> bytes:
    """Takes right-padded `ids`, and `ends` and `total` as the attention operator defines them.

    `last` gives each row's place whose `logits` are wanted. `past_N` and `present_N` are the keys
    and values of each layer in turn, and may share their memory.
    """
    graph, size = _Graph(weights, config["rms_norm_eps"]), config["head_dim"]
    heads, groups = config["num_attention_heads"], config["num_key_value_heads"]
    theta, context = config["rope_parameters"]["rope_theta"], config["max_position_embeddings"]
    angles = np.outer(np.arange(context), theta ** (-np.arange(0, size, 2) / size))
    turns = [graph.constant(f(angles).astype(np.float32)) for f in (np.cos, np.sin)]
    per_head, by_token = graph.constant([0, 0, -1, size]), graph.constant([0, 0, -1])

    def normed_heads(x: str, name: str) -> str:
        return graph.op("Reshape", graph.norm(graph.op("Reshape", x, per_head), name), by_token)

    x = graph.op("Gather", graph.constant(weights["model.embed_tokens.weight"]), "ids")
    for layer in range(layers := config["num_hidden_layers"]):
        own, mlp = (f"model.layers.{layer}.{part}" for part in ("self_attn", "mlp"))
        h = graph.norm(x, f"model.layers.{layer}.input_layernorm")
        q, k, v = (graph.linear(h, f"{own}.{part}_proj") for part in "qkv")
        q, k = normed_heads(q, f"{own}.q_norm"), normed_heads(k, f"{own}.k_norm")
        past, present = ([f"{t}_{2 * layer + i}" for i in (0, 1)] for t in ("past", "present"))
        graph.many(
            "GroupQueryAttention",
            [q, k, v, *past, "ends", "total", *turns],
            [seen := f"seen_{layer}", *present],
            domain=_RUNTIME,
            num_heads=heads,
            kv_num_heads=groups,
            do_rotary=1,
        )
        x = graph.op("Add", x, graph.linear(seen, f"{own}.o_proj"))
        h = graph.norm(x, f"model.layers.{layer}.post_attention_layernorm")
        gate = graph.op(
            "QuickGelu", graph.linear(h, f"{mlp}.gate_proj"), domain=_RUNTIME, alpha=1.0
        )
        h = graph.op("Mul", gate, graph.linear(h, f"{mlp}.up_proj"))
        x = graph.op("Add", x, graph.linear(h, f"{mlp}.down_proj"))
    x = graph.norm(graph.op("GatherND", x, "last", batch_dims=1), "model.norm")
    graph.many("Identity", [graph.linear(x, "model.embed_tokens")], ["logits"])

    value, real, whole = helper.make_tensor_value_info, TensorProto.FLOAT, TensorProto.INT32
    caches = {
        time: [
            value(f"{time}_{i}", real, ["rows", groups, "room", size]) for i in range(2 * layers)
        ]
        for time in ("past", "present")
    }
    inputs = [
        value("ids", whole, ["rows", "tokens"]),
        value("ends", whole, ["rows"]),
        value("total", whole, [1]),
        value("last", TensorProto.INT64, ["rows", 1]),
    ]
    outputs = [value("logits", real, ["rows", config["vocab_size"]]), *caches["present"]]
    body = helper.make_graph(
        graph.nodes, "qwen3", inputs + caches["past"], outputs, graph.constants
    )
    versions = [helper.make_opsetid("", 21), helper.make_opsetid(_RUNTIME, 1)]
    return bytes(helper.make_model(body, opset_imports=versions, ir_version=10).SerializeToString())
