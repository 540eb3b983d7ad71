"""Reading, subscores, mastery designs and whole commands."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import ogive
from benchmarks import data as simulated
from benchmarks.measuring import (
    OGIVE,
    Row,
    against,
    interpreter,
    median_process,
    process,
    run_peer,
    seconds,
    timed,
    within,
)


def reading():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.csv")
        simulated.frame(simulated.responses(10**6, 60, "2pl")[0]).write_csv(path)
        ours, plain = (timed(partial(read, path), 5)[0] for read in (ogive.read_responses, pl.read_csv))
        yield Row(
            "read a CSV of 1,000,000 x 60",
            seconds(ours),
            f"Polars, {seconds(plain)}",
            f"{ours / plain:.2g}x as long",
            "3x as long",
            ours < 3 * plain,
        )
        times = []
        for n_persons in (20_000, 200_000):
            simulated.sparse_long(n_persons, 10_000, 50).write_csv(path)
            times.append(timed(partial(ogive.read_responses, path))[0])
        yield Row(
            "read a long CSV of 10,000,000 rows",
            seconds(times[1]),
            "",
            f"{times[1] / times[0]:.2g}x a tenth of the rows",
            "about 10x",
            times[1] < 14 * times[0],
        )


def subscores():
    def bayes(data, labels):
        return ogive.augment(data, "bayes", "2pl", subscales=labels).scores

    data, labels, _ = simulated.subscale_responses(100_000, [10] * 6, 0.8)
    yield within("bayes, 100,000 x 6 subscales of 10, with calibration", timed(partial(bayes, data, labels))[0], 5)
    data, labels, theta = simulated.subscale_responses(2000, [10] * 3, 0.8)
    taken, found = timed(partial(bayes, data, labels))
    peer = run_peer("R mirt", "subscores", data, limit=900)
    errors = [
        np.sqrt(np.mean((own - theta.ravel()) ** 2))
        for own in (found["augmented"].to_numpy(), peer[1]["theta"] if peer else np.nan)
    ]
    case = f"bayes, 2,000 x 3 subscales of 10 (RMSE {errors[0]:.3f} and {errors[1]:.3f})"
    yield against(case, taken, peer and "R mirt", peer and peer[0], 20, errors[0] < errors[1] + 0.005)


def study():
    with tempfile.TemporaryDirectory() as folder:
        taken = process([*OGIVE, "study", "subscores", "--preset", "paper-two", "--out", folder])[0]
    yield within("the paper's two-subscale study, 3,000 replications", taken, 600)


def mastery():
    for stages, most in ((6, 0.2), (20, 5)):
        bank = ogive.load(simulated.bank(10 * stages).with_columns(testlet=pl.int_range(10 * stages) // 10))
        taken = timed(
            lambda bank=bank, stages=stages: ogive.design(bank, -0.5, rule="two-point", max_testlets=stages).operating
        )[0]
        yield within(f"a rule with its operating characteristics, {stages} stages", taken, most)
    with tempfile.TemporaryDirectory() as folder:
        for n_items, testlets, most in ((110, 6, 15), (1000, 30, 60)):
            simulated.bank(n_items).write_csv(f"{folder}/bank.csv")
            options = "--cut-theta", -0.5, "--testlets", testlets, "--max-error", 0.1, "--out", f"{folder}/out"
            yield within(
                f"`design`, {n_items:,} items and {testlets} testlets",
                median_process([*OGIVE, "design", f"{folder}/bank.csv", *options], 3),
                most,
            )


def commands():
    yield within("`ogive --help`", median_process([*OGIVE, "--help"], 9), 0.3)
    with tempfile.TemporaryDirectory() as folder:
        answers, items, out = (f"{folder}/{name}" for name in ("answers.csv", "items.csv", "out"))
        for n_persons, n_items, most in ((100_000, 60, 10), (2000, 40, 4)):
            data, labels, _ = simulated.subscale_responses(n_persons, [n_items // 4] * 4, 0.8)
            table = simulated.frame(data)
            table.with_columns(group=pl.int_range(n_persons) % 2).write_csv(answers)
            pl.DataFrame({"item": table.columns[1:], "subscale": labels}).write_csv(items)
            whole = [
                *OGIVE,
                "analyze",
                answers,
                "--items",
                items,
                "--group",
                "group",
                "--cut-score",
                n_items // 2,
                "--out",
                out,
            ]
            yield within(
                f"`analyze`, {n_persons:,} x {n_items}, with subscores, DIF and a cut", median_process(whole, 3), most
            )
        table.write_csv(answers)
        small = [*OGIVE, "calibrate", answers, "--model", "2pl", "--out", out]
        script = f"library(TAM); fit <- tam.mml.2pl(read.csv('{answers}')[, -1], verbose = FALSE)"
        peer = interpreter("TAM") and median_process([interpreter("TAM"), "-e", script])
        yield against(
            "`calibrate`, 2PL, 2,000 x 40, as a process", median_process(small), peer and "Rscript with TAM", peer, 1
        )
        process([*OGIVE, "example", f"{folder}/example"])
        first = [
            *OGIVE,
            "analyze",
            f"{folder}/example/responses.csv",
            "--items",
            f"{folder}/example/items.csv",
            "--out",
            out,
        ]
        cold, warm = (process(first, {"NUMBA_CACHE_DIR": f"{folder}/cache"})[0] for _ in range(2))
        yield within("compiling, in the first `analyze` of the example", cold - warm, 15)
        script = (
            "import ogive; from benchmarks.data import responses; ogive.calibrate(responses(2000, 40, '2pl')[0], '2pl')"
        )
        cold, warm = (
            process([sys.executable, "-c", script], {"NUMBA_CACHE_DIR": f"{folder}/other"})[0] for _ in range(2)
        )
        yield within("compiling, in the first 2PL calibration from Python", cold - warm, 15)
