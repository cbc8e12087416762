import json
import sys

import pytest

from khutwa.cli.main import main


def test_from_nothing_to_a_scored_checkpoint(run, root, toy_recipe, tmp_path):
    problems, out, scores = tmp_path / "problems.jsonl", tmp_path / "run", tmp_path / "scores"
    run("khutwa", "data", "problems", "--count", 10, "--seed", 3, "--out", problems)
    assert "10 of 10 rows are sound" in run("khutwa", "data", "check", problems).stdout
    flags = ["--recipe", toy_recipe, "--out", out, "--data", problems, "--wandb", "offline"]
    assert (
        "validation problems right"
        in run("accelerate", "launch", root / "train/sft.py", *flags).stdout
    )
    assert any((out / "wandb").glob("offline-run-*"))
    done = run("khutwa", "eval", problems, "--model", out / "model", "--out", scores, "--json")
    results = json.loads(done.stdout)
    samples = [
        json.loads(line) for line in (scores / "samples.jsonl").read_text("utf-8").splitlines()
    ]
    assert results["n"] == len(samples) == 10
    assert results["accuracy"] == sum(sample["correct"] for sample in samples) / 10


def imports(done):
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_no_torch(run):
    loaded = imports(run("khutwa", "--help", PYTHONPROFILEIMPORTTIME="1"))
    assert "typer" in loaded and "torch" not in loaded


def test_training_imports_nothing_that_it_does_not_use(run, toy_recipe, tmp_path):
    done = run(
        "khutwa", "train", "--recipe", toy_recipe, "--out", tmp_path, PYTHONPROFILEIMPORTTIME="1"
    )
    assert imports(done) & {"torch", "datasets", "wandb", "gradio", "vllm"} == {"torch"}


@pytest.fixture
def khutwa(monkeypatch, tmp_path, capsys):
    """Runs the command in this process, and gives its exit status or message and its output."""
    monkeypatch.chdir(tmp_path)

    def khutwa(*words):
        monkeypatch.setattr(sys, "argv", ["khutwa", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return khutwa


def test_ask_prints_one_object(khutwa):
    status, output = khutwa("ask", "احسب 12 + 15", "--json")
    expected = {
        "answer": "27",
        "thinking": "نجمع: 12 + 15 = 27",
        "checked": True,
        "calculator": False,
    }
    assert status == 0 and json.loads(output).items() >= expected.items()


def test_ask_says_when_it_is_not_sure(khutwa, toy_run):
    status, output = khutwa("ask", "احسب 12 + 15", "--model", toy_run)
    assert status == 0 and "I am not sure" in output
    assert (
        json.loads(khutwa("ask", "احسب 12 + 15", "--model", toy_run, "--json")[1])["answer"] is None
    )


def test_ask_loads_no_torch(run):
    loaded = imports(run("khutwa", "ask", "احسب 12 + 15", PYTHONPROFILEIMPORTTIME="1"))
    assert "onnxruntime" in loaded and not loaded & {"torch", "transformers"}


def test_the_tokenizer_alone_is_the_runs(khutwa, toy_recipe, toy_run, tmp_path):
    assert khutwa("tokenizer", "--recipe", toy_recipe, "--out", "pieces")[0] == 0
    ours, runs = (folder / "tokenizer.json" for folder in (tmp_path / "pieces", toy_run / "model"))
    assert ours.read_bytes() == runs.read_bytes()


def test_check_lists_faulty_rows_and_fails(khutwa, tmp_path):
    (tmp_path / "a.csv").write_text("question,equation,answer\nx,1+1,2\ny,1+1,3\n")
    status, output = khutwa("data", "check", "a.csv")
    assert status == 1 and "row 3: wrong answer" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("eval missing.jsonl", "There is no file at missing.jsonl"),
        ("eval nothing", "The sets are agsm8k"),
        ("eval taken.csv --answer-column gold", "no column 'gold'"),
        ("eval taken.csv", "0 of 1 rows are sound"),
        ("eval one-step --out taken.csv", "already exists"),
        ("eval armath", "Cannot download armath"),
        ("ask x --model nowhere", "not a Khutwa checkpoint"),
        ("ask x --server localhost:80", "not a server's address"),
        ("ask x --engine vllm", "vLLM is not installed"),
        ("compare . .", "not a folder that `khutwa eval --out` wrote"),
        ("export gguf --out taken.csv", "already exists"),
        ("export hf --out new --model nowhere", "not a Khutwa checkpoint"),
        ("data problems --out taken.csv", "already exists"),
        ("data scratchpad --out .", "already exists"),
        ("train --recipe huge", "There is no recipe huge"),
        ("train --recipe tiny --batch-token 9", "Did you mean 'batch_tokens'"),
        ("train --recipe tiny --steps", "--key VALUE"),
        ("train --recipe tiny --data missing.csv", "There is no file at missing.csv"),
        ("train --recipe small", "Cannot download agsm8k-train"),
    ],
)
def test_bad_input_gets_one_short_message_and_writes_nothing(khutwa, tmp_path, words, message):
    (tmp_path / "taken.csv").write_text(text := "question,answer\nx,y\n")
    error, _ = khutwa(*words.split())
    assert message in error and "\n" not in error
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]
