"""Detection of the passage that the end of a take and the start of its retake both contain.

overlap = find_overlap("take1.mp4", "take2.mp4")
index = overlap.splice_cost.argmin()
out_s, in_s = overlap.first_s[index], overlap.second_s[index]
gain = compute_loudness_ratio("take1.mp4", "take2.mp4", overlap)
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil

import numpy as np
from scipy import ndimage

from segue.audio.local_alignment import FRAMES_PER_S, align_edges
from segue.audio.offset_refinement import find_waveform_offset, refine_offsets_at_onsets
from segue.audio.onsets import SAMPLE_RATE_HZ, find_onsets
from segue.audio.spectrum import compute_band_power, convert_power_to_db
from segue.audio.take_alignment import AlignmentFeatures, find_coarse_path
from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.core.times import Span
from segue.media.audio import AudioStream, read_mono, require_audio_stream
from segue.media.video import Video

MAX_OVERLAP_S = 1800
"""The duration searched at the end of the first take, and at the start of the second."""

type _Streams = tuple[AudioStream, AudioStream]

# Frame-level alignment takes quadratic time, so a longer overlap is first located coarsely.
_FINE_SEARCH_S, _LONG_OVERLAP_S = 60, 45
_MAX_UNMATCHED_FRACTION = 0.3
_ORDER_TOLERANCE_S = 8  # A count-in and a closing remark do not mean that the takes are swapped.
_PAIRS_PER_S = 100
_MARGIN_S = 0.1  # At the ends of a match, half of the analysis window lies outside it.


@dataclass(frozen=True)
class Overlap:
    """Corresponding times of two takes, every 10 ms through the overlap. Each array is [pairs]."""

    first_s: Array
    second_s: Array
    splice_cost: Array
    """The audibility of a splice, 0 to 1. It is lowest just before an attack, or in a rest."""
    is_same_recording: bool
    """Whether the waveforms match, in which case the times are sample-exact."""


def find_overlap(
    first: PathLike | Video,
    second: PathLike | Video,
    *,
    first_span: Span | None = None,
    second_span: Span | None = None,
) -> Overlap:
    """Match the end of `first` to the start of `second`, each within its span if it is trimmed.

    Times are each file's source times. Raises `SegueError` if the two have no common passage.
    """
    streams = require_audio_stream(first), require_audio_stream(second)
    tail = first_span or Span(Fraction(0), streams[0].end)
    head = second_span or Span(Fraction(0), streams[1].end)
    overlap = _find_long_overlap(streams, tail, head) or _match_edges(streams, tail, head)
    if overlap is None:
        raise SegueError(
            f"The start of {streams[1].path} does not repeat the end of {streams[0].path}, within "
            f"{MAX_OVERLAP_S // 60} minutes. Put the takes in playing order and trim them to where "
            "they overlap, or leave out --overlap."
        )
    return overlap


def _match_edges(streams: _Streams, tail: Span, head: Span) -> Overlap | None:
    """Match the last `_FINE_SEARCH_S` of `tail` to the first of `head`."""
    tail, head = _crop_spans(tail, head, _FINE_SEARCH_S)
    overlap = find_overlap_in_samples(_read_span(streams[0], tail), _read_span(streams[1], head))
    if overlap is None:
        return None
    first_s = overlap.first_s + round(tail.start * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    second_s = overlap.second_s + round(head.start * SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ
    return replace(overlap, first_s=first_s, second_s=second_s)


def _find_long_overlap(streams: _Streams, tail: Span, head: Span) -> Overlap | None:
    """Return the last part of an overlap that may not fit `_match_edges`; None if there is none."""
    shorter_s, longer_s = sorted(span.end - span.start for span in (tail, head))
    if longer_s <= _FINE_SEARCH_S or shorter_s <= _LONG_OVERLAP_S:
        return None
    tail, head = _crop_spans(tail, head, min(ceil(2 * shorter_s), MAX_OVERLAP_S))
    first = AlignmentFeatures.from_samples(_read_span(streams[0], tail))
    second = AlignmentFeatures.from_samples(_read_span(streams[1], head))
    path = find_coarse_path(first, second)
    if path is None:
        return None
    rows, columns, _ = path
    length = int(np.ptp(rows))
    unmatched_count = first.is_active[rows[-1] :].sum() + second.is_active[: columns[0]].sum()
    count_if_swapped = first.is_active[: rows[0]].sum() + second.is_active[columns[-1] :].sum()
    max_count = count_if_swapped + _ORDER_TOLERANCE_S * FRAMES_PER_S
    is_complete = unmatched_count <= min(max_count, _MAX_UNMATCHED_FRACTION * length)
    if length < _LONG_OVERLAP_S * FRAMES_PER_S or not is_complete:
        return None
    index = np.searchsorted(rows, rows[-1] - _LONG_OVERLAP_S * FRAMES_PER_S)
    tail_end = min(tail.start + Fraction(int(rows[-1]), FRAMES_PER_S) + 1, tail.end)
    head_start = head.start + Fraction(int(columns[index]), FRAMES_PER_S)
    return _match_edges(streams, Span(tail.start, tail_end), Span(head_start, head.end))


def _crop_spans(tail: Span, head: Span, duration_s: int) -> tuple[Span, Span]:
    tail = Span(max(tail.start, Fraction(int(tail.end) - duration_s)), tail.end)
    return tail, Span(head.start, min(head.end, head.start + duration_s))


def _read_span(source: PathLike | Video | AudioStream, span: Span) -> Array:
    return read_mono(source, sample_rate=SAMPLE_RATE_HZ, span=span)


def compute_loudness_ratio(
    first: PathLike | Video, second: PathLike | Video, overlap: Overlap
) -> float:
    """Return the linear gain that makes `second` as loud as `first` over their `overlap`."""
    powers, edges_hz = [], np.array([80, SAMPLE_RATE_HZ / 2])  # excludes rumble
    for source, times_s in ((first, overlap.first_s), (second, overlap.second_s)):
        samples = _read_span(source, Span(Fraction(times_s[0]), Fraction(times_s[-1])))
        powers.append(compute_band_power(samples, edges_hz, SAMPLE_RATE_HZ, 1024, 256).mean())
    return float(np.sqrt(powers[0] / powers[1]))


def find_overlap_in_samples(first: Array, second: Array) -> Overlap | None:
    """Return the overlap of mono samples at `SAMPLE_RATE_HZ`, or None if there is none."""
    alignment = align_edges(first, second)
    if alignment is None:
        return None
    first_indices, second_indices, similarity = alignment
    path_s = first_indices / FRAMES_PER_S
    bounds = np.rint((path_s[[0, -1]] + (_MARGIN_S, -_MARGIN_S)) * _PAIRS_PER_S).astype(int)
    pair_indices = np.arange(*bounds)
    first_s = pair_indices / _PAIRS_PER_S
    offsets_s = np.interp(first_s, path_s, second_indices / FRAMES_PER_S - path_s)
    offsets_s = ndimage.gaussian_filter1d(offsets_s, 6)
    exact_offset_s = find_waveform_offset(first, second, first_s, float(np.median(offsets_s)))
    if exact_offset_s is not None:
        second_s = first_s + exact_offset_s
        is_valid = (second_s >= 0) & (second_s < len(second) / SAMPLE_RATE_HZ)
        return Overlap(first_s[is_valid], second_s[is_valid], np.zeros(is_valid.sum()), True)
    onsets_s = find_onsets(first)
    onsets_s = onsets_s[(onsets_s > first_s[0]) & (onsets_s < first_s[-1])]
    offsets_s = refine_offsets_at_onsets(first, second, onsets_s, first_s, offsets_s)
    distance = 1 - ndimage.uniform_filter1d(np.interp(first_s, path_s, similarity), 21)
    audibility = _estimate_splice_audibility(first, onsets_s, pair_indices)
    cost = 0.5 * np.clip(distance / 0.5, 0, 1) + 0.5 * audibility
    return Overlap(first_s, np.maximum(first_s + offsets_s, 0), cost, False)


def _estimate_splice_audibility(samples: Array, onsets_s: Array, pair_indices: Array) -> Array:
    """Return 0 to 1: low in a rest or where the next attack masks it, and 1 within an attack."""
    hop_length, edges_hz = SAMPLE_RATE_HZ // _PAIRS_PER_S, np.array([80, 10_000])
    power = compute_band_power(samples, edges_hz, SAMPLE_RATE_HZ, 2 * hop_length, hop_length)
    level_db = convert_power_to_db(ndimage.uniform_filter1d(power[:, 0], 3))[pair_indices]
    loudness = np.interp(level_db - level_db.max(), [-35, 0], [0, 0.8])
    onsets_s, times_s = np.concatenate([[-np.inf], onsets_s, [np.inf]]), pair_indices / _PAIRS_PER_S
    next_indices = np.searchsorted(onsets_s, times_s + 0.012)
    masking_gain = np.interp(onsets_s[next_indices] - times_s, [0.03, 0.12], [0.3, 1])
    split_attack_cost = np.interp(times_s - onsets_s[next_indices - 1], [0.04, 0.1], [1, 0])
    return np.maximum(loudness * masking_gain, split_attack_cost)
