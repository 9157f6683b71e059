"""The speed-valley baseline detector, and table output, which the dance benchmarks share."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from benchmarks.common import format_table


def find_valleys(speed, times, *, prominence=0.3):
    """Return the times of speed minima at least 1/3 s apart, with `prominence` times the median."""
    distance = np.ceil(1 / 3 / np.median(np.diff(times)) - 1e-6)
    indices, _ = find_peaks(-speed, prominence=prominence * np.median(speed), distance=distance)
    return times[indices]


def find_keypoint_valleys(points, times):
    """Return the valleys of the mean speed of `points` ([T, J, 2]), smoothed over 35 ms."""
    smoothed = gaussian_filter1d(points, 0.035 / np.median(np.diff(times)), axis=0, mode="nearest")
    return find_valleys(np.linalg.norm(np.gradient(smoothed, axis=0), axis=2).mean(axis=1), times)


def print_table(header, rows):
    """Print a Markdown table and a blank line."""
    print(format_table(header, rows), end="\n\n", flush=True)
