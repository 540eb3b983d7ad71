"""Not presented, omitted and not reached."""

import numpy as np
import polars as pl
import pytest
from support import close, frame, keyed, refused, scores

import ogive


def same(responses, expected):
    np.testing.assert_array_equal(responses.to_numpy(), expected)


@pytest.fixture
def data():
    return scores(300, 10, "rasch", blanks=0.1)


def test_the_defaults_and_their_overrides(data):
    table, items = keyed(data)
    same(ogive.read_responses(frame(data)), data)
    same(ogive.read_responses(frame(data), blank="wrong"), np.nan_to_num(data))
    same(ogive.read_responses(table, items=items), np.nan_to_num(data))
    same(ogive.read_responses(table, items=items, blank="missing"), data)


def test_declared_codes_keep_their_meanings():
    table = {"id": ["a", "b"], "Q1": ["X", "A"], "Q2": ["-", "B"], "Q3": ["A", "0"]}
    items = {"item": ["Q1", "Q2", "Q3"], "key": ["A", "A|B", "A"], "omit_code": [None, None, "0"]}
    same(
        ogive.read_responses(table, items=items, missing="X", omitted="-", blank="missing"), [[np.nan, 0, 1], [1, 1, 0]]
    )


def test_a_form_tells_skipped_from_not_presented(data):
    data[:150, :4] = data[150:, -4:] = np.nan
    table, items = keyed(data)
    with refused("of the cells are empty", "--form", "--blank"):
        ogive.read_responses(table, items=items)
    table = table.with_columns(booklet=pl.Series(["x"] * 150 + ["y"] * 150))
    expected = np.nan_to_num(data)
    expected[:150, :4] = expected[150:, -4:] = np.nan
    same(ogive.read_responses(table, items=items, form="booklet"), expected)
    found = ogive.analyze(table, items=items, form="booklet")
    skipper = int(np.isnan(data[:150]).sum(axis=1).argmax())
    close(ogive.score(table[skipper], found.bank)["theta"], found.persons["theta"][skipper], 1e-9)
    with refused("--form"):
        ogive.score(table.drop("booklet"), found.bank)


def test_a_pass_mark_on_scores_with_blanks_needs_a_choice(data):
    with refused("--blank wrong", "--blank missing"):
        ogive.analyze(frame(data), cut_score=5)
    bank = ogive.calibrate(frame(np.nan_to_num(data)), cut_score=5).bank
    with refused("--blank wrong"):
        ogive.score(frame(data), bank)
    assert ogive.score(frame(data), bank, blank="wrong")["passed"].to_list() == (np.nansum(data, axis=1) >= 5).tolist()


def test_not_reached_is_missing_for_calibration_and_wrong_for_scoring():
    data = scores(500, 10, "rasch")
    data[:200, 7:] = data[100:300, 2] = np.nan
    found, inner = ogive.analyze(frame(data), not_reached=True), data.copy()
    inner[100:300, 2] = 0
    close(found.items["difficulty"], ogive.calibrate(inner).items["difficulty"], 1e-6)
    close(found.persons["theta"], ogive.score(frame(np.nan_to_num(data)), found.bank)["theta"], 1e-9)
    assert (found.summary["blanks"]["not_reached"], found.summary["blanks"]["omitted"]) == (600, 200)


def test_the_report_counts_each_kind_and_states_the_policy(data, tmp_path):
    table, items = keyed(data)
    found = ogive.analyze(table, items=items)
    page, blanks = (found.write(tmp_path) / "report.html").read_text(), found.summary["blanks"]
    assert blanks["omitted"] + blanks["not_reached"] == np.isnan(data).sum()
    assert (
        "an empty cell counts as wrong" in page
        and f"{blanks['omitted']} omitted and {blanks['not_reached']} not reached" in page
    )


def test_a_form_column_does_not_let_a_candidate_gain_by_skipping(data):
    with refused("on their own forms", "--blank wrong"):
        ogive.analyze(frame(data), form=["x"] * 300, cut_score=5)


def test_a_stray_answer_does_not_put_an_item_on_a_whole_form(data):
    data[1:150, :4] = data[150:, -4:] = np.nan
    data[0] = 1
    with refused("only 1 person with form x", "Q1"):
        ogive.read_responses(frame(data), form=["x"] * 150 + ["y"] * 150, blank="wrong")


def test_in_scoring_blanks_never_depend_on_who_else_is_there():
    bank = {"item": ["Q1", "Q2", "Q3"], "difficulty": [0, 0, 0], "key": ["A"] * 3}
    alone = {"id": ["a"], "form": ["x"], "Q1": ["A"], "Q2": [None], "Q3": [None]}
    with refused("Pass --blank"):
        ogive.score(alone, bank, form="form")
    assert ogive.score(alone, bank, form="form", blank="wrong", cut_score=2).select("presented", "passed").row(0) == (
        3,
        False,
    )
    graded = ogive.calibrate(frame(scores(200, 5, "rasch", 4), Q6=3), blank="wrong").bank
    assert ogive.score(frame(np.array([[2, 2, 2, 2, 2, np.nan]])), graded)["raw_score"][0] == 10
