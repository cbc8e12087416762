import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from khutwa.data_pipeline.translation.blocks import CHUNK, Chunk, split_message, with_hard_breaks

BITS = [
    *(
        "```",
        "```python\n",
        "~~~",
        "`",
        "$",
        "$$",
        "$5",
        " and ",
        "\\(",
        "\\)",
        "\\[",
        "\\]",
        "{",
        "}",
    ),
    *(
        "\\boxed{",
        "\\begin{a}",
        "\\end{a}",
        "<think>",
        "</think>",
        "⟦0⟧",
        "⟦",
        "⟧",
        "⟦ ١ ⟧",
        "[[0]]",
    ),
    *(
        "\n",
        "\n\n",
        "\r\n",
        "  \n",
        "\t",
        "    x = 1;",
        " ",
        "| a | b |",
        "---|---",
        "- ",
        "# ",
        "1. ",
    ),
    *(
        "word",
        "Some more prose. " * 40,
        "x" * 1200,
        "a_b",
        "f(x)",
        "http://a.b/c",
        "نص",
        "\u2028",
        "\x1c",
    ),
]
MESSAGES = st.lists(st.sampled_from(BITS) | st.text(max_size=4), max_size=40).map("".join)


def rebuilt(text, translate=str):
    pieces = split_message(text)
    return "".join(p if isinstance(p, str) else p.restore(translate(p.text)) for p in pieces)


def sent(text):
    return [piece.text for piece in split_message(text) if isinstance(piece, Chunk)]


@settings(max_examples=600)
@given(MESSAGES)
def test_with_an_identity_translator_any_message_comes_back_byte_for_byte(text):
    assert rebuilt(text, str.strip) == text  # replies are stripped
    assert all("<think>" not in chunk and "</think>" not in chunk for chunk in sent(text))


@pytest.mark.parametrize(
    ("text", "chunks"),
    [
        ("Run:\n```python\nprint('hi there')\n```\nDone.", ["Run:", "Done."]),
        ("Run:\n````\n```\ninner text\n```\n````\nDone.", ["Run:", "Done."]),
        ("- Run:\n  ```\n  make all\n  ```\n- Done.", ["Run:", "Done."]),
        ("Run:\n```\nnever closed", ["Run:"]),
        ("<think>Try:\n```\nnever closed</think>It is so.", ["Try:", "It is so."]),
        ("<think>```\nsome code\n```</think>", []),
        ("Use `len(x)` and max_value or a[i].", ["Use ⟦0⟧ and ⟦1⟧ or ⟦2⟧."]),
        ("So $x^2$, $ y_1 $, \\(z\\) and $2x$ hold.", ["So ⟦0⟧, ⟦1⟧, ⟦2⟧ and ⟦3⟧ hold."]),
        ("Then\n$$\na = b\n\n$$\nholds.", ["Then\n⟦0⟧\nholds."]),
        ("We get \\begin{align}a &= \\text{the sum}\\end{align}.", ["We get ⟦0⟧."]),
        ("It is \\boxed{\\frac{1}{\\sqrt{2}} \\text{ cm}}.", ["It is ⟦0⟧."]),
        (
            "Pens cost $5 and books $10, or $3-$4 used.",
            ["Pens cost $5 and books $10, or $3-$4 used."],
        ),
        ("She has $5, so $x$ is small.", ["She has $5, so ⟦0⟧ is small."]),
        ("See https://a.org/b_c, or me@a.org.", ["See ⟦0⟧, or ⟦1⟧."]),
        ("See [the page](docs/a.md) now.", ["See [the page]⟦0⟧ now."]),
        ("Data:\n| name | age |\n|---|---|\n| Bob | 3 |\nDone.", ["Data:", "Done."]),
        ("Data:\nname | age\n---|---\nBob | 3\n\nDone.", ["Data:", "Done."]),
        ("Code:\n\n    int total = 0;\n    return total;\n\nDone.", ["Code:", "Done."]),
        ("1. First\n\n    More words here.", ["First\n\n    More words here."]),
        (
            "1. Step\n\n    We store them as follows:\n    Then we sort (see above)",
            ["Step\n\n    We store them as follows:\n    Then we sort (see above)"],
        ),
        ("Here it is: ```python\nprint(1)\n```\nNow explain.", ["Here it is:", "Now explain."]),
        ("Run:\n```\nmake all\n``` Then stop.", ["Run:", "Then stop."]),
        (
            "Take $ x + y $, $x = 5 $, 2$x$, $$$n$$$ or $\\$5$.",
            ["Take ⟦0⟧, ⟦1⟧, 2⟦2⟧, ⟦3⟧ or ⟦4⟧."],
        ),
        ("So\n\\[\n    x = (1)\n\\]\nholds.", ["So\n⟦0⟧\nholds."]),
        (
            "Try:\ndef solve():\n    import sys\n    for x in xs:\n        print(x)\nDone.",
            ["Try:", "Done."],
        ),
        ("Try:\n#include <cstdio>\nint main() {\n  puts(s);\n}\nDone.", ["Try:", "Done."]),
        ("See [asy]draw(unitcircle);[/asy] here.", ["See", "here."]),
        (
            "At $30/hour we want the total in dollars ($).",
            ["At $30/hour we want the total in dollars ($)."],
        ),
        ("It is 5$ or 6$, the answer(or its half).", ["It is 5$ or 6$, the answer(or its half)."]),
        ("If a<b and c>d then stop.", ["If a<b and c>d then stop."]),
        ("Type ⟦0⟧ here.", ["Type ⟦0⟧0⟦1⟧ here."]),
        ("12 + 3 = 15\n\nمرحبا", []),
    ],
)
def test_only_prose_is_sent(text, chunks):
    assert sent(text) == chunks
    assert rebuilt(text) == text


def test_long_prose_is_cut_between_sentences():
    chunks = sent("This sentence is of an ordinary length. " * 300)
    assert all(
        CHUNK * 0.9 < len(chunk) <= CHUNK and chunk.endswith("length.") for chunk in chunks[:-1]
    )


def test_masks_follow_their_placeholders_in_any_order_and_digits():
    assert rebuilt("Add `a` to `b`.", lambda _: "إلى ⟦١⟧ أضف ⟦ 0 ⟧.") == "إلى `b` أضف `a`."


def test_hard_breaks_are_appended_only_when_the_lines_match():
    assert with_hard_breaks("a  \nb\nc   \nd", "أ\nب\nج  \nد") == "أ  \nب\nج  \nد"
    assert with_hard_breaks("a  \nb", "أ\nب\nج") == "أ\nب\nج"
