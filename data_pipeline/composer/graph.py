"""A problem's dependency graph: growing it from a goal, and finding numbers that fit it."""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from random import Random

from khutwa.data_pipeline.composer.world import (
    Amount,
    Entity,
    Formula,
    Quantity,
    Rule,
    Term,
    Use,
    Value,
    World,
    exact,
)
from khutwa.reasoning.numbers import Number

Cast = dict[str, Entity]
REUSE = 0.6  # the chance that a role in a rule's `reuse` goes to someone already in the story
REDRAWS = 12
MOST_SHORT = 4  # steps by which a graph may fall short of the length wanted


class DeadEnd(Exception):
    """This draw cannot become a sensible problem."""


@dataclass(eq=False, slots=True)
class Node:
    """A number of the problem: a constant, a given, or an operation on other nodes."""

    amount: Amount | None = None
    quantity: Quantity | None = None
    cast: Cast = field(default_factory=dict)  # the quantity's arguments
    symbol: str = ""
    operands: tuple["Node", ...] = ()
    value: Value = 0
    number: Number | None = None  # its spelling, once it is drawn or worked out
    derivation: "Derivation | None" = None
    decoys: list["Node"] = field(default_factory=list)

    def walk(self) -> Iterator["Node"]:
        """Itself and all that it depends on, once for each use."""
        yield self
        for operand in self.operands:
            yield from operand.walk()


@dataclass(slots=True)
class Derivation:
    rule: Rule
    cast: Cast
    numbers: dict[str, Node]  # the rule's own
    parts: dict[Use, Node]


@dataclass
class Graph:
    world: World
    rng: Random
    setting: Cast = field(default_factory=dict)  # roles that are no quantity's argument
    members: dict[str, list[Entity]] = field(default_factory=dict)  # of each kind, in the story
    nodes: dict[tuple[object, ...], Node] = field(default_factory=dict)
    open: list[Node] = field(default_factory=list)  # quantities that no rule derives yet

    def entity(self, role: str, cast: Cast) -> Entity:
        """Who fills a role: the cast's member, or else one for the whole story."""
        if role in cast:
            return cast[role]
        if role not in self.setting:
            self.setting[role] = self._newcomer(role, cast)
        return self.setting[role]

    def _newcomer(self, role: str, cast: Cast) -> Entity:
        kind = self.world.roles[role]
        owner, dependent, name = kind.partition(".")
        pool = self.entity(owner, cast).kinds[name] if dependent else self.world.kinds[kind]
        taken = {entity.text for members in self.members.values() for entity in members}
        for _ in range(REDRAWS):
            if (entity := self.rng.choice(pool)).text not in taken:
                self.members.setdefault(kind, []).append(entity)
                return entity
        raise DeadEnd

    def _fill(self, use: Use, cast: Cast, reuse: list[str]) -> None:
        for role in use.roles:
            if role not in cast:
                present = self.members.get(self.world.roles[role], []) if role in reuse else []
                free = [entity for entity in present if entity not in cast.values()]
                again = free and self.rng.random() < REUSE
                cast[role] = self.rng.choice(free) if again else self._newcomer(role, cast)

    def node(self, use: Use, cast: Cast, parent: Node | None = None) -> Node:
        """The one node of a quantity; but a rule that names its own head means an earlier value."""
        entities = [cast[role] for role in use.roles]
        known = self.nodes.get(key := (use.name, *entities))
        quantity = self.world.quantities[use.name]
        earlier = parent and parent.quantity is quantity and [*parent.cast.values()] == entities
        if known and not earlier:
            if parent and parent in known.walk():
                raise DeadEnd
            return known
        node = Node(
            quantity.amount, quantity, dict(zip(quantity.head.roles, entities, strict=True))
        )
        self.nodes.setdefault(key, node)
        if quantity.rules:
            self.open.append(node)
        return node

    def grow(self, steps: int) -> Node:
        """Derives a goal from other quantities, and those from others, in about `steps` steps."""
        world, rng = self.world, self.rng
        goals = [each for each in world.quantities.values() if each.goal]
        goals = [each for each in goals if world.least_steps[each.head.name] <= steps]
        if not goals:
            raise DeadEnd
        head = rng.choices(goals, [goal.goal for goal in goals])[0].head
        cast: Cast = {}
        self._fill(head, cast, [])
        root = self.node(head, cast)
        spare = steps - world.least_steps[head.name]
        while self.open:
            node = self.open.pop(rng.randrange(len(self.open)))
            assert node.quantity
            least = world.least_steps[node.quantity.head.name]
            rules = [rule for rule in node.quantity.rules if world.cost(rule) - least <= spare]
            if rules:
                rule = rng.choices(rules, [rule.weight for rule in rules])[0]
                spare -= world.cost(rule) - least
                self._derive(node, rule)
        if not root.derivation or spare > MOST_SHORT:
            raise DeadEnd
        return root

    def _derive(self, node: Node, rule: Rule) -> None:
        cast = dict(zip(rule.head.roles, node.cast.values(), strict=True))
        for use in rule.uses:
            self._fill(use, cast, rule.reuse)
        numbers = {name: Node(amount) for name, amount in rule.numbers.items()}
        parts = {use: self.node(use, cast, node) for use in rule.uses}

        def build(term: Term) -> Node:
            if isinstance(term, Formula):
                return Node(symbol=term.symbol, operands=tuple(map(build, term.operands)))
            if isinstance(term, Number):
                return Node(value=exact(term.value), number=term)
            return parts[term] if isinstance(term, Use) else numbers[term]

        node.symbol, node.operands = rule.formula.symbol, tuple(map(build, rule.formula.operands))
        node.derivation = Derivation(rule, cast, numbers, parts)

    def add_decoy(self) -> None:
        """Gives some quantity a neighbour that nothing depends on."""
        hosts = [node for node in self.nodes.values() if node.quantity and node.quantity.decoys]
        if hosts:
            host = self.rng.choice(hosts)
            assert host.quantity
            use, cast = self.rng.choice(host.quantity.decoys), dict(host.cast)
            self._fill(use, cast, [])
            if (use.name, *(cast[role] for role in use.roles)) not in self.nodes:
                host.decoys.append(decoy := self.node(use, cast))
                assign(decoy, self.rng)


