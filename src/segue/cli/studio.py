"""The `studio` command."""

from pathlib import Path
from typing import Annotated

from typer import Option


def start_studio(
    port: Annotated[
        int | None, Option(metavar="N", help="The port to use. By default 7348, or any free one.")
    ] = None,
    no_browser: Annotated[
        bool, Option("--no-browser", metavar="", help="Only print the address.")
    ] = False,
    folder: Annotated[
        Path | None,
        Option(metavar="DIR", help="Keep files and results here, not in your data directory."),
    ] = None,
) -> None:
    """Do every job in a local web page: look and drag, instead of typing times.

    Example: segue studio
    """
    from segue.studio.server import run_server

    run_server(port=port, workspace_directory=folder, open_browser=not no_browser)
