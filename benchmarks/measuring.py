"""Timing, running peers and whole processes, and the rows of the table."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

PEERS = Path(__file__).with_name("peers")
PYTHON_PEERS = {"theta-irt": "theta", "PyPI mirt": "mirt"}
R_PEERS = {"psychotools": "psychotools", "R mirt": "mirt", "TAM": "TAM"}
OGIVE = [str(Path(sys.executable).with_name("ogive"))]


@dataclass
class Row:
    case: str
    ogive: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self):
        verdict = {None: "", True: "yes", False: "NO"}[self.met]
        return f"| {self.case} | {self.ogive} | {self.peer} | {self.ratio} | {self.target} | {verdict} |"


def seconds(value):
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def within(case, taken, most, note=""):
    return Row(case, seconds(taken) + note, target=f"under {seconds(most)}", met=taken < most)


def against(case, taken, peer, peer_taken, reach, accurate=True):
    if peer is None:
        return Row(case, seconds(taken), "no accurate peer installed", target=f"{reach}x")
    ratio = peer_taken / taken
    return Row(
        case,
        seconds(taken),
        f"{peer}, {seconds(peer_taken)}",
        f"{ratio:.3g}x" if ratio < 100 else f"{ratio:,.0f}x",
        f"{reach}x",
        ratio >= reach and accurate,
    )


def timed(function, budget=2.0):
    """The median time of warm calls, and the last result."""
    times = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 16):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]), result


def process(command, environment=None):
    """The seconds and peak megabytes of a whole process."""
    # A small go-between starts it, since a child's peak would otherwise begin at this process's own.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    done = subprocess.run(
        [sys.executable, "-c", launcher, *map(str, command)],
        capture_output=True,
        text=True,
        # An installed package has its bytecode, so a checkout may write its own.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (environment or {}),
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return tuple(map(float, done.stdout.split()))


def median_process(command, runs=5):
    return statistics.median([process(command)[0] for _ in range(runs + 1)][1:])


@cache
def interpreter(peer):
    """The program that can run a peer, or None if it is not installed."""
    if peer in PYTHON_PEERS:
        programs, check = [os.environ.get("PEER_PYTHON", sys.executable)], ["-c", f"import {PYTHON_PEERS[peer]}"]
    else:
        programs, check = (
            [*os.environ.get("PEER_RSCRIPT", "").split(os.pathsep), "Rscript"],
            ["-e", f"library({R_PEERS[peer]})"],
        )
    found = (p for p in programs if shutil.which(p) and not subprocess.run([p, *check], capture_output=True).returncode)
    return next(found, None)


def run_peer(peer, job, data, settings=None, limit=240):
    """A peer's warm time and its results as named arrays; None if it is absent, fails or passes the limit."""
    if interpreter(peer) is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        np.asarray(data, np.int8).tofile(f"{folder}/data")
        Path(folder, "settings").write_text(json.dumps(settings or {}))
        script = PEERS / ("run.py" if peer in PYTHON_PEERS else "run.R")
        command = [interpreter(peer), script, (PYTHON_PEERS | R_PEERS)[peer], job, folder, *map(str, data.shape)]
        try:
            subprocess.run(command, check=True, capture_output=True, timeout=limit, text=True)
        except subprocess.SubprocessError as error:
            print(f"{peer} did not finish {job}: {str(error.stderr or 'time limit')[-300:]}", file=sys.stderr)
            return None
        found = {path.stem: np.loadtxt(path, ndmin=1) for path in Path(folder).glob("*.txt")}
    return float(found.pop("seconds")[0]), found