def _inexact(function: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    """Rounding or a remainder is only worth asking where something is left over."""
    return lambda left, right: function(left, right) if left % right and left > right else 0


def _root(value: Value) -> Value:
    root = math.isqrt(int(value))
    return root if root * root == value else 0


_OPERATORS: dict[str, Callable[..., Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "×": operator.mul,
    "÷": lambda left, right: Fraction(left, right) if left % right else left // right,
    "%": _inexact(operator.mod),
    "⌊": _inexact(operator.floordiv),
    "⌈": _inexact(lambda left, right: -(-left // right)),
    "√": _root,
}


def assign(node: Node, rng: Random) -> None:
    """Draws the givens under a node so that every value is positive and suits its quantity."""
    if node.value:
        return
    if not node.derivation:
        assert node.amount
        node.value, node.number = node.amount.draw(rng)
        return
    parts = [*node.derivation.parts.values(), *node.derivation.numbers.values()]
    for part in parts:
        if part.derivation:
            assign(part, rng)
    givens = [(part, part.amount) for part in parts if not part.value and part.amount]
    for _ in range(REDRAWS if givens else 1):
        for part, amount in givens:
            part.value, part.number = amount.draw(rng)
        if _evaluate(node) and node.amount and node.amount.admits(node.value):
            return
    raise DeadEnd


def _evaluate(node: Node) -> bool:
    """Works out one rule's operations. False if a value is not positive, or never ends."""
    if not all(_evaluate(part) for part in node.operands if part.symbol and not part.quantity):
        return False
    values = [part.value for part in node.operands]
    node.value = value = _OPERATORS[node.symbol](*values)
    if isinstance(value, Fraction):
        node.value = exact(value)
        fractions = (part.number and part.number.is_fraction for part in node.walk())
        if 10_000 % value.denominator and not any(fractions):
            return False
    return value > 0 and not (node.symbol in "×÷" and 1 in values[node.symbol == "÷" :])
