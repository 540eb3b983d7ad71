"""Installed outside the checkout, from a wheel and from a git URL, with its own folder read-only."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_analyses_the_example(source, tmp_path):
    def run(*arguments):
        done = subprocess.run(
            arguments,
            cwd=tmp_path,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stderr

    run(sys.executable, "-m", "venv", "env")
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", ROOT)
    run(
        "env/bin/pip",
        "install",
        "-c",
        ROOT / "constraints.txt",
        next(tmp_path.glob("dist/*.whl"), f"git+{ROOT.as_uri()}"),
    )
    # A file in the cache folder's place stops even root from writing there.
    cache = next(tmp_path.glob("env/lib/*/site-packages/ogive/kernels/__pycache__"))
    cache.rename(tmp_path / "moved")
    cache.touch()
    run("env/bin/ogive", "example", "example")
    analyze = "env/bin/ogive", "analyze", "example/responses.csv", "--items", "example/items.csv", "--out", "results"
    assert "Compiling" in run(*analyze) and "Compiling" not in run(*analyze)
    assert "Findings" in (tmp_path / "results/report.html").read_text()
