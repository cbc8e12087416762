from dataclasses import replace
from random import Random

import pytest
import torch
from transformers import AutoModelForCausalLM

from khutwa.data_pipeline.variation.word_noise import WordNoise
from khutwa.model.checkpoint import load_checkpoint
from khutwa.model.location import SHIPPED
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.trace import write_reply
from khutwa.train.data import load_data
from khutwa.train.forward import PackedLoss
from khutwa.train.hardware import Mode
from khutwa.train.packing import Batches, stack
from khutwa.train.recipe import load_recipe
from khutwa.train.samples import IGNORED, Encoder

PROBLEM = Problem("ما مجموع 24 و57؟", "المجموع: 24 + 57 = 81", "81")


@pytest.fixture(scope="module")
def mix():
    return load_data(load_recipe("tiny"), print).mix


def encoder(solver, **changes):
    recipe = replace(load_recipe("tiny"), **{"slips": 0, "splits": 0} | changes)
    return Encoder(solver.tokenizer, recipe, 512, WordNoise({}, []))


def test_the_loss_is_on_the_whole_reply_and_its_eos(solver):
    tokenizer = solver.tokenizer
    sample = encoder(solver, worked=1).encode(PROBLEM, Random(0))
    prompt, reply = (
        tokenizer.prompt(PROBLEM.question),
        tokenizer.encode(write_reply(PROBLEM, False)),
    )
    assert sample.ids == prompt + reply
    assert sample.targets == [IGNORED] * (len(prompt) - 1) + [*reply, tokenizer.eos]


def test_a_skipped_scratchpad_keeps_its_positions_and_teaches_no_guess(solver):
    whole, short = (encoder(solver, worked=w).encode(PROBLEM, Random(0)) for w in (1, 0))
    assert [whole.ids[position] for position in short.positions] == short.ids
    learnt = solver.tokenizer.decode([target for target in short.targets if target != IGNORED])
    assert learnt == "<think>\nنجمع: 24 + 57 = \n</think>\nالإجابة: 81"


def test_split_tokens_spell_the_same_question(solver):
    plain, split = (encoder(solver, splits=s).encode(PROBLEM, Random(0)) for s in (0, 0.9))
    assert len(split.ids) > len(plain.ids)
    assert solver.tokenizer.decode(split.ids) == solver.tokenizer.decode(plain.ids)


def test_an_example_too_long_for_a_row_is_refused_not_cut(solver):
    assert encoder(solver).encode(replace(PROBLEM, question="1" * 300), Random(0)) is None


@pytest.mark.parametrize("processes", [2, 3])
def test_processes_share_one_global_batch(solver, mix, processes):
    wide = encoder(solver, batch_tokens=40 * 256)
    shares = [Batches(mix, wide, rank, processes)[7][0].ids for rank in range(processes)]
    assert torch.equal(torch.cat(shares), Batches(mix, wide)[7][0].ids)


@pytest.fixture(scope="module")
def samples(solver, mix):
    examples, whole = mix.examples("packing"), encoder(solver, worked=1, row_tokens=256)
    return [whole.encode(next(examples), Random(0)) for _ in range(6)]


def test_packed_logits_and_loss_equal_the_stock_models_on_each_sample_alone(stock, samples):
    plain, ours = (
        AutoModelForCausalLM.from_pretrained(stock),
        PackedLoss(load_checkpoint(SHIPPED)[0], Mode()),
    )
    packed = stack([samples[:3], samples[3:]], 512)
    with torch.no_grad():
        alone = torch.cat([plain(torch.tensor([sample.ids])).logits[0] for sample in samples])
        torch.testing.assert_close(
            ours.logits(packed)[packed.samples > 0], alone, atol=1e-3, rtol=0
        )
        targets = torch.tensor([target for sample in samples for target in sample.targets])
        expected = torch.nn.functional.cross_entropy(alone, targets, reduction="sum")
        for batch in (packed, stack([[sample] for sample in samples], 256)):
            torch.testing.assert_close(ours(batch), expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("mode", [Mode(torch.bfloat16), Mode(compile=True, flex=True)], ids=str)
def test_the_fast_paths_agree_with_the_plain_one(solver, samples, mode):
    batch = stack([samples[:3], samples[3:]], 512)
    with torch.no_grad():
        fast, plain = (
            PackedLoss(load_checkpoint(SHIPPED)[0], m).logits(batch).softmax(-1)
            for m in (mode, Mode())
        )
    gap = (fast - plain)[batch.targets != IGNORED].abs().max()
    assert gap < (1e-3 if mode.flex else 0.1)
    with torch.no_grad(), torch.compiler.set_stance("fail_on_recompile"):
        PackedLoss(load_checkpoint(SHIPPED)[0], mode).logits(stack([samples[:2], samples[4:]], 512))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_the_gpu_path_gives_the_plain_gradient(samples):
    batch = stack([samples[:3], samples[3:]], 512)
    batch, gradients = batch._make(part.cuda() for part in batch), []
    for mode in (Mode(torch.bfloat16, compile=True, flex=True), Mode()):
        decoder = load_checkpoint(SHIPPED)[0].cuda()
        PackedLoss(decoder, mode)(batch).backward()
        gradients.append(torch.cat([each.grad.flatten() for each in decoder.parameters()]))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.98
