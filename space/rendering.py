"""Questions and replies as HTML that reads in the right order, right to left."""

import html

from khutwa.reasoning.direction import split_maths


def to_html(text: str) -> str:
    """Every character stays text, and each calculation runs left to right."""
    lines = []
    for line in text.splitlines():
        parts = [html.escape(part) for part in split_maths(line)]
        parts[1::2] = [f'<bdi dir="ltr">{part}</bdi>' for part in parts[1::2]]
        lines.append(f'<div class="khutwa-line">{"".join(parts)}</div>')
    return "".join(lines)
