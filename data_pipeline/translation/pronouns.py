"""A name and a pronoun that disagree, which English hides and every Arabic verb shows."""

import re

from khutwa.data_pipeline.translation.vocabulary import CAPITALISED, COMMON, ENGLISH

_GENDERS = {name: gender for gender in ("male", "female") for name in ENGLISH[gender].split()}
_OTHERS = {
    "male": re.compile(r"\b(?:[Ss]he|[Hh]er(?:s|self)?)\b"),
    "female": re.compile(r"\b[Hh](?:e|is|im(?:self)?)\b"),
}
_PEOPLE = frozenset(ENGLISH["people"].split())
_WORD = re.compile("[a-z]+")


def pronoun_disagrees(text: str) -> bool:
    """As in `Emil earned $76. She bought`. Not if anyone before the pronoun could be meant."""
    for gender, others in _OTHERS.items():
        if pronoun := others.search(text):
            before = text[: pronoun.start()]
            genders = {_GENDERS.get(w) for w in CAPITALISED.findall(before) if w not in COMMON}
            if genders == {gender} and _PEOPLE.isdisjoint(_WORD.findall(before.lower())):
                return True
    return False
