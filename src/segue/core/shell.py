"""Formatting of shell commands for messages and reports."""

import os
import shlex
import subprocess
from collections.abc import Sequence


def format_command(argv: Sequence[str]) -> str:
    """Return `argv` quoted for this platform's shell."""
    return subprocess.list2cmdline(argv) if os.name == "nt" else shlex.join(argv)
