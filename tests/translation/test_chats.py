import json

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from khutwa.data_pipeline import tables
from khutwa.data_pipeline.translation.chat_source import ChatSource
from khutwa.reasoning.errors import KhutwaError


def said(*contents):
    return {"messages": [{"role": "assistant", "content": content} for content in contents]}


def test_a_row_has_its_translation_and_every_column(khutwa, server, write, tmp_path):
    english = "<think>\nAdd 12 to `x`.  \nThen stop.\n</think>\n```\nx += 12\n```\nSo $\\boxed{3}$."
    server.reply = {
        "Add 12 to ⟦0⟧.  \nThen stop.": "أضف ١٢ إلى ⟦0⟧.\nثم توقف.",
        "So ⟦0⟧.": "إذن ⟦0⟧.",
    }.get
    khutwa("chats", write([said(english) | {"source": "r1"}]), "--out", out := tmp_path / "out")
    (row,) = datasets.load_dataset(str(out), split="train", cache_dir=str(tmp_path / "cache"))
    arabic = "<think>\nأضف ١٢ إلى `x`.  \nثم توقف.\n</think>\n```\nx += 12\n```\nإذن $\\boxed{3}$."
    assert row == {
        "row_id": 0,
        "messages": said(english)["messages"],
        "ar_messages": said(arabic)["messages"],
        "source": "r1",
        "src_dataset": "source.jsonl",
        "src_config": None,
        "src_split": None,
        "src_file": "source.jsonl",
        "src_row_index": 0,
        "n_chunks": 2,
        "n_fallback_chunks": 0,
        "n_masks_lost": 0,
        "n_masks_duplicated": 0,
        "think_present": True,
        "think_closed": True,
        "qc_clean": True,
        "qc_arabic_fraction": 1.0,
        "qc_numbers_match": True,
        "qc_numbers_missing": 0,
        "qc_max_repeated_ngram": 1,
        "qc_source_repeated_ngram": 1,
        "qc_think_open_delta": 0,
        "qc_think_close_delta": 0,
        "pipeline_version": "1",
        "prompt_version": "chat-1",
        "model": "replay",
    }
    assert "| `qc_clean` | 100.00% |" in (out / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("reply", "reason", "lost", "duplicated"),
    [
        ("استعمل الآن من فضلك.", "masks", 1, 0),
        ("استعمل ⟦0⟧ الآن ⟦0⟧.", "masks", 0, 1),
        ("استعمل ⟦7⟧ الآن.", "masks", 1, 1),
        ("Use ⟦0⟧ now, please.", "not_arabic", 0, 0),
        ("استعمل ⟦0⟧" + " الآن" * 6, "repetition_loop", 0, 0),
        ("استعمل ⟦0⟧ الآن من فضلك إن استطعت أن تفعل </think>", "markup", 0, 0),
        (("استعمل ⟦0⟧ الآن", "length"), "cut_off", 0, 0),
        (500, "refused", 1, 0),
        (None, "refused", 1, 0),
    ],
)
def test_a_chunk_that_fails_twice_keeps_its_english(
    khutwa, server, write, read, tmp_path, reply, reason, lost, duplicated
):
    server.reply = lambda text: reply if "Use" in text else server.respelled(text)
    khutwa("chats", write([said("Use `x` now, please.", "Thanks.")]), "--out", tmp_path / "out")
    (row,) = read(tmp_path / "out/data")
    assert (
        row["ar_messages"] == said("Use `x` now, please.", server.respelled("Thanks."))["messages"]
    )
    assert (row["qc_clean"], row["n_fallback_chunks"]) == (False, 1)
    assert (row["n_masks_lost"], row["n_masks_duplicated"]) == (lost, duplicated)
    assert reason == "refused" or server.asked.count("Use ⟦0⟧ now, please.") == 2
    assert f"`{reason}` | 1 |" in (tmp_path / "out/README.md").read_text("utf-8")


def test_a_second_try_can_succeed_and_a_lost_number_is_labelled(
    khutwa, server, write, read, tmp_path
):
    replies = iter(["", "<think>Easy.</think>\nخذ كتابين وبعض الأقلام."])
    server.reply = lambda _: next(replies)
    khutwa("chats", write([said("Take 2 books and 5 pens.")]), "--out", tmp_path / "out")
    (row,) = read(tmp_path / "out/data")
    assert row["ar_messages"][0]["content"] == "خذ كتابين وبعض الأقلام."
    assert (row["qc_clean"], row["qc_numbers_match"], row["qc_numbers_missing"]) == (True, False, 1)


