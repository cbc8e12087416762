"""An expression or an equation as people type it: in symbols, in words, or in both."""

import re
import tomllib
from pathlib import Path
from random import Random
from typing import Any

from khutwa.reasoning.arithmetic import Expression, Operation, evaluate, leaves, write
from khutwa.reasoning.number_words import spell
from khutwa.reasoning.numbers import Number

_TEXT: dict[str, Any] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_SIGN = re.compile(" ([-+×÷]) ")
_FRACTION = re.compile(r"[0-9]+/[0-9]+")
_NEGATIVE = re.compile(r"\((-[0-9.]+)\)")
_PRODUCT = re.compile(r"(?<![×÷] )(?<![0-9./(-])[0-9.]+ × [0-9.]+(?![0-9./]| [×÷]|\))")


def _named(expression: Expression, unknown: Number, name: str) -> Expression:
    if isinstance(expression, Number):
        return expression._replace(text=name) if expression == unknown else expression
    parts = tuple(_named(part, unknown, name) for part in expression.operands)
    return Operation(expression.symbol, parts)


def _phrase(operation: Operation, table: str, rng: Random) -> str:
    """`مجموع 3 و 4` (the sum of 3 and 4), with any inner operation as a phrase of its own."""
    a, b = (  # a comma closes an inner phrase
        part.text if isinstance(part, Number) else _phrase(part, "phrases", rng) + "،"
        for part in operation.operands
    )
    options = _TEXT[table][operation.symbol]
    factor = operation.operands[1]
    if operation.symbol == "×" and isinstance(factor, Number) and factor.text[0].isdigit():
        kind = "part" if factor.value < 1 else "double" if factor.value == 2 else "multiple"
        options = options if factor.value > 10 or table == "sentences" else [*options, *_TEXT[kind]]
    return re.sub("،(?=$|[.؟])", "", rng.choice(options).format(a=a, b=b))


def _can_be_phrased(operation: Operation) -> bool:
    """Phrases nested any deeper could be read in two ways."""
    inner = (part for part in operation.operands if isinstance(part, Operation))
    plain = all(isinstance(each, Number) for part in inner for each in part.operands)
    return plain and all(leaf.value >= 0 for leaf in leaves(operation))


def _in_line(operation: Operation, rng: Random) -> str:
    """Left to right, with signs or with the words that stand for them."""
    text = write(operation)
    if rng.random() < 0.2 and "(" not in text and not text.startswith("-"):
        return _SIGN.sub(lambda sign: f" {rng.choice(_TEXT['words'][sign[1]])} ", text)
    if rng.random() < 0.15 and len(_SIGN.findall(text)) > 1:
        text = _PRODUCT.sub(r"(\g<0>)", text)
    if rng.random() < 0.5:
        text = _NEGATIVE.sub(r"\1", text)
    space, signs = rng.choice(("", " ")), {s: rng.choice(t) for s, t in _TEXT["symbols"].items()}
    text = _FRACTION.sub(rng.choice((r"(\g<0>)", r"( \g<0> )")), text)
    return _SIGN.sub(lambda sign: space + signs[sign[1]] + space, text)


def _oblique(words: str) -> str:
    """As after a preposition or a noun: `اثنان وخمسون` (fifty-two) gives `اثنين وخمسين`."""
    return re.sub(r"(?:ون|ان)\b", "ين", re.sub(r"(اثن|مئت)ا\b", r"\1ي", words))


def question(operation: Operation, rng: Random) -> str:
    style = rng.random() if _can_be_phrased(operation) else 1
    if style < 0.15 and operation.symbol == "-" and evaluate(operation) < 0:
        style = 1  # a difference, in words, has no sign
    if style < 0.15:
        text = _phrase(operation, "sentences", rng)
    else:
        inner = _phrase(operation, "links", rng) if style < 0.35 else _in_line(operation, rng)
        text = rng.choice(_TEXT["frames"]).format(e=inner)
    inflect = str if text[0].isdigit() else _oblique
    if style < 0.35 and rng.random() < 0.15 and "." not in text and "/" not in text:
        text = re.sub(r"\b[0-9]{1,6}\b", lambda number: inflect(spell(int(number[0]))), text)
        return text.replace(" و ", " و")
    return text


def equation(side: Expression, unknown: Number, result: Expression, rng: Random) -> str:
    assert isinstance(side, Operation)
    inner = (part for part in side.operands if isinstance(part, Operation))
    # "The difference between 9 and a number" does not say which is larger.
    worded = rng.random() < 0.6 and not any(
        p.symbol == "-" and unknown in p.operands for p in inner
    )
    name = rng.choice(_TEXT["unknown_words" if worded else "unknown_letters"])
    named = _named(side, unknown, name)
    assert isinstance(named, Operation)
    left = _phrase(named, "links", rng) if worded else _in_line(named, rng).replace("x", "*")
    left = re.sub(rf"^({name} م\w+)ا\b", r"\1", left)  # after an indefinite noun it is an adjective
    frames = _TEXT["riddles" if worded else "equations"]
    return str(rng.choice(frames).format(e=left, r=write(result), x=name.split()[0]))
