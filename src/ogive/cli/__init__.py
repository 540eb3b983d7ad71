"""The command line: parse, call, print. Nothing heavy is imported until a command runs."""

import gc
import sys
import warnings
from collections.abc import Sequence

import click

from ogive.cli import analysis, design, exam
from ogive.cli.console import say, showing_progress
from ogive.cli.options import Group
from ogive.cli.warming import second_compiler
from ogive.notices import InputError, NoticeWarning
from ogive.version import __version__


@click.group("ogive", cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, message="%(version)s")
def app() -> None:
    """From answer sheets to scores and pass/fail decisions. To try it: ogive example demo

    Each command has its own --help.
    """


for command in (*analysis.COMMANDS, design.design, design.study, exam.app):
    app.add_command(command)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 when done, 2 if the input or options are at fault, and 1 otherwise."""
    try:
        with warnings.catch_warnings(), showing_progress():
            warnings.simplefilter("ignore", NoticeWarning)
            return int(app.main(arguments, "ogive", standalone_mode=False, windows_expand_args=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        print(error.format_message())
        return 0
    except click.UsageError as error:
        say(f"Error: {error.format_message()} See --help.")
    except InputError as error:
        say(f"Error: {error}")
    except (OSError, MemoryError, click.Abort) as error:
        say(f"Stopped: {str(error) or type(error.__cause__ or error).__name__}. Earlier results are as they were.")
        return 1
    return 2


def main() -> None:
    """The `ogive` command."""
    # Imports make a great many objects and no garbage. Looking for some takes a fifth of a short run.
    gc.set_threshold(100_000)
    with second_compiler():
        status = run()
    gc.freeze()
    sys.exit(status)
