"""Running the `segue` command in a subprocess."""

import subprocess
import sys
import time


def start_cli(command, *, setup_code=""):
    """Start `command` after running `setup_code`, with pipes on all three streams."""
    code = f"{setup_code}\nfrom segue.cli.app import main\nmain()"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(
        [sys.executable, "-B", "-c", code, *command.split()], text=True, **pipes
    )


def run_cli(command, *, setup_code=""):
    with start_cli(command, setup_code=setup_code) as process:
        stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"Timed out after {timeout_s} s."
        time.sleep(0.01)
