"""The `latentia` command: its groups, and how a run ends."""

import atexit
import gc
import importlib
import io
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

import latentia
from latentia.cli import corpus, topics
from latentia.cli.apply import apply
from latentia.cli.runner import COMMAND_LINE, SPELLING
from latentia.cli.spelling import CommandSpelling
from latentia.cli.terminal import say, silence
from latentia.core.errors import InputError
from latentia.core.parameters import spelled_by
from latentia.core.signals import interrupt_on_ending, last_signal
from latentia.families import FAMILIES

app = App(
    name="latentia",
    help="Find the hidden structure in text and tables, and explain it.",
    version=latentia.__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
)
for name in FAMILIES:
    app.command(importlib.import_module(f"latentia.cli.{name}").app)
app.command(corpus.app)
app.command(topics.demo)
app.command(apply)


def main(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    COMMAND_LINE.set(("latentia", *arguments))
    try:
        command, bound, _ = app.parse_args(list(arguments), exit_on_error=False)
        SPELLING.set(CommandSpelling(app, app.parse_commands(list(arguments))[0]))
        with spelled_by(SPELLING.get()):
            command(*bound.args, **bound.kwargs)
    except CycloptsError:  # already shown
        return 2
    except InputError as error:
        say(f"Error: {error}", sys.stderr)
        return 2
    except MemoryError:
        say("Error: out of memory. Ask for a smaller model, or take a sample of the input.", sys.stderr)
        return 2
    except KeyboardInterrupt:
        say("Interrupted.", sys.stderr)
        return 128 + last_signal()
    return 0


def run() -> None:
    """Be the program."""
    gc.set_threshold(200_000, 20, 100)  # looking for cycles among all that is imported costs half a second
    atexit.register(gc.freeze)
    interrupt_on_ending()
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # in a file or a pipe, the locale's code page would lose letters
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        sys.exit(main(sys.argv[1:]))
    except BrokenPipeError:  # as under `| head`, in a command that saves nothing
        silence(sys.stdout)
        sys.exit(141)
