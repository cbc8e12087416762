"""A world's file: who and what is in it, its quantities, and the rules that relate them."""

import ast
import math
import re
import tomllib
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from khutwa.data_pipeline.composer.frames import Frame, parse_frame
from khutwa.data_pipeline.lexicon.entries import CLASSES, NAMES
from khutwa.data_pipeline.lexicon.inflection import Adjective, Noun
from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.numbers import Number, literal, written

FOLDER = Path(__file__).with_name("worlds")
Value = int | Fraction  # whole numbers stay ints, which are many times faster
_SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "×", ast.Div: "÷", ast.Mod: "%"}
_FUNCTIONS = {"ceil": "⌈", "floor": "⌊", "sqrt": "√"}
_RANGE = re.compile(r"(\S+)\.\.(\S+)(?: by (\S+))?")


@dataclass(frozen=True, eq=False)
class Entity:
    """Someone or something that can fill a role."""

    text: str
    feminine: bool = False
    person: bool = False
    noun: Noun | None = None
    adjective: Adjective | None = None
    fields: dict[str, tuple[Frame, ...]] = field(default_factory=dict)  # one frame, or one a gender
    kinds: dict[str, list["Entity"]] = field(default_factory=dict)


def _entities(entries: list[Any]) -> list[Entity]:
    return [entity for entry in entries for entity in _entity(entry)]


def _entity(entry: str | dict[str, Any]) -> list[Entity]:
    if isinstance(entry, dict):
        (base,) = _entity(entry.get("text", repr(entry)))
        kinds = {key: _entities(value) for key, value in entry.items() if isinstance(value, list)}
        fields = {key: _field(value) for key, value in entry.items() if isinstance(value, str)}
        return [Entity(base.text, base.feminine, False, base.noun, None, fields, kinds)]
    if entry.startswith("@"):
        return [Entity(noun.one(), noun.feminine, noun=noun) for noun in CLASSES[entry[1:]]]
    words = normalize(entry).split()
    if words[2:3] in (["m"], ["f"], ["M"], ["F"]) and not words[0].startswith("ال"):
        noun = Noun.read(" ".join(words))
        return [Entity(noun.one(), noun.feminine, noun=noun)]
    if words[-1] == "adj":
        return [Entity(words[0], adjective=Adjective(*words[:2]))]
    if words[-1] in ("(m)", "(f)"):
        return [Entity(" ".join(words[:-1]), words[-1] == "(f)")]
    return [Entity(" ".join(words))]


def _field(text: str) -> tuple[Frame, ...]:
    gendered = "|" in text and not re.search(r"[(\[]", text)
    return _frames(text.split("|") if gendered else [text])


def _frames(texts: list[str]) -> tuple[Frame, ...]:
    return tuple(parse_frame(normalize(text)) for text in texts)


def exact(value: Fraction) -> Value:
    return value.numerator if value.denominator == 1 else value


@dataclass(frozen=True)
class Amount:
    """The numbers that a quantity may be given as, and the noun that they count."""

    numbers: list[tuple[Value, Number]]
    ranged: bool
    unit: str | Noun | None  # a role, or a noun of its own
    least: Value
    most: Value
    grid: int  # a value times this is whole; 0 admits any fraction

    @classmethod
    def read(cls, table: dict[str, Any]) -> "Amount":
        if match := _RANGE.fullmatch(table["value"]):
            low, high, step = (Fraction(text or 1) for text in match.groups())
            numbers = [written(low + step * i) for i in range(int((high - low) / step) + 1)]
        else:
            numbers = [literal(text) for text in table["value"].split()]
        values = [exact(number.value) for number in numbers]
        fractions = any(number.is_fraction for number in numbers)
        grid = 0 if fractions else 1 if all(isinstance(v, int) for v in values) else 100
        unit = table.get("unit")
        noun = Noun.read(normalize(unit)) if unit and " " in unit else unit
        most = exact(Fraction(str(table.get("most", 20 * max(values)))))
        pairs = list(zip(values, numbers, strict=True))
        return cls(pairs, bool(match), noun, 0 if fractions else min(values), most, grid)

    def draw(self, rng: Random) -> tuple[Value, Number]:
        """In a range, small numbers are the likelier."""
        return self.numbers[int(len(self.numbers) * rng.random() ** (1.6 if self.ranged else 1))]

    def admits(self, value: Value) -> bool:
        return self.least <= value <= self.most and (value * self.grid).denominator == 1


class Use(NamedTuple):
    """A quantity with roles for its arguments, as in `has(B, X)`."""

    name: str
    roles: tuple[str, ...]


class Formula(NamedTuple):
    symbol: str
    operands: tuple["Term", ...]


Term = Formula | Use | Number | str  # a text names one of the rule's own numbers


