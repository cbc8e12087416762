import json
from dataclasses import replace
from random import Random

import pyarrow
import pyarrow.parquet
import pytest
from transformers import AutoTokenizer

from khutwa.data_pipeline.own_rows import read_own_rows
from khutwa.data_pipeline.readers import USUAL
from khutwa.data_pipeline.variation.word_noise import WordNoise
from khutwa.model.location import SHIPPED
from khutwa.reasoning.errors import KhutwaError
from khutwa.train.loop import train
from khutwa.train.own_data import OwnData, prepare
from khutwa.train.recipe import load_recipe
from khutwa.train.samples import IGNORED, Encoder

CHAT = [
    {"role": "system", "content": "أجب بإيجاز."},
    {"role": "user", "content": "كم <think> ساقًا للقطة؟"},
    {"role": "assistant", "content": "<think>\nنعد\n</think>\nأربع"},
    {"role": "user", "content": "وللطائر؟"},
    {"role": "assistant", "content": "ساقان"},
]


@pytest.fixture
def encoder(solver):
    return Encoder(solver.tokenizer, load_recipe("finetune"), 512, WordNoise({}, []))


def prepared(encoder, tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    recipe = replace(encoder.recipe, data=[str(tmp_path / name)])
    prepare(recipe, encoder, tmp_path / "data", print)
    lines = (tmp_path / "data/left_out.jsonl").read_text("utf-8").splitlines()
    left_out = {entry["row"]: entry["reason"] for entry in map(json.loads, lines)}
    return OwnData(tmp_path / "data", reword=False), left_out


def test_a_conversation_is_encoded_as_the_chat_template_writes_it(encoder, tmp_path):
    rows = [{"messages": [{"role": "user", "content": "Hi"}], "ar_messages": CHAT}]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path := tmp_path / "a.parquet")
    (row,) = read_own_rows(str(path), USUAL)[1]
    sample = encoder.encode(row.examples[0], Random(0))
    stock = AutoTokenizer.from_pretrained(SHIPPED).apply_chat_template(CHAT)["input_ids"]
    assert [*sample.ids, sample.targets[-1]] == stock
    learnt = encoder.tokenizer.decode([target for target in sample.targets if target != IGNORED])
    assert learnt == CHAT[2]["content"] + CHAT[4]["content"]


def test_each_row_left_out_is_listed_with_its_reason(encoder, tmp_path):
    long = [CHAT[1], {"role": "assistant", "content": "1" * 600}]
    lines = (json.dumps({"messages": each}) for each in (CHAT, long, CHAT[:2], "hello", [{"a": 1}]))
    own, left_out = prepared(encoder, tmp_path, "a.jsonl", "\n".join(lines))
    assert left_out == {
        2: "over the context of 512 tokens",
        3: "no assistant turn",
        4: "unreadable conversation",
        5: "unreadable conversation",
    }
    assert "1 of 5 rows are sound" in own.facts["summaries"][0]


def test_a_long_text_is_trained_on_whole_in_pieces(encoder, tmp_path):
    words = [f"كلمة{number}" for number in range(400)]
    own, left_out = prepared(encoder, tmp_path, "a.txt", " ".join(words))
    pieces = {own.draw(Random(seed)).turns[0].content for seed in range(200)}
    assert not left_out and sorted(" ".join(pieces).split()) == sorted(words)


def test_a_row_with_only_an_answer_gets_sampled_steps_or_is_reported(encoder, tmp_path):
    story = "مع سلمى 45 ريالًا، اشترت كتابًا بـ 18 ريالًا. كم ريالًا بقي معها؟"
    own, left_out = prepared(
        encoder, tmp_path, "a.csv", f"question;answer\n{story};27\n{story};4001"
    )
    assert left_out == {3: "no sampled solution reaches the answer"}
    assert "45 - 18 = 27" in (tmp_path / "data/rows").read_text("utf-8")
    assert " - " in own.draw(Random(0)).thinking


def test_rows_grow_to_hold_the_longest_example(toy_recipe, tmp_path, capsys):
    long = [CHAT[1], {"role": "assistant", "content": "1" * 150}]
    (tmp_path / "a.jsonl").write_text(json.dumps({"messages": long}))
    only = dict.fromkeys(("builtin_weight", "composer_weight", "declines_weight"), 0)
    flags = only | {"arithmetic_weight": 0, "data": [str(tmp_path / "a.jsonl")], "row_tokens": 64}
    train(load_recipe(str(toy_recipe), flags), tmp_path / "run", max_steps=2)
    said = capsys.readouterr().out
    assert "Rows of 256 tokens" in said and "left out" not in said


def test_a_sheet_with_no_usable_row_can_be_mended_and_run_again(toy_recipe, tmp_path):
    (sheet := tmp_path / "a.csv").write_text("question,equation\nكم؟,1+\n", "utf-8")
    recipe = load_recipe(str(toy_recipe), {"data": [str(sheet)]})
    with pytest.raises(KhutwaError, match="row 2: unreadable equation"):
        train(recipe, tmp_path / "run")
    sheet.write_text("question,equation\nكم؟,1+2\n", "utf-8")
    train(recipe, tmp_path / "run", max_steps=1)
    assert (tmp_path / "run/model/config.json").is_file()
