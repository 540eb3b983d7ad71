"""Awkward data: each case gives the right numbers, a notice or a refusal."""

import numpy as np
import polars as pl
import pytest
from support import bank_table, close, codes, command, frame, keyed, notice, read_json, refused, scores

import ogive
from ogive.calibration import marginal

BOTH = pytest.mark.parametrize("model", ["rasch", "2pl"])


@pytest.fixture(scope="module")
def clean():
    return frame(scores(400, 12, "rasch"))


@BOTH
@pytest.mark.parametrize("seed", range(3))
def test_a_clean_file_gives_no_notice(model, seed):
    table, items = keyed(scores(1000, 25, model, seed=seed))
    assert not ogive.analyze(table, model, items=items).notices


@BOTH
@pytest.mark.parametrize(("value", "code"), [(1, "constant_items"), (0, "constant_items"), (None, "unanswered_items")])
def test_an_item_without_variation_is_left_out(clean, model, value, code):
    found, usual = ogive.analyze(clean.with_columns(same=pl.lit(value, pl.Int64)), model), ogive.analyze(clean, model)
    assert notice(found, code).items == ("same",) and found.items["difficulty"][-1] is None
    close(found.persons["theta"], usual.persons["theta"], 1e-9)
    assert (found.persons["raw_score"] == usual.persons["raw_score"] + (value or 0)).all()
    assert found.score_table["frequency"].sum() == 400


@pytest.mark.parametrize("with_key", [False, True])
def test_a_person_without_answers_keeps_an_empty_row(with_key):
    data = scores(300, 12, "rasch")
    data[4] = np.nan
    table, items = keyed(data)
    items = items.with_columns(subscale=pl.Series(list("AB" * 6)))
    found = ogive.analyze(
        table if with_key else frame(data), items=items if with_key else items.drop("key"), cut_theta=-9
    )
    assert found.persons.select("id", "raw_score", "theta", "passed", "flags").row(4) == (
        "P5",
        None,
        None,
        None,
        "no_answers",
    )
    assert found.subscores.scores.filter(id="P5")["augmented"].null_count() == 2
    assert found.summary["pass_rate"] == 1 and notice(found, "empty_persons").items == ("P5",)


@pytest.mark.parametrize("model", ["rasch", "2pl", "3pl"])
@pytest.mark.parametrize("estimator", ["wle", "ml", "eap", "map"])
def test_extreme_scores_are_finite_flagged_and_outermost(model, estimator):
    data = np.vstack([np.zeros(10), np.ones(10), np.eye(10), 1 - np.eye(10)])
    found = ogive.score(data, bank_table(10, model), estimator)
    assert found["flags"].head(2).to_list() == ["zero_score", "perfect_score"] and found["se"].is_finite().all()
    assert found["theta"][0] <= found["theta"][2:].min() and found["theta"][1] > found["theta"][2:].max()


@BOTH
def test_a_miskeyed_item_is_named_with_its_likelier_key(model):
    table, items = keyed(scores(800, 15))
    right = items["key"][2]
    found = ogive.analyze(
        table, model, items=items.with_columns(items["key"].scatter(2, "A" if right != "A" else "B")), cut_score=8
    )
    said = notice(found, "suspect_key")
    assert said.items == ("Q3",) and f"likelier {right}" in said.message and found.notices[0] == said
    after = (table.drop("id").to_numpy() == np.array(items["key"].scatter(2, right))).sum(axis=1)
    assert f"{((after >= 8) & ~found.persons['passed'].to_numpy()).sum()} more would pass" in said.message
    assert model == "rasch" or found.items["discrimination"][2] < 0


@BOTH
def test_a_reversed_item_is_reported_and_never_clipped(clean, model):
    fit = ogive.calibrate(clean.with_columns(Q2=1 - pl.col("Q2")), model)
    assert notice(fit, "negative_slope").items == ("Q2",)
    assert model == "rasch" or fit.items["discrimination"][1] < -0.5


def test_a_flat_item_prints_no_wild_difficulty_yet_its_table_scores_alike():
    table = frame(scores(3000, 10), noise=np.random.default_rng(0).binomial(1, 0.8, 3000))
    fit = ogive.calibrate(table, "2pl")
    assert notice(fit, "flat_slope").items == ("noise",) and fit.items["difficulty"][-1] is None
    close(ogive.score(table, fit.items)["theta"], ogive.score(table, fit.bank)["theta"], 1e-9)


@BOTH
def test_identical_columns_are_both_named(clean, model):
    fit = ogive.calibrate(clean.with_columns(copy="Q3"), model)
    assert notice(fit, "identical_items").items == ("Q3", "copy") and fit.items["discrimination"].max() < 12


@pytest.mark.parametrize(("width", "code"), [(2, 9), (2, 99), (4, 9), (4, 99), (2, -9)])
def test_an_undeclared_missing_code_is_refused(width, code):
    data = scores(200, 8, "rasch", width)
    data[6, 2] = data[50, 4] = code
    with refused(f"found {code}", "Q3", "row 7", f"--missing {code}"):
        ogive.calibrate(frame(data))
    assert ogive.calibrate(frame(data), missing=code).items["n"].sum() == 1598


