"""Metrics that compare two sets of beat times, in increasing seconds. The reference comes first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segue.core.arrays import Array

ALIGNMENT_SIGMA_S = 0.04


class DetectionScores(NamedTuple):
    """Each is in 0-1."""

    precision: float
    recall: float
    f_measure: float


def insert_half_beats(beats_s: Array) -> Array:
    """Return the beats at even indices, and the midpoints between them at odd indices."""
    return np.interp(np.arange(2 * len(beats_s) - 1) / 2, np.arange(len(beats_s)), beats_s)


def find_nearest_indices(sorted_s: Array, times_s: Array) -> Array:
    """Return, for each of `times_s`, the index of the nearest of `sorted_s`."""
    return np.searchsorted((sorted_s[1:] + sorted_s[:-1]) / 2, times_s)


def compute_alignment_score(music_beats_s: Array, motion_beats_s: Array) -> float:
    """Return Cemgil's score (0-1) of the motion beats against the beats and half-beats."""
    if not len(music_beats_s) or not len(motion_beats_s):
        return 0.0
    grid_s = insert_half_beats(music_beats_s)
    errors_s = motion_beats_s - grid_s[find_nearest_indices(grid_s, motion_beats_s)]
    return float(np.exp(-0.5 * (errors_s / ALIGNMENT_SIGMA_S) ** 2).mean())


def compute_detection_scores(
    references: Sequence[Array], estimates: Sequence[Array], *, window_s: float = 0.07
) -> DetectionScores:
    """Pool scores over clips. A reference beat matches at most one estimate within `window_s`."""
    hits = sum(_count_matches(*pair, window_s) for pair in zip(references, estimates, strict=True))
    expected, detected = sum(map(len, references)), sum(map(len, estimates))
    precision, recall = hits / max(detected, 1), hits / max(expected, 1)
    return DetectionScores(precision, recall, 2 * hits / max(detected + expected, 1))


def _count_matches(reference_s: Array, estimate_s: Array, window_s: float) -> int:
    """Count a maximum matching: in one dimension, the earliest unmatched estimate is optimal."""
    match_count = index = 0
    for time_s in reference_s:
        index = max(index, int(np.searchsorted(estimate_s, time_s - window_s)))
        if index < len(estimate_s) and estimate_s[index] <= time_s + window_s:
            match_count, index = match_count + 1, index + 1
    return match_count
