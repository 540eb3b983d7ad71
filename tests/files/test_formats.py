"""Files as people save them."""

import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from support import bank_table, close, frame, keyed, real_set, refused, scores

import ogive

DATA = scores(30, 5, "rasch", 3, blanks=0.1) / 2
TABLE = frame(DATA).with_columns(id="é" + pl.col("id"))
CLEAN = TABLE.write_csv()


def read(tmp_path, content, name="answers.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ogive.read_responses(tmp_path / name, **options)


def same(responses, expected):
    np.testing.assert_array_equal(responses.to_numpy(), expected)


SAVED = {
    "semicolons": TABLE.write_csv(separator=";", decimal_comma=True),
    "quoted decimal commas": TABLE.write_csv(decimal_comma=True),
    "tabs": TABLE.write_csv(separator="\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "UTF-16": TABLE.write_csv(separator="\t").replace("\n", "\r\n").encode("utf-16"),
    "title": "Spring exam, room 4\n\n" + CLEAN,
    "padded title": "Spring exam,,,,,\n,,,,,\n" + CLEAN,
    "separator line": "sep=;\n" + TABLE.write_csv(separator=";"),
    "empty rows": CLEAN.replace("\néP9,", "\n\n,,,,,\néP9,") + ",,,,,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "ID": CLEAN.replace("id,", "ID,"),
    "NA": TABLE.write_csv(null_value="NA"),
    "dots": TABLE.write_csv(null_value="."),
    "all quoted": TABLE.write_csv(quote_style="always"),
    "no last newline": CLEAN.rstrip(),
}


@pytest.mark.parametrize("name", SAVED)
def test_text_files(tmp_path, name):
    found = read(tmp_path, SAVED[name])
    same(found, DATA)
    assert found.ids.equals(TABLE["id"]) and not found.notices


def test_spellings_of_answers(tmp_path):
    same(read(tmp_path, "id,Q1,Q2\na,1.0,TRUE\nb,0,false\n"), [[1, 1], [0, 0]])
    items = {"item": ["Q1", "Q2", "Q3"], "key": ["B", "None", "1"]}
    same(
        read(tmp_path, "id,Q1,Q2,Q3\na,b,None,1.0\nb, C ,Some,2\n", items=items, blank="missing"),
        [[1, 1, 1], [0, 0, 0]],
    )


def test_ids_stay_text(tmp_path):
    assert read(tmp_path, "id,Q1,Q2\n007,1,0\n7,0,1\nNA,1,1\n1e3,0,0\n").ids.to_list() == ["007", "7", "NA", "1e3"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["empty"]),
        ("id,Q1,Q2\n", ["no rows"]),
        ("id,Q1,Q1\na,1,0\n", ["more than one column", "Q1"]),
        ("id,Q1,Q2,Q3\na,1,0,1\nb,1,0\n", ["row 3", "3 cells"]),
        ("id,Q1,Q2\na,1,0\nb,1,0,1\n", ["row 3", "no heading"]),
        ("id,Q1,Q2\na,A,B\nb,C,A\n", ["need a key"]),
        ("id,Q1,Q2\na,1,0\n,1,1\n", ["row 3", "no id"]),
        ("1,0,1,0\n0,1,1,0\n1,1,0,0\n", ["first row"]),
        (b"\x00\x01\x02\xff" * 50, ["not a text table"]),
    ],
)
def test_ambiguous_files_are_refused_with_the_cause(tmp_path, content, words):
    with refused(*words):
        read(tmp_path, content)


def test_workbooks_and_their_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Answers").write(0, 0, "Spring exam")
        TABLE.write_excel(book, "Answers", position="A3")
        pl.DataFrame({"item": ["Q2", "Q1"]}).write_excel(book, "Items")
    with refused("several sheets", "Answers", "Items"):
        ogive.read_responses(path)
    same(ogive.read_responses(path, sheet="answers"), DATA)
    same(ogive.read_responses(f"{path}#Answers", items=f"{path}#Items"), DATA[:, [1, 0]])


