"""Whether the numbers in a solution come from its question."""

import re
from fractions import Fraction

from khutwa.reasoning.arabic import normalize
from khutwa.reasoning.arithmetic import leaves
from khutwa.reasoning.number_words import implied_numbers, spelled_numbers
from khutwa.reasoning.numbers import MAX_DIGITS, NUMBERS, literal
from khutwa.reasoning.steps import find_steps

_UNWRITTEN = {Fraction(1), Fraction(2)}  # Arabic says these with a bare noun and a dual
_DUAL = re.compile(r"[ء-ي]{2}[اي]ن\b")  # it also finds some plurals and names


def stated_numbers(question: str) -> set[Fraction]:
    """Those in digits or words, and the halves of each fraction."""
    texts = [text for text in NUMBERS.findall(normalize(question)) if len(text) <= MAX_DIGITS]
    halves = [half for text in texts for half in text.split("/")]
    stated = {literal(text).value for text in (*texts, *halves)}
    return stated | set(map(Fraction, spelled_numbers(question)))


def is_grounded(question: str, thinking: str) -> bool:
    """Each operand is in the question, implied by it or an earlier result; not all are implied."""
    stated = stated_numbers(question)
    known, used = stated | implied_numbers(normalize(question)) | _UNWRITTEN, set()
    for step in find_steps(thinking):
        operands = {abs(leaf.value) for leaf in leaves(step.operation)}
        if not operands <= known:
            return False
        used |= operands
        known |= {abs(end.value) for end in step.ends}
    return bool(used & stated) or (2 in used and len(_DUAL.findall(question)) > 1)
