"""The `segue` command: its subcommands, signal handling and exit codes."""

import io
import signal
import sys
from typing import Annotated

import typer

from segue.cli.cache import manage_cache
from segue.cli.console import run_batch, run_job
from segue.cli.studio import start_studio
from segue.core.errors import SegueError
from segue.jobs.command_line import build_callback
from segue.jobs.registry import JOB_MODULES, load_job


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"segue {version('segue')}")
        raise typer.Exit


def _handle_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", metavar="", callback=_print_version, help="Show the version."),
    ] = False,
) -> None:
    """Edit videos of performers so that the picture follows the sound.

    Times are seconds (12.5) or h:mm:ss.f (1:02.5), and a span is START-END.
    """


def build_app() -> typer.Typer:
    """Return the application, with a command for each registered job."""
    app = typer.Typer(
        callback=_handle_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    train_app = typer.Typer(no_args_is_help=True, help="Train the networks that Segue ships.")
    for name in JOB_MODULES:
        group, _, command = name.rpartition(" ")
        callback = build_callback(load_job(name), run_batch if name == "batch" else run_job)
        (train_app if group == "train" else app).command(command)(callback)
    app.command("studio")(start_studio)
    app.command("cache")(manage_cache)
    app.add_typer(train_app, name="train")
    return app


def main() -> None:
    """Run the command in `sys.argv`. Invalid input exits with status 2."""
    # SystemExit unwinds the stack, which removes partial files.
    for name in signal.Signals.__members__.keys() & {"SIGTERM", "SIGHUP"}:
        if signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file name may hold characters that the terminal cannot encode.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(prog_name="segue")
    except (SegueError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print(
            "Error: Out of memory. Close other programs, or use a smaller video.", file=sys.stderr
        )
        sys.exit(2)
