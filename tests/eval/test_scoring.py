import json

import pytest

from khutwa.data_pipeline.readers import read_problems
from khutwa.eval.scoring import evaluate, wilson_interval


def test_the_interval_is_wilsons():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998


def test_every_row_is_reported_in_order_and_only_readable_golds_are_scored(tmp_path):
    rows = [("احسب مجموع 12 و 15", "٢٧٫٠٠"), ("3+4", "8"), ("2+2", "لا أدري"), ("1" * 3000, "1")]
    path = tmp_path / "set.csv"
    path.write_text("\n".join(["question,answer", *map(",".join, rows)]), "utf-8")
    results = evaluate(read_problems(path, need_steps=False), None, tmp_path / "out", False, 1)
    assert (results.n, results.accuracy, results.refused) == (3, 1 / 3, 1)
    assert results.left_out == {"unreadable answer": 1}
    lines = (tmp_path / "out" / "samples.jsonl").read_text("utf-8").splitlines()
    samples = [(s["question"], s["predicted"], s["correct"]) for s in map(json.loads, lines)]
    expected = [("27", True), ("7", False), ("4", None), (None, False)]
    assert samples == [(row[0], *outcome) for row, outcome in zip(rows, expected, strict=True)]
