"""How many real translations of GSM8K the checks reject, and how many planted faults they catch.

Run as `python benchmarks/translation_checks.py`, with `KHUTWA_DATA` holding `arabic-gsm8k`. A fault
of each kind is planted in each translation that passes. `ratio` is the rows that comparing digits
rejects over those that we do, on the first set.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any

from khutwa.data_pipeline.sources import load_source
from khutwa.data_pipeline.translation.segment_checks import translation_fault

DIGITS = re.compile(r"\d+(?:[.,٫٬]\d+)*")


def planted(english: str, arabic: str, rng: Random) -> Iterator[tuple[str, str]]:
    if numbers := [*DIGITS.finditer(arabic)]:
        number = rng.choice(numbers)
        before, after = arabic[: number.start()], arabic[number.end() :]
        yield "dropped", before + after
        first = str((int(number[0][0]) + rng.randint(0, 7)) % 9 + 1)  # any other digit
        yield "changed", before + first + number[0][1:] + after
    words = arabic.split(" ")
    place = rng.randrange(1, len(words))

    def inserting(*added: str) -> str:
        return " ".join([*words[:place], *added, *words[place:]])

    yield "invented", inserting(str(rng.randint(1, rng.choice((12, 100, 1000)))))
    yield "loop", inserting(*words[max(0, place - rng.randint(1, 8)) : place] * rng.randint(2, 12))
    left = re.findall(r"\b[a-z]{3,}\b", english)
    start = rng.randrange(len(left))
    yield "residue", inserting(*left[start : start + rng.randint(1, 6)])


def questions(name: str) -> list[str]:
    return [row.problem.question for row in load_source(name, need_steps=False).rows]


def digits(text: str) -> Counter[int]:
    return Counter(map(int, re.findall(r"\d+", text)))


def score(name: str) -> dict[str, Any]:
    pairs = [*zip(questions("gsm8k-test"), questions(name), strict=True)]
    rejected = [row for row, pair in enumerate(pairs) if translation_fault(*pair, True)]
    tried: Counter[str] = Counter()
    caught: Counter[str] = Counter()
    for row, (english, arabic) in enumerate(pairs):
        for kind, faulty in () if row in rejected else planted(english, arabic, Random(row)):
            tried[kind] += 1
            caught[kind] += bool(translation_fault(english, faulty, True))
    by_digits = sum(digits(english) != digits(arabic) for english, arabic in pairs)
    print(f"{name}: of {len(pairs)} rows we reject {len(rejected)}, and digits alone {by_digits}")
    for kind in tried:
        print(f"{kind:>10}: {caught[kind]} of {tried[kind]} caught")
    share = round(caught.total() / tried.total(), 4)
    return {"rows": len(pairs), "rejected_rows": rejected, "by_digits": by_digits, "caught": share}


def main() -> None:
    scores = {name: score(name) for name in sys.argv[1:] or ("arabic-gsm8k", "agsm8k")}
    first = next(iter(scores.values()))
    print(
        json.dumps({"ratio": round(first["by_digits"] / len(first["rejected_rows"]), 1), **scores})
    )


if __name__ == "__main__":
    main()
