import json
from fractions import Fraction

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from khutwa.data_pipeline.equations import read_equation, work_out
from khutwa.data_pipeline.prose import tidy
from khutwa.data_pipeline.readers import Layout
from khutwa.data_pipeline.sources import load_source
from khutwa.reasoning.errors import KhutwaError
from khutwa.reasoning.numbers import parse_number
from khutwa.reasoning.problem import Problem
from khutwa.reasoning.reply import read_reply
from khutwa.reasoning.trace import write_reply

ROW = {"question": "ما مجموع 3 و4؟", "thinking": "المجموع: 3 + 4 = 7", "answer": "7"}
CELLS = list(ROW.values())


def write(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return folder / name


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", f"\n{json.dumps(ROW)}\r\n\n"),
        ("a.json", json.dumps([ROW | {"answer": 7}], indent=2)),
        ("a.CSV", "\ufeffQuestion, Thinking ,ANSWER\r\n" + ",".join(CELLS) + "\r\n,,\r\n"),
        ("a.csv", "مسائل الصف الثالث;;\n\nالسؤال;الحل;الاجابة\n" + ";".join(CELLS)),
        ("a.tsv", "\t".join(ROW) + "\n" + "\t".join(CELLS)),
    ],
)
def test_text_files_read_as_people_save_them(tmp_path, name, text):
    assert load_source(write(tmp_path, name, text)).problems == [Problem(**ROW)]


def test_workbooks_and_parquet_read(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["عنوان"], [], list(ROW), [*CELLS[:2], 7]):
        book.active.append(cells)
    book.save(tmp_path / "a.xlsx")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([ROW]), tmp_path / "a.parquet")
    assert load_source(tmp_path / "a.xlsx").rows == [(4, Problem(**ROW), None, ROW, None)]
    assert load_source(tmp_path / "a.parquet").problems == [Problem(**ROW)]


def test_other_column_names_are_given(tmp_path):
    path = write(tmp_path, "a.csv", "q,eq\nما ضعف 8؟,8*2")
    [problem] = load_source(path, Layout(question="q", equation="eq")).problems
    assert (problem.thinking, problem.answer) == ("نضرب: 8 × 2 = 16", "16")


def test_wrong_rows_are_counted_and_left_out(tmp_path):
    rows = ["أ,3+4,7", "ب,3+4,8", "ج,3+,7", "د,3+4=9,", "ه,1/0,"]
    found = load_source(write(tmp_path, "a.csv", "\n".join(["question,equation,answer", *rows])))
    assert [problem.question for problem in found.problems] == ["أ"]
    assert found.faults == {"unreadable equation": 2, "wrong answer": 1, "wrong step": 1}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", "", "is empty"),
        ("a.csv", "question,answer\n", "is empty"),
        ("a.csv", "q,answer\nx,1", "no column 'question'.*--question-column"),
        ("a.jsonl", '{"question": "x"}', "no column 'answer'"),
        ("a.jsonl", '{"question": "x"}\n{', "line 2 is not JSON"),
        ("a.json", "[1]", "row 1 is not an object"),
        ("a.csv", "question,answer\nx,1,000", "row 2 has more cells"),
        ("a.csv", "question,answer,answer\nx,1,2", "two columns"),
        ("a.xlsx", "text", "not a workbook"),
        ("a.parquet", "text", "Cannot read"),
        ("a.doc", "text", "unknown kind"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, name, text, message):
    with pytest.raises(KhutwaError, match=message):
        load_source(str(write(tmp_path, name, text)))


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("question,answer\nكم,1", "cp1256")
    with pytest.raises(KhutwaError, match="not UTF-8"):
        load_source(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("equation", "question", "thinking", "answer"),
    [
        ("x=(600-120)/10", "", "نطرح: 600 - 120 = 480\nنقسم: 480 ÷ 10 = 48", "48"),
        ("x=100+123", "123 و 100", "نجمع: 123 + 100 = 223", "223"),
        ("x=6/(3/5)", "( 3/5 ) العدد 6", "نقسم: 6 ÷ 3/5 = 10", "10"),
        ("x=(6/2)^2", "", "نقسم: 6 ÷ 2 = 3\nنرفع إلى القوة: 3^2 = 9", "9"),
        ("س = ١٧/٦", "17/6", "نقسم: 17 ÷ 6 ≈ 2.833", "17/6"),
        ("x=40*15%", "", "نضرب: 40 × 15 = 600\nنقسم: 600 ÷ 100 = 6", "6"),
    ],
)
def test_equations_become_steps(equation, question, thinking, answer):
    assert work_out(read_equation(equation, question)[0]) == (thinking, answer)


def test_prose_loses_annotations_and_units_inside_calculations():
    prose = "معه ٣ علب، أي ٣ علب * ١٢ قلمًا/علبة = $<<٣*١٢=٣٦>>٣٦ قلمًا"
    assert tidy(prose) == "معه 3 علب، أي 3 * 12 = 36 قلما"


def test_armath_answers_equal_pythons_arithmetic(shared):
    path = shared / "armath" / "fold_2.json"
    for row, raw in zip(load_source(path).rows, json.loads(path.read_text()), strict=True):
        if not set(raw["equation"]) & set("%["):
            expected = eval(raw["equation"][2:].replace("^", "**"), {"__builtins__": {}})
            assert float(Fraction(row.problem.answer)) == pytest.approx(expected, abs=1e-5)


def test_translated_gsm8k_is_whole_and_sound(shared):
    assert len(load_source(shared / "gsm8k-ar" / "train.jsonl").problems) == 7370


def test_most_prose_solutions_become_checked_replies(shared):
    found = load_source(shared / "agsm8k" / "test-660-on.jsonl")
    assert len(found.problems) > 0.8 * len(found.rows)
    for problem in found.problems:
        reply = read_reply(write_reply(problem))
        assert reply.checked and reply.value == parse_number(problem.answer)


@pytest.mark.parametrize(
    ("name", "rows", "least"),
    [
        ("armath", 1200, 1200),
        ("agsm8k", 659, 658),
        ("arabic-mwps", 242, 242),
        ("arabic-gsm8k", 659, 600),
    ],
)
def test_named_test_sets_are_found_in_the_data_folder(shared, monkeypatch, name, rows, least):
    monkeypatch.setenv("KHUTWA_DATA", str(shared))
    found = load_source(name, need_steps=False)
    assert len(found.rows) == rows and len(found.problems) >= least
