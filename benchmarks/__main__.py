"""Prints the whole table, or the sections that are named. The status is 1 if a target is missed."""

import argparse
import sys
import warnings

import ogive
from benchmarks import engine, jobs, load, scale

SECTIONS = {
    section.__name__: section
    for section in (
        *(engine.calibration, engine.scoring, engine.memory),
        *(jobs.reading, jobs.subscores, jobs.study, jobs.mastery, jobs.commands),
        *(scale.shapes, scale.cohort, scale.cluster, load.exam_load),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    names = parser.parse_args().sections or list(SECTIONS)
    if not set(names) <= set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    warnings.simplefilter("ignore", ogive.NoticeWarning)
    print("| case | ogive | peer | ratio | target | met |\n|---|---|---|---|---|---|")
    missed = False
    for name in names:
        for row in SECTIONS[name]():
            print(row, flush=True)
            missed |= row.met is not None and not row.met
    sys.exit(missed)
