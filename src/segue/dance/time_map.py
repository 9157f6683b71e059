"""Time maps: curves from output time to source time that interpolate anchors.

source_s = interpolate_natural(anchors, output_s)
"""

from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array

MIN_SPEED, MAX_SPEED = 0.5, 2.0
MIN_MEAN_SPEED, MAX_MEAN_SPEED = 0.625, 1.6
"""The mean speeds between anchors for which `interpolate_natural` can ease within its limits."""

_ACCENT_SPEED_FACTOR = 0.85
_PUNCH_SOURCE_FRACTION, _PUNCH_OUTPUT_FRACTION = 0.75, 0.25
_MAX_PUNCH_S = 1.5


@dataclass(frozen=True)
class Anchors:
    """`source_s[i]` plays at `output_s[i]`. Both increase strictly, and cover the whole output."""

    output_s: Array
    source_s: Array


def interpolate_natural(
    anchors: Anchors, output_s: Array, *, is_accent: Array | bool = False
) -> Array:
    """Return source times on a cubic Hermite spline whose speed is `MIN_SPEED` to `MAX_SPEED`.

    The mean speeds between anchors must be `MIN_MEAN_SPEED` to `MAX_MEAN_SPEED`. Playback slows
    slightly at anchors where `is_accent` is true, which gives a soft accent a definite time.
    """
    durations = np.diff(anchors.output_s)
    slopes = np.diff(anchors.source_s) / durations
    before, after = np.r_[slopes[0], slopes], np.r_[slopes, slopes[-1]]
    # With both ends at speed k, the midpoint of a segment of mean speed m has speed 1.5 m - 0.5 k.
    lower = np.maximum(3 * np.maximum(before, after) - 2 * MAX_SPEED, MIN_SPEED)
    upper = np.minimum(3 * np.minimum(before, after) - 2 * MIN_SPEED, MAX_SPEED)
    factors = np.where(is_accent, _ACCENT_SPEED_FACTOR, 1)
    # The harmonic mean favors the slower segment, so a pose is held rather than rushed.
    speeds = np.clip(factors * 2 / (1 / before + 1 / after), lower, upper)
    segment = np.clip(np.searchsorted(anchors.output_s, output_s) - 1, 0, len(durations) - 1)
    t = ((output_s - anchors.output_s[segment]) / durations[segment]).clip(max=1)
    slope = slopes[segment]
    start_excess, end_excess = speeds[segment] - slope, speeds[segment + 1] - slope
    correction = t * (1 - t) * (start_excess * (1 - t) - end_excess * t)
    return anchors.source_s[segment] + durations[segment] * (slope * t + correction)


def interpolate_punch(anchors: Anchors, output_s: Array, *, strength: float) -> Array:
    """Return source times that are fast after each anchor and slow into the next (M2Beats, 3.3).

    At `strength` 1 the first 75% of a move plays in 25% of its duration; at 0 the speed is
    constant. The last anchor is the end of the dance, not a beat, so nothing slows into it.
    """
    ends = anchors.output_s[1:-1]
    starts = np.maximum(anchors.output_s[:-2], ends - _MAX_PUNCH_S)

    def build_knots(fraction: float) -> Array:
        interior = np.column_stack([starts, starts + fraction * (ends - starts), ends]).ravel()
        return np.r_[anchors.output_s[0], interior, anchors.output_s[-1]]

    fraction = _PUNCH_OUTPUT_FRACTION + strength * (_PUNCH_SOURCE_FRACTION - _PUNCH_OUTPUT_FRACTION)
    warped_s = np.interp(output_s, build_knots(_PUNCH_OUTPUT_FRACTION), build_knots(fraction))
    return np.interp(warped_s, anchors.output_s, anchors.source_s)
