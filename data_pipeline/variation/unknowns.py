"""A variant with one given taken out: asked for in reverse, or just missing."""

import re
from random import Random

from khutwa.data_pipeline.composer.graph import Node
from khutwa.data_pipeline.composer.solution import Solution, reverse, reversible
from khutwa.data_pipeline.lexicon.entries import read
from khutwa.data_pipeline.variation.counts import joined
from khutwa.data_pipeline.variation.numbers import Template, Variant
from khutwa.reasoning.arithmetic import Expression, leaves
from khutwa.reasoning.numbers import Number, literal
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.steps import Step

_PHRASES = read("phrases")
_UNKNOWN = re.compile(rf"\b{_PHRASES['unknown']}\b")


def _places(template: Template) -> list[int]:
    """Where in the question the counts are whose role is certain and whose noun may change."""
    counts = template.counts.items()
    return [i for i, count in counts if count.free and template.question[i] in template.givens]


def _graph(steps: list[Step]) -> tuple[Node, dict[str, Node]] | None:
    """The answer's node, and each number's by its spelling; None if two share one."""
    nodes: dict[str, Node] = {}

    def build(expression: Expression) -> Node:
        if isinstance(expression, Number):
            return nodes.setdefault(expression.text, Node(number=expression))
        return Node(symbol=expression.symbol, operands=tuple(map(build, expression.operands)))

    for step in steps:
        root = build(step.operation)
        if step.approximate or step.remainder or step.result.text in nodes:
            return None
        nodes[step.result.text] = root
    return root, nodes


def in_reverse(template: Template, variant: Variant, rng: Random) -> Problem | None:
    """States the answer and asks for a given, where each step on the way can be undone."""
    steps = [part for part in variant.thinking if isinstance(part, Step)]
    numbers, places = variant.question[1::2], _places(template)
    plain = all(leaf.value > 0 for s in steps for leaf in (*leaves(s.operation), s.result))
    if not (places and plain and len(set(numbers)) == len(numbers) and (graph := _graph(steps))):
        return None
    (root, nodes), place = graph, rng.choice(places)
    unknown = nodes[variant.question[place]]
    if unknown not in reversible(root) or _UNKNOWN.search("".join(variant.question)):
        return None
    count = template.counts[place]
    question = template.written(variant.question, words=False, skip=place)
    phrase = f" {_PHRASES['unknown']} {count.noun.after(literal('11'), count.adjective)}"
    question[place : place + 2] = [phrase, question[place + 1][count.length :]]
    stated = Node(number=steps[-1].result)
    order = [*(nodes[text] for text in numbers if text in nodes), stated]
    solution = Solution({node: index for index, node in enumerate(order)}, str)
    answer = solution.work(reverse(root, stated, unknown))
    closing = rng.choice(_PHRASES["reverse"]).format(steps[-1].result.text)
    text = " ".join("".join([*question, " ", closing]).split())
    return Problem(text, "\n".join(solution.lines), answer.text)


def incomplete(template: Template, variant: Variant, rng: Random) -> str | None:
    """The question with "several" for one count. Every number is needed, so none can replace it."""
    steps = [part for part in template.thinking if isinstance(part, Step)]
    used = {leaf.text for step in steps for leaf in leaves(step.operation)}
    if not (places := _places(template)) or not used.issuperset(template.question[1::2]):
        return None
    count = template.counts[place := rng.choice(places)]
    question = template.written(variant.question, words=False, skip=place)
    if count.adjective or rng.random() < 0.5:
        phrase = f"{_PHRASES['several']} {count.noun.after(literal('3'), count.adjective)}"
    else:
        phrase = f"{_PHRASES['some']} {count.noun.definite(plural=True)}"
    question[place - 1 : place + 2] = [
        joined(question[place - 1]),
        phrase,
        question[place + 1][count.length :],
    ]
    return "".join(question)
