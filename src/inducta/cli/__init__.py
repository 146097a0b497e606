"""The `inducta` program, which parses options, calls the library and prints results."""

import pkgutil
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from inducta.cli import commands
from inducta.cli.commands.completion import make_completion_command
from inducta.cli.entry_point import run_program, run_with_error_handling
from inducta.core.version import __version__


def make_app(arguments: Sequence[str] = ()) -> App:
    """Return the Cyclopts application, with one command per module of `commands`.

    If the command line `arguments` selects a command, only that one is imported.
    """
    app = App(
        name="inducta",
        help="Find the structure behind raw data, and say how sure you are.",
        help_format="plaintext",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,  # its `sys.exit` would wait for running threads
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    if arguments and arguments[0] in names and arguments[0] != "completion":
        names = [arguments[0]]
    for name in names:
        if name == "completion":
            app.command(make_completion_command(app), name=name)
        else:
            app.command(getattr(import_module(f"{commands.__name__}.{name}"), name))
    return app


def _dispatch_command(arguments: Sequence[str]) -> int | None:
    try:
        return make_app(arguments)(arguments, exit_on_error=False)
    except CycloptsError:  # Cyclopts has printed the usage error
        return 2


def run(arguments: Sequence[str]) -> int:
    """Run the command line `arguments`, and return its exit status."""
    return run_with_error_handling("inducta", lambda: _dispatch_command(arguments))


def main() -> None:
    """Run the command line in `sys.argv`, and exit."""
    run_program(run)
