"""Exact numbers in digits: finding, reading, writing and comparing them."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from khutwa.reasoning.arabic import WORDS, normalize
from khutwa.reasoning.number_words import read_spelled

MAX_DIGITS = 40

# 8,000 or 3/4 or 2.5 or .5, unsigned, in normalised text.
NUMBER = (
    r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]+)?"
    r"|(?<!/)[0-9]+/0*[1-9][0-9]*+(?!\.[0-9])"
    r"|[0-9]+(?:\.[0-9]+)?"
    r"|(?<![\w.])\.[0-9]+)"
)
NUMBERS = re.compile(NUMBER)
_DOUBTFUL = re.compile(r"^\([0-9.,]+\)$|[0-9]-$|^#[A-Z]")  # (7) and 7- may mean -7; #DIV/0!
_LATEX_FRACTION = re.compile(r"([0-9]?)\\[dt]?frac\{([0-9]+)\}\{([0-9]+)\}")
_LATEX_SPACE = re.compile(r"\{(,)\}|\\[,!]")
_SCALES = "|".join(WORDS["scales"].split())
_ALONE = re.compile(
    rf"[^0-9]*?(-?) ?\$? ?(?:([0-9]+) +(?=[0-9]+/))?((?>{NUMBER}))(?! ?(?:{_SCALES}))[^0-9]*"
)


class Number(NamedTuple):
    """A value with its spelling, so that 2/8 is copied as 2/8."""

    value: Fraction
    text: str

    @property
    def is_fraction(self) -> bool:
        return "/" in self.text


@lru_cache(maxsize=1 << 16)
def literal(text: str) -> Number:
    """Reads one match of `NUMBER`, which may have a sign."""
    if len(text) > MAX_DIGITS:
        raise ValueError(f"a number has over {MAX_DIGITS} digits")
    value = Fraction(text.replace(",", ""))
    return Number(value, text) if "/" in text else written(value)


def without_latex(text: str) -> str:
    r"""`\frac{1}{2}` gives `1/2`, and `8{,}000` gives `8,000`."""
    text = _LATEX_FRACTION.sub(lambda m: f"{m[1] + ' ' * bool(m[1])}{m[2]}/{m[3]}", text)
    return _LATEX_SPACE.sub(r"\1", text)


def parse_number(text: str) -> Fraction | None:
    """The one number in a text, or None: `١٬٢٥٠ ريالًا` (1,250 riyals) gives 1250."""
    if _DOUBTFUL.search(text := without_latex(normalize(text)).strip()):
        return None
    match = _ALONE.fullmatch(text)
    if not match:
        return read_spelled(text)
    if len(match[2] or "") + len(match[3]) > MAX_DIGITS:
        return None
    value = int(match[2] or 0) + literal(match[3]).value
    return -value if match[1] else value


@lru_cache(maxsize=1 << 12)
def _places(denominator: int) -> int | None:
    return next((n for n in range(denominator.bit_length()) if 10**n % denominator == 0), None)


def decimal_places(value: Fraction) -> int | None:
    """How many decimals write the value exactly; None if they never end."""
    return _places(value.denominator)


def written(value: Fraction, as_fraction: bool = False) -> Number:
    """Spells a value as a decimal if that ends, else as a fraction."""
    places = decimal_places(value)
    if not places or as_fraction:
        return Number(value, str(value))
    digits = str(abs(value.numerator) * 10**places // value.denominator).zfill(places + 1)
    sign = "-" if value.numerator < 0 else ""
    return Number(value, f"{sign}{digits[:-places]}.{digits[-places:]}")


def rounding_places(value: Fraction) -> int:
    """Three decimals, or as many as keep three significant digits."""
    places = 3
    while 0 < abs(value.numerator) * 10**places < 100 * value.denominator:
        places += 1
    return places


def rounded(value: Fraction, places: int | None = None) -> Number:
    """Rounds half away from zero, as schoolbooks do."""
    scale = 10 ** (rounding_places(value) if places is None else places)
    size = Fraction((2 * abs(value) * scale + 1) // 2, scale)
    return written(-size if value < 0 else size)


def same_answer(given: Fraction | None, gold: Fraction) -> bool:
    """Equal to the gold or, where that is not whole, within both 0.005 and 1% of it."""
    if given is None or gold.denominator == 1:
        return given == gold
    return abs(given - gold) <= min(Fraction(1, 200), abs(gold) / 100)
