"""Sittings and their records, on both databases."""

import itertools
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from exam_support import BANK, answer, begin, made, parsed, plan, sit, submit
from starlette.testclient import TestClient
from support import SAMPLES, close, command, refused

import ogive
from ogive import exam
from ogive.exam import schema
from ogive.exam.store import Store


@pytest.fixture
def opened(db, tmp_path):
    """Makes an exam, and gives a client and the candidates' paths."""
    clients = []

    def make(*arguments, **options):
        paths = made(db, tmp_path, *arguments, **options)
        clients.append(TestClient(exam.application(db)).__enter__())
        return clients[0], paths

    yield make
    for client in clients:
        client.__exit__(None, None, None)


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by some minutes."""
    real, ahead = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: real() + 60 * ahead[0])
    return lambda minutes: ahead.__setitem__(0, ahead[0] + minutes)


def half(page):
    return lambda number: number in page.numbers[:2]


def test_a_reload_never_redraws_and_a_submit_is_final(opened, db):
    client, (path, *_) = opened()
    first = begin(client, path)
    assert (
        parsed(client.get(path).text)
        == parsed(client.post(path, data={"action": "start", "stage": "1.0"}).text)
        == first
    )
    answer(client, path, first, half(first))
    with ThreadPoolExecutor(6) as pool:
        pages = list(pool.map(lambda _: submit(client, path, first), range(6)))
    assert (
        all(page == pages[0] for page in pages)
        and pages[0].stage == "1.2"
        and not set(pages[0].numbers) & set(first.numbers)
    )
    assert client.post(path, data={"action": "click", "stage": "1.1", "q3": first.right[3]}).status_code == 409
    answer(client, path, first, lambda _: True)
    with Store(db) as store:
        assert store.find(path[3:]).sitting.scores == [2] and parsed(client.get(path).text).chosen == [None] * 4


def test_a_late_request_or_an_old_tab_undoes_nothing(opened):
    client, (path, *_) = opened()
    click = {"action": "click", "stage": begin(client, path).stage}
    client.post(path, data=click | {"q0": 1, "stamp": time.time() - 1})
    assert client.post(path, data=click | {"q0": 2, "stamp": time.time() - 2}).json()["chosen"][0] == 1
    page = client.post(path, data=click | {"action": "review", "q0": 0, "was0": 0, "q1": 2}).text
    assert "Question 3" in page and "Question 4" in page and "Question 2<" not in page
    assert parsed(client.get(path).text).chosen == [1, 2, None, None]


def test_secrets_stay_on_the_server(opened, db, tmp_path):
    client, (path, other, _) = opened()
    page = begin(client, path)
    response = client.get(path)
    assert response.text.count("Number ") == 4 and not any(
        f"{name}<" in response.text or f'"{name}' in response.text for name in BANK["item"]
    )
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert (response.headers["referrer-policy"], response.headers["cache-control"]) == ("no-referrer", "no-store")
    assert set(client.post(path, data={"action": "click", "stage": page.stage}).json()) == {"stage", "chosen", "left"}
    assert parsed(client.get(other).text).stage == "1.0" and client.get(path[:-1]).status_code == 404
    with Store(db) as store, store.snapshot() as connection:
        assert path[3:] not in str(
            [connection.execute(table.select()).all() for table in schema.metadata.sorted_tables]
        )
    assert (tmp_path / "links.csv").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("fields", "status"), [({"q0": 3}, 400), ({"q0": "x"}, 400), ({"action": "pass"}, 400), ({"q1": "1" * 20_000}, 413)]
)
def test_bad_requests_change_nothing(opened, fields, status):
    client, (path, *_) = opened()
    first = begin(client, path)
    assert client.post(path, data={"action": "save", "stage": first.stage, "q2": 1} | fields).status_code == status
    assert parsed(client.get(path).text) == first


def test_time_runs_out_on_the_server_and_extra_time_moves_it(opened, db, wait):
    client, paths = opened(time_limit=10)
    pages = [begin(client, path) for path in paths]
    answer(client, paths[0], pages[0], lambda _: True)
    command("exam", "extend", "C2", "--minutes", "50%", "--db", db)
    wait(11)
    assert exam.status(db).candidates["state"].to_list() == ["out of time", "out of time", "in progress"]
    assert parsed(answer(client, paths[1], pages[1], lambda _: True).text).decision == "fail"
    assert [parsed(client.get(path).text).decision for path in paths] == ["pass", "fail", None]
    wait(5)
    assert "time ran out" in client.get(paths[2]).text and not exam.verify(db).faults


def test_stopping_early_never_beats_going_on():
    def outcome(scores):
        return next(d for n in (1, 2, 3) if (d := plan().decide(scores[:n])) != "continue")

    for scores, kept in itertools.product(itertools.product(range(5), repeat=3), (1, 2)):
        assert outcome([*scores[:kept], *[0] * (3 - kept)]) == "fail" or outcome(scores) == "pass"


def test_retakes_avoid_seen_testlets_until_the_pool_runs_out(opened, db):
    client, (path, passer, _) = opened(testlets=4)
    sit(client, passer, lambda _: True)
    seen = sit(client, path, lambda _: False)[1]
    assert "too few" not in command("exam", "retake", "C0", "--db", db).err
    for _ in range(3):
        again = sit(client, path, lambda _: False)[1]
        assert not set(again) & set(seen)
        seen += again
        assert "too few unseen" in command("exam", "retake", "--id", "C0", "--db", db).err
    for name, words in (("C1", "has passed"), ("C2", "not finished"), ("nobody", "no candidate")):
        with refused(words):
            exam.retake(name, db)


def test_a_failing_candidate_sees_how_they_stand(opened):
    client, (path, *_) = opened()
    sit(client, path, lambda _: False)
    page = client.get(path).text
    assert "0 of 4" in page and "A pass at that point needed" in page and "sums" in page and "0 of 2" in page


def test_links_are_reissued_and_candidates_added(opened, db, tmp_path):
    client, (path, *_) = opened()
    page = begin(client, path)
    new = exam.reissue("C0", db, tmp_path / "new.csv")["path"][0]
    assert client.get(path).status_code == 404 and parsed(client.get(new).text) == page
    late = exam.add({"id": ["007"], "name": ["<b>Late</b>"]}, db, tmp_path / "late.csv")["path"][0]
    assert "&lt;b&gt;Late" in client.get(late).text
    with refused("has 007 already"):
        exam.add({"id": ["007"]}, db, tmp_path / "again.csv")
    assert not (tmp_path / "again.csv").exists() and not exam.verify(db).faults


def test_an_exam_and_its_links_are_never_overwritten(opened, db, tmp_path):
    client, (path, *_) = opened()
    links = (tmp_path / "links.csv").read_text()
    for target, folder in ((db, tmp_path / "other"), (tmp_path / "other.db", tmp_path)):
        with refused("never overwritten"):
            made(target, folder)
    assert (tmp_path / "links.csv").read_text() == links and client.get(path).status_code == 200
    assert not (tmp_path / "other.db").exists() and not (tmp_path / "other/links.csv").exists()


def test_the_log_is_append_only_and_verify_finds_tampering(opened, db):
    client, paths = opened()
    sit(client, paths[0], lambda _: False)
    begin(client, paths[1])
    assert exam.close(None, db, everyone=True) == ["C1"]
    assert "2 decisions: all agree" in command("exam", "verify", "--db", db).out
    with Store(db) as store:
        for statement in ("DELETE FROM log", "UPDATE log SET event = ''", "UPDATE exam SET questions = ''"):
            with pytest.raises(sa.exc.DBAPIError, match="append-only"), store.writing() as connection:
                connection.exec_driver_sql(statement)
        with store.writing() as connection:
            connection.exec_driver_sql(
                "UPDATE candidates SET sittings = replace(sittings, 'fail', 'pass') WHERE id = 'C0'"
            )
    assert "candidate C0" in command("exam", "verify", "--db", db, status=1).err


def test_the_migrations_make_the_schema_and_a_newer_one_is_refused(opened, db):
    opened()
    with Store(db) as store, store.writing() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert context.get_current_revision() == schema.REVISION and not compare_metadata(context, schema.metadata)
        connection.exec_driver_sql(f"UPDATE {schema.VERSION_TABLE} SET version_num = '99'")
    with refused("newer ogive"):
        exam.status(db)


def test_a_format_1_database_still_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "exam.db")) as connection:
        connection.executescript((SAMPLES / "format1/exam.sql").read_text())
    assert exam.status(tmp_path / "exam.db").candidates["state"].to_list() == ["pass", "in progress", "not started"]
    assert exam.verify(tmp_path / "exam.db") == exam.verification.Verification(1, ())


@pytest.mark.parametrize("n_candidates", [300, pytest.param(4000, marks=pytest.mark.slow)])
def test_simulated_candidates_match_the_plan_and_the_export_is_analysed(opened, db, tmp_path, n_candidates):
    client, paths = opened(n_candidates)
    data = ogive.simulate(BANK, n_candidates, seed=1).to_numpy()
    outcomes = [
        sit(client, path, lambda number, own=own: own[number - 1]) for path, own in zip(paths, data, strict=True)
    ]
    command("exam", "export", "--db", db, "--out", tmp_path / "out")
    results = pl.read_csv(tmp_path / "out/results.csv")
    assert results.select("decision", "items").rows() == [(decision, len(seen)) for decision, seen in outcomes]
    wanted = ogive.design(BANK, 0.0, testlet_size=4, min_testlets=1, max_testlets=3, testlets=6, loss=(60, 60)).summary
    for found, name in ((results["decision"] == "pass", "pass_rate"), (results["items"], "mean_items")):
        close(found.mean(), wanted[name], 4.5 * found.cast(float).std() / np.sqrt(n_candidates))
    again = ogive.analyze(tmp_path / "out/responses.csv", items=tmp_path / "out/items.csv", cut_theta=0)
    assert again.persons.select("raw_score", "presented").rows() == results.select("raw_score", "items").rows()
    assert (
        again.summary["settings"]["method"] == "mml"
        and exam.status(db).exposure["seen"].sum() * 4 == results["items"].sum()
    )
