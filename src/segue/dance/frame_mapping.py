"""Mapping source times to frame positions: a source frame where possible, else an in-between."""

from fractions import Fraction
from math import ceil

import numpy as np

from segue.core.arrays import Array
from segue.tracking.video import MAX_TRACKING_RATE_HZ

_MAX_PLAYBACK_RATE = Fraction(61)
# Half a frame at 120 fps, which is imperceptible.
_SNAP_TOLERANCE_S = 0.0042
_SNAP_TOLERANCE_FRACTION = 0.125


def choose_output_frame_rate(frame_rate: Fraction) -> Fraction:
    """Return `frame_rate`, or for high-frame-rate video an integer divisor of at most about 60.

    Slowed passages of such video then consist of source frames.
    """
    if frame_rate <= MAX_TRACKING_RATE_HZ:
        return frame_rate
    return frame_rate / ceil(frame_rate / _MAX_PLAYBACK_RATE)


def compute_frame_positions(frame_times: Array, source_s: Array, cuts_s: Array) -> Array:
    """Return an index into `frame_times` for each of `source_s`; a fraction is an in-between.

    `cuts_s` are the times of the frames that start a new shot. No in-between spans a cut.
    """
    positions = np.interp(source_s, frame_times, np.arange(len(frame_times)))
    nearest = np.rint(positions)
    errors_s = np.abs(frame_times[nearest.astype(int)] - source_s)
    intervals_s = np.diff(source_s, prepend=-np.inf, append=np.inf)
    spacing_s = np.minimum(intervals_s[:-1], intervals_s[1:])
    # At normal frame rates the error must also be small relative to the spacing, to avoid judder.
    is_high_rate = np.median(np.diff(frame_times)) < 1 / MAX_TRACKING_RATE_HZ
    tolerances_s = spacing_s * (0.5 if is_high_rate else _SNAP_TOLERANCE_FRACTION)
    is_near_frame = errors_s < np.minimum(_SNAP_TOLERANCE_S, tolerances_s)
    spans_cut = np.isin(frame_times[np.ceil(positions).astype(int)], cuts_s)
    return np.where(is_near_frame | spans_cut, nearest, positions)
