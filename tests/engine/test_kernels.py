"""Kernels against plain NumPy, and the keeping of their machine code."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import bank_table, close, likelihoods, scores

import ogive
from ogive.kernels import counting, lanes, machine_code, posterior
from ogive.kernels.packing import pack
from ogive.kernels.recoding import joined, recode
from ogive.kernels.rows import DROP, dense_rows, items_of
from ogive.kernels.small_numbers import small_codes

TOTAL = (
    "import sys, numpy as np; from ogive.kernels import counting, rows;"
    "print(counting.category_totals(rows.dense_rows(np.ones((1, 3))))[0], 'numba' in sys.modules)"
)


def total_in_a_new_process(cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "NUMBA_DISABLE_JIT": "1"}
    return subprocess.check_output([sys.executable, "-c", TOTAL], env=environment, text=True).split()


def test_machine_code_runs_without_numba_and_is_made_again_if_damaged(tmp_path):
    assert total_in_a_new_process(tmp_path) == ["3", "True"]
    assert total_in_a_new_process(tmp_path) == ["3", "False"]
    (kept,) = (tmp_path / "ogive").iterdir()
    kept.write_bytes(kept.read_bytes()[:-9])
    assert total_in_a_new_process(tmp_path) == ["3", "True"]
    assert total_in_a_new_process(kept / "no folder") == ["3", "True"]


def test_machine_code_is_not_kept_once_the_sources_have_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    machine_code._kept("before", lambda *_: (b"code", True))
    monkeypatch.setattr(machine_code, "_sources", lambda: b"upgraded")
    machine_code._kept("after", lambda *_: (b"code", True))
    assert os.listdir(tmp_path / "ogive") == ["before"]


def test_a_second_analysis_compiles_nothing(example):
    """A kernel that could allocate or raise would need Numba, and so be compiled in every run."""
    script = (
        "import sys, ogive;"
        "answers = ogive.read_responses(sys.argv[1] + '/responses.csv', items=sys.argv[1] + '/items.csv');"
        "ogive.analyze(answers, cut_score=60); ogive.calibrate(answers.to_numpy()[:, :9], '2pl');"
        "print('numba' in sys.modules)"
    )
    run = [sys.executable, "-c", script, example]
    assert "False\n" in (subprocess.check_output(run, text=True) for _ in range(2))


def sparse_rows(table):
    """The rows of a table in which 0 is a blank, with the other values less 1."""
    n_items = table.shape[1]
    values = np.tile([DROP, *range(6)], n_items).astype(np.uint8)[None]
    first, same = np.zeros(len(table), np.int64), np.arange(n_items, dtype=np.int32)
    return recode(dense_rows(table), 7 * np.arange(n_items + 1), values, first, same)


@st.composite
def tables(draw):
    random = np.random.default_rng(draw(st.integers(0, 999)))
    shape, top = (draw(st.integers(1, 90)), draw(st.integers(1, 70))), draw(st.integers(1, 6))
    return random.integers(1, top + 1, shape) * (random.random(shape) < draw(st.sampled_from([0.03, 0.5, 1]))), top


@given(tables())
def test_recoding_packing_and_counting_agree_with_numpy(case):
    table, top = case
    (n, n_items), half = table.shape, len(table) // 2
    rows = joined([sparse_rows(part) for part in (table[:half], table[half:])], n_items)
    offsets, (persons, items) = top * np.arange(n_items + 1), np.nonzero(table)
    cells = offsets[items] + table[persons, items] - 1
    assert np.array_equal(offsets[items_of(rows)] + rows.values, cells)
    assert len(rows.form_start) - 1 == len(np.unique(table > 0, axis=0))
    packed = pack(rows, offsets)
    unpacked = [cell for c in packed.chunks for cell in packed.cells[packed.cell_start[c] : packed.cell_start[c + 1]]]
    assert unpacked == cells.tolist()
    w, u, v = np.random.default_rng(0).random((3, n))
    sums = [np.bincount(cells, (w * term)[persons], offsets[-1]) for term in (1, u, u * u, v, u * v, v * v)]
    close(counting.cell_moments(rows, offsets, w, u, v).T, sums, 1e-10)
    close(counting.value_counts(rows, n_items, top).reshape(-1), np.bincount(cells, minlength=offsets[-1]), 0)
    for by_cell in (np.arange(offsets[-1]) / 7, np.arange(offsets[-1]) + 0.5):
        close(counting.totals(rows, offsets, by_cell), np.bincount(persons, by_cell[cells], n), 1e-9)


@pytest.mark.parametrize("kind", [np.int8, np.float64])
def test_only_small_whole_numbers_get_the_quick_codes(kind):
    codes, top = small_codes(np.array([[0, 31], [-1, 2]], kind).T, True)
    assert codes.tolist() == [[1, 0], [32, 3]] and top == 32
    for other in (32, -2, -1, 127, *([0.5, 256, 2**32 + 1, np.inf] * (kind is np.float64))):
        assert small_codes(np.array([1, other], kind), False) is None


@pytest.mark.parametrize("interpreted", [False, True])
@pytest.mark.parametrize(("n_items", "n_nodes"), [(9, 21), (230, 40)])
def test_the_e_step_against_plain_likelihoods(n_items, n_nodes, interpreted, monkeypatch):
    """With 230 items, those who answer all need logarithms. Interpreted, the lanes are NumPy's and check bounds."""
    if interpreted:
        monkeypatch.setattr(posterior, "_e_step", posterior._e_step.__wrapped__)
    data, curves = scores(12, n_items), ogive.load(bank_table(n_items)).curves
    data[::2, n_items // 2 :] = np.nan
    nodes, group, weights = np.linspace(-3, 3, n_nodes), np.arange(12) % 3 // 2, np.linspace(1, 2, 12)
    prior = np.exp(-0.5 * (nodes - np.array([[0], [1]])) ** 2)
    packed = pack(sparse_rows(np.nan_to_num(data + 1)), curves.offsets)
    found = posterior.e_step(packed, curves.probabilities(nodes), prior, nodes, group, weights, 7)
    joint = likelihoods(curves, data, nodes) * prior[group]
    densities = joint / joint.sum(axis=1, keepdims=True)
    close(found.log_marginal, np.log(joint.sum(axis=1)), 1e-10)
    close(found.densities, densities, 1e-12)
    close(found.moments.T, [densities @ nodes, densities @ nodes**2 - (densities @ nodes) ** 2], 1e-10)
    close(found.counts[1::2], (data == 1).T * weights @ densities, 1e-9)
    close(found.mass, (group == np.array([[0], [1]])) * weights @ densities, 1e-9)


def test_a_table_of_lanes_starts_on_a_cache_line():
    table = lanes.lane_table(3, 9)
    assert table.shape == (3, 16) and table.ctypes.data % 64 == 0
