"""The exam server under load, on loopback: 5,000 candidates start within a minute, and answer every 30 s."""

import asyncio
import random
import re
import socket
import subprocess
import tempfile
import time
from urllib.parse import urlencode

import numpy as np
import polars as pl

import ogive
from benchmarks import data as simulated
from benchmarks.measuring import OGIVE, Row, seconds

CANDIDATES, RAMP, THINK, DURATION = 5000, 60, 30, 240
SIZE = 5
"""Short testlets, so that every candidate also reviews and submits one within the run."""


async def _request(port, path, fields, times):
    """One request on a new connection, as a browser makes after 30 idle seconds."""
    start, body = time.perf_counter(), urlencode(fields or {})
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"{'POST' if fields else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close"
    writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
    reply = (await asyncio.wait_for(reader.read(), 30)).decode()
    writer.close()
    times.append(time.perf_counter() - start)
    if reply[9:12] not in ("200", "303"):
        raise RuntimeError(reply[:40])
    return (
        await _request(port, "/e/" + re.search(r"location: (\S+)", reply)[1], None, times)
        if reply[9:12] == "303"
        else reply
    )


async def _candidate(port, path, number, times, end):
    chance = random.Random(number)
    await asyncio.sleep(RAMP * number / CANDIDATES)
    for address in (path, "/static/exam.css", "/static/exam.js"):
        await _request(port, address, None, times)
    page = await _request(port, path, {"action": "start", "stage": "1.0"}, times)
    while stage := re.search(r'name="stage" value="([\d.]+)"', page):
        for question in range(SIZE):
            await asyncio.sleep(THINK * chance.uniform(0.8, 1.2))
            if time.monotonic() > end:
                return
            await _request(
                port, path, {"action": "click", "stage": stage[1], f"q{question}": chance.randrange(2)}, times
            )
        await _request(port, path, {"action": "review", "stage": stage[1]}, times)
        page = await _request(port, path, {"action": "submit", "stage": stage[1]}, times)


async def _everyone(port, paths, times):
    end = time.monotonic() + DURATION
    return await asyncio.gather(
        *(_candidate(port, path, n, times, end) for n, path in enumerate(paths)), return_exceptions=True
    )


def exam_load():
    from ogive import exam

    bank, times = simulated.bank(110), []
    options = {"option_a": pl.lit("$\\frac{5}{6}$"), "option_b": pl.lit("$\\frac{2}{5}$"), "key": pl.lit("A")}
    questions = bank.select("item", stem=pl.lit("What is $\\frac{1}{2} + \\frac{1}{3}$?"), **options)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        plan, db = ogive.design(bank, -0.5, testlet_size=SIZE), f"{folder}/exam.db"
        links = exam.create(plan, questions, {"id": list(range(CANDIDATES))}, db, f"{folder}/links.csv", time_limit=60)
        with subprocess.Popen(
            [*OGIVE, "exam", "serve", "--db", db, "--port", str(port)], stderr=subprocess.DEVNULL
        ) as server:
            try:
                time.sleep(6)
                errors = sum(result is not None for result in asyncio.run(_everyone(port, links["path"], times)))
            finally:
                server.terminate()
        errors += len(exam.verify(db).faults)
    middle, slow = np.quantile(times, [0.5, 0.99])
    found = f"99th percentile {seconds(slow)}, median {seconds(middle)}, {errors} errors in {len(times):,} requests"
    yield Row(
        "exam server, 5,000 candidates, SQLite", found, target="under 250 ms, no errors", met=slow < 0.25 and not errors
    )
