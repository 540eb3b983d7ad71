"""The command line: parse, call, print. Nothing heavy is imported until a command runs."""

import gc
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from ogive.cli import analysis, design, exam
from ogive.cli.console import say, showing_progress
from ogive.cli.warming import second_compiler
from ogive.notices import InputError, NoticeWarning
from ogive.version import __version__

app = App(
    name="ogive",
    help="From answer sheets to scores and pass/fail decisions. To try it: ogive example demo",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(
        negative=(), show_default=lambda value: None if value in (None, False, ()) else str(value)
    ),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(analysis.analyze, sort_key=1)
app.command(analysis.calibrate, sort_key=2)
app.command(analysis.score, sort_key=3)
app.command(analysis.link, sort_key=4)
app.command(design.design, sort_key=5)
app.command(analysis.example, sort_key=6)
app.command(design.study)
app.command(exam.app)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 when done, 2 if the input or options are at fault, and 1 otherwise."""
    try:
        with warnings.catch_warnings(), showing_progress():
            warnings.simplefilter("ignore", NoticeWarning)
            return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except CycloptsError as error:
        say(f"Error: {error} See --help.")
    except InputError as error:
        say(f"Error: {error}")
    except (OSError, MemoryError, KeyboardInterrupt) as error:
        say(f"Stopped: {str(error) or type(error).__name__}. Earlier results are as they were.")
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
