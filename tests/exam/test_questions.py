"""Questions become safe HTML, and are checked against the plan."""

import re
from fractions import Fraction

import polars as pl
import pytest
from exam_support import plan, questions
from PIL import Image
from support import refused

from ogive.exam.inputs import read_candidates, read_questions
from ogive.exam.markup import as_html


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("<script>x</script> **b**", "&lt;script&gt;x&lt;/script&gt; <strong>b</strong>"),
        ("2*3*4 or (1+2)*(3)*x", "2*3*4 or (1+2)*(3)*x"),
        ("$5 and $10", "$5 and $10"),
        ("[here](javascript:x)", "[here](javascript:x)"),
        ("1.", "1."),
        (r"$\frac{1}{2} < x$", "<mfrac><mrow><mn>1</mn></mrow><mrow><mn>2</mn></mrow></mfrac><mo>&lt;</mo>"),
    ],
)
def test_text_stays_text(text, wanted, tmp_path):
    assert wanted in as_html(text, tmp_path, "", True)


def test_a_formula_cannot_carry_markup(tmp_path):
    html = as_html(r"$\href{javascript:x}{a} \text{<img src=x onerror=y>}$", tmp_path, "", True)
    assert "<mtext>&lt;img" in html and "<img" not in html and "href" not in html


def test_images_are_local_and_described(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("in/a.png", "outside.png"):
        Image.new("RGB", (2, 2)).save(tmp_path / name)
    (tmp_path / "in/notes.png").write_text("private")
    assert '<img alt="A square" src="data:image/png;base64,' in as_html(
        "![A square](a.png)", tmp_path / "in", "", False
    )
    for text, words in (
        ("![](a.png)", "alt text"),
        ("![x](../outside.png)", "in or below"),
        ("![x](notes.png)", "PNG"),
    ):
        with refused("row 2", words):
            as_html(text, tmp_path / "in", "row 2", False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"key": "E"}, "its key is 'E'"),
        ({"stem": None}, "needs a stem"),
        ({"option_a": "x", "option_b": "x"}, "the same"),
        ({"stem": r"$\fracc12$"}, "unknown command"),
    ],
)
def test_faulty_questions_are_refused(change, words):
    with refused(words):
        read_questions(
            questions().with_columns(**{name: pl.lit(value, pl.String) for name, value in change.items()}), plan()
        )


def test_every_item_of_the_plan_needs_its_question():
    name = plan().testlets[0].items[0]
    with refused("no question", name):
        read_questions(questions().filter(pl.col("item") != name), plan())


def test_options_keep_their_text_and_positional_ones_their_order(tmp_path):
    questions().with_columns(option_a=pl.lit("NA"), option_c=pl.lit("None of the above")).write_excel(
        tmp_path / "q.xlsx"
    )
    first = read_questions(tmp_path / "q.xlsx", plan())[0][0]
    assert first.options[0] == "NA" and first.key == 1 and not first.shuffle


def test_extra_time():
    assert read_candidates({"id": ["a", "b", "c"], "extra_time": ["15", "25%", None]}, 40) == [
        ("a", "", 15),
        ("b", "", 10),
        ("c", "", 0),
    ]
    with refused("looks like a share"):
        read_candidates({"id": ["a"], "extra_time": [0.25]}, 40)


def test_the_example_questions_are_right(example):
    def value(tex):
        plain = (
            re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", r"(\1/\2)", tex)
            .replace(r"\times", "*")
            .replace(r"\div", "/")
            .replace("$", "")
        )
        return eval(re.sub(r"\d+", r"F(\g<0>)", plain), {"F": Fraction})

    for row in pl.read_csv(example / "questions.csv", infer_schema=False).iter_rows(named=True):
        if row["stem"].startswith("What is"):
            right = value(row["stem"][8:-1].replace("% of", "/100*").replace(" of ", "*"))
        elif "rises" in row["stem"]:
            price, rate = map(int, re.findall(r"\d+", row["stem"]))
            right = Fraction(price * (100 + rate), 100)
        else:
            rate, price = map(int, re.findall(r"\d+", row["stem"]))
            right = Fraction(100 * price, 100 - rate)
        assert [letter for letter in "ABCD" if value(row[f"option_{letter.lower()}"]) == right] == [row["key"]]


def test_item_statistics_beside_the_options_are_not_options():
    first = read_questions(questions().with_columns(a=1.2, n=500, option_c=pl.lit("A and B")), plan())[0][0]
    assert first.letters == ["A", "B", "C"] and first.options[0].startswith("wrong") and not first.shuffle
