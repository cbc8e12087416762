"""The parts of Arabic text that must run left to right."""

import re

from khutwa.reasoning.arabic import WORDS

# In right-to-left text, 12 - 5 = 7 would show as 7 = 5 - 12, and -436 as 436-.
_MATHS = re.compile(
    rf"((?:(?:{WORDS['larger']}|{WORDS['smaller']})\([^)\n]*\)|[-(√⌈⌊]*\d)"
    r"(?:[\d .,٫٬+\-×÷*/^=≈√()⌈⌉⌊⌋%]*[\d)⌉⌋%])?)"
)


def split_maths(text: str) -> list[str]:
    """Prose and calculations in turn, prose first."""
    return _MATHS.split(text)
