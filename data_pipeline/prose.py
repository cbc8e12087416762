"""Prose solutions in GSM8K's style, tidied so that the step parser finds their calculations."""

import re

from khutwa.reasoning.arabic import normalize

MARK = "###"  # GSM8K has four; translations sometimes lose one
_NOISE = re.compile(r"<<[^<>\n]*>>|\$")
_UNIT = r"(?: +[ء-ي]+(?:/[ء-ي]+)?){1,4}"
_TERM = rf"[( ]*[0-9.][0-9.,]*%?(?:{_UNIT})?[ )]*+"
_WITH_UNITS = re.compile(rf"(?<![0-9.,]){_TERM}(?:[-+*/×÷x]{_TERM})++=")


def split_solution(text: str) -> tuple[str, str]:
    """The working and the final answer of a solution that ends with `#### answer`."""
    working, _, answer = text.replace("\\n", "\n").rpartition(MARK)
    return working.rstrip("#").strip(), answer.strip()


def tidy(thinking: str) -> str:
    """`٢ * ١٥٠ ثانية = <<٢*١٥٠=٣٠٠>>٣٠٠` (2 × 150 seconds) gives `2 * 150 = 300`."""
    text = re.sub(" +", " ", _NOISE.sub("", normalize(thinking)))
    return _WITH_UNITS.sub(lambda match: re.sub(_UNIT, "", match[0]).replace("x", "×"), text)
