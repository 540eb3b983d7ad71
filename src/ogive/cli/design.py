"""The commands that plan a test: mastery designs and simulation studies."""

from itertools import chain
from pathlib import Path
from typing import Any

import click

import ogive
from ogive.cli import options
from ogive.cli.analysis import check_out
from ogive.cli.console import say, tell
from ogive.cli.options import PATH, Command, Group, Numbers, option

study = Group("study", help="Simulation studies, for planning a test.")


@click.command(cls=Command)
@click.argument("bank", type=PATH)
@options.output
@option("--cut-theta", float, "The least ability of a master. By default the bank's pass mark.")
@option("--cut-score", float, "The cut as a raw score on the whole bank, or on --cut-form.")
@option("--cut-form", str, "The named form that --cut-score is on.")
@option("--zone", float, "The two mastery points are this far to either side of the cut. By default 0.35.")
@option("--prior", float, "The chance of mastery beforehand, under the two-point rule. By default 0.5.")
@option("--testlet-size", int, "Items in a testlet. By default the sum of --content, or 10.")
@option("--min-testlets", int, "The fewest that anyone takes. By default 2.")
@option("--max-testlets", int, "The most that anyone takes. By default 6.")
@option("--testlets", int, "The size of the pool. By default --max-testlets, or what --max-exposure needs.")
@option("--content", str, "Items of each subscale in a testlet, as in A=6,B=4, or none. By default as in the bank.")
@option("--rule", ("population", "two-point"), "The prior: everyone, or the paper's two points. By default population.")
@option("--loss", str, "Of a false pass and a false fail, in testlets. By default 40/20.")
@option("--max-error", float, "In place of --loss: the shortest plan with at most this share of wrong decisions.")
@option("--max-false-pass", float, "A cap on false passes, as a share of all candidates.")
@option("--max-false-fail", float, "A cap on false fails, as a share of all candidates.")
@option("--max-exposure", float, "Let better testlets come first, while no item is seen by more than this share.")
@option("--metric", ("count", "posterior"), "Decide by the score so far, or the chance of mastery. By default count.")
@option("--cost", Numbers(), "Of a testlet, or of each stage's with commas between. By default 1.")
@option("--time-limit", float, "Seconds for each assembly. By default 30.")
@option("--seed", int, "For simulated candidates. By default 1.")
@options.bank_table
def design(out: Path, format: Any, **given: Any) -> None:
    """Design a mastery test that stops as soon as it can decide.

    BANK is a bank.json, or a table of item parameters. A `testlet` column gives your own testlets.
    """
    check_out(out, "design", *given.values())
    found = ogive.design(**given)
    found.write(out, format)
    tell(found.notices)
    length, error = found.summary["mean_items"], found.summary["error"]
    say(f"The plan averages {length:.1f} items, with {error:.1%} wrong decisions. Open {out / 'report.html'}")


@study.command()
@options.output
@option("--lengths", Numbers(), "A design's subscale lengths, as in 5,40. Repeat for several designs.", repeat=True)
@option("--correlation", Numbers(), "Between the subscales. By default a bank's own, or 0.3,0.6,0.9.", repeat=True)
@option(
    "--preset",
    ("paper", "paper-two", "paper-four"),
    "Edwards and Vevea's designs: all 57, the 30 with two subscales or the 27 with four.",
)
@option("--bank", PATH, "A bank with subscales, whose items are used in place of drawn ones.")
@option("--methods", options.names, "Any of summed, summed-eap, pattern-eap and bayes. By default summed,summed-eap.")
@option("--model", ("rasch", "2pl", "3pl"), "Of the drawn items. By default 3pl.")
@option("--n-persons", int, "In each replication. By default 2000.")
@option("--replications", int, "Of each design. By default 100.")
@option("--cuts", Numbers(), "Abilities, in SDs, at which to classify people. By default -1.96,0,1.036.", repeat=True)
@option("--seed", int, "The same seed gives the same results. By default 1.")
@option("--scheduler", str, "The address of a Dask scheduler.")
def subscores(out: Path, format: Any, **given: Any) -> None:
    """Simulate what augmenting gains at given lengths and correlations."""
    check_out(out, "study", *given.values())
    given |= {name: list(chain(*given[name])) for name in ("correlation", "cuts") if name in given}
    say(f"Done. Open {ogive.study_subscores(**given).write(out, format) / 'report.html'}")
