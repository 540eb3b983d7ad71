"""Calibration and scoring, raced against the peers. One independent likelihood judges both sides."""

import sys
from functools import partial

import numpy as np

import ogive
from benchmarks import data as simulated
from benchmarks.measuring import Row, against, process, run_peer, seconds, timed

ACCURATE = 0.5
"""A peer is accurate if its log-likelihood is within this of the best."""
FEW, MANY, FASTER = {"nodes": 31}, {"nodes": 61}, {"nodes": 61, "accelerate": "squarem"}
MARGINAL = [("theta-irt", FEW), ("theta-irt", MANY), ("PyPI mirt", MANY), ("PyPI mirt", FASTER)]
CASES = [
    ("2PL, 2,000 x 40", (2000, 40, "2pl"), {}, 5, [*MARGINAL, ("PyPI mirt", FEW), ("R mirt", {}), ("TAM", {})]),
    ("2PL, 100,000 x 60", (100_000, 60, "2pl"), {}, 20, MARGINAL),
    ("2PL, 50,000 x 300, booklets of 30", (50_000, 300, "2pl"), {"booklet": 30}, 50, MARGINAL[:2] + MARGINAL[3:]),
    ("3PL, 100,000 x 60", (100_000, 60, "3pl"), {}, 20, MARGINAL[1:]),
    (
        "graded, 5 categories, 20,000 x 30",
        (20_000, 30, "grm"),
        {"n_categories": 5},
        30,
        [*MARGINAL[2:], ("R mirt", {})],
    ),
    ("conditional Rasch, 100,000 x 60", (100_000, 60, "rasch"), {}, 50, [("psychotools", {})]),
    ("conditional Rasch, 5,000 x 40, 10% blanks", (5000, 40, "rasch"), {"blanks": 0.1}, 100, [("psychotools", {})]),
]


def _loglik(data, model, found):
    if model == "rasch":
        return simulated.conditional_loglik(data, found["b"])
    size = data.shape[1]
    return simulated.posterior(data, (found["a"], found["b"].reshape(size, -1), found.get("c", np.zeros(size))))[0]


def _estimates(fit):
    rows = [item.parameters for item in fit.bank.items]
    found = {"a": [row.get("discrimination", 1) for row in rows], "c": [row.get("guessing", 0) for row in rows]}
    found["b"] = [value for row in rows for name, value in row.items() if name.startswith(("difficulty", "threshold"))]
    return {name: np.array(values) for name, values in found.items()}


def _fastest(case, runs, shortfall, tolerance):
    """The fastest accurate peer and its time, or else the most accurate; and that peer's shortfall."""
    results = [(peer, found[0], shortfall(found[1])) for peer, found in runs if found]
    for peer, taken, gap in results:
        print(f"  {case}: {peer} took {seconds(taken)}, and is {gap:.3g} short", file=sys.stderr)
    return min(results, key=lambda result: (max(result[2], tolerance), result[1]), default=(None, 0, np.inf))


def calibration():
    for case, shape, options, reach, peers in CASES:
        data, model = simulated.responses(*shape, **options)[0], shape[2]
        taken, fit = timed(partial(ogive.calibrate, data, model, priors=False, se=False))
        with_errors = timed(partial(ogive.calibrate, data, model))[0]
        ours = _loglik(data, model, _estimates(fit))
        runs = [(peer, run_peer(peer, model, data, settings)) for peer, settings in peers]
        peer, peer_taken, gap = _fastest(case, runs, partial(_shortfall, ours, data, model), ACCURATE)
        yield against(f"{case} (log-likelihood {gap:+.2g})", taken, peer, peer_taken, reach, gap > -ACCURATE)
        if shape[0] > 2000:
            yield against("the same, with ogive's defaults and standard errors", with_errors, peer, peer_taken, 5)


def _distance(exact, found):
    return np.quantile(np.abs(found["theta"] - exact), 0.999)


def _shortfall(ours, data, model, found):
    return ours - _loglik(data, model, found)


def scoring():
    data, true = simulated.responses(100_000, 60, "2pl")
    table = {"a": true[0].tolist(), "b": true[1][:, 0].tolist()}
    bank = ogive.load(table | {"item": [f"Q{n}" for n in range(60)]})
    for estimator, reach, exact in (
        ("eap", 5, simulated.posterior(data, true)[1]),
        ("wle", 30, simulated.weighted_estimates(data, true)),
    ):
        taken, persons = timed(partial(ogive.score, data, bank, estimator))
        runs = [
            ("PyPI mirt", run_peer("PyPI mirt", estimator, data, table | {"nodes": nodes}))
            for nodes in (49, 101)[: 1 + (estimator == "eap")]
        ]
        case, error = f"{estimator.upper()}, 100,000 x 60", np.abs(persons["theta"].to_numpy() - exact).max()
        peer, peer_taken, gap = _fastest(case, runs, partial(_distance, exact), 0.1)
        yield against(f"{case} (largest error {error:.0e})", taken, peer, peer_taken, reach, error <= max(gap, 1e-5))


def memory():
    script = (
        "import ogive; from benchmarks.data import responses; ogive.calibrate(responses(10**6, 60, '2pl')[0], '2pl')"
    )
    peak = process([sys.executable, "-c", script])[1]
    yield Row(
        "2PL, 1,000,000 x 60: peak memory of the process", f"{peak:.0f} MB", target="under 500 MB", met=peak < 500
    )
