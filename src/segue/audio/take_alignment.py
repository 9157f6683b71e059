"""Alignment of two complete takes of a piece, or of its variations.

    first, second = map(AlignmentFeatures.from_samples, (first_samples, second_samples))
    second_times_s = map_times(first, second, np.array([2.4, 4.8]))

Chroma gives a coarse path, note features refine it to one frame, and the attacks around each
requested time refine it to about a millisecond.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from segue.audio.local_alignment import FRAMES_PER_S, compute_note_features, find_best_path
from segue.audio.offset_refinement import find_waveform_offset, refine_offsets_at_onsets
from segue.audio.onsets import SAMPLE_RATE_HZ, find_onsets
from segue.audio.spectrum import compute_band_power
from segue.audio.viterbi import decode_viterbi_path
from segue.core.arrays import Array

_SEMITONE_EDGES_HZ = 440 * 2 ** (np.arange(-27.5, 45) / 12)
_HOP_LENGTH, _CHROMA_WINDOW_FRAMES = SAMPLE_RATE_HZ // FRAMES_PER_S, FRAMES_PER_S // 2
_MIN_STRIDE, _MAX_ROW_COUNT = 4, 3000
# Similarity is a z-score over all frame pairs of the two takes.
_BASELINE_SIMILARITY, _GAIN_SCALE = 0.7, 0.12
# Unrelated music reaches 1.4 over long paths, and 2 over a few bars. So a path must cover most of
# a take, or exceed 1.4 for long: evidence grows with the square root of its duration in seconds.
_MIN_SIMILARITY, _MIN_COVERAGE = 1.7, 0.6
_UNRELATED_SIMILARITY, _MIN_EVIDENCE = 1.4, 3.5
_OFFSET_CHANGE_COST = 0.5
_MAX_EXTRAPOLATION_S = 2.0
_REFINEMENT_RADIUS_S = 0.6


@dataclass(frozen=True)
class AlignmentFeatures:
    """A take's mono samples at `SAMPLE_RATE_HZ`, and its features at `FRAMES_PER_S`."""

    samples: Array
    notes: Array
    """[frames, features], from `compute_note_features`."""
    chroma: Array
    """[frames, 12], less the take's mean; 0 in silence."""
    is_active: Array
    """Bool [frames]: not silent."""

    @classmethod
    def from_samples(cls, samples: Array) -> AlignmentFeatures:
        """Compute the features of mono `samples` at `SAMPLE_RATE_HZ`."""
        notes, is_active = compute_note_features(samples)
        power = compute_band_power(samples, _SEMITONE_EDGES_HZ, SAMPLE_RATE_HZ, 4096, _HOP_LENGTH)
        level = power**0.25
        peaks = np.maximum(level - ndimage.uniform_filter1d(level, 7, axis=1), 0)
        # Variations keep the bass and change the melody, so low pitches have more weight.
        peaks *= np.linspace(1, 0.3, peaks.shape[1], dtype=np.float32)
        chroma = _normalize_rows(peaks.reshape(len(peaks), -1, 12).sum(axis=1))
        mean_chroma = np.average(chroma, axis=0, weights=is_active + 1e-6).astype(np.float32)
        return cls(samples, notes, (chroma - mean_chroma) * is_active[:, None], is_active)


def map_times(first: AlignmentFeatures, second: AlignmentFeatures, times_s: Array) -> Array | None:
    """Map `times_s` of `first` to times of `second`, or return None if the takes are unrelated.

    The first and last times are the ends of the piece, and are extrapolated without limit. Any
    other time outside the passage that both takes contain maps to NaN.
    """
    path = find_coarse_path(first, second)
    if path is None:
        return None
    frames, offsets = _refine_path(first.notes, second.notes, *path)
    path_s, offsets_s = frames / FRAMES_PER_S, offsets / FRAMES_PER_S
    samples = first.samples, second.samples
    mapped_s = times_s + [_refine_offset_s(*samples, time, path_s, offsets_s) for time in times_s]
    is_outside = np.abs(times_s - times_s.clip(*path_s[[0, -1]])) > _MAX_EXTRAPOLATION_S
    mapped_s[1:-1][is_outside[1:-1]] = np.nan
    return mapped_s


