"""Text and thinking as HTML that reads in the right order, right to left.

The HTML has no blank line, so Gradio's Markdown passes it through untouched.
"""

import html
import re

from khutwa.reasoning.direction import split_maths
from khutwa.reasoning.reply import read_reply
from khutwa.reasoning.steps import Step, has_unread_sign, is_right, split_steps
from khutwa.reasoning.trace import CLOSE, OPEN, SCRATCHPAD
from khutwa.space.columns import Row, lay_out
from khutwa.space.text import TEXT, WESTERN, in_digits

_MARKS = {"right": "✓", "wrong": "✗"}
_ARABIC = re.compile(r"[\u0621-\u0652]+(?: [\u0621-\u0652]+)*")


def _inline(text: str) -> str:
    parts = [html.escape(part) for part in split_maths(text)]
    # bdo, since Arabic-Indic digits turn a calculation around even inside dir="ltr".
    parts[1::2] = [f'<bdo dir="ltr">{part}</bdo>' for part in parts[1::2]]
    return "".join(parts)


def to_html(text: str, style: str = "") -> str:
    """Every character stays text, and each calculation runs left to right."""
    opening = f'<div class="khutwa-line {style}">'
    return "".join(f"{opening}{_inline(line)}</div>" for line in text.splitlines())


def _row(row: Row, width: int, digits: str) -> str:
    table = str.maketrans(WESTERN, digits)
    cells = [
        f"<b>{digit}<i>{point}</i></b>" if digit != " " else "<span></span>"
        for digit, point in re.findall(r"(.)(\.?)", row.digits)
    ]
    blank = ["<span></span>"] * (width - len(cells) - row.shift)
    content = "".join([f"<em>{row.lead}</em>", *blank, *cells, "<span></span>" * row.shift])
    return f'<div class="{row.style}">{content.translate(table)}</div>'


def _columns(rows: list[Row], digits: str) -> str:
    width = max(len(row.digits.replace(".", "")) + row.shift for row in rows)
    body = "".join(_row(row, width, digits) for row in rows)
    return f'<div class="khutwa-sheet"><div class="khutwa-columns" dir="ltr">{body}</div></div>'


def _step(line: str, digits: str, held: bool) -> str:
    text = read_reply(OPEN + line).thinking
    if held:
        text = re.sub("[=≈].*", "= …", text)
    parts = split_steps("" if held else text)
    steps = [part for part in parts if isinstance(part, Step)]
    mark = working = ""
    if (unread := has_unread_sign(parts)) or steps:
        verdict = "right" if not unread and all(map(is_right, steps)) else "wrong"
        label = f'role="img" aria-label="{TEXT[verdict]}" title="{TEXT[verdict]}"'
        mark = f'<span class="khutwa-mark {verdict}" {label}>{_MARKS[verdict]}</span>'
    if steps and (pad := SCRATCHPAD.search(line)):
        rows = lay_out(pad[0].strip(), steps[0].operation)
        working = _columns(rows, digits) if rows else ""
    words = _inline(in_digits(text, digits))
    return f'<div class="khutwa-step"><div class="khutwa-line">{mark}{words}</div>{working}</div>'


def _trace(text: str) -> str:
    raw = _ARABIC.sub(r"<bdi>\g<0></bdi>", "<br>".join(map(html.escape, text.splitlines())))
    summary = f"<summary>{TEXT['trace']}</summary>"
    return f'<details class="khutwa-trace">{summary}<div dir="ltr">{raw}</div></details>'


def thinking_html(text: str, digits: str, done: bool) -> str:
    """A step a line. Until `done`, the newest result is held back, since it may be the answer."""
    thinking = text.partition(CLOSE)[0].replace(OPEN, "")
    lines = [line for line in thinking.splitlines() if line.strip()]
    if done:
        steps = "".join(_step(line, digits, held=False) for line in lines)
        return steps + _trace(text)
    newest = max((n for n, line in enumerate(lines) if "=" in line or "≈" in line), default=0)
    return "".join(_step(line, digits, n == newest) for n, line in enumerate(lines[: newest + 1]))


def panel(title: str, content: str, folded: bool) -> str:
    """Gradio's own panel slides shut, which would show an unsure figure for a moment."""
    opening = f'<details class="khutwa-thinking"{"" if folded else " open"}>'
    return f"{opening}<summary>{title}</summary>{content}</details>"


def isolated(text: str) -> str:
    """Calculations left to right by control characters, for where Gradio takes no HTML."""
    parts = split_maths(text)
    parts[1::2] = [f"\u2066\u202d{part}\u202c\u2069" for part in parts[1::2]]
    return "".join(parts)
