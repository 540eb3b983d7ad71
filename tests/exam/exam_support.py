"""Exams, servers and scripted candidates for the tests."""

import contextlib
import functools
import re
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx
import polars as pl
from support import bank_table

import ogive
from ogive import exam

BANK = bank_table(48).with_columns(subscale=pl.Series(["sums", "shares"] * 24))


@functools.cache
def plan(testlets=6):
    return ogive.design(
        BANK, 0.0, testlet_size=4, min_testlets=1, max_testlets=3, testlets=testlets, loss=(60, 60)
    ).plan


def questions():
    """The stem gives the item's number away, and so the scripted candidates know its difficulty and its answer."""
    number = pl.col("item").str.slice(1)
    options = {"option_a": "wrong " + number, "option_b": "right " + number, "option_c": "false " + number}
    return BANK.select("item", stem="Number " + number + "?", **options, key=pl.lit("B"))


def made(db, folder, n_candidates=3, testlets=6, **options):
    people = {"id": [f"C{n}" for n in range(n_candidates)], "name": [f"Candidate {n}" for n in range(n_candidates)]}
    return exam.create(plan(testlets), questions(), people, db, folder / "links.csv", **options)["path"].to_list()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def start(db, port, *options, output=subprocess.DEVNULL):
    arguments = [sys.executable, "-m", "ogive", "exam", "serve", "--db", str(db), "--port", str(port), *options]
    server = subprocess.Popen(arguments, stdout=output, stderr=output)
    for _ in range(1500):
        assert server.poll() is None
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            httpx.get(f"http://127.0.0.1:{port}/static/exam.css", timeout=30, trust_env=False)
            return server
        time.sleep(0.02)
    server.kill()
    raise TimeoutError


@contextlib.contextmanager
def serving(db, *options, **keywords):
    port = free_port()
    server = start(db, port, *options, **keywords)
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def parsed(page):
    """What a candidate can read off a page."""
    sets = page.split("<fieldset")[1:]
    options = [re.findall(r'value="\d"( checked)?> <span>(\w+)', own) for own in sets]
    stage = re.search(r'name="stage" value="([\d.]+)"', page)
    return SimpleNamespace(
        stage=stage and stage[1],
        numbers=[int(re.search(r"Number (\d+)", own)[1]) for own in sets],
        right=[[word for _, word in own].index("right") for own in options],
        chosen=[next((n for n, (checked, _) in enumerate(own) if checked), None) for own in options],
        decision="pass" if "You passed" in page else "fail" if "You did not pass" in page else None,
    )


def begin(client, path):
    return parsed(client.post(path, data={"action": "start", "stage": parsed(client.get(path).text).stage}).text)


def answer(client, path, page, knows):
    """Save a testlet, with the right answer where `knows(number)`."""
    choices = {
        f"q{n}": (right + (not knows(number))) % 3
        for n, (number, right) in enumerate(zip(page.numbers, page.right, strict=True))
    }
    return client.post(path, data={"action": "review", "stage": page.stage} | choices)


def submit(client, path, page):
    return parsed(client.post(path, data={"action": "submit", "stage": page.stage}).text)


def sit(client, path, knows):
    """A whole sitting. Returns the decision and the numbers of the questions seen."""
    page, seen = begin(client, path), []
    while not page.decision:
        seen += page.numbers
        answer(client, path, page, knows)
        page = submit(client, path, page)
    return page.decision, seen
