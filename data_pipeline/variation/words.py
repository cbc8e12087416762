"""Other names, objects, units and synonyms for a problem, and a sentence that it does not need."""

import re
from dataclasses import dataclass
from functools import cache
from random import Random

from khutwa.data_pipeline.lexicon.entries import PLAIN_NAMES, SWAPPABLE, read
from khutwa.data_pipeline.lexicon.inflection import Noun
from khutwa.data_pipeline.variation.counts import FREE
from khutwa.data_pipeline.variation.numbers import Template
from khutwa.reasoning.arithmetic import leaves
from khutwa.reasoning.number_words import CASES
from khutwa.reasoning.numbers import literal
from khutwa.reasoning.steps import Step

WORD = re.compile("[ء-ي]+")
NAME = re.compile(rf"\b([وف]?[بل]?)({'|'.join(PLAIN_NAMES[False] + PLAIN_NAMES[True])})\b")
_WOMEN = set(PLAIN_NAMES[True])
_GRAMMAR = read("grammar")
_RIVALS = {name: re.compile(pattern) for name, pattern in _GRAMMAR["rivals"].items()}
_PLURAL_BEFORE = re.compile(_GRAMMAR["after"]["plural_before"])
_CLASS_OF = {noun: name for name, nouns in SWAPPABLE.items() for noun in nouns}
_MEASURES = ("currency", "distance", "mass", "volume", "boxes", "bottles")  # of whatever follows
_PREFIX = re.compile("[وف]?(?:لل|[بك]?ال|[بل])?")
_SYNONYMS: dict[str, list[str]] = read("synonyms")
_SYNONYM = re.compile(rf"\b([وف]?)({'|'.join(sorted(_SYNONYMS, key=len, reverse=True))})\b")
_ASIDES = [entry.split(" | ") for entry in read("asides")["asides"]]
_SENTENCE_END = re.compile(r"(?<=[ء-ي])\. (?![وف]|ثم)")


def _forms(noun: Noun) -> tuple[str, ...]:
    return noun.singular, noun.one("acc"), noun.two("nom"), noun.two("gen"), noun.plural


@cache
def _stems(*nouns: Noun) -> re.Pattern[str]:
    """Finds the nouns in any shape: with a suffix, or as a collective such as تفاح (apples)."""
    return re.compile("|".join(f"{n.singular.removesuffix('ة')}|{n.plural}" for n in nouns))


@cache
def _stand_ins(noun: Noun) -> list[Noun]:
    """Of its class, and inflecting as it does, so that no other word need change."""

    def pattern(each: Noun) -> tuple[bool, ...]:
        return each.feminine, each.one("acc") == each.singular, each.singular.startswith("ل")

    like = (each for each in SWAPPABLE[_CLASS_OF[noun]] if pattern(each) == pattern(noun))
    return [each for each in like if each != noun and not each.plural.endswith("ين")]


def _prefixes(noun: Noun, question: str, prose: str) -> set[str] | None:
    """What is joined to the front of a noun's mentions; None if any mention is in doubt."""
    text, kind, prefixes = f"{question}\n{prose}", _CLASS_OF[noun], {"", "و", "ب", "ل", "وب", "ول"}
    for word in WORD.finditer(text):
        if not _stems(noun).search(word[0]):
            continue
        form = next((form for form in _forms(noun) if word[0].endswith(form)), None)
        if not form or not _PREFIX.fullmatch(prefix := word[0].removesuffix(form)):
            return None
        if word.start() < len(question) and not prefix.endswith(("ال", "لل")):
            start = max(0, word.start() - 8)
            if form == noun.plural and not _PLURAL_BEFORE.search(text, start, word.start()):
                return None
        if word.start() < len(question) and kind not in _MEASURES:
            rest = question[word.end() :]
            if not (
                FREE.match(rest) or NAME.match(rest, 1) or rest.startswith((" الواحد", " الذي"))
            ):
                return None  # a قلم رصاص (pencil) must not become a دفتر رصاص
        prefixes.add(prefix)
    rest = WORD.sub(lambda word: "" if _stems(noun).search(word[0]) else word[0], question)
    rivals = _RIVALS.get(kind)
    return (
        None
        if _stems(*SWAPPABLE[kind]).search(rest) or (rivals and rivals.search(rest))
        else prefixes
    )


@dataclass(frozen=True)
class Wording:
    """What may be swapped in one problem, each with the prefixes that it is written with."""

    names: dict[str, set[str]]
    nouns: dict[Noun, set[str]]
    asides: list[list[str]]

    @classmethod
    def of(cls, template: Template) -> "Wording":
        question = "".join(template.question)
        prose = " ".join(part for part in template.thinking if isinstance(part, str))
        text = f"{question} {prose}"
        names: dict[str, set[str]] = {}
        for prefix, name in NAME.findall(text):
            names.setdefault(name, set()).add(prefix)
        names = {name: names[name] for name in names if f"{name}ا" not in text}  # its accusative

        steps = [part for part in template.thinking if isinstance(part, Step)]
        known = {*template.question[1::2], "1", "2", *(e.text for s in steps for e in s.ends)}
        # An unstated operand may be a fact about the noun, such as a metre's 100 centimetres.
        stated = all(leaf.text in known for step in steps for leaf in leaves(step.operation))
        counted = (count.noun for count in template.counts.values() if stated)
        found = {
            n: _prefixes(n, question, prose) for n in counted if n in _CLASS_OF and _stand_ins(n)
        }
        asides = [a for a in _ASIDES if template.counts and not re.search(a[-1], question)]
        return cls(names, {noun: found for noun, found in found.items() if found}, asides)

    def swaps(self, rng: Random, objects: float) -> dict[str, str]:
        """Each word that is to change, and its replacement. `objects` is the chance for a noun."""
        swaps: dict[str, str] = {}
        taken = set(self.names)
        for name, prefixes in self.names.items():
            if (other := rng.choice(PLAIN_NAMES[name in _WOMEN])) not in taken:
                taken.add(other)
                swaps |= {prefix + name: prefix + other for prefix in prefixes}
        for noun, prefixes in self.nouns.items():
            if rng.random() < objects:
                pairs = list(zip(_forms(noun), _forms(rng.choice(_stand_ins(noun))), strict=True))
                swaps |= {prefix + old: prefix + new for prefix in prefixes for old, new in pairs}
        return swaps

    def with_aside(self, question: str, rng: Random) -> str:
        if not self.asides:
            return question
        sentence, unit, least, most, avoided = rng.choice(self.asides)
        number = str(rng.randint(int(least), int(most)))
        if number in question or re.search(avoided, question):
            return question
        counts = {str(case): Noun.read(unit).counted(literal(number), case) for case in CASES}
        at = rng.choice([0, *(match.end() for match in _SENTENCE_END.finditer(question))])
        return f"{question[:at]}{sentence.format(**counts)}. {question[at:]}"


def swap_words(text: str, swaps: dict[str, str]) -> str:
    return WORD.sub(lambda word: swaps.get(word[0], word[0]), text) if swaps else text


def swap_synonyms(question: str, rng: Random, chance: float) -> str:
    """A phrase gets one replacement throughout, and none that the question has already."""
    chosen: dict[str, str] = {}

    def swap(match: re.Match[str]) -> str:
        if match[2] not in chosen:
            other = rng.choice(_SYNONYMS[match[2]])
            chosen[match[2]] = (
                other if rng.random() < chance and other not in question else match[2]
            )
        return match[1] + chosen[match[2]]

    return _SYNONYM.sub(swap, question)
