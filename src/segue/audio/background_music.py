"""Detection of music under speech, from its pitches or its pulse in the gaps between words.

A fan or mains hum has spectral peaks too, but the same ones in every gap. Those of music change.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil

import numpy as np
from scipy import ndimage

from segue.audio.spectrum import compute_band_power, convert_power_to_db
from segue.audio.voice_activity import FRAMES_PER_S, SAMPLE_RATE_HZ
from segue.core.arrays import Array

_WINDOW_LENGTH, _HOP_LENGTH = 2048, 512
# Mains hum lies below these pitches.
_BIN_EDGES_HZ = np.arange(170, 3500, SAMPLE_RATE_HZ / _WINDOW_LENGTH)
_MIN_SEGMENT_FRAMES, _MAX_SEGMENT_FRAMES = 10, FRAMES_PER_S
_CONTEXT_FRAMES = 10 * FRAMES_PER_S
_NOISE_PERCENTILE = 20
# Minimum prominence over neighboring bins, and maximum distance of a peak below the voice.
_NOTE_DB, _NOTE_BELOW_VOICE_DB = 12, 42
_STRONG_CHORD_DB, _WEAK_CHORD_DB, _CHORD_BELOW_VOICE_DB = 12, 6, 62
_ABOVE_NOISE_DB = 6
_MIN_CONTEXT_FRACTION = 0.3
_MIN_CONTEXT_SEGMENTS = 3
# In frames. A clock ticks more slowly, and mains hum beats against the frame rate more quickly.
_PULSE_LAGS, _HUM_LAGS = slice(12, 91), [5, 6, 10]
_PULSE_BELOW_VOICE_DB, _MAX_RISE_DB, _RISE_FRAMES = 58, 6, 3
_MIN_PULSE_SCORE = 3.5


def split_gaps(gaps: Sequence[range]) -> list[range]:
    """Return the `gaps` (in frames) that are long enough to analyze, in parts of up to 1 s."""
    segments = []
    for gap in (gap for gap in gaps if len(gap) >= _MIN_SEGMENT_FRAMES):
        edges = np.linspace(gap.start, gap.stop, ceil(len(gap) / _MAX_SEGMENT_FRAMES) + 1)
        segments += [range(start, stop) for start, stop in pairwise(edges.astype(int).tolist())]
    return segments


def compute_spectrum(samples: Array) -> Array:
    """Return float16 [bins]: the mean of the dB spectra of mono `samples`."""
    power = compute_band_power(samples, _BIN_EDGES_HZ, SAMPLE_RATE_HZ, _WINDOW_LENGTH, _HOP_LENGTH)
    return convert_power_to_db(power).mean(axis=0).astype(np.float16)


def detect_pitches(segments: Sequence[range], spectra_db: Array, voice_db: float) -> Array:
    """Return bool [segments]: whether music plays in each of one channel's gap `segments`.

    `spectra_db` is [segments, bins]. A segment below the detection threshold also counts as music
    if music is detected in enough segments on both sides.
    """
    starts = np.array([segment.start for segment in segments])
    firsts, stops = np.searchsorted(starts, [starts - _CONTEXT_FRAMES, starts + _CONTEXT_FRAMES])
    is_strong, is_weak = np.zeros((2, len(segments)), bool)
    for index, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
        level_db = spectra_db[index].astype(np.float32)
        context_db = spectra_db[first:stop].astype(np.float32)
        noise_db = np.percentile(context_db, _NOISE_PERCENTILE, axis=0)
        prominence_db = level_db - ndimage.median_filter(level_db, 21)
        is_peak = level_db == ndimage.maximum_filter1d(level_db, 5)
        is_loud = level_db > voice_db - _NOTE_BELOW_VOICE_DB
        threshold_db = np.maximum(noise_db + _ABOVE_NOISE_DB, voice_db - _CHORD_BELOW_VOICE_DB)
        chord_db = prominence_db[is_peak & (level_db > threshold_db)]
        has_note = (prominence_db[is_loud] > _NOTE_DB).any()
        is_strong[index] = has_note or (chord_db > _STRONG_CHORD_DB).sum() > 1
        is_weak[index] = is_strong[index] or (chord_db > _WEAK_CHORD_DB).sum() > 1
    has_music = is_strong.copy()
    for index, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
        min_count = max(_MIN_CONTEXT_SEGMENTS, _MIN_CONTEXT_FRACTION * (stop - first))
        sides = [is_weak[first : index + 1], is_weak[index:stop]]
        is_surrounded = all(side.any() for side in sides if len(side) > 3)
        has_music[index] |= is_surrounded and is_weak[first:stop].sum() >= min_count
    return has_music


def detect_pulse(levels_db: Array, is_gap: Array, voice_db: float, frame_index: int) -> bool:
    """Return whether one channel's level rises periodically in the gaps near `frame_index`.

    `levels_db` is [frames, bands], and `is_gap` is bool [frames].
    """
    context = slice(max(frame_index - _CONTEXT_FRAMES, 0), frame_index + _CONTEXT_FRAMES)
    audible_db = np.maximum(levels_db[context].astype(float), voice_db - _PULSE_BELOW_VOICE_DB)
    mask = is_gap[context][_RISE_FRAMES:].astype(float)
    if len(mask) <= _PULSE_LAGS.stop:
        return False
    rises_db = audible_db[_RISE_FRAMES:] - audible_db[:-_RISE_FRAMES]
    flux = rises_db.clip(-_MAX_RISE_DB, _MAX_RISE_DB).mean(axis=1) * mask

    # Music continues, so both halves of the gaps must have the same period. A distant word may
    # pulse too, but briefly.
    is_early = np.cumsum(mask) <= mask.sum() / 2
    scores = np.minimum(*(_score_lags(flux * half, mask * half) for half in (is_early, ~is_early)))
    return bool(scores[_PULSE_LAGS].max() - max(scores[_HUM_LAGS].max(), 0) > _MIN_PULSE_SCORE)


def _score_lags(flux: Array, mask: Array) -> Array:
    """Return the autocorrelation of `flux` where `mask` is 1, as z-scores for white noise."""

    def cross_correlate(first: Array, second: Array) -> Array:
        return np.correlate(np.pad(first, (0, _PULSE_LAGS.stop - 1)), second, "valid")

    energy = np.maximum(cross_correlate(flux**2, mask) * cross_correlate(mask, flux**2), 1e-6)
    pair_counts = np.maximum(cross_correlate(mask, mask), 0)
    return cross_correlate(flux, flux) * np.sqrt(pair_counts / energy)