@pytest.mark.parametrize("model", ["rasch", "rsm", "grm"])
def test_ratings_from_one_are_the_same_as_from_zero(model):
    data = scores(400, 6, "grm", 5)
    low, high = ogive.analyze(data, model), ogive.analyze(data + 1, model)
    steps = [f"threshold_{k}" for k in range(1, 5)]
    close(high.items.select(steps), low.items.select(steps), 1e-9)
    assert high.bank.items[0].codes == (1, 2, 3, 4, 5) and "threshold_5" not in high.items
    assert (high.persons["raw_score"] == low.persons["raw_score"] + 6).all() and high.score_table["raw_score"][0] == 6


def test_an_unused_middle_category_keeps_the_users_codes():
    data = scores(400, 6, "rasch", 4)
    data[data[:, 0] == 2, 0] = 1
    found = ogive.analyze(frame(data))
    assert notice(found, "unused_categories").items == ("Q1",)
    first = found.items.row(0, named=True)
    assert first["threshold_2"] is None and first["threshold_3"] is not None and first["codes"] == "0 1 3"
    assert found.persons["raw_score"].to_list() == data.sum(axis=1).tolist()


def test_half_points():
    data = scores(400, 6, "rasch", 3)
    halves, whole = ogive.analyze(data / 2, cut_score=3.5), ogive.analyze(data, cut_score=7)
    assert "fractional_scores" in codes(halves) and halves.score_table["raw_score"][1] == 0.5
    close(
        halves.persons.select(2 * pl.col("raw_score"), "theta", "passed"),
        whole.persons.select("raw_score", "theta", "passed"),
        1e-9,
    )


@BOTH
def test_booklets_that_share_no_items(model):
    data = scores(1000, 12, model)
    data[:500, :6] = data[500:, 6:] = np.nan
    with refused("2 groups", "Q1", "Q7", "--anchors", "--equivalent-groups"):
        ogive.calibrate(frame(data), model)
    true = bank_table(12, model)
    for options in ({"equivalent_groups": True}, {"anchors": true[[0, 1, 6, 7]]}):
        close(ogive.calibrate(frame(data), model, **options).items["difficulty"], true["difficulty"], 0.6)
    with refused("2 groups"):
        ogive.calibrate(frame(data), model, anchors=true.head(2))


@pytest.mark.parametrize(
    ("model", "method"), [("rasch", "cml"), ("rasch", "pairwise"), ("rasch", "mml"), ("2pl", "mml"), ("3pl", "mml")]
)
def test_guttman_data_is_refused(model, method):
    with refused("no finite", "Guttman"):
        ogive.calibrate(np.tril(np.ones((9, 8)), -1).repeat(20, axis=0), model, method)


def test_two_sets_of_items_infinitely_far_apart_are_refused():
    data = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 0], [1, 1, 0, 1]] * 10)
    with refused("any of Q3 and Q4 has full marks on Q1 and Q2"):
        ogive.calibrate(frame(data))


def test_an_item_that_only_perfect_scorers_get_is_still_placed(clean):
    fit = ogive.calibrate(clean.with_columns(top=(pl.sum_horizontal(pl.exclude("id")) == 12).cast(int)))
    assert notice(fit, "extreme_items").items == ("top",) and fit.items["difficulty"].arg_max() == 12


def test_too_few_people_are_told_of_a_simpler_model():
    assert "--model rasch" in notice(ogive.analyze(scores(30, 15, "3pl"), "3pl"), "small_sample").message


@pytest.mark.parametrize(("model", "n_items"), [("2pl", 500), ("rasch", 2000)])
def test_long_tests_neither_underflow_nor_lose_coverage(model, n_items):
    bank = bank_table(n_items, model)
    answers = ogive.simulate(bank, 600, seed=1)
    for estimator in ("eap", "wle"):
        found = ogive.score(answers, bank, estimator)
        assert 0.925 < (np.abs(found["theta"] - answers.true_theta) < 1.96 * found["se"]).mean() < 0.975
    fit = ogive.calibrate(answers, model, se=False)
    assert fit.converged and np.corrcoef(fit.bank.curves.locations, bank["difficulty"])[0, 1] > 0.97


def test_other_columns_are_never_items(clean):
    extra = {
        "total": pl.sum_horizontal(pl.exclude("id")),
        "X": pl.sum_horizontal("Q1", "Q2", "Q3", "Q4"),
        "when": pl.date(2026, 1, 1),
        "group": pl.int_range(400) % 2,
        "student_number": pl.int_range(400) + 1000,
    }
    table = clean.with_columns(**extra)
    read = ogive.read_responses(table)
    assert [item.name for item in read.items] == clean.columns[1:] and set(notice(read, "unused_columns").items) == set(
        extra
    )
    assert "total of other" in read.columns["X"]
    assert ogive.read_responses(table, items={"item": ["Q2", "Q1"]}).n_items == 2


