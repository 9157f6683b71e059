"""Beat files: written with one time per line; read also as Audacity labels or CSV."""

from collections.abc import Iterable

import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike, write_text
from segue.core.tables import read_times

_MIN_MEDIAN_INTERVAL_S = 0.08
_DUPLICATE_TOLERANCE_S = 0.02


def read_beats(path: PathLike) -> Array:
    """Return the file's times in seconds, sorted and deduplicated, since edited files are neither.

    Raises `SegueError` if there are none, or if they are too dense to be beats.
    """
    times_s = np.unique([float(row.start) for row in read_times(path)])
    if not len(times_s):
        raise SegueError(f"{path} contains no times. Write one per line, in seconds.")
    intervals_s = np.diff(times_s, prepend=-np.inf)
    if np.median(intervals_s) < _MIN_MEDIAN_INTERVAL_S:
        raise SegueError(
            f"The times in {path} are too close together to be beats. Give one beat per line."
        )
    return times_s[intervals_s >= _DUPLICATE_TOLERANCE_S]


def write_beats(path: PathLike, times_s: Iterable[float]) -> None:
    """Write one time per line, in seconds with three decimals."""
    write_text(path, "".join(f"{time_s:.3f}\n" for time_s in times_s))
