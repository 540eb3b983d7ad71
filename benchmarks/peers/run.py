"""Runs a Python peer on one job, in its own environment: run.py PEER JOB FOLDER PERSONS ITEMS."""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np

peer, job, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
data = np.fromfile(folder / "data", np.int8).reshape(int(sys.argv[4]), int(sys.argv[5])).astype(np.int64)
settings = json.loads((folder / "settings").read_text())


def timed(function):
    """The median of warm calls. A call of over ten seconds is too long for warming to matter."""
    times = []
    while not times or (sum(times) < 10 and len(times) < 6):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    np.savetxt(folder / "seconds.txt", [statistics.median(times[1:] or times)])
    return result


def theta_irt():
    import theta

    floats = np.where(data < 0, np.nan, data)
    fit = timed(lambda: theta.fit(floats, model=job.upper(), n_points=settings["nodes"]))
    return {"a": fit.a, "b": fit.b, "c": fit.c}


def pypi_mirt():
    import mirt

    def fit(rows, model):
        options = {"n_quadpts": settings["nodes"], "compute_standard_errors": False, "verbose": False}
        return mirt.fit_mirt(rows, model=model, accelerate=settings.get("accelerate", "none"), **options)

    if job in ("eap", "wle"):
        result = fit(data[:500], "2PL")
        result.model.set_parameters(discrimination=np.array(settings["a"]), difficulty=np.array(settings["b"]))
        return {
            "theta": timed(lambda: mirt.fscores(result, data, method=job.upper(), n_quadpts=settings["nodes"])).theta
        }
    found = timed(lambda: fit(data, job.upper())).model.parameters
    return {
        "a": found["discrimination"],
        "b": found.get("difficulty", found.get("thresholds")),
        "c": found.get("guessing"),
    }


for name, values in {"theta": theta_irt, "mirt": pypi_mirt}[peer]().items():
    if values is not None:
        np.savetxt(folder / f"{name}.txt", np.ravel(values))
