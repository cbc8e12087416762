import json
import sys
from types import SimpleNamespace

import datasets
import pytest

from khutwa.cli.translate import app
from khutwa.data_pipeline.sources import load_source
from khutwa.reasoning.errors import KhutwaError


def problem(n):
    question = f"Tom has {n + 10} pens and buys 4 more. How many now?"
    return {"question": question, "thinking": f"He has {n + 10} + 4 = {n + 14}.", "answer": n + 14}


def test_real_translations_are_replayed_with_faults_and_the_output_trains(
    khutwa, server, shared, write, read, tmp_path, toy_recipe
):
    from khutwa.train.data import load_data
    from khutwa.train.recipe import load_recipe

    lines = (shared / "gsm8k-ar/train.jsonl").read_text("utf-8").split("\n")
    arabic = [*map(json.loads, lines[:200])]
    replies = {row["question_en"]: row["question"] for row in arabic}
    # The shared solutions were rewritten, so only the questions can be replayed.
    rows = [
        {
            "question": r["question_en"],
            "thinking": f"So {r['answer']} + 0 = {r['answer']}",
            "answer": r["answer"],
        }
        for r in arabic
    ]
    first, second, third, fourth = [*replies][:4]
    replies |= {first: (replies[first], "length"), second: second, third: 400, fourth: ""}
    server.reply = lambda text: replies.get(text, server.respelled(text))
    khutwa("gsm8k", write(rows), "--out", out := tmp_path / "out")
    kept, rejected = read(out / "data"), read(out / "rejected")
    assert [row["reason"] for row in rejected[:4]] == ["cut_off", "not_arabic", "refused", "empty"]
    assert (
        sorted(row["source_index"] for row in kept + rejected) == [*range(200)] and len(kept) > 180
    )
    assert all(row["question"] == replies[row["question_en"]] for row in kept)
    recipe = load_recipe(str(toy_recipe), {"gsm8k": str(out)})
    assert f"{len(kept)} of {len(kept)} rows are sound" in load_data(recipe, print).summaries[0]


def test_the_three_layouts_give_the_same_requests_and_rows(khutwa, server, write, read, tmp_path):
    question, thinking = "Tom has 3 pens and buys 4. How many?", "He has 3+4=7 pens."
    tags = f"<question>{question}</question>\n<thinking> {thinking}</thinking> <answer>7</answer>"
    layouts = [
        {"question": question, "thinking": thinking, "answer": "7"},
        {"question": question, "answer": "He has 3+4=<<3+4=7>>7 pens.\n#### 7"},
        {"text": tags},
    ]
    arabic = [server.respelled(text) for text in (question, thinking)]
    for number, row in enumerate(layouts):
        server.bodies.clear()
        khutwa("gsm8k", write([row]), "--out", out := tmp_path / str(number))
        assert {(body["prompt"], body["temperature"], body["model"]) for body in server.bodies} == {
            (f"Translate the following English sentence into Arabic:\n{text} <ar>", 0, "replay")
            for text in (question, thinking)
        }
        assert read(out / "data") == [
            {
                "text": "<question>{}</question> <thinking>{}</thinking> <answer>7</answer>".format(
                    *arabic
                ),
                "question": arabic[0],
                "thinking": arabic[1],
                "answer": "7",
                "question_en": question,
                "thinking_en": thinking,
                "source_index": 0,
            }
        ]


def test_datasets_loads_kept_and_rejected_rows_and_the_card_counts_them(
    khutwa, server, write, tmp_path
):
    rows = [
        *map(problem, range(40)),
        problem(1) | {"answer": 99},
        {"question": "No working?", "answer": 1},
    ]
    khutwa("gsm8k", write(rows), "--out", out := tmp_path / "out")
    cache = str(tmp_path / "cache")
    assert datasets.load_dataset(str(out), split="train", cache_dir=cache)["source_index"][:] == [
        *range(40)
    ]
    rejected = datasets.load_dataset(str(out), "rejected", split="train", cache_dir=cache)
    assert rejected["reason"][:] == ["source_wrong_answer", "unreadable_row"]
    assert len(server.asked) == 80  # a faulty source is not sent
    card = (out / "README.md").read_text("utf-8")
    assert "| Kept: 100.00% of those | 40 |" in card and "`unreadable_row` | 1 |" in card
    assert str(tmp_path) not in card + (out / "job.json").read_text("utf-8")
    (out / "README.md").unlink()
    khutwa("gsm8k", tmp_path / "source.jsonl", "--out", out)
    assert len(load_source(out).problems) == 40


