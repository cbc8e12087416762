import json
from collections import Counter

import pytest

from khutwa.data_pipeline.scratchpad_audit import Entry, audit, parse_prompt, verify_row
from khutwa.data_pipeline.scratchpad_corpus import ROWS, build_row, sample_questions, write_corpus
from khutwa.data_pipeline.scratchpad_scenarios import quotas


def row(prompt):
    return build_row(parse_prompt(prompt), "train")


@pytest.mark.parametrize(
    ("example", "natural"),
    [
        ("457+386=<add><pos><state>754683<step>76031<step>58141<step>43180<ans>3480", "843"),
        ("312-748=<sub><neg><state>847213<step>82060<step>41030<step>73040<ans>6340", "-436"),
        ("213*145=<mul><pos><state>312541<step>3515015<col>501 … <col>300<ans>588030", "30885"),
        (
            "842/37=<div><pos><state>842037<step>00080008<qmul>00000<rem>008"
            "<step>00840084<qmul>20074<rem>010 … <ans>022.757",
            "22.757",
        ),
        ("12/0=<div><pos><state>012000<ans><nan>", "NaN"),
    ],
)
def test_published_examples(example, natural):
    built = row(example[: example.index("=") + 1])
    start, elided, end = example.partition(" … ")
    assert built["text"].startswith(start) and built["text"].endswith(end)
    assert elided or built["text"] == example
    assert built["natural_answer"] == natural


@pytest.mark.parametrize(
    "field",
    ["text", "operation", "result_sign", "state", "internal_answer", "natural_answer", "scenario"],
)
def test_verification_catches_a_changed_field(field):
    built = row("842/-37=")
    verify_row(built)
    with pytest.raises(ValueError, match="fails the check"):
        verify_row(built | {field: built[field] + "1"})


def test_verification_catches_a_wrong_step():
    built = row("457+386=")
    built["steps"][1]["output_digit"] = 5
    with pytest.raises(ValueError, match="arithmetic"):
        verify_row(built)


@pytest.mark.parametrize(
    ("other", "overlaps"),
    [("12*34=", [1, 1, 1, 1]), ("-12*-34=", [0, 1, 1, 1]), ("-12*34=", [0, 0, 1, 1]),
     ("34*12=", [0, 0, 0, 1]), ("12+34=", [0, 0, 0, 0])],
)  # fmt: skip
def test_the_audit_finds_each_kind_of_leak(other, overlaps):
    splits = {
        p + s: [Entry(p, row(p)["text"][len(p) :], 0)]
        for s, p in zip("ab", ("12*34=", other), strict=True)
    }
    assert list(audit(splits)["overlaps"].values()) == overlaps


def test_the_whole_corpus_meets_its_specification(tmp_path):
    report = write_corpus(tmp_path / "corpus")
    assert report == {
        "rows": {"train": 100_000, "val": 4000, "test": 4000},
        "operations": {"*": 32_000, "/": 32_000, "+": 22_000, "-": 22_000},
        "unique_prompts": 108_000,
        "max_tokens": 162,
        "overlaps": {"prompt": 0, "trace": 0, "sign_equivalent": 0, "commutative": 0},
    }
    for split, questions in dict(sample_questions()).items():
        with (tmp_path / "corpus" / f"{split}.jsonl").open() as file:
            rows = [(r["prompt"], r["operation"], r["scenario"]) for r in map(json.loads, file)]
        assert [prompt for prompt, *_ in rows] == [question.prompt for question in questions]
        for operator, count in ROWS[split].items():
            assert Counter(name for _, op, name in rows if op == operator) == quotas(
                operator, count
            )
