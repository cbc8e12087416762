"""Composed problems: a graph, a question about it, and the order in which it is told."""

from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from random import Random

from khutwa.data_pipeline.composer.graph import DeadEnd, Graph, Node, assign
from khutwa.data_pipeline.composer.narrator import FRACTIONS, Clause, Narrator
from khutwa.data_pipeline.composer.solution import Solution, reverse, reversible
from khutwa.data_pipeline.composer.world import World, worlds
from khutwa.reasoning.numbers import Number, written
from khutwa.reasoning.problem import Problem

# Chances, for each problem.
BACKWARDS = 0.3
ASIDE = 0.15  # of asking for a part of the story, which leaves the rest unneeded
DECOY = 0.3
SHUFFLED = 0.4
SPELLED = 0.07


@dataclass(frozen=True)
class Composer:
    """Problems of one to about `steps` operations. `taper` weighs each length against the last."""

    steps: int
    taper: float = 0.75
    worlds: list[World] = field(default_factory=worlds, repr=False)

    def draw(self, rng: Random) -> Problem:
        while True:
            with suppress(DeadEnd):
                return self._story(rng).problem()

    def incomplete(self, rng: Random) -> str:
        """A question that cannot be answered, because one number is left out."""
        while True:
            with suppress(DeadEnd):
                return self._story(rng).incomplete()

    def _story(self, rng: Random) -> "_Story":
        lengths = range(1, self.steps + 1)
        steps = rng.choices(lengths, [self.taper**length * min(length, 2) for length in lengths])[0]
        world = rng.choices(self.worlds, [world.weight for world in self.worlds])[0]
        for _ in range(8):  # or short stories, which fail less, would crowd out the long
            with suppress(DeadEnd):
                graph = Graph(world, rng)
                assign(root := graph.grow(steps), rng)
                return _Story(graph, root)
        raise DeadEnd


@dataclass
class _Story:
    graph: Graph
    root: Node
    told: set[Node] = field(default_factory=set)

    def problem(self) -> Problem:
        rng, root, narrator = self.graph.rng, self.root, self._narrator()
        assert root.quantity
        if rng.random() < DECOY:
            self.graph.add_decoy()
        kind = rng.random()
        hidden = [n for n in reversible(root) if n.quantity and n.quantity.hide and n.quantity.ask]
        asides = [n for n in root.walk() if n.derivation and n.quantity and n.quantity.stable]
        if kind < BACKWARDS and hidden and root.quantity.outcome:
            asked = rng.choice(hidden)
            stated = Node(root.amount, value=root.value, number=self._spelling())
            outcome = Clause(root.quantity.outcome, root.cast, {"=": stated})
            facts, target = [*self._facts(root, asked), outcome], reverse(root, stated, asked)
        else:
            asked = target = rng.choice(asides) if asides and kind > 1 - ASIDE else root
            facts = self._facts(root, None)
        assert asked.quantity
        question = narrator.question(facts, Clause(asked.quantity.ask, asked.cast, {}))
        solution = Solution(narrator.places, narrator.label)
        answer = solution.work(target)
        return Problem(question, "\n".join(solution.lines), answer.text)

    def incomplete(self) -> str:
        root = self.root
        hidden = [node for node in reversible(root) if node.quantity and node.quantity.hide]
        if not (hidden and root.quantity and self.graph.world.incomplete):
            raise DeadEnd
        facts = self._facts(root, self.graph.rng.choice(hidden))
        return self._narrator().question(facts, Clause(root.quantity.ask, root.cast, {}))

    def _narrator(self) -> Narrator:
        rng = self.graph.rng
        return Narrator(self.graph, rng.random() < SPELLED, rng.choice(FRACTIONS))

    def _spelling(self) -> Number:
        assert self.root.amount
        return written(Fraction(self.root.value), as_fraction=not self.root.amount.grid)

    def _facts(self, node: Node, hidden: Node | None) -> list[Clause]:
        """What must be said for a quantity to be known. What one rule needs stays together."""
        if node in self.told or not node.quantity:
            return []
        self.told.add(node)
        rng = self.graph.rng
        if derivation := node.derivation:
            rule, cast, numbers = derivation.rule, derivation.cast, derivation.numbers
            blocks = [self._facts(part, hidden) for part in derivation.parts.values()]
            blocks += [[Clause(rule.say, cast, numbers)]] if rule.say else []
            if not rule.ordered and rng.random() < SHUFFLED:
                rng.shuffle(blocks)
            facts = [Clause(rule.before, cast, numbers)] if rule.before else []
            facts += [clause for block in blocks for clause in block]
        elif node is hidden:
            facts = [Clause(node.quantity.hide, node.cast, {})]
        else:
            facts = [Clause(node.quantity.give, node.cast, {"=": node})]
        for decoy in node.decoys:
            extra = self._facts(decoy, None)
            facts = facts + extra if rng.random() < 0.65 else extra + facts
        return facts