def test_spss_missing_codes_keep_their_separate_meanings(tmp_path):
    table = pd.DataFrame({"id": ["a", "b", "c"], "Q1": [1, 8, 0], "Q2": [9, 1, 0]})
    labels = {"Q1": {8: "omitted"}, "Q2": {9: "not given"}}
    pyreadstat.write_sav(
        table, tmp_path / "a.sav", missing_ranges={"Q1": [8, 9], "Q2": [8, 9]}, variable_value_labels=labels
    )
    with refused("user-missing", "(omitted)", "--omitted 8"):
        ogive.read_responses(tmp_path / "a.sav")
    same(ogive.read_responses(tmp_path / "a.sav", omitted=8, missing=9), [[1, np.nan], [0, 1], [0, 0]])


def test_long_tables(tmp_path):
    text = "id,item,resp\na,Q1,B\na,Q2,\nb,Q2,C\n"
    same(read(tmp_path, text, key={"Q1": "B", "Q2": "C"}, blank="wrong"), [[1, 0], [np.nan, 1]])
    with refused("id a", "Q1", "rows 2 and 5"):
        read(tmp_path, text + "a,Q1,C\n", key={"Q1": "B", "Q2": "C"})


def test_answer_strings_keep_their_spaces(tmp_path):
    expected = [[1, 1, 1, 1, 0, 1], [0, 1, 1, 1, 1, 0]]
    same(read(tmp_path, "id,answers\na,ABDC A\nb, BDCB \n", key="ABDCBA"), expected)
    same(read(tmp_path, "id,answers\nKEY,ABDCBA\na,ABDC A\nb, BDCB \n"), expected)
    with refused("row 3", "4 characters", "6 items"):
        read(tmp_path, "id,answers\na,ABDC A\nb,BDCB\n", key="ABDCBA")


def test_a_key_in_a_marked_row(tmp_path):
    same(read(tmp_path, "id,Q1,Q2\nKey,A,B\na,A,C\nb,B,B\n"), [[1, 0], [0, 1]])


def test_frames_and_arrays():
    same(ogive.read_responses(TABLE.to_pandas()), DATA)
    assert ogive.read_responses(TABLE.to_pandas().set_index("id")).ids.equals(TABLE["id"])
    same(ogive.read_responses(np.array([[1, -1], [0, 1]])), [[1, np.nan], [0, 1]])
    same(ogive.read_responses(np.ma.masked_invalid(DATA)), DATA)


def test_parameter_tables_in_other_programs_terms():
    def parameters(model=None, scaling=1.0, **columns):
        table = {"item": ["Q"]} | {name: [value] for name, value in columns.items()}
        return list(ogive.load(table, model=model, scaling=scaling).items[0].parameters.values())

    assert (
        parameters(a=2, b=0.5, c=0.2)
        == parameters(a=2, b=0.5, g=0.2)
        == parameters(a1=2, d=-1, g=0.2, u=1)
        == [2, 0.5, 0.2]
    )
    assert parameters(a=2, b=0.5, scaling=1.7) == [3.4, 0.5]
    assert parameters("grm", a1=2, d1=1, d2=-1) == parameters("gpcm", a1=2, d0=0, d1=1, d2=0) == [2, -0.5, 0.5]
    with refused("look alike", "--model"):
        parameters(a=1, threshold_1=0, threshold_2=1)
    with refused("guessing"):
        parameters(a=1, b=0, c=20)


def test_the_report_shows_the_scaling(tmp_path):
    plan = ogive.design(bank_table(60).drop("model"), 0.0, scaling=1.7)
    assert "multiplying the table's by 1.7" in (plan.write(tmp_path) / "report.html").read_text().replace("&#39;", "'")


def test_input_past_a_limit_is_refused(tmp_path):
    with refused("limit is 50,000"):
        ogive.read_responses(np.zeros((2, 50_001), np.int8))
    with refused("score categories", "limit is 64"):
        ogive.read_responses(np.arange(200).reshape(100, 2))
    with refused("subscales", "limit is 40"):
        ogive.augment(scores(20, 82), subscales=np.arange(82) // 2)
    with refused("stages", "limit is 40"):
        ogive.design(bank_table(60), 0.0, max_testlets=41)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "x")
        archive.infolist()[0].file_size = 2 * 10**9
    with refused("megabytes when unpacked"):
        read(tmp_path, packed.getvalue(), "big.xlsx")


