"""The steps that find a node of a graph, forwards or by working backwards."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from khutwa.data_pipeline.composer.graph import Node
from khutwa.reasoning.arabic import WORDS
from khutwa.reasoning.arithmetic import INVERSES, Operation, undo
from khutwa.reasoning.numbers import Number
from khutwa.reasoning.steps import Step, recompute


def reversible(root: Node) -> list[Node]:
    """The givens that can be found again from the root's value: used once, and exactly."""
    uses = list(root.walk())

    def search(node: Node) -> list[Node]:
        if not node.symbol:
            return [node] if uses.count(node) == 1 else []
        parts = node.operands if node.symbol in INVERSES else ()
        return [given for part in parts for given in search(part)]

    return search(root)


def reverse(root: Node, stated: Node, unknown: Node) -> Node:
    """A graph that finds `unknown`, given that `root` has the value of `stated`."""
    node, known = root, stated
    while node is not unknown:
        first, second = node.operands
        inner, other = (first, second) if unknown in first.walk() else (second, first)
        symbol, operands = undo(node.symbol, known, other, inner is second)
        known = Node(inner.amount, inner.quantity, inner.cast, symbol, operands)
        node = inner
    return known


@dataclass
class Solution:
    """Takes + and × in the order of reading, results first, so that one wording has one trace."""

    places: dict[Node, int]  # the order in which the question states its numbers
    label: Callable[[Node], str]
    lines: list[str] = field(default_factory=list)

    def _place(self, node: Node) -> float:
        return min(map(self._place, node.operands), default=self.places.get(node, math.inf))

    def _chain(self, node: Node) -> list[Node]:
        """The terms of a + b + c, or the factors of a × b × c."""
        return [
            term
            for part in node.operands
            for term in (
                self._chain(part) if part.symbol == node.symbol and not part.quantity else [part]
            )
        ]

    def work(self, node: Node) -> Number:
        if node.number:
            return node.number
        commutes = node.symbol in "+×"
        parts = self._chain(node) if commutes else list(node.operands)
        numbers = {part: self.work(part) for part in sorted(parts, key=self._place)}
        if commutes:
            parts.sort(key=lambda part: (not part.symbol, self._place(part)))
        symbol = node.symbol.replace("%", "÷")
        operation = Operation(symbol, tuple(numbers[part] for part in parts[:2]))
        for part in parts[2:]:
            operation = Operation(symbol, (operation, numbers[part]))
        some = numbers[parts[0]]
        if node.symbol == "%":
            step = recompute(operation, like=Step(operation, some, remainder=some))
        else:
            step = recompute(operation)
        label = self.label(node) if node.quantity else WORDS["verbs"][symbol]
        self.lines.append(f"{label}: {step}")
        node.number = step.ends[-1]
        return node.number
