"""The parts of Arabic text that must run left to right."""

import re

_NUMBER = r"\d++(?:[.,٫٬:]\d++)*+"
_OPERATOR = r" *+[-−–+×÷*/^=≈x] *+"


def _expression(depth: int) -> str:
    """Brackets count only in pairs, so those around prose keep the prose's direction."""
    group = rf"|[(\[⌈⌊] *+{_expression(depth - 1)} *+[)\]⌉⌋]" if depth else ""
    term = rf"[-−]?√?(?:{_NUMBER}{group})[²³½¼¾%٪]?"
    return rf"{term}(?:(?:{_OPERATOR}| (?=\d+/)|(?=\()){term})*+"


# In right-to-left text, 12 - 5 = 7 would show as 7 = 5 - 12, and -436 as 436-.
_MATHS = re.compile(rf"({_expression(3)}(?: *= *[?؟…])?)")


def split_maths(text: str) -> list[str]:
    """Prose and calculations in turn, prose first: `نطرح: 12 - 5` (we subtract) gives 3 parts."""
    return _MATHS.split(text)
