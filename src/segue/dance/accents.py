"""Weighting a dance's accents, and aligning them with a grid of beats and half-beats.

anchors = align_dance(analysis, beats_s)
"""

import numpy as np

from segue.core.arrays import Array
from segue.dance.alignment import align_optimally
from segue.dance.analysis import DanceAnalysis
from segue.dance.detector import pick_peaks
from segue.dance.metrics import ALIGNMENT_SIGMA_S, insert_half_beats
from segue.dance.motion import MOTION_RATE_HZ, smooth_signal
from segue.dance.time_map import Anchors

_HALF_BEAT_WEIGHT = 0.9
_EXPLICIT_ACCENT_WEIGHT = 3.0
_VALLEY_WEIGHT = 0.25
_WEAK_PEAK_WEIGHT = 0.8


def align_accents(accents_s: Array, beats_s: Array, *, end_s: float) -> Anchors:
    """Align exactly these accents, with equal weights. Times are increasing seconds."""
    weights = np.full(len(accents_s), _EXPLICIT_ACCENT_WEIGHT)
    return _align_with_grid(accents_s, weights, beats_s, end_s)


def align_dance(analysis: DanceAnalysis, beats_s: Array) -> Anchors:
    """Align the motion beats and, where the cost is low, the weaker accents.

    The weaker accents matter because retiming can make any of them the most salient.
    """
    weak_s, heights = pick_peaks(analysis.confidence, min_height=0.4, min_distance_s=0.15)
    sample_count = len(analysis.times)
    salience = (
        _sum_gaussians(analysis.beats_s, 1.0, sample_count)
        + _sum_gaussians(analysis.find_speed_valleys(), _VALLEY_WEIGHT, sample_count)
        + _sum_gaussians(weak_s, _WEAK_PEAK_WEIGHT * heights**2, sample_count)
    )
    accents_s, weights = pick_peaks(salience, min_height=0.1, min_distance_s=0.1)
    return _align_with_grid(accents_s, weights, beats_s, analysis.end_s)


def _align_with_grid(accents_s: Array, weights: Array, beats_s: Array, end_s: float) -> Anchors:
    grid_s = insert_half_beats(beats_s)
    grid_weights = np.where(np.arange(len(grid_s)) % 2, _HALF_BEAT_WEIGHT, 1.0)
    return align_optimally(accents_s, weights, grid_s, grid_weights, end_s=end_s)


def _sum_gaussians(centers_s: Array, heights: Array | float, sample_count: int) -> Array:
    """Return [sample_count]: the reward for putting each sample on a beat, given these accents."""
    positions = np.clip(centers_s * MOTION_RATE_HZ, 0, sample_count - 1.001)
    impulses, indices = np.zeros(sample_count), positions.astype(int)
    np.add.at(impulses, indices, heights * (1 - positions % 1))
    np.add.at(impulses, indices + 1, heights * (positions % 1))
    density = smooth_signal(impulses, ALIGNMENT_SIGMA_S)
    return density * np.sqrt(2 * np.pi) * ALIGNMENT_SIGMA_S * MOTION_RATE_HZ
