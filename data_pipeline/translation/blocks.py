"""A message as chunks of prose and the verbatim text around them, and back again."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from khutwa.reasoning.trace import CLOSE, OPEN

CHUNK = 1024  # characters: about 256 tokens of English
PLACEHOLDER = re.compile(r"⟦ ?(\d{1,4}) ?⟧")  # \d, since a model may write Arabic digits
_HOLE = "⟦"  # stands for a mask while chunks are cut; any in the text is masked itself

_BRACES = r"\{(?:[^{}\\]++|\\.)*+\}"
for _ in range(8):
    _BRACES = rf"\{{(?:[^{{}}\\]++|\\.|{_BRACES})*+\}}"

_THINK = re.compile(f"({OPEN}|{CLOSE})")
_ROW = r"[^\n|]*+\|[^\n]*+"
_WORDS = r"\b[A-Za-z]{2,}+,? [a-z]++,? [a-z]{2,}+,? [a-z]"  # four in a row are prose
_END = r"[ \t\r]*+(?=\n|\Z)"
_DISPLAY = (  # an opening with no end in reach is ordinary text
    r"\$\$\$[^$\n]{1,400}\$\$\$|\$\$[^`]{1,4000}?\$\$|\\\[[^`]{1,4000}?\\\]"
    r"|\\begin\{(?P<environment>[\w*]+)\}[^`]{0,8000}?\\end\{(?P=environment)\}"
)
_CODE_LINES = (  # outside any fence
    r"[ \t]*+(?:(?:def|class) \w+[(:]|#include\b|using namespace |from [\w.]+ import )",
    rf"[ \t]*+import [\w.]+{_END}",
    rf"[ \t]*+(?:for|while|if|elif|else|try|except)\b(?=[^\n]*:{_END}\n(?: {{2}}|\t))",
    rf"(?![^\n]*?(?:{_WORDS}|[$\\]))(?:"
    rf"(?=[^\n]*[=()<\[])[^\n]*[;{{]{_END}|[ \t]*+[{{}}];?{_END}"
    rf"|(?: {{4}}|\t)[ \t]*+(?![-*+] |\d+\. |[A-Z][a-z]++[ :,])(?![^\n]*\.{_END})"
    r"(?:[^\n]*?[=(\[;]|(?:return|break|continue|pass)\b))",
    r"(?: {4}|\t)[ \t]*+(?:# |// )",
)
# These end a chunk. Most begin at a line break, which the text is given in front.
_BLOCK = re.compile(
    "|".join(
        (
            f"(?P<maths>{_DISPLAY})",  # passed over, so that no line of it is taken for code
            # A fence that is never closed runs to the end of the thinking, or of the message.
            r"(?:\n[ \t>]*+(?:(?:[-*+]|\d+\.) +)?| (?=```\w+\r?\n))"
            r"(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)[^\n]*+"
            rf"(?s:.*?(?:\n[ \t]*+(?P=fence)[`~]*+(?!\w)|(?P=fence)[`~]*+(?={_END}))|.*)",
            r"\[asy\](?s:.{0,8000}?)\[/asy\]",
            rf"(?:\n[ \t]*+\|[^\n]*\|{_END}){{2,}}",
            # A table with no outer bars.
            rf"\n{_ROW}\n[ :]*+-++[ :]*+\|[-|: \r]++(?=\n)(?:\n{_ROW})*",
            rf"\n(?:{'|'.join(_CODE_LINES)})[^\n]*+",
        )
    )
)
_NO_WORD = r"\b(?:[a-z]{3,}|or|to|is|of|in|on|at|if|so|by)\b(?![(_^\[])"
# These are masked where they stand.
_SPANS = (
    r"```(?s:.{1,4000}?)```|``[^\n]{1,400}?``|`[^`\n]{1,400}`",
    _DISPLAY,
    r"\\\((?s:.{1,1000}?)\\\)",
    # Maths between dollars, but not "$5 and $6", "$5-$6" or "5$ or 6$". Padded, it has no words.
    r"\$(?![\s$])(?<![0-9]\$)(?![0-9][0-9,.]*[ /][a-z]{2})"
    rf"(?:\\text\w*\{{[^{{}}\n]*\}}|\\.|(?!{_WORDS})[^$\n\\]){{1,400}}+(?<!\s)\$(?![0-9])",
    r"\$(?![0-9][^$\n]* \$)"
    rf"(?:\\text\w*\{{[^{{}}\n]*\}}|\\[A-Za-z]++|\\.|(?!{_NO_WORD})[^$\n\\]){{1,400}}+\$(?![0-9])",
    rf"\\[A-Za-z]++(?:(?: (?=\{{))?{_BRACES})*+|\\[$\\]",
    r"</?[A-Za-z][\w:-]*+(?: [\w-]+=[^<>\n]{1,400})?/?>",
    r"\((?<=\]\()[^\s()]{1,400}\)",  # a link's target
    r"[⟦⟧]",
)
# A word with one of these signs in it is an address, a path or code.
_SIGNED = (
    r"\b(?:https?://[^\s<>()]*[^\s<>().,;:!?'\"]"
    r"|[A-Za-z][A-Za-z0-9]*+(?:"
    r"[\w.+-]*@\w[\w-]*(?:\.\w+)+"
    r"|(?:_\w++|_\{[^{}\n]{1,40}\}|\.[a-z_]\w++(?=[(.\[_]\S)|\[[^\[\]\n]{1,40}\]|"
    r"\((?!s\)|[a-z]+ [a-z]{2})[^()\n]{0,60}\))++))"
)
_INLINE = re.compile("|".join((*_SPANS, _SIGNED)))
_LEAD = re.compile(rf"(?:\s|{_HOLE}(?=\s*\n)|(?:#{{1,6}}|[-*+>]|\d{{1,3}}[.)]) |-{{3,}})*+")
_WORD = re.compile("[A-Za-z]{2}")
_CUTS = ("\n\n", "\n", ". ", "? ", "! ", "; ", ", ", " ")
_HARD_BREAK = re.compile(r" {2,}(?=\r?\Z)")


class Chunk(NamedTuple):
    text: str  # prose, with ⟦0⟧, ⟦1⟧ and so on in place of its masks
    masks: list[str]

    def restore(self, translation: str) -> str:
        """The translation must have no placeholder but these."""
        text = with_hard_breaks(self.text, translation)
        return PLACEHOLDER.sub(lambda m: self.masks[int(m[1])], text) if self.masks else text


def with_hard_breaks(source: str, translation: str) -> str:
    """Gives back the spaces that end a line in Markdown, if the two have as many lines."""
    if "  \n" not in source and "  \r\n" not in source:
        return translation
    old, new = source.split("\n"), translation.split("\n")
    if len(old) != len(new):
        return translation
    return "\n".join(
        line + spaces[0]
        if (spaces := _HARD_BREAK.search(was)) and not line.endswith(("  ", "\r"))
        else line
        for was, line in zip(old, new, strict=True)
    )


def _end_of_chunk(text: str, start: int) -> int:
    if len(text) - start <= CHUNK * 1.1:  # rather than leave a scrap
        return len(text)
    ends = (text.rfind(cut, start + CHUNK // 2, start + CHUNK) for cut in _CUTS)
    return next((end + 1 for end in ends if end > 0), start + CHUNK)


def _prose(text: str) -> Iterator[str | Chunk]:
    spans: list[str] = []

    def hide(match: re.Match[str]) -> str:
        spans.append(match[0])
        return _HOLE

    masked, hidden = _INLINE.sub(hide, text), iter(spans)

    def unhide(piece: str) -> str:
        return re.sub(_HOLE, lambda _: next(hidden), piece) if _HOLE in piece else piece

    position = 0
    while position < len(masked):
        lead = _LEAD.match(masked, position)
        start = lead.end() if lead else position
        piece = masked[start : _end_of_chunk(masked, start)].rstrip()
        if not _WORD.search(piece):
            yield unhide(masked[position : start + len(piece)])
        else:
            yield unhide(masked[position:start])
            first, *rest = piece.split(_HOLE)
            numbered = "".join([first, *(f"⟦{n}⟧{after}" for n, after in enumerate(rest))])
            yield Chunk(numbered, [next(hidden) for _ in rest])
        position = start + len(piece)


def _blocks(text: str) -> Iterator[str | Chunk]:
    position = 0
    for block in _BLOCK.finditer(f"\n{text}"):
        if block["maths"]:
            continue
        start, end = max(block.start() - 1, 0), block.end() - 1
        yield from _prose(text[position:start])
        yield text[start:end]
        position = end
    yield from _prose(text[position:])


def split_message(text: str) -> list[str | Chunk]:
    """Joined in order, with each chunk restored from its own text, the pieces are the message."""
    stretches = ([part] if part in (OPEN, CLOSE) else _blocks(part) for part in _THINK.split(text))
    return [piece for stretch in stretches for piece in stretch if piece]
