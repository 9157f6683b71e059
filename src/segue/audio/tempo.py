"""Tempo tracking from the autocorrelation of onset strength."""

from itertools import repeat

import numpy as np

from segue.audio.onsets import FRAMES_PER_S
from segue.audio.viterbi import decode_viterbi_path
from segue.core.arrays import Array

_WINDOW_FRAMES = 8 * FRAMES_PER_S
_HOP_FRAMES = FRAMES_PER_S
_PRIOR_BPM, _PRIOR_STD_OCTAVES = 115, 0.9
_PERIOD_MULTIPLES = np.arange(1, 5)
_COST_PER_OCTAVE = 12.0
_SEGMENT_FRAMES = 4 * FRAMES_PER_S
_MAX_PERIOD_DEVIATION, _MIN_PROFILE_SIMILARITY = 0.015, 0.5


def track_period(envelopes: Array, *, bpm: float | None) -> tuple[Array, float]:
    """Return the beat period in frames at each frame, and the pulse clarity (0 noise, 1 clicks).

    `envelopes` is zero-mean onset strength [frames, registers]. If `bpm` is given, the tempo stays
    within 6% of it.
    """
    tempos = np.geomspace(bpm / 1.06, bpm * 1.06, 25) if bpm else np.geomspace(50, 220, 300)
    periods = 60 * FRAMES_PER_S / tempos
    centers = range(0, len(envelopes), _HOP_FRAMES)
    salience = np.array([_compute_salience(envelopes, center, periods) for center in centers])
    prior = np.exp(-0.5 * (np.log2(tempos / _PRIOR_BPM) / _PRIOR_STD_OCTAVES) ** 2)
    scores = salience * prior / max((salience * prior).max(axis=1).mean(), 1e-6)
    octaves = np.abs(np.log2(periods)[:, None] - np.log2(periods))
    path = decode_viterbi_path(scores, repeat(octaves * _COST_PER_OCTAVE))
    # The upper quartile, since the beat may be absent for long passages.
    clarity = np.percentile(salience[np.arange(len(path)), path], 75)
    return np.interp(np.arange(len(envelopes)), centers, periods[path]), float(clarity)


def find_constant_period(strength: Array, periods: Array) -> float | None:
    """Return the exact period in frames if one beat grid fits the entire piece, else None.

    `strength` is onset strength [frames], and `periods` is from `track_period`.
    """
    median_period = float(np.median(periods))
    if np.percentile(np.abs(periods / median_period - 1), 85) > _MAX_PERIOD_DEVIATION:
        return None
    beat_count = round(len(strength) / median_period)
    candidates = median_period * np.linspace(0.99, 1.01, 2 * beat_count + 41)
    period = float(max(candidates, key=lambda period: fold_by_phase(strength, period).var()))
    profile = fold_by_phase(strength, period)
    similarities = []
    for start in range(0, max(len(strength) - _SEGMENT_FRAMES, 1), _SEGMENT_FRAMES):
        local_profile = fold_by_phase(strength[start : start + _SEGMENT_FRAMES], period, start)
        norm_product = np.linalg.norm(local_profile) * np.linalg.norm(profile)
        similarities.append(local_profile @ profile / (norm_product + 1e-9))
    return period if np.percentile(similarities, 20) > _MIN_PROFILE_SIMILARITY else None


def fold_by_phase(values: Array, period: float, first_frame: int = 0) -> Array:
    """Return [int(period)]: the mean of `values` in each phase bin of `period` (in frames)."""
    size = int(period)
    bins = ((first_frame + np.arange(len(values))) / period * size + 0.5).astype(int) % size
    return np.bincount(bins, values, size) / np.maximum(np.bincount(bins, minlength=size), 1)


def _compute_salience(envelopes: Array, center: int, periods: Array) -> Array:
    """Return each period's mean autocorrelation near `center`, at 0.5 and at 1 to 4 beats."""
    start = np.clip(center - _WINDOW_FRAMES // 2, 0, max(len(envelopes) - _WINDOW_FRAMES, 0))
    envelopes = envelopes[start : start + _WINDOW_FRAMES]
    power = (np.abs(np.fft.rfft(envelopes, 2 * _WINDOW_FRAMES, axis=0)) ** 2).sum(axis=1)
    lags = np.arange(len(envelopes))
    correlation = np.fft.irfft(power)[: len(envelopes)]
    correlation /= (correlation[0] + 1e-6) * np.maximum(1 - lags / len(envelopes), 0.5)
    at_beats = np.interp(periods[:, None] * _PERIOD_MULTIPLES, lags, correlation, right=0)
    # The half-beat lag separates the beat from periods of three sixteenths or three eighths.
    return (at_beats.sum(axis=1) + 0.5 * np.interp(periods / 2, lags, correlation)) / 4.5
