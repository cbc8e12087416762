"""The lexicon's files, read once."""

import tomllib
from pathlib import Path
from typing import Any

from khutwa.data_pipeline.lexicon.inflection import Adjective, Noun

_PEOPLE = ("people", "pupils", "workers", "visitors")


def read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def _classes(table: dict[str, list[str]]) -> dict[str, list[Noun]]:
    return {name: [Noun.read(each, name in _PEOPLE) for each in table[name]] for name in table}


_NOUNS, _NAMES = read("nouns"), read("names")
SWAPPABLE = _classes(_NOUNS["swappable"])
CLASSES = SWAPPABLE | _classes(_NOUNS["other"])
ADJECTIVES = {
    form: adjective
    for adjective in (Adjective(*entry.split()) for entry in read("adjectives")["adjectives"])
    for form in (adjective.masculine, adjective.feminine, adjective.singular(False, "acc"))
}
# By each form that can follow a number.
NOUNS = {
    form: noun
    for nouns in reversed(CLASSES.values())
    for noun in nouns
    for form in (noun.plural, noun.one("acc"), noun.singular)
}

# Each is keyed by whether the name is a woman's.
PLAIN_NAMES: dict[bool, list[str]] = {
    False: _NAMES["male"].split(),
    True: _NAMES["female"].split(),
}
NAMES: dict[bool, list[str]] = {
    False: PLAIN_NAMES[False] + _NAMES["male_also_words"].split(),
    True: PLAIN_NAMES[True] + _NAMES["female_also_words"].split(),
}