def test_a_sample_holds_every_pattern(khutwa, write, read, tmp_path):
    rare = problem(0) | {"question": "Tom has 10 cats and finds 4. How many?"}
    khutwa(
        "gsm8k", write([*map(problem, range(300)), rare]), "--out", tmp_path / "out", "--sample", 20
    )
    kept = [row["source_index"] for row in read(tmp_path / "out/data")]
    assert len(kept) == 20 and kept == sorted(kept) and kept[-1] == 300


def test_gsm8k_means_its_training_split(khutwa, shared, read, tmp_path, monkeypatch):
    monkeypatch.setenv("KHUTWA_DATA", str(shared))
    khutwa("gsm8k", "openai/gsm8k", "--out", out := tmp_path / "out", "--sample", 10)
    source = (shared / "gsm8k/train.jsonl").read_text("utf-8").split("\n")
    rows = read(out / "data") + read(out / "rejected")
    assert len(rows) == 10
    assert all(
        json.loads(source[r["source_index"]])["question"].strip() == r["question_en"] for r in rows
    )


@pytest.mark.parametrize(
    ("listed", "key", "label"),
    [
        ("ByteDance-Seed/Seed-X-Instruct-7B", "prompt", "ByteDance-Seed/Seed-X-Instruct-7B"),
        ("/home/me/SmolLM2-135M-Instruct.gguf", "messages", "SmolLM2-135M-Instruct.gguf"),
    ],
)
def test_the_listed_model_decides_the_prompt(khutwa, server, write, tmp_path, listed, key, label):
    server.model = listed
    khutwa("gsm8k", write([problem(0)]), "--out", tmp_path / "out")
    assert key in server.bodies[0] and server.bodies[0]["model"] == listed
    assert json.loads((tmp_path / "out/job.json").read_text())["model"] == label


def test_vllm_gets_plain_prompts_in_batches(server, write, read, tmp_path, monkeypatch):
    made = []

    def generate(prompts, settings, use_tqdm):
        assert {type(p) for p in prompts} == {str} and {s["temperature"] for s in settings} == {0}
        for prompt in prompts:
            text, cut = server.respelled(prompt.partition("\n")[2][:-5]), " 11 " in prompt
            output = SimpleNamespace(
                text=text, cumulative_logprob=0, finish_reason="length" if cut else "stop"
            )
            yield SimpleNamespace(outputs=[output])

    def llm(**options):
        made.append(options)
        return SimpleNamespace(generate=generate)

    monkeypatch.setitem(
        sys.modules, "vllm", SimpleNamespace(SamplingParams=dict, LLM=llm, __spec__=True)
    )
    monkeypatch.setenv("VLLM_NO_USAGE_STATS", "1")
    app(
        ["gsm8k", str(write(map(problem, range(50)))), "--out", str(tmp_path / "o")],
        standalone_mode=False,
    )
    assert made == [{"model": "ByteDance-Seed/Seed-X-PPO-7B", "max_model_len": 2048}]
    assert len(read(tmp_path / "o/data")) == 49
    assert [row["reason"] for row in read(tmp_path / "o/rejected")] == ["cut_off"]


def test_a_missing_column_is_named_and_the_mended_command_works(khutwa, write, tmp_path):
    source = write(
        [{"q": "Tom has 3 and gets 4. How many?", "thinking": "So 3 + 4 = 7", "answer": 7}]
    )
    with pytest.raises(KhutwaError, match="no column 'question'"):
        khutwa("gsm8k", source, "--out", tmp_path / "out")
    khutwa("gsm8k", source, "--out", tmp_path / "out", "--question-column", "q")
    assert len(load_source(tmp_path / "out").rows) == 1
