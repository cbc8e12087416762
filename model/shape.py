"""The size of a decoder. It imports no torch, so that reading a recipe stays quick."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    feed_forward: int
    heads: int
    kv_heads: int
    context: int
