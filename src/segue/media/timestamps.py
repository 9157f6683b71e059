"""Exact time bases, and recovery of a constant frame rate from rounded timestamps.

Matroska and FLV store milliseconds, and an MP4 remuxed from them keeps the rounded values.
"""

from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np

from segue.core.arrays import Array

_MILLISECOND = Fraction(1, 1000)
_NTSC_FACTOR = Fraction(1000, 1001)


def to_fraction(rational: Any) -> Fraction:
    """Convert a PyAV rational to a `Fraction`, and None to 0."""
    return Fraction(rational.numerator, rational.denominator) if rational else Fraction(0)


def snap_to_frame_grid(
    pts: Array, time_base: Fraction, header_rate: Fraction
) -> tuple[Array, Fraction]:
    """Return exact timestamps from 0, and their time base, for increasing `pts` [frames + 1].

    The times are unchanged unless a single frame rate fits all of them to within rounding.
    Dropped frames are allowed. `header_rate` decides between rates that fit equally well.
    """
    timestamps = pts - pts[0]
    deltas = np.diff(timestamps[:-1])
    tolerance = float(_MILLISECOND / time_base)
    if time_base > _MILLISECOND or len(deltas) < 2:
        return timestamps, time_base
    regular_deltas = deltas[np.abs(deltas - np.sort(deltas)[len(deltas) // 2]) <= tolerance + 0.5]
    if np.ptp(regular_deltas) == 0:
        return timestamps, time_base
    estimate = len(regular_deltas) / (int(regular_deltas.sum()) * time_base)
    common_rates = {Fraction(round(2 * estimate), 2), Fraction(round(estimate))}
    common_rates.add(round(estimate / _NTSC_FACTOR) * _NTSC_FACTOR)
    candidates = sorted(common_rates, key=lambda rate: (abs(rate - header_rate), rate))
    for frame_rate in filter(None, [*candidates, header_rate.limit_denominator(100)]):
        frame_duration = float(1 / (frame_rate * time_base))
        grid_indices = np.rint(timestamps / frame_duration).astype(np.int64)
        errors = timestamps - grid_indices * frame_duration
        if np.ptp(errors[:-1]) <= 1.001 * tolerance and np.diff(grid_indices[:-1]).min() > 0:
            grid_indices[-1] = max(grid_indices[-1], grid_indices[-2] + 1)
            timescale = lcm(1000, frame_rate.numerator)
            return grid_indices * int(timescale / frame_rate), Fraction(1, timescale)
    return timestamps, time_base
