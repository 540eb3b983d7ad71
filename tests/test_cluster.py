"""A local Dask cluster of separate processes gives the single process's results."""

import os
import signal

import polars as pl
import pytest
from distributed import Client, LocalCluster
from support import command, frame, refused, subscale_scores

import ogive


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        yield own


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder, (data, labels, _) = tmp_path_factory.mktemp("parts"), subscale_scores(24_000, (10, 10), 0.7)
    table = frame(data, group=pl.int_range(24_000) % 3)
    for number, part in enumerate(table.iter_slices(6000)):
        getattr(part, ("write_csv", "write_parquet")[number % 2])(folder / f"{number}.{('csv', 'parquet')[number % 2]}")
    return folder, {"items": {"item": table.columns[1:-1], "subscale": labels}, "group": "group", "cut_score": 10}


@pytest.mark.parametrize("model", ["rasch", "2pl"])
def test_analysis(client, parts, model):
    here, there = (ogive.analyze(parts[0], model, scheduler=scheduler, **parts[1]) for scheduler in (None, client))
    assert len(there.calibration.responses.blocks.sizes) > 1 and there.bank == here.bank
    assert there.persons.equals(here.persons) and there.items.equals(here.items) and there.dif.equals(here.dif)
    assert there.subscores.scores.equals(here.subscores.scores)


def test_the_command_line_scores_and_studies(client, parts, tmp_path):
    ogive.calibrate(parts[0], **parts[1]).bank.save(tmp_path / "bank.json")
    study = "study", "subscores", "--lengths", "5,5", "--correlation", 0.5, "--replications", 8, "--n-persons", 300
    for arguments, file in (
        (("score", parts[0], "--bank", tmp_path / "bank.json"), "persons.csv"),
        (study, "results.csv"),
    ):
        here, there = tmp_path / f"here-{file}", tmp_path / f"there-{file}"
        command(*arguments, "--out", here)
        command(*arguments, "--out", there, "--scheduler", client.scheduler.address)
        assert (here / file).read_text() == (there / file).read_text()


def test_a_workers_refusal_reaches_the_user(client, tmp_path):
    (tmp_path / "a.csv").write_text("id,Q1,Q2\na,1,0\n")
    (tmp_path / "b.csv").write_text("id,Q1,Q2\nb,1\n")
    with refused("b.csv, row 2"):
        ogive.read_responses(tmp_path, scheduler=client)


def test_a_worker_killed_midway_changes_nothing(client, parts):
    victims = list(client.run(os.getpid).values())[:1]

    def strike(step):
        if step.startswith("Calibrating: step") and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    with ogive.watch_progress(strike):
        there = ogive.calibrate(parts[0], "3pl", scheduler=client, **parts[1])
    assert not victims and there.bank == ogive.calibrate(parts[0], "3pl", **parts[1]).bank
