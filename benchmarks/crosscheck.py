"""Khutwa's scoring beside math-verify's and lm-evaluation-harness's, with each disagreement.

Run as `python benchmarks/crosscheck.py [SET]`. The harness generates for itself, from the shipped
weights, and scores as its `gsm8k` task does with `flexible-extract`. `ratio` is the share of the
set's rows on which all three agree.
"""

import json
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import lm_eval
import math_verify
import yaml

from khutwa.data_pipeline.sources import load_source
from khutwa.eval.scoring import Sample, score
from khutwa.model.export import export_hf
from khutwa.model.solver import Solver
from khutwa.reasoning.answers import final_answer, is_correct
from khutwa.reasoning.errors import short_errors
from khutwa.reasoning.reply import read_reply

CASES = Path(__file__).parent.parent / "tests/reasoning/answer_cases.toml"
MAX_TOKENS = 512


def verified(text: str, gold: str) -> bool:
    return bool(math_verify.verify(math_verify.parse(gold), math_verify.parse(text)))


def harness(samples: list[Sample]) -> list[dict[str, Any]]:
    tasks = Path(lm_eval.__file__).with_name("tasks")
    gsm8k = yaml.safe_load((tasks / "gsm8k/gsm8k.yaml").read_text())
    with tempfile.TemporaryDirectory() as folder:
        rows = (json.dumps({"question": each.question, "gold": each.gold}) for each in samples)
        (file := Path(folder, "rows.jsonl")).write_text("\n".join(rows))
        task = {
            "task": "khutwa",
            "dataset_path": "json",
            "dataset_kwargs": {"data_files": {"test": str(file)}, "cache_dir": folder},
            "test_split": "test",
            "output_type": "generate_until",
            "doc_to_text": "question",
            "doc_to_target": "gold",
            "generation_kwargs": {"until": ["<eos>"], "max_gen_toks": MAX_TOKENS},
            "metric_list": gsm8k["metric_list"],
            "filter_list": [f for f in gsm8k["filter_list"] if f["name"] == "flexible-extract"],
        }
        export_hf(None, stock := Path(folder, "model"))
        model = {"pretrained": str(stock), "dtype": "float32"}
        done = lm_eval.simple_evaluate(
            "hf", model, [task], batch_size=16, device="cpu", apply_chat_template=True
        )
    return sorted(done["samples"]["khutwa"], key=lambda row: row["doc_id"])


def main(source: str = "arabic-mwps") -> None:
    cases = tomllib.loads(CASES.read_text("utf-8"))["cases"]
    print(f"Of {len(cases)} written cases, math-verify differs on these (ours, gold, text):")
    for text, gold, _ in cases:
        if (ours := is_correct(final_answer(text), gold)) != verified(text, gold):
            print(f"  {ours!s:<6}{gold:<8}{text!r}")
    solver = Solver.load(engine="transformers")
    problems = load_source(source, need_steps=False).problems
    samples = score(Solver(solver.engine, solver.tokenizer, solver.context, MAX_TOKENS), problems)
    print(f"On {len(samples):,} rows of {source} (ours, math-verify, harness; gold; read by each):")
    verdicts = []
    for sample, row in zip(samples, harness(samples), strict=True):
        conclusion = read_reply(sample.reply).conclusion
        three = sample.correct, verified(conclusion, sample.gold), bool(row["exact_match"])
        verdicts.append(three)
        if len(set(three)) > 1:
            print(f"  {three}; {sample.gold}; {sample.predicted}, {row['filtered_resps'][0]}")
    print("Accuracy:", *(f"{sum(side) / len(side):.1%}" for side in zip(*verdicts, strict=True)))
    agreed = sum(len(set(three)) == 1 for three in verdicts)
    print(json.dumps({"ratio": round(agreed / len(verdicts), 3)}))


if __name__ == "__main__":
    with short_errors():
        main(*sys.argv[1:])
