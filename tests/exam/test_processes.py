"""Real server processes: killed under load, several at once, and what they log."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from exam_support import begin, free_port, made, parsed, serving, sit, start, submit
from support import command

from ogive import exam


def clicking(client, paths, stop, seed):
    """Click and submit until told to stop. After each lost connection, check the page against what was acknowledged."""
    chance, checks = random.Random(seed), 0
    for path in paths:
        known, allowed, submitting = None, [], False
        while not stop.is_set():
            try:
                page = parsed(client.get(path).text)
                if known and page.stage == known.stage:
                    assert (page.numbers, page.right) == (known.numbers, known.right)
                    assert all(choice in own for choice, own in zip(page.chosen, allowed, strict=True))
                    checks += 1
                else:
                    assert known is None or submitting
                if page.decision:
                    break
                known, submitting = page if page.numbers else begin(client, path), False
                allowed = [{choice} for choice in known.chosen]
                while chance.random() > 0.03:
                    question, place = chance.randrange(4), chance.randrange(3)
                    allowed[question].add(place)
                    assert (
                        client.post(
                            path, data={"action": "click", "stage": known.stage, f"q{question}": place}
                        ).status_code
                        == 200
                    )
                    allowed[question] = {place}
                submitting = True
                assert submit(client, path, known).stage != known.stage
            except httpx.TransportError:
                time.sleep(0.1)
    return checks


@pytest.mark.parametrize("kills", [3, pytest.param(50, marks=pytest.mark.slow)])
def test_no_acknowledged_answer_is_lost_to_sigkill(db, tmp_path, kills):
    paths, port, stop, moments = made(db, tmp_path, 1600), free_port(), threading.Event(), random.Random(1)
    with (
        httpx.Client(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, trust_env=False, timeout=30) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        jobs = [pool.submit(clicking, client, paths[n::8], stop, n) for n in range(8)]
        try:
            for _ in range(kills + 1):
                server = start(db, port)
                time.sleep(moments.uniform(0.3, 0.8))
                server.kill()
                server.wait()
        finally:
            stop.set()
        assert sum(job.result() for job in jobs) >= 3 * kills
    assert not exam.verify(db).faults


def test_several_processes_share_postgresql_and_log_no_link(db, tmp_path):
    paths = made(db, tmp_path, 12)
    if "://" not in str(db):
        assert "need PostgreSQL" in command("exam", "serve", "--db", db, "--workers", 2, status=2).err
    with (
        (tmp_path / "log").open("w") as log,
        serving(db, "--workers", str(1 + ("://" in str(db))), output=log) as address,
    ):
        limits = httpx.Limits(max_keepalive_connections=0)
        with (
            httpx.Client(base_url=address, follow_redirects=True, trust_env=False, limits=limits, timeout=30) as client,
            ThreadPoolExecutor(6) as pool,
        ):
            assert [own[0] for own in pool.map(lambda path: sit(client, path, lambda _: True), paths)] == ["pass"] * 12
    assert exam.verify(db) == exam.verification.Verification(12, ()) and "/e/" not in (tmp_path / "log").read_text()
