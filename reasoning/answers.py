"""The final answer in any model's words, and whether it equals a gold answer."""

import re

from khutwa.reasoning.arabic import WORDS, normalize
from khutwa.reasoning.numbers import NUMBER, parse_number, same_answer, without_latex, written

_MARK = re.compile(rf"\\boxed|####|(?i:{'|'.join(WORDS['answer_marks'])})")
# A minus is a sign unless something stands right before it, as in 3-5 or COVID-19.
_VALUE = re.compile(rf"(?:(?<![\w)])-\$?)?(?:[0-9]+ (?=[0-9]+/))?{NUMBER}(?: ?%)?")


def final_answer(text: str) -> str | None:
    """In digits, with its % if any: `فالناتج ١٢٫٥٪` (so it is 12.5%) gives `12.5%`.

    It is the text's only number; else the first after the last mark, such as `####`, or the result
    of a calculation there; else the last.
    """
    text = without_latex(normalize(text))
    if parse_number(text) is None:
        tails = [text[mark.end() :].lstrip().partition("\n")[0] for mark in _MARK.finditer(text)]
        marked = (_VALUE.search(tail.rpartition("=")[2]) for tail in reversed(tails))
        match = next(filter(None, marked), None)
        text = match[0] if match else "".join(_VALUE.findall(text)[-1:])
    if (value := parse_number(text)) is None:
        return None
    return written(value, bool(re.search("[0-9]/[0-9]", text))).text + "%" * ("%" in text)


def is_correct(predicted: str | None, gold: str) -> bool | None:
    """None if the gold is unreadable. Where just one has a %, 25% equals both 25 and 0.25."""
    if (wanted := parse_number(gold)) is None:
        return None
    if predicted is None or (given := parse_number(predicted)) is None:
        return False
    scale = ("%" in predicted) - ("%" in normalize(gold))
    hundredths = (given / 100, wanted) if scale > 0 else (given, wanted / 100)
    return same_answer(given, wanted) or (scale != 0 and same_answer(*hundredths))
