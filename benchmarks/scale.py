"""Odd shapes at two sizes, more data than memory, and a cluster."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import ogive
from benchmarks import data as simulated
from benchmarks.measuring import OGIVE, Row, process, seconds, timed


def _wide(n_persons, n_items, model="2pl", **options):
    return simulated.frame(simulated.responses(n_persons, n_items, model, **options)[0]), None


def _mixed(n_persons):
    random = np.random.default_rng(2)
    theta = random.standard_normal((n_persons, 1))
    parts = [
        simulated.draw(random, theta, *simulated.parameters(random, 15, *kind))
        for kind in (("3pl",), ("2pl",), ("grm", 4), ("grm", 3))
    ]
    table = simulated.frame(np.hstack(parts))
    return table, pl.DataFrame({"item": table.columns[1:], "model": np.repeat(["3pl", "2pl", "grm", "gpcm"], 15)})


def _subscales(n_persons):
    data, labels, _ = simulated.subscale_responses(n_persons, [6] * 20, 0.7)
    table = simulated.frame(data)
    return table, pl.DataFrame({"item": table.columns[1:], "subscale": labels})


def _grouped(n_persons):
    random = np.random.default_rng(2)
    return _wide(n_persons, 60)[0].with_columns(
        group=random.integers(0, 30, n_persons), weight=random.uniform(0.5, 2, n_persons)
    ), None


SHAPES = {
    "a long test: {:,} x 500, 2PL": (2000, lambda n: _wide(n, 500), ["--model", "2pl"]),
    "few people: 200 x {:,}, Rasch": (500, lambda n: _wide(200, n, "rasch"), []),
    "a sparse bank: {:,} people, 50 of 10,000 items, 2PL": (
        20_000,
        lambda n: (simulated.sparse_long(n, 10_000, 50), None),
        ["--model", "2pl"],
    ),
    "the same, {:,} people, conditional Rasch": (20_000, lambda n: (simulated.sparse_long(n, 10_000, 50), None), []),
    "scattered blanks: {:,} x 60, conditional Rasch": (
        10_000,
        lambda n: _wide(n, 60, "rasch", blanks=0.1),
        ["--blank", "missing"],
    ),
    "11 categories: {:,} x 30, graded": (10_000, lambda n: _wide(n, 30, "grm", n_categories=11), ["--model", "grm"]),
    "four models mixed: {:,} x 60": (10_000, _mixed, []),
    "20 subscales: {:,} x 120, 2PL": (10_000, _subscales, ["--model", "2pl"]),
    "30 groups with weights: {:,} x 60, 2PL": (
        10_000,
        _grouped,
        ["--model", "2pl", "--group", "group", "--weight", "weight"],
    ),
}


def shapes():
    for case, (size, make, options) in SHAPES.items():
        found = []
        for n in (size, 10 * size):
            with tempfile.TemporaryDirectory() as folder:
                table, items = make(n)
                table.write_csv(f"{folder}/answers.csv")
                listed = (
                    []
                    if items is None
                    else items.write_csv(f"{folder}/items.csv") or ["--items", f"{folder}/items.csv"]
                )
                found.append(
                    process(
                        [
                            *OGIVE,
                            "analyze",
                            f"{folder}/answers.csv",
                            *listed,
                            *options,
                            "--cut-theta",
                            0,
                            "--out",
                            f"{folder}/out",
                        ]
                    )
                )
        (small, _), (large, peak) = found
        yield Row(
            f"`analyze`, {case.format(10 * size)}",
            f"{seconds(large)}, {peak:,.0f} MB",
            "",
            f"{large / small:.2g}x a tenth of the size",
            "about 10x at most",
            large < 14 * small,
        )


def _write_parts(folder, n_parts, suffix="parquet"):
    random = np.random.default_rng(1)
    true = simulated.parameters(random, 60, "2pl")
    Path(folder).mkdir()
    for part in range(n_parts):
        table = simulated.frame(simulated.draw(random, random.standard_normal((250_000, 1)), *true), 250_000 * part)
        getattr(table, f"write_{suffix}")(f"{folder}/{part:03}.{suffix}")
    return true


def cohort():
    for suffix in ("parquet", "csv"):
        with tempfile.TemporaryDirectory() as folder:
            slopes = _write_parts(f"{folder}/parts", 40, suffix)[0]
            taken, peak = process([*OGIVE, "calibrate", f"{folder}/parts", "--model", "2pl", "--out", f"{folder}/out"])
            items = pl.read_csv(f"{folder}/out/items.csv")
            right = (np.abs(items["discrimination"] - slopes) < 4.5 * items["discrimination_se"]).all()
            yield Row(
                f"`calibrate`, 2PL, 10,000,000 x 60 in {suffix} parts",
                f"{seconds(taken)}, {peak:,.0f} MB",
                target="under 60 s and 1 GB",
                met=right and taken < 60 and peak < 1000,
            )
            if suffix == "parquet":
                taken, peak = process(
                    [
                        *OGIVE,
                        "score",
                        f"{folder}/parts",
                        "--bank",
                        f"{folder}/out/bank.json",
                        "--out",
                        f"{folder}/scores",
                    ]
                )
                yield Row("`score`, the same", f"{seconds(taken)}, {peak:,.0f} MB")


def cluster():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local,
        Client(local, set_as_default=False) as client,
    ):
        for n_parts in (2, 16):
            with tempfile.TemporaryDirectory() as folder:
                _write_parts(f"{folder}/parts", n_parts)
                (here, one), (there, other) = (
                    timed(partial(ogive.calibrate, f"{folder}/parts", "2pl", scheduler=own), 0)
                    for own in (None, client)
                )
            case = f"2PL, {250_000 * n_parts:,} x 60, on two local Dask workers"
            yield Row(
                case,
                seconds(there),
                f"one process, {seconds(here)}",
                f"{there / here:.2g}x as long",
                "the same results",
                one.bank == other.bank,
            )
        start = time.perf_counter()
        client.gather(client.map(abs, range(1000), pure=False))
        yield Row("the scheduler's cost for each task", seconds((time.perf_counter() - start) / 1000))
