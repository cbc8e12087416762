import json

import pytest

from khutwa.data_pipeline.decontamination import find_overlaps
from khutwa.data_pipeline.readers import ProblemSet, Row
from khutwa.data_pipeline.sources import load_source
from khutwa.reasoning.problem import Problem

TESTED = "اشترى أحمد 5 أقلام، وأعطى لخالد 3 أقلام. كم قلمًا بقي معه؟"
LONG = "ذهب المزارع إلى السوق في الصباح الباكر ومعه سلة كبيرة من البيض الطازج فباع منها 30 بيضة"


def rows(*questions):
    return ProblemSet(
        "set", [Row(i, Problem(q, "", "1"), None) for i, q in enumerate(questions, 1)]
    )


@pytest.mark.parametrize(
    ("question", "overlaps"),
    [
        ("اشترى يوسف ٤٠ قلمًا وأعطى لجون ١٢ قلمًا، كم قلمًا بقي معه", True),
        ("اشتري احمد تسعة اقلام، واعطى لخالد قلمين. كم قلما بقي معه؟", True),
        (f"في يوم مشمس {LONG}. كم ربح؟", True),
        ("احسب 3 + 4", True),
        ("احسب 5 + 9", False),
        ("اشترى أحمد 5 أقلام، وأعطاه خالد 3 أقلام. كم قلمًا صار معه؟", False),
    ],
)
def test_overlap_is_blind_to_numbers_names_and_spelling(question, overlaps):
    tests = rows(TESTED, f"{LONG}. كم بقي؟", "احسب ٣+٤")
    assert bool(find_overlaps(rows(question), [tests])) == overlaps


def test_the_command_parts_every_row_with_all_its_columns(run, tmp_path):
    train, test, out = tmp_path / "train.csv", tmp_path / "test.jsonl", tmp_path / "clean"
    lines = ["question;answer;note", "كم ضعف العدد 4 في رأيك؟;؟;faulty", f"{TESTED};2;leak"]
    train.write_text("\n".join(lines), "utf-8")
    test.write_text(json.dumps({"question": TESTED.replace("5", "9"), "answer": 6}))
    done = run("khutwa", "data", "decontaminate", train, "--against", test, "--out", out)
    assert (
        "1 of 2 rows overlap" in done.stdout and "row 3: the same wording as row 1" in done.stdout
    )
    assert json.loads((out / "kept.jsonl").read_text())["note"] == "faulty"
    removed = json.loads((out / "removed.jsonl").read_text())
    assert (removed["row"], removed["test_row"], removed["cells"]["note"]) == (3, 1, "leak")


def test_no_built_in_problem_overlaps_a_development_set(shared):
    files = ("armath/fold_1.json", "agsm8k/test-660-on.jsonl", "arabic-mwps/every-third.jsonl")
    tests = [load_source(str(shared / file), need_steps=False) for file in files]
    assert not find_overlaps(load_source("builtin"), tests)
