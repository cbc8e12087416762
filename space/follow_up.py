"""Whether a message leans on an earlier one, which the model never sees."""

import re

from khutwa.reasoning.arabic import loosen, normalize
from khutwa.reasoning.number_words import implied_numbers
from khutwa.reasoning.numbers import NUMBERS
from khutwa.space.text import TEXT

_PATTERNS = {name: re.compile(pattern) for name, pattern in TEXT["patterns"].items()}
_CALCULATION = re.compile(r"[0-9)] *[-+×÷*/^x] *[-(]*[0-9]")
_FRAGMENT_WORDS, _SHORT_WORDS = 6, 10


def is_follow_up(question: str) -> bool:
    """It opens like a continuation and is too little for a problem: `وإذا كانت 7؟` (and if 7?)."""
    text = loosen(question).strip()
    if not _PATTERNS["continues"].match(text) or _CALCULATION.search(text):
        return False
    words = len(text.split())
    if words <= _FRAGMENT_WORDS and not _PATTERNS["asks"].search(text):
        return True
    numbers = NUMBERS.findall(text) + _PATTERNS["unwritten"].findall(text)
    implied = implied_numbers(_PATTERNS["asks"].sub("", normalize(question)))  # كم is also km
    return words <= _SHORT_WORDS and len(numbers) + len(implied) < 2