def test_no_row_or_field_is_dropped(khutwa, server, write, read, tmp_path):
    turns = [
        {"role": "assistant", "content": None, "reasoning_content": "Ask it.", "name": "a"},
        {"role": "tool", "content": "some result", "reasoning_content": None, "name": None},
    ]
    rows = [{"messages": []}, {"messages": None}, said("", "  "), {"messages": turns}]
    khutwa("chats", write(rows), "--out", tmp_path / "out")
    found = read(tmp_path / "out/data")
    assert [row["ar_messages"] for row in found[:2]] == [[], None] and found[3]["messages"] == turns
    assert [m["content"] for m in found[2]["ar_messages"]] == ["", "  "]
    assert found[3]["ar_messages"] == [
        turns[0] | {"reasoning_content": server.respelled("Ask it.")},
        turns[1],
    ]


@pytest.fixture
def folder(tmp_path):
    """Laid out as smoltalk2 is: a config, a split, and files of several row groups."""
    (folder := tmp_path / "talk" / "Mid").mkdir(parents=True)
    for name, numbers in {"r1-0": range(45), "r1-1": range(45, 70), "other-0": [99]}.items():
        table = pa.Table.from_pylist([said(f"Row {n}.") for n in numbers])
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=7)
    splits = [{"split": split, "path": f"Mid/{split}-*"} for split in ("r1", "other")]
    configs = json.dumps([{"config_name": "Mid", "data_files": splits}])
    (folder.parent / "README.md").write_text(f"---\nconfigs: {configs}\n---\n")
    return folder.parent


def test_a_dataset_folder_keeps_its_order_and_provenance(khutwa, folder, read, tmp_path):
    with pytest.raises(KhutwaError, match="one of r1, other"):
        khutwa("chats", folder, "--out", tmp_path / "out")
    khutwa("chats", folder, "--config", "Mid", "--split", "r1", "--out", tmp_path / "out")
    rows = read(tmp_path / "out/data")
    assert [(r["row_id"], r["messages"][0]["content"]) for r in rows] == [
        (n, f"Row {n}.") for n in range(70)
    ]
    where = [rows[50][f"src_{key}"] for key in ("dataset", "config", "split", "file", "row_index")]
    assert where == ["talk", "Mid", "r1", "Mid/r1-1.parquet", 5]


def test_a_hub_dataset_is_streamed_from_its_pinned_commit(monkeypatch, folder, tmp_path):
    import fsspec

    urls = [f"hf://datasets/HuggingFaceTB/smoltalk2@abc/Mid/r1-{n}.parquet" for n in "01"]
    asked, opened = [], fsspec.open

    def builder(name, config, revision):
        asked.append((config, revision))
        files = {"Llama_Nemotron_Post_Training_Dataset_reasoning_r1": urls}
        return type("Builder", (), {"config": type("Config", (), {"data_files": files})})

    monkeypatch.setattr(tables, "hub_commit", lambda _, revision: {"fc6cc21": "abc"}[revision])
    monkeypatch.setattr(datasets, "load_dataset_builder", builder)
    monkeypatch.setattr(
        fsspec, "open", lambda url, **_: opened(str(folder / url.split("@abc/")[1]))
    )
    rows, _ = ChatSource("HuggingFaceTB/smoltalk2").with_defaults().open(tmp_path / "scratch")
    assert asked == [("Mid", "abc")] and not (tmp_path / "scratch").exists()
    assert [(row.row_id, row.file) for row in rows.read({4})] == [
        (n, "Mid/r1-1.parquet") for n in range(64, 70)
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"conversations": []}, "--messages-column"),
        ({"messages": "hello"}, "Row 2 of source.jsonl: messages is not a list"),
        ({"messages": [{"from": "human", "value": "hi"}]}, "Row 2"),
        (said([{"type": "text", "text": "hi"}]), "Row 2"),
        (said("half \ud83d"), "cannot be stored"),
    ],
)
def test_a_bad_row_is_named_before_anything_is_sent(khutwa, server, write, tmp_path, row, message):
    with pytest.raises(KhutwaError, match=message):
        khutwa("chats", write([said("Fine."), row]), "--out", tmp_path / "out")
    assert not server.asked


@pytest.mark.parametrize(("spoilt", "status"), [(0, 0), (3, 1)])
def test_a_quantised_model_is_checked_against_its_parent(
    khutwa, server, conversations, capsys, spoilt, status
):
    from sacrebleu import corpus_chrf

    replies = []

    def reply(text):
        is_spoilt = len(replies) < spoilt
        replies.append("كلام آخر ⟦0⟧ لا صلة له" if is_spoilt else server.respelled(text))
        return replies[-1]

    server.reply = reply
    words = "--model", "fp8", "--parent", "bf16", "--chunks", 40, "--parallel", 1, "--json"
    assert khutwa("parity", conversations(100), *words) == status
    result = json.loads(capsys.readouterr().out)
    assert (result["chunks"], result["diverged"]) == (40, spoilt)
    assert result["chrf"] == pytest.approx(
        corpus_chrf(replies[:40], [replies[40:]]).score, abs=0.01
    )
    assert [body["model"] for body in server.bodies] == ["fp8"] * 40 + ["bf16"] * 40
