"""Timing of a command in a new process with an empty cache, as on a user's first run."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

SEGUE_COMMAND = sys.executable, "-m", "segue"
FFMPEG_COMMAND = "ffmpeg", "-v", "error", "-y"
_VIDEO_OPTIONS = "-c:v", "libx264", "-preset", "veryfast", "-crf", "18"
SEGUE_ENCODER_OPTIONS = *_VIDEO_OPTIONS, "-c:a", "aac", "-b:a", "256k"


class ResourceUsage(NamedTuple):
    """The wall time and peak resident memory of a process."""

    elapsed_s: float
    peak_mb: float
    """Linux reports at least the parent's size, so measure from a small process."""


def time_command(*command):
    """Run `command` in a new directory, which is also its cache. Exits if `command` fails."""
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as log:
        environment = {**os.environ, "SEGUE_CACHE_DIR": directory, "PYTHONPATH": ""}
        start_s = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=directory, env=environment, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode()[-2000:])
        return ResourceUsage(time.perf_counter() - start_s, usage.ru_maxrss / 1024)


def time_segue(*arguments):
    """Return the `ResourceUsage` of a `segue` command."""
    return time_command(*SEGUE_COMMAND, *arguments)


def time_ffmpeg_encode(*input_options):
    """Return the `ResourceUsage` of `ffmpeg` when it encodes with Segue's settings."""
    return time_command(*FFMPEG_COMMAND, *input_options, *SEGUE_ENCODER_OPTIONS, "out.mp4")