def find_coarse_path(
    first: AlignmentFeatures, second: AlignmentFeatures
) -> tuple[Array, Array, int] | None:
    """Return each take's matched frame indices and their maximum error, or None if unrelated."""
    stride = max(_MIN_STRIDE, max(len(first.notes), len(second.notes)) // _MAX_ROW_COUNT + 1)
    similarity = _pool_features(first, stride) @ _pool_features(second, stride).T
    if not similarity.std():
        return None
    similarity = (similarity - similarity.mean()) / similarity.std()
    rows, columns = find_best_path(_GAIN_SCALE * (similarity - _BASELINE_SIMILARITY))
    first_frames, second_frames = rows * stride, columns * stride
    mean_similarity = similarity[rows, columns].mean()
    coverage = max(_compute_coverage(first, first_frames), _compute_coverage(second, second_frames))
    duration_s = np.ptp(first_frames) / FRAMES_PER_S
    evidence = (mean_similarity - _UNRELATED_SIMILARITY) * np.sqrt(duration_s)
    is_complete = mean_similarity > _MIN_SIMILARITY and coverage > _MIN_COVERAGE
    path = first_frames, second_frames, 2 * stride + 2
    return path if is_complete or evidence > _MIN_EVIDENCE else None


def _pool_features(features: AlignmentFeatures, stride: int) -> Array:
    """Return the smoothed, normalized chroma and note features at every `stride` frames."""
    chroma = ndimage.uniform_filter1d(features.chroma, _CHROMA_WINDOW_FRAMES, axis=0)
    notes = ndimage.uniform_filter1d(features.notes, 3 * stride // 2, axis=0)
    return np.hstack([0.7 * _normalize_rows(chroma[::stride]), _normalize_rows(notes[::stride])])


def _compute_coverage(features: AlignmentFeatures, frames: Array) -> float:
    """Return the fraction of the take's active frames between the first and last of `frames`."""
    return features.is_active[frames[0] : frames[-1]].sum() / max(features.is_active.sum(), 1)


def _refine_path(
    first_notes: Array, second_notes: Array, first_frames: Array, second_frames: Array, radius: int
) -> tuple[Array, Array]:
    """Return the first take's frames, and their offsets by Viterbi search near the coarse path."""
    frames = np.arange(first_frames[0], first_frames[-1] + 1)
    offsets = np.interp(frames, first_frames, second_frames - first_frames)
    min_offsets = np.rint(ndimage.gaussian_filter1d(offsets, FRAMES_PER_S)).astype(int) - radius
    states = np.arange(2 * radius + 1)
    scores = [
        second_notes.take(frame + min_offset + states, axis=0, mode="clip") @ first_notes[frame]
        for frame, min_offset in zip(frames, min_offsets, strict=True)
    ]
    deltas = np.subtract.outer(states, states)
    costs = (_OFFSET_CHANGE_COST * (deltas + shift) ** 2 for shift in np.diff(min_offsets))
    path = decode_viterbi_path(np.array(scores), costs)
    return frames, ndimage.gaussian_filter1d((min_offsets + path).astype(float), 6)


def _refine_offset_s(
    first: Array, second: Array, time_s: float, path_s: Array, offsets_s: Array
) -> float:
    if np.isnan(time_s):
        return np.nan
    time_s = float(np.clip(time_s, path_s[0], path_s[-1]))
    start_s = max(round(time_s - _REFINEMENT_RADIUS_S, 2), 0)
    window_s = np.arange(start_s, time_s + _REFINEMENT_RADIUS_S, 0.01)
    coarse_s = np.interp(window_s, path_s, offsets_s)
    exact_s = find_waveform_offset(first, second, window_s, float(np.median(coarse_s)))
    if exact_s is not None:
        return exact_s
    excerpt = first[round(start_s * SAMPLE_RATE_HZ) : round(window_s[-1] * SAMPLE_RATE_HZ)]
    onsets_s = start_s + find_onsets(excerpt)
    refined_s = refine_offsets_at_onsets(first, second, onsets_s, window_s, coarse_s)
    return float(np.interp(time_s, window_s, refined_s))


def _normalize_rows(vectors: Array) -> Array:
    """Scale rows to unit norm, except those far below the mean norm, which stay small."""
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(norms, 0.3 * norms.mean() + 1e-9)