def test_a_repeated_id_is_refused(clean):
    with refused("id P3", "rows 3 and 401"):
        ogive.read_responses(pl.concat([clean, clean[2]]))


@pytest.mark.parametrize("model", ["rasch", "3pl"])
@pytest.mark.parametrize("estimator", ["wle", "ml", "eap"])
def test_a_score_depends_on_nothing_else_in_the_file(clean, model, estimator):
    bank = ogive.load(bank_table(12, model))
    usual = ogive.score(clean, bank, estimator).select("theta", "se")
    close(ogive.score(clean.select(clean.columns[::-1]), bank, estimator).select("theta", "se"), usual, 1e-9)
    close(ogive.score(clean[7], bank, estimator).select("theta", "se"), usual[7], 1e-9)
    subset, blanked = clean.drop("Q2", "Q9"), clean.with_columns(Q2=None, Q9=None)
    close(*(ogive.score(table, bank, estimator).select("theta", "se") for table in (subset, blanked)), 1e-9)


def test_scoring_refuses_a_code_that_the_bank_does_not_know(clean):
    with refused("Q4", "found 2", "id P1"):
        ogive.score(clean.head(1).with_columns(Q4=2), bank_table(12))
    table, items = keyed(scores(300, 8))
    with refused("Q4", "found Z"):
        ogive.score(table.head(1).with_columns(Q4=pl.lit("Z")), ogive.calibrate(table, items=items).bank)


def test_scoring_names_unknown_and_absent_items(clean, tmp_path):
    clean.rename({"Q5": "extra"}).write_csv(tmp_path / "answers.csv")
    bank_table(12).write_csv(tmp_path / "bank.csv")
    said = command("score", tmp_path / "answers.csv", "--bank", tmp_path / "bank.csv", "--out", tmp_path / "out").err
    found = {own["code"]: own["items"] for own in read_json(tmp_path / "out/summary.json")["notices"]}
    assert found == {"unknown_columns": ["extra"], "absent_items": ["Q5"]} and "extra" in said and "Q5" in said
    with pytest.warns(ogive.NoticeWarning, match="Q5"):
        ogive.score(tmp_path / "answers.csv", tmp_path / "bank.csv")
    with refused("none of its columns"):
        ogive.score(clean.rename(lambda name: name.replace("Q", "R")), tmp_path / "bank.csv")


def test_no_convergence_is_said(clean, monkeypatch):
    monkeypatch.setattr(marginal, "MOST_STEPS", 1)
    found = ogive.analyze(clean, "3pl")
    assert not found.summary["converged"] and found.notices[0].code == "not_converged"


def test_a_zero_among_ratings_from_one_is_refused():
    data = scores(200, 6, "grm", 5) + 1
    data[:3, 1] = 0
    with refused("found 0", "--missing 0"):
        ogive.calibrate(data)


def test_a_column_named_unlike_the_items_gets_a_notice(clean):
    read = ogive.read_responses(clean.with_columns(EAL=pl.int_range(400) % 2, bonus=pl.int_range(400) % 3 // 2))
    assert notice(read, "odd_columns").items == ("bonus",) and notice(read, "unused_columns").items == ("EAL",)


def test_nobody_passes_on_a_column_that_may_be_no_item(clean):
    table = clean.with_columns(bonus=pl.int_range(400) % 2)
    with refused("--ignore bonus", "--items"):
        ogive.calibrate(table, cut_score=4)
    assert ogive.calibrate(table, cut_score=4, items={"item": table.columns[1:]}).bank.standard


@pytest.mark.parametrize("share", [0.003, 0.04, 0.15])
def test_zeros_for_no_answer_among_ratings_are_refused(share):
    data = scores(400, 8, "grm", 5) + 1
    assert ogive.calibrate(data - 1).converged
    data[np.random.default_rng(0).random(data.shape) < share] = 0
    with refused("--missing 0", "min_score"):
        ogive.calibrate(data)
    assert ogive.calibrate(data, items={"item": list("abcdefgh"), "min_score": [0] * 8}).converged


@pytest.mark.parametrize("name", ["Maximum marks", "Out of", "marks available", "Full marks", "MAX"])
def test_a_row_of_maximum_scores_is_no_person(clean, name):
    with refused(name, "summary row"):
        ogive.read_responses(clean.with_columns(clean["id"].scatter(0, name)))
    assert len(ogive.read_responses({"id": ["Max", "Min", "Mia"], "Q1": [1, 0, 1], "Q2": [1, 1, 0]})) == 3


def test_a_numbered_sum_is_an_item_only_if_it_holds_0_and_1(clean):
    table = clean.rename({"Q1": "sum_1"}).with_columns(sum_2=pl.col("Q2") + pl.col("Q3"))
    assert [item.name for item in ogive.read_responses(table).items] == table.columns[1:-1]


def test_a_raw_cut_is_neither_a_share_nor_on_items_that_nobody_has(clean):
    with refused("not a share"):
        ogive.analyze(clean, cut_score=0.6)
    with refused("--cut-theta"):
        ogive.score(clean, bank_table(30), cut_score=8)
