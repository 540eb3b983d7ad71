"""Results are written whole, never over a user's files, and with users' text as text."""

import csv
import os
import zipfile
from pathlib import Path

import polars as pl
import pytest
from support import SAMPLES, close, command, frame, read_json, refused, scores

import ogive
from ogive import output

NASTY = ["=1+1", "<script>alert(1)</script>", "@SUM(A1)", "'=quoted", r"$\frac{$", "{=A1}", "../up", "-5"]


@pytest.fixture
def answers(tmp_path):
    frame(scores(200, 8, "rasch"), group=pl.int_range(200) % 2).write_csv(tmp_path / "answers.csv")
    return tmp_path / "answers.csv"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def nasty():
    table = frame(scores(200, 8, "rasch"), group=pl.Series(NASTY[:2] * 100))
    table = table.rename(dict(zip(table.columns[1:9], NASTY, strict=True))).with_columns(
        table["id"].scatter(range(8), NASTY)
    )
    return ogive.analyze(
        table, items={"item": NASTY, "subscale": NASTY[:2] * 4, "=note": NASTY}, group="group", cut_score=4
    )


def test_a_csv_runs_no_formula_and_reads_back(nasty, tmp_path):
    nasty.write(tmp_path)
    for path in tmp_path.glob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]
    assert [item.name for item in ogive.load(tmp_path / "items.csv").items] == NASTY
    assert ogive.read_responses(tmp_path / "persons.csv", items={"item": ["passed"]}).ids.head(8).to_list() == NASTY


def test_a_workbook_holds_text_as_text(nasty, tmp_path):
    nasty.write(tmp_path, "xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "persons.xlsx").read("xl/worksheets/sheet1.xml")
    found = pl.read_excel(tmp_path / "persons.xlsx")
    assert found["id"].head(8).to_list() == NASTY
    close(found["theta"], nasty.persons["theta"], 1e-14)


def test_parquet_is_the_frame(nasty, tmp_path):
    assert pl.read_parquet(nasty.write(tmp_path, "parquet") / "subscores.parquet").equals(nasty.subscores.scores)


def test_pages_show_text_as_text_and_only_their_own_candidate(nasty, tmp_path):
    nasty.write(tmp_path / "out", candidate_reports=True)
    pages = list((tmp_path / "out/candidates").iterdir())
    assert len(pages) == 200 and os.listdir(tmp_path) == ["out"]
    assert not any("<script" in page.read_text() for page in [*pages, tmp_path / "out/report.html"])
    assert "<script" not in nasty._repr_html_() and "http" not in (tmp_path / "out/report.html").read_text().replace(
        "http-equiv", ""
    )
    own = (tmp_path / "out/candidates/P100.html").read_text()
    assert "P100" in own and "P101" not in own and ("Pass<" in own) == nasty.persons["passed"][99]


def test_a_folder_that_holds_an_input_is_refused(answers, tmp_path):
    before = contents(tmp_path)
    assert "holds the input answers.csv" in command("analyze", answers, "--out", tmp_path, status=2).err
    with refused("holds the input"):
        ogive.analyze(answers).write(tmp_path)
    assert contents(tmp_path) == before


def test_a_users_own_file_is_never_replaced(answers, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/items.csv").write_text("mine")
    assert "items.csv" in command("analyze", answers, "--out", tmp_path / "out", status=2).err
    assert contents(tmp_path / "out") == {"items.csv": b"mine"}


def test_stale_files_go_and_other_files_stay(answers, tmp_path):
    out = tmp_path / "out"
    command("analyze", answers, "--group", "group", "--out", out)
    (out / "notes.txt").write_text("mine")
    assert (out / "dif.csv").exists()
    command("calibrate", answers, "--out", out, "--format", "xlsx")
    assert set(contents(out)) == {"items.xlsx", "bank.json", "summary.json", "notes.txt"}


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize(
    ("place", "after"), [((output, "write_table"), 2), ((Path, "rename"), 3), ((Path, "rename"), 10)]
)
def test_a_failure_leaves_earlier_results_whole(answers, tmp_path, monkeypatch, fault, place, after):
    command("analyze", answers, "--out", tmp_path / "out")
    before, real, calls = contents(tmp_path / "out"), getattr(*place), iter(range(99))

    def failing(*arguments):
        if next(calls) == after:
            raise fault
        return real(*arguments)

    monkeypatch.setattr(*place, failing)
    assert "Stopped" in command("analyze", answers, "--model", "2pl", "--out", tmp_path / "out", status=1).err
    assert contents(tmp_path / "out") == before


def test_earlier_results_that_cannot_be_moved_back_are_not_deleted(answers, tmp_path, monkeypatch):
    command("calibrate", answers, "--out", tmp_path / "out")
    before, real, calls = contents(tmp_path / "out"), Path.rename, iter(range(99))

    def failing(*arguments):
        if next(calls) >= 2:
            raise OSError(5, "Input/output error")
        return real(*arguments)

    monkeypatch.setattr(Path, "rename", failing)
    command("calibrate", answers, "--model", "2pl", "--out", tmp_path / "out", status=1)
    assert set(before.values()) <= {path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format_version": 1', '"format_version": 2', "newer ogive"),
        ('"format": "bank"', '"format": "other"', "not a saved bank"),
        ('"origin"', '"origen"', "origen"),
        ('"discrimination": ', '"discrimination": NaN, "x": ', "finite"),
        ('"model": "gpcm"', '"model": "4pl"', "4pl"),
        ('"threshold_1"', '"threshold_9"', "do not fit"),
        ('"sd": ', '"sd": -', "population"),
        ("}", "", "not valid JSON"),
    ],
)
def test_a_damaged_bank_is_refused(tmp_path, old, new, words):
    text = (SAMPLES / "format1/bank.json").read_text()
    assert old in text
    (tmp_path / "bank.json").write_text(text.replace(old, new, 1))
    with refused(words):
        ogive.load(tmp_path / "bank.json")


def test_format_1_still_opens_whole(tmp_path):
    folder = SAMPLES / "format1"
    for name in ("bank.json", "plan.json"):
        ogive.load(folder / name).save(tmp_path / name)
        assert read_json(tmp_path / name) | {"ogive_version": ""} == read_json(folder / name) | {"ogive_version": ""}
    command("score", folder / "responses.csv", "--bank", folder / "bank.json", "--out", tmp_path / "out")
    for name, columns in (
        ("persons.csv", ["raw_score", "theta", "se", "passed", "scaled_score"]),
        ("subscores.csv", ["augmented", "se"]),
    ):
        close(pl.read_csv(tmp_path / "out" / name).select(columns), pl.read_csv(folder / name).select(columns), 1e-6)
    assert [ogive.load(folder / "plan.json").decide(own) for own in ([0], [2], [4])] == ["fail", "continue", "pass"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["analyze"],
        ["analyze", "absent.csv", "--out", "x"],
        ["analyze", "{}", "--out", "x", "--model", "5pl"],
        ["frobnicate"],
        ["analyze", "{}", "--out", "{}"],
        ["analyze", "{}", "--out", "x", "--cut-score", "4,5"],
    ],
)
def test_faulty_commands_exit_with_2(answers, arguments, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert command(*(argument.format(answers) for argument in arguments), status=2).err.startswith("Error: ")
    assert os.listdir() == ["answers.csv"]
