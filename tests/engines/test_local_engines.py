import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from khutwa.data_pipeline import builtin
from khutwa.model.location import SHIPPED
from khutwa.model.solver import Solver
from khutwa.reasoning.errors import KhutwaError

QUESTIONS = [problem.question for problem in builtin.word_problems()[0][:4000:100]]


@pytest.mark.parametrize("toy", [False, True], ids=["shipped", "grouped heads"])
def test_onnx_gives_nearly_the_logits_of_transformers_as_rows_drop_out(toy, toy_run):
    fast, exact = (Solver.load(toy_run if toy else None, name) for name in ("onnx", "transformers"))
    prompts = [exact.prompt(question) for question in QUESTIONS[:5]]
    steps = [solver.engine.run(prompts, 8) for solver in (fast, exact)]
    ours, theirs = map(next, steps)
    for alive in ([0, 1, 2, 3, 4], [1, 2, 4], [0, 1, 2], [0, 2], [1]):
        assert np.abs(ours - theirs).max() < 0.04 * np.ptp(theirs)
        tokens = theirs.argmax(-1)[alive].tolist()
        ours, theirs = (each.send((alive, tokens)) for each in steps)


def test_a_reply_does_not_depend_on_its_batch(solver):
    batched = dict(solver.solve_all(QUESTIONS))
    same = [batched[i].text == solver.solve(question).text for i, question in enumerate(QUESTIONS)]
    assert (
        sum(same) >= len(QUESTIONS) - 2
    )  # a CPU may round a batch apart from a row, at a near tie


def test_another_makers_model_is_prompted_through_its_own_template(tmp_path):
    torch.manual_seed(0)
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=4096, num_hidden_layers=1, max_position_embeddings=64, **shape)
    (model := LlamaForCausalLM(config)).save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(SHIPPED)
    tokenizer.chat_template = "سؤال: {{ messages[0].content }} جواب:"
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "tokenizer.model").unlink(missing_ok=True)
    ids = tokenizer("سؤال: كم 3 + 4 جواب:", return_tensors="pt").input_ids
    expected = tokenizer.decode(model.generate(ids, max_length=64)[0, ids.shape[1] :])
    solver = Solver.load(tmp_path)
    assert solver.solve("كم 3 + 4").text == expected
    with pytest.raises(KhutwaError, match="Khutwa checkpoints only"):
        solver.solve("كم 3 + 4", calculator=True)
    with pytest.raises(KhutwaError, match="fills this model's context"):
        solver.solve("1" * 70)


def test_vllm_is_given_our_own_token_ids_and_a_limit(monkeypatch, solver, stock):
    calls = []

    def generate(prompts, settings, use_tqdm):
        calls.append((prompts, settings))
        output = SimpleNamespace(
            text="<think>3 + 4 = 7</think>7", cumulative_logprob=-0.001, finish_reason="stop"
        )
        return [SimpleNamespace(outputs=[output])] * len(prompts)

    fake = SimpleNamespace(
        SamplingParams=dict, LLM=lambda model: SimpleNamespace(generate=generate)
    )
    monkeypatch.setitem(sys.modules, "vllm", fake)
    monkeypatch.setenv("VLLM_NO_USAGE_STATS", "1")
    assert Solver.load(stock, engine="vllm").solve("3 + 4").answer == "7"
    ids = solver.prompt("3 + 4")
    limit = solver.context - len(ids)
    assert calls == [
        (
            [{"prompt_token_ids": ids}],
            [{"temperature": 0, "max_tokens": limit, "logprobs": 0, "seed": 0}],
        )
    ]
