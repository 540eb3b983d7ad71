"""The options that several commands share, and how options are declared. Their names are the Python keywords."""

import re
from collections.abc import Callable
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path, readable=False)
ESTIMATORS = ("wle", "ml", "eap", "map")


class Numbers(click.ParamType):  # type: ignore[type-arg]
    """Numbers with commas between."""

    name = "numbers"

    def convert(self, value: Any, param: Any, ctx: Any) -> list[float]:
        try:
            return [int(part) if part.strip().isdecimal() else float(part) for part in value.split(",")]
        except ValueError:
            self.fail(f"{value!r} must be numbers, with a point for decimals.", param, ctx)


class Cut(Numbers):
    """One pass mark. 2,5 could be a decimal or two marks."""

    name = "number"

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if "," in value:
            self.fail("It takes one number, with a point for decimals. Repeat it for several cuts.", param, ctx)
        return super().convert(value, param, ctx)[0]


def names(text: str) -> list[str]:
    """Names with commas between."""
    return [name.strip() for name in text.split(",")]


def _once(context: click.Context, parameter: click.Parameter, values: tuple[Any, ...]) -> Any:
    if len(values) > 1:
        raise click.BadParameter("It is given more than once.", context, parameter)
    return values[0] if values else None


def option(flag: str, kind: Any, help: str, repeat: bool = False, **settings: Any) -> Decorator:
    """An option of some type, or of one of a tuple of words. Unless it is given, Python's default applies."""
    if kind is bool:
        return click.option(*flag.split(), is_flag=True, default=None, help=help, **settings)
    kind = click.Choice(kind) if isinstance(kind, tuple) else kind
    return click.option(flag, type=kind, multiple=True, callback=None if repeat else _once, help=help, **settings)


def section(title: str, *options: Decorator) -> Decorator:
    """Several options, which --help lists under a heading."""

    def declare(function: Any) -> Any:
        for one in reversed(options):
            one(function).__click_params__[-1].section = title
        return function

    return declare


class Command(click.Command):
    """Gets only the options that were given."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """An empty shell variable leaves an option without its value, and Click would take the next option for it."""
        kinds = {one.opts[0]: one.type for one in self.params if isinstance(one, click.Option) and not one.is_flag}
        for word, following in pairwise([*args, "end"]):
            flag, joined, value = word.partition("=")
            swallows = not joined and re.match("--[a-z]", value := following)
            if flag in kinds and (swallows or (not value and kinds[flag] is PATH)):
                raise click.UsageError(f"{flag} needs a value.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.params = {name: value for name, value in ctx.params.items() if value is not None and value != ()}
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (parameter for parameter in self.params if isinstance(parameter, click.Option))
        for title, members in groupby(options, lambda parameter: getattr(parameter, "section", "Options")):
            if rows := [row for parameter in members if (row := parameter.get_help_record(ctx))]:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=24)


class Group(click.Group):
    """Lists its commands in the order of use."""

    command_class = Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


output = section(
    "Options",
    option("--out", PATH, "The folder for the results.", required=True),
    option("--format", ("csv", "xlsx", "parquet"), "Of the result tables. By default csv.", default=["csv"]),
)
candidate_reports = option("--candidate-reports", bool, "Also write a printable page for each person.")
bank_table = section(
    "Options",
    option("--model", str, "The model of a table's items, where its columns leave that open."),
    option("--scaling", float, "The factor, such as 1.7, for a table's slopes. By default 1."),
)
reading = section(
    "Reading",
    option(
        "--items",
        PATH,
        "A table with `item` and, where they apply, `key`, `subscale` and `model`. Only its items are read.",
    ),
    option("--persons", PATH, "A table with `id`, in which to look for the group, weight and form columns."),
    option("--key", str, "The right answers in item order, as in ABDCA."),
    option(
        "--blank",
        ("wrong", "missing"),
        "What an empty cell means. By default wrong with a key, and otherwise missing (not presented).",
    ),
    option("--missing", str, "A code for not presented. Repeat for several.", repeat=True),
    option("--omitted", str, "A code for skipped, which is wrong. Repeat for several.", repeat=True),
    option("--not-reached", bool, "Leave trailing blanks out of calibration, but score them as wrong."),
    option("--id", str, "The column of ids."),
    option("--group", str, "The column of groups, to estimate each one's ability and to look for DIF."),
    option("--weight", str, "The column of person weights."),
    option("--weight-kind", ("counts", "sampling"), "By default whole numbers are counts of people."),
    option("--form", str, "The column that names each person's form."),
    option("--ignore", str, "A column that is not an item. Repeat for several.", repeat=True),
    option("--sheet", str, "The sheet of a workbook. Other tables take it as book.xlsx#Sheet."),
    option("--scheduler", str, "The address of a Dask scheduler whose workers can read the same paths."),
)
model = section(
    "Model",
    option(
        "--model",
        ("rasch", "rsm", "2pl", "3pl", "grm", "gpcm"),
        "By default that of the anchors, or rasch (partial credit where items have more categories).",
    ),
    option("--method", ("cml", "pairwise", "mml"), "By default cml for Rasch models, and otherwise mml."),
    option("--estimator", ESTIMATORS, "How people are measured. By default wle."),
    option(
        "--subscores",
        ("bayes", "summed", "summed-eap", "pattern-eap", "none"),
        "By default bayes, where items have subscales.",
    ),
    option("--anchors", PATH, "A bank whose items keep their parameters, by name. Its pass mark carries over."),
    option("--unanchor", str, "An anchor to estimate afresh. Repeat for several.", repeat=True),
    option("--scaling", float, "The factor, such as 1.7, for the slopes of anchors given as a table. By default 1."),
    option("--priors/--no-priors", bool, "Mild priors on the item parameters. By default only the 3PL has them."),
    option("--se/--no-se", bool, "Find the items' standard errors, as is the default."),
    option("--equivalent-groups", bool, "Booklets that share no items were handed out at random."),
)
cuts = section(
    "Pass marks",
    option("--cut-score", Cut(), "The least raw score that passes. Repeat for performance levels.", repeat=True),
    option("--cut-theta", Cut(), "The least measure that passes. Repeat for performance levels.", repeat=True),
    option("--cut-ratings", PATH, "A table of Angoff or Ebel ratings that sets the raw pass mark."),
    option("--cut-form", str, "The form that a raw pass mark is on."),
    option("--levels", names, "Names for the ranges that the cuts make, as in fail,pass,merit."),
    option("--scale", Numbers(), "Reported scores at the bottom, each cut and the top, as in 0,75,100."),
    option("--scale-decimals", int, "The decimals of reported scores. By default 0."),
)
