"""Helpers that the performer benchmarks share."""

import sys
import time

import segue
from benchmarks.common import WORK_DIRECTORY


def ensure_performer(name, takes, minutes):
    """Return the path of the performer `name`, learning it first if the file does not exist."""
    path, start_s = WORK_DIRECTORY / f"{name}.performer", time.perf_counter()
    if not path.exists():
        report = segue.learn(takes, output=path, minutes=minutes)
        timing = f"{time.perf_counter() - start_s:.0f} s of {minutes} min"
        print(report.format_summary(), *report.warnings, timing, sep="\n", file=sys.stderr)
    return path


def get_spans(video, gaps):
    """Return the start and end time of each range of frame indices."""
    return [(video.get_frame_time(gap.start), video.get_frame_time(gap.stop)) for gap in gaps]
