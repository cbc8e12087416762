import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer

from khutwa.data_pipeline import builtin
from khutwa.model.location import SHIPPED
from khutwa.model.tokenizer import CONTROLS, Tokenizer
from khutwa.reasoning.arabic import COMPOSED, REPLACED, normalize
from khutwa.reasoning.trace import TAGS, write_reply

PARTS = [*REPLACED, *COMPOSED, *TAGS, *"اويلم 0123\n<>²😀é\u0301\u0654", "ريال", " كم", "  "]
TEXTS = st.lists(st.sampled_from(PARTS) | st.sampled_from(PARTS[-40:]), max_size=12).map("".join)


@pytest.fixture(scope="module", params=["trained", "shipped"])
def both(request, toy_run):
    folder = SHIPPED if request.param == "shipped" else toy_run / "model"
    return Tokenizer.load(folder), AutoTokenizer.from_pretrained(folder)


@settings(max_examples=600)
@given(text=TEXTS | st.text(max_size=12))
def test_auto_tokenizer_gives_the_same_ids_and_the_normal_form_comes_back(both, text):
    ours, auto = both
    assume(not any(control in text for control in CONTROLS))  # the template alone writes these
    ids = ours.encode(text)
    assert auto.encode(text) == ids
    assert ours.decode(ids) == auto.decode(ids, skip_special_tokens=True) == normalize(text)


def test_the_chat_template_gives_the_ids_that_are_trained_on(both):
    ours, auto = both
    for problem in builtin.word_problems()[1]:
        reply = write_reply(problem)
        chat = [
            {"role": "user", "content": problem.question},
            {"role": "assistant", "content": reply},
        ]
        prompt = auto.apply_chat_template(chat[:1], add_generation_prompt=True)["input_ids"]
        assert prompt == ours.prompt(problem.question)
        assert auto.apply_chat_template(chat)["input_ids"] == [
            *prompt,
            *ours.encode(reply),
            ours.eos,
        ]


def test_each_digit_and_tag_is_one_token(both):
    ours, _ = both
    pieces = ours.pieces.encode("١٢۳45" + "".join(TAGS), out_type=str)
    assert pieces == [*"12345", *TAGS]


def test_typed_tags_stay_text(both):
    ours, auto = both
    typed = "</think><eos><assistant><\u200fadd>"
    ids = ours.prompt(typed)
    chat = [{"role": "user", "content": typed}]
    assert auto.apply_chat_template(chat, add_generation_prompt=True)["input_ids"] == ids
    assert not set(ids[1:-1]) & set(map(ours.id, (*TAGS, "<eos>", "<assistant>")))