@pytest.mark.parametrize("name", ["lsat7", "ecpe", "iqitems", "mathexam14w", "verbal_aggression", "timss2011_austria"])
def test_real_sets_saved_again(name, tmp_path):
    folder = real_set(name)
    usual = ogive.calibrate(folder / "responses.csv", items=folder / "items.csv", subscores="none")
    for stem in ("responses", "items"):
        table = pl.read_csv(folder / f"{stem}.csv", infer_schema_length=None)
        floats = table.with_columns(pl.col(pl.Int64).exclude("id").cast(pl.Float64))
        (tmp_path / f"{stem}.csv").write_bytes(
            floats.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n").encode("cp1252")
        )
        (tmp_path / f"{stem}.txt").write_bytes(table.write_csv(separator="\t", line_terminator="\r\n").encode("utf-16"))
        table.write_excel(tmp_path / f"{stem}.xlsx")
    for suffix in ("csv", "txt", "xlsx"):
        again = ogive.calibrate(tmp_path / f"responses.{suffix}", items=tmp_path / f"items.{suffix}", subscores="none")
        close(again.bank.curves.locations, usual.bank.curves.locations, 1e-10)
        assert again.responses.ids.equals(usual.responses.ids)


def test_keys_and_answers_in_different_terms_are_refused():
    table, items = keyed(scores(50, 5))
    with refused("same terms"):
        ogive.read_responses(frame(scores(50, 5)), items=items)
    with refused("Q2", "need a key"):
        ogive.read_responses(table, items=items.with_columns(items["key"].scatter(1, None)))


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("id,Q1,Q2\na,1,0\nb,0,1\nAverage,0.5,0.5\n", {}, ["row 4", "summary row"]),
        ("id,Q1,Q2\n", {"items": {"item": ["Q1"]}}, ["no rows"]),
        ("S0,ABDC\nS1,ABCD\nS2,BBDA\n", {"key": "ABDC"}, ["first row holds answers"]),
        ("id,Q1,Q2\na,1,2\nb,2,3\n", {"key": {"R1": 1, "R2": 2}}, ["key names R1"]),
        ('id,Q1,Q2\na,"1,000",2\nb,1,3\n', {"key": [1000, 2]}, ["1,000", "thousands"]),
        ("id,g,Q1,Q2\na,\u00e9,1,0\nb,e\u0301.,0,1\n", {"group": "g"}, ["or typing"]),
        ("id,g,Q1,Q2\na,M,1,0\nb,m,0,1\n", {"group": "g"}, ["differ only in case"]),
    ],
)
def test_files_that_would_be_misread_are_refused(tmp_path, content, options, words):
    with refused(*words):
        read(tmp_path, content, **options)


def test_parts_cannot_have_different_keys(tmp_path):
    (tmp_path / "a.csv").write_text("id,Q1,Q2\nKEY,A,B\na,A,B\n")
    (tmp_path / "b.csv").write_text("id,Q1,Q2\nKEY,B,A\nb,B,A\n")
    with refused("one key row"):
        ogive.read_responses(tmp_path)


def test_row_numbers_give_way_to_real_ids(tmp_path):
    assert read(tmp_path, '"","code","Q1","Q2"\n"1","ab",1,0\n"2","cd",0,1\n').ids.to_list() == ["ab", "cd"]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"steepness": 1.3}, "may be an item parameter"),
        ({"a": 1, "c": 0.2, "d": 0.9}, "upper asymptote"),
        ({"b1": -1, "b2": 1, "model": "rasch"}, "thresholds' mean"),
    ],
)
def test_a_bank_table_drops_no_parameter(columns, words):
    with refused(words):
        ogive.load({name: [value] for name, value in ({"item": "Q", "b": 0.5} | columns).items()})