def _term(node: ast.expr) -> Term:
    match node:
        case ast.BinOp(left, operator, right):
            return Formula(_SYMBOLS[type(operator)], (_term(left), _term(right)))
        case ast.Call(ast.Name("ceil" | "floor" as name), [ast.BinOp(left, ast.Div(), right)]):
            return Formula(_FUNCTIONS[name], (_term(left), _term(right)))
        case ast.Call(ast.Name("sqrt"), [inner]):
            return Formula(_FUNCTIONS["sqrt"], (_term(inner),))
        case ast.Call(ast.Name(name), arguments):
            return Use(name, tuple(map(ast.unparse, arguments)))
        case ast.Name(name):
            return name
    return literal(ast.unparse(node))


def _use(text: str) -> Use:
    if not isinstance(use := _term(ast.parse(text.strip(), mode="eval").body), Use):
        raise ValueError(f"not a quantity: {text}")
    return use


def _leaves(term: Term) -> list[Term]:
    if isinstance(term, Formula):
        return [leaf for operand in term.operands for leaf in _leaves(operand)]
    return [term]


@dataclass(frozen=True)
class Rule:
    head: Use
    formula: Formula
    uses: list[Use]
    operations: int
    numbers: dict[str, Amount]
    before: tuple[Frame, ...]
    say: tuple[Frame, ...]
    ordered: bool
    reuse: list[str]
    weight: float

    @classmethod
    def read(cls, table: dict[str, Any]) -> "Rule":
        head, body = table["equation"].split("=")
        if not isinstance(formula := _term(ast.parse(body.strip(), mode="eval").body), Formula):
            raise ValueError(f"no operation in {table['equation']}")
        leaves = _leaves(formula)
        return cls(
            head=_use(head),
            formula=formula,
            uses=list(dict.fromkeys(leaf for leaf in leaves if isinstance(leaf, Use))),
            operations=max(1, len(leaves) - 1),
            numbers={name: Amount.read(table[name]) for name in leaves if isinstance(name, str)},
            before=_frames(table.get("before", [])),
            say=_frames(table.get("say", [])),
            ordered=table.get("ordered", False),
            reuse=table.get("reuse", []),
            weight=table.get("weight", 1),
        )


@dataclass(frozen=True)
class Quantity:
    head: Use
    amount: Amount
    label: Frame
    give: tuple[Frame, ...]
    hide: tuple[Frame, ...]
    outcome: tuple[Frame, ...]
    ask: tuple[Frame, ...]
    decoys: list[Use]
    stable: bool
    goal: float
    rules: list[Rule]

    @classmethod
    def read(cls, head: Use, table: dict[str, Any], rules: list[Rule]) -> "Quantity":
        return cls(
            head=head,
            amount=Amount.read(table),
            label=_frames([table["label"]])[0],
            give=_frames(table.get("give", [])),
            hide=_frames(table.get("hide", [])),
            outcome=_frames(table.get("outcome", table.get("give", []))),
            ask=_frames(table.get("ask", [])),
            decoys=[_use(text) for text in table.get("decoys", [])],
            stable=table.get("stable", False),
            goal=table.get("goal", 0),
            rules=[rule for rule in rules if rule.head.name == head.name],
        )


@dataclass(frozen=True)
class World:
    weight: float
    incomplete: bool  # whether hiding a given always leaves a question with no answer
    roles: dict[str, str]  # each role's kind; `G.things` is a list in the entity that fills G
    kinds: dict[str, list[Entity]]
    quantities: dict[str, Quantity]
    least_steps: dict[str, float]  # that a quantity needs: 0 if it can be given

    def cost(self, rule: Rule) -> float:
        """The fewest operations that using a rule can bring."""
        return rule.operations + sum(self.least_steps[use.name] for use in rule.uses)


def read_world(path: Path) -> World:
    table = tomllib.loads(path.read_text("utf-8"))
    rules = [Rule.read(each) for each in table["rules"]]
    heads = [(_use(head), each) for head, each in table["quantities"].items()]
    quantities = {head.name: Quantity.read(head, each, rules) for head, each in heads}
    kinds = {name: _entities(entries) for name, entries in table.get("kinds", {}).items()}
    kinds["person"] = [Entity(name, woman, person=True) for woman in NAMES for name in NAMES[woman]]
    least = {name: 0 if quantity.give else math.inf for name, quantity in quantities.items()}
    world = World(
        table["weight"], table.get("incomplete", True), table["roles"], kinds, quantities, least
    )
    for _ in quantities:
        for rule in rules:
            least[rule.head.name] = min(least[rule.head.name], world.cost(rule))
    return world


@cache
def worlds() -> list[World]:
    return [read_world(path) for path in sorted(FOLDER.glob("*.toml"))]
