"""Run the studio's HTTP server on the loopback interface."""

import os
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn

from segue.core.errors import SegueError
from segue.studio.access import AccessTokens
from segue.studio.app import create_app
from segue.studio.workspace import open_workspace

_DEFAULT_PORT = 7348
_LOOPBACK = "127.0.0.1"


def run_server(*, port: int | None, workspace_directory: Path | None, open_browser: bool) -> None:
    """Serve until Ctrl-C. Raises `SegueError` if `port` or the workspace cannot be used."""
    with _create_listener(port) as listener:
        workspace = open_workspace(workspace_directory)
        tokens = AccessTokens(workspace.path)
        app = create_app(workspace, tokens)
        origin = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        print(f"Segue studio is at {origin}/{tokens.token}/")
        print(f"Its files are kept in {workspace.path}. Press Ctrl-C to stop.", flush=True)
        if open_browser:
            url = f"{origin}/{tokens.create_launch_token()}/"
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        # A paused video keeps its request open indefinitely, so shutdown needs a timeout.
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _create_listener(port: int | None) -> socket.socket:
    """Listen on `port`. With None, use the default port if it is free, and otherwise any."""
    if port is not None and not 0 <= port <= 65535:
        raise SegueError(f"--port {port} is out of range. Give 1 to 65535, or 0 for any free one.")
    try:
        return socket.create_server((_LOOPBACK, _DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _create_listener(0)
        raise SegueError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Give another --port."
        ) from error
