"""Frames filled in and joined: agreement, pronouns, connectives and punctuation."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from khutwa.data_pipeline.composer.frames import Choice, Frame, Parts, Slot
from khutwa.data_pipeline.composer.graph import Cast, DeadEnd, Graph, Node
from khutwa.data_pipeline.composer.world import Entity
from khutwa.data_pipeline.lexicon.entries import read
from khutwa.data_pipeline.lexicon.inflection import Noun
from khutwa.reasoning.number_words import CASES

_TEXT = read("connectives")
FRACTIONS: list[str] = _TEXT["fractions"]
# Spelling where pieces meet: لدى + ه, حقيبة + ه, ل + ال, ل + ال + ل, and ب before digits.
_SEAMS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"ى(?=ه)", "ي"),
        (r"ة(?=[ء-ي])", "ت"),
        (r"\b(و?ل)ال(?=[ء-ي]{2})", r"\1ل"),
        (r"للل", "لل"),
        (r"\b(و?[بل]) ?(?=[0-9(])", r"\1ـ "),
        (r" +(?=[ ،؛؟.](?![0-9]))| (?= )", ""),
    )
]


class Clause(NamedTuple):
    frames: tuple[Frame, ...]
    cast: Cast
    numbers: dict[str, Node]


@dataclass
class Narrator:
    graph: Graph
    words: bool  # counts are spelled out
    fraction: str  # how fractions are bracketed
    places: dict[Node, int] = field(default_factory=dict)
    focus: dict[bool, Entity | None] = field(default_factory=dict)  # the last person, and thing
    _named: list[Entity] = field(default_factory=list)

    def question(self, facts: list[Clause], ask: Clause) -> str:
        """The facts in order, the last perhaps as a condition, and what is asked."""
        rng = self.graph.rng
        told = [(clause, frame) for clause in facts if (frame := self._pick(clause)).parts]
        style = rng.random() if told and "if" in told[-1][1].marks else 1
        condition = told.pop() if style < 0.45 else None
        text, commas = "", rng.random()
        for clause, frame in told:
            if text:
                kind = "then" if "then" in frame.marks and rng.random() < 0.6 else "and"
                text += rng.choice(_TEXT[kind if rng.random() < commas else f"stop_{kind}"])
            text += self._tell(clause, frame)
        if condition and text and style < 0.08:  # or a pronoun in it could have no noun yet
            asked = self._tell(ask, self._pick(ask))
            text += f". {asked} {_TEXT['if'][0]}{self._tell(*condition)}"
        else:
            if condition:
                text += rng.choice(_TEXT["stop_if" if text else "if"]) + self._tell(*condition)
            asked = self._tell(ask, self._pick(ask))
            text += rng.choice(_TEXT["so" if condition else "ask"]) + asked
        return _mend(text + ("." if asked.split()[0] in _TEXT["commands"] else "؟"))

    def label(self, node: Node) -> str:
        assert node.quantity
        self.focus.clear()
        return _mend(self._fill(node.quantity.label.parts, Clause((), node.cast, {}))).strip()

    def _pick(self, clause: Clause) -> Frame:
        few = any(node.value in (1, 2) for node in clause.numbers.values())
        for _ in range(8):
            frame = self.graph.rng.choice(clause.frames)
            others = (self.graph.members.get(self.graph.world.roles[r], ()) for r in frame.only)
            alone = all(each in clause.cast.values() for kind in others for each in kind)
            if alone and not (few and "many" in frame.marks):
                return frame
        raise DeadEnd

    def _tell(self, clause: Clause, frame: Frame) -> str:
        self._named = []
        text = self._fill(frame.parts, clause).strip()
        for person in (True, False):
            if named := {e for e in self._named if (e.person if person else e.noun)}:
                self.focus[person] = named.pop() if len(named) == 1 else None
        if "other" in frame.marks:
            self.focus[True] = None
        return text

    def _fill(self, parts: Parts, clause: Clause) -> str:
        text = ""
        for part in parts:
            if isinstance(part, str):
                text += part
            elif isinstance(part, Choice):
                text += self._fill(self._choose(part, clause), clause)
            elif part.name in clause.numbers:
                text += self._number(part, clause)
            else:
                text += self._entity(part, clause)
        return text

    def _is_fresh(self, entity: Entity) -> bool:
        """Whether a pronoun could mean nobody else."""
        rivals = (e for e in self._named if e is not entity and e.person == entity.person)
        return self.focus.get(entity.person) is entity and not any(rivals)

    def _choose(self, choice: Choice, clause: Clause) -> Parts:
        if not choice.role:
            return self.graph.rng.choice(choice.options)
        entity = self.graph.entity(choice.role, clause.cast)
        if choice.by == ":":
            return choice.options[entity.feminine]
        few = not entity.person and any(n.value in (1, 2) for n in clause.numbers.values())
        return choice.options[few or not self._is_fresh(entity)]

    def _number(self, slot: Slot, clause: Clause) -> str:
        node = clause.numbers[slot.name]
        assert node.number and node.amount
        self.places.setdefault(node, len(self.places))
        number, unit = node.number, node.amount.unit
        if number.is_fraction:
            number = number._replace(text=self.fraction.format(number.text))
        if not slot.form:
            return number.text
        if isinstance(unit, str):
            self._named.append(entity := self.graph.entity(unit, clause.cast))
            unit = entity.noun
        assert isinstance(unit, Noun), "a number with a case needs a unit"
        kind = self.graph.entity(slot.adjective, clause.cast).adjective if slot.adjective else None
        return unit.counted(number, CASES[CASES.index(slot.form)], self.words, kind)

    def _entity(self, slot: Slot, clause: Clause) -> str:
        entity = self.graph.entity(slot.name, clause.cast)
        if slot.field in entity.fields:
            second = slot.form and self.graph.entity(slot.form, clause.cast).feminine
            return self._fill(entity.fields[slot.field][bool(second)].parts, clause)
        short = slot.short and self._is_fresh(entity) and self.graph.rng.random() < 0.8
        self._named.append(entity)
        if slot.short == "~":
            return str(_TEXT["pronouns"][entity.feminine]) if short else f" {entity.text}"
        if not slot.field:
            return "" if short else entity.text
        if adjective := entity.adjective:
            other = slot.form and self.graph.entity(slot.form, clause.cast).feminine
            feminine = slot.field == "pl" or bool(other)
            return adjective.singular(feminine, "acc" if slot.field == "acc" else "gen")
        assert entity.noun, f"{slot.name} has no field {slot.field}"
        return _FORMS[slot.field](entity.noun)


_FORMS: dict[str, Callable[[Noun], str]] = {
    "acc": lambda noun: noun.one("acc"),
    "pl": Noun.many,
    "the": Noun.definite,
    "thepl": lambda noun: noun.definite(plural=True),
}


def _mend(text: str) -> str:
    for pattern, replacement in _SEAMS:
        text = pattern.sub(replacement, text)
    return text
