"""Section boundaries at bar lines, and the audio splice point at each boundary."""

import numpy as np

from segue.audio.beats import find_beats
from segue.audio.local_alignment import FRAMES_PER_S
from segue.audio.onsets import SAMPLE_RATE_HZ, find_onsets
from segue.audio.take_alignment import AlignmentFeatures
from segue.core.arrays import Array

_ATTACK_SEARCH_RADIUS_S, _ATTACK_MARGIN_S = 0.08, 0.015
MAX_SPLICE_LEAD_S = _ATTACK_SEARCH_RADIUS_S + _ATTACK_MARGIN_S
_METERS = (4, 3)
# Added to the chroma change for a meter of four, and for a bar that starts on the first beat.
_PRIOR_BONUS = 0.03


def find_section_boundaries(
    features: AlignmentFeatures, *, max_count: int, min_duration_s: float, end_s: float
) -> Array:
    """Return up to `max_count` bar lines in seconds, 2^n bars apart; empty if there is no beat."""
    beats_s = find_beats(features.samples)
    if len(beats_s) < 2 * max(_METERS):
        return np.zeros(0)
    downbeats_s = _find_downbeats(features.chroma, beats_s)
    # The first and last sections must contain more than the silence around the music.
    latest_s = min(end_s, beats_s[-1] + 0.7) - min_duration_s
    for bar_count in 2 ** np.arange(len(downbeats_s).bit_length()):
        times_s = downbeats_s[::bar_count]
        times_s = times_s[(times_s >= beats_s[0] + min_duration_s) & (times_s <= latest_s)]
        if len(times_s) <= max_count and np.all(np.diff(times_s) >= min_duration_s):
            return times_s
    return np.zeros(0)


def compute_splice_lead_s(samples: Array, time_s: float) -> float:
    """Return how long before `time_s` to splice, so that an attack there is not split.

    It is at most `MAX_SPLICE_LEAD_S`, and negative for a late attack.
    """
    start = max(round((time_s - 1) * SAMPLE_RATE_HZ), 0)
    onsets_s = find_onsets(samples[start : start + 2 * SAMPLE_RATE_HZ])
    leads_s = time_s - start / SAMPLE_RATE_HZ - onsets_s
    leads_s = leads_s[np.abs(leads_s) < _ATTACK_SEARCH_RADIUS_S]
    return float(leads_s.max() + _ATTACK_MARGIN_S) if len(leads_s) else 0.0


def _find_downbeats(chroma: Array, beats_s: Array) -> Array:
    """Return every third or fourth beat, at the phase with the largest chroma change."""
    sums = np.add.reduceat(chroma, (beats_s * FRAMES_PER_S).astype(int).clip(0, len(chroma) - 1))
    pairs = sums[:-1] + sums[1:]
    pairs /= np.linalg.norm(pairs, axis=1, keepdims=True) + 1e-6
    changes = 1 - np.sum(pairs[:-2] * pairs[2:], axis=1)  # at beats 2, 3, ...

    def score_candidate(meter: int, phase: int) -> float:
        bonus = _PRIOR_BONUS * ((meter == _METERS[0]) + (phase == 0))
        return float(changes[(phase - 2) % meter :: meter].mean() + bonus)

    candidates = ((meter, phase) for meter in _METERS for phase in range(meter))
    meter, phase = max(candidates, key=lambda candidate: score_candidate(*candidate))
    return beats_s[phase::meter]
