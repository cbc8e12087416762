import shutil

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from khutwa.data_pipeline import builtin
from khutwa.eval.scoring import accuracy, score
from khutwa.model.solver import EmptyQuestion, LongQuestion, Solver, vote
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.reply import read_reply

SOLVED = {
    "مع سلمى 45 ريالًا، اشترت كتابًا بـ 18 ريالًا. كم ريالًا بقي معها؟": "27",
    "في الصندوق 24 علبة عصير. كم علبة في 13 صندوقًا؟": "312",
    "وزع المعلم 96 قلمًا على 8 طلاب بالتساوي. كم قلمًا أخذ كل طالب؟": "12",
    "ما ناتج ٣٧ × ١٤٥؟": "5365",
}


@pytest.mark.parametrize(("question", "answer"), SOLVED.items())
def test_the_shipped_weights_solve_the_chats_examples(solver, question, answer):
    reply = solver.solve(question)
    assert (reply.answer, reply.checked) == (answer, True)


@pytest.mark.parametrize(
    ("name", "every", "least"),
    [("one-step-unseen", 4, 0.75), ("builtin-unseen", 8, 0.4), ("scratchpad", 50, 0.85)],
)
def test_the_shipped_weights_still_solve_a_fixed_set(solver, name, every, least):
    assert accuracy(score(solver, builtin.named_set(name).problems[::every])) >= least


def test_a_batch_a_stream_and_stock_generate_agree(stock):
    solver = Solver.load(engine="transformers")
    questions = list(SOLVED)
    batched = dict(solver.solve_all(questions))
    model, auto = (
        AutoModelForCausalLM.from_pretrained(stock),
        AutoTokenizer.from_pretrained(stock),
    )
    for index, question in enumerate(questions):
        chat = [{"role": "user", "content": question}]
        inputs = auto.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        with torch.no_grad():
            text = auto.decode(model.generate(**inputs)[0], skip_special_tokens=True)
        streamed = list(solver.stream(question))
        assert len(streamed) > 10 and streamed[-1].text == batched[index].text
        assert text.endswith(batched[index].text)


def test_the_calculator_gets_what_the_model_cannot(solver):
    question, product = "احسب 9876 × 7987", str(9876 * 7987)
    assert f"9876 × 7987 = {product}" in solver.solve(question, calculator=True).thinking


def test_votes_go_to_the_commonest_checked_answer(solver):
    texts = [
        f"<think>3 + {b} = {c}</think>{c}"
        for b, c in ((4, 9), (4, 9), (4, 9), (5, 8), (4, 7), (4, 7))
    ]
    split = vote([read_reply(text) for text in texts])
    assert (split.predicted, split.confidence, split.answer) == ("7", (2 / 6) ** 2, None)
    assert solver.solve("احسب 3 + 4", votes=5).answer == "7"


@pytest.mark.parametrize(
    ("thinking", "confidence", "answer"),
    [
        ("3 + 4 = 7", 0.999, "7"),
        ("3 + 4 = 7", 0.5, None),
        ("2 + 5 = 7", 1, None),
        ("3 × 4 = 7", 1, None),
    ],
    ids=["sure", "unlikely", "not the question's numbers", "wrong step"],
)
def test_a_figure_in_doubt_is_not_given_as_the_answer(thinking, confidence, answer):
    reply = read_reply(f"<think>{thinking}</think>الإجابة: 7", "اجمع 3 و 4", confidence)
    assert (reply.predicted, reply.answer) == ("7", answer)


def test_the_shipped_weights_decline_what_has_no_answer(solver):
    for message in ("السلام عليكم", "ما عاصمة اليابان؟", "What is 3 plus 4?", "احسب 1234 ÷ 0"):
        assert solver.solve(message).declined, message


@pytest.mark.parametrize(
    ("question", "error"),
    [(" \u200f\n", EmptyQuestion), ("1" * 600, LongQuestion), ("كم " * 10**6, LongQuestion)],
    ids=["empty", "many tokens", "many characters"],
)
def test_empty_and_long_questions_are_refused(solver, question, error):
    with pytest.raises(error):
        solver.solve(question)


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.model", "config.json"])
def test_a_damaged_checkpoint_is_named(toy_run, tmp_path, name):
    folder = shutil.copytree(toy_run / "model", tmp_path / "model")
    (folder / name).write_text("damaged")
    with pytest.raises(KhutwaError, match="Restore it"):
        Solver.load(folder)
