"""Questions and replies as HTML that reads in the right order, right to left."""

import html
import re

from khutwa.reasoning.arabic import WORDS

# In right-to-left text, 12 - 5 = 7 would show as 7 = 5 - 12, and -436 as 436-.
_MATHS = re.compile(
    rf"((?:(?:{WORDS['larger']}|{WORDS['smaller']})\([^)\n]*\)|[-(√⌈⌊]*\d)"
    r"(?:[\d .,٫٬+\-×÷*/^=≈√()⌈⌉⌊⌋%]*[\d)⌉⌋%])?)"
)


def to_html(text: str) -> str:
    """Every character stays text, and each calculation runs left to right."""
    lines = []
    for line in text.splitlines():
        parts = [html.escape(part) for part in _MATHS.split(line)]
        parts[1::2] = [f'<bdi dir="ltr">{part}</bdi>' for part in parts[1::2]]
        lines.append(f'<div class="khutwa-line">{"".join(parts)}</div>')
    return "".join(lines)
