from collections import Counter
from itertools import islice

from khutwa.data_pipeline import builtin
from khutwa.data_pipeline.declines import messages
from khutwa.data_pipeline.mixing import Mix
from khutwa.reasoning.reply import read_reply
from khutwa.reasoning.trace import write_reply


def test_every_kind_of_decline_is_words_with_no_figure():
    drawn = list(islice(Mix([builtin.declines()], [1]).examples(0), 600))
    assert len(Counter(problem.answer for problem in drawn)) == 7
    for problem in drawn:
        reply = read_reply(write_reply(problem))
        assert reply.declined and reply.answer is None and not reply.checked


def test_a_worked_reply_is_no_decline():
    assert not read_reply("<think>\n3 + 4 = 7\n</think>\nالإجابة: 7").declined
    assert not read_reply("<think>\nنجمع").declined
    assert not read_reply("").declined


def test_the_unanswerable_set_has_no_message_that_is_trained_on():
    tested = builtin.named_set("unanswerable").problems
    assert len(set(tested)) == builtin.TEST_ROWS
    assert not set(tested) & set(messages()[0])
