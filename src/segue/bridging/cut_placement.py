"""Moving each cut to where its two sides are most similar: `--slack` and `--overlap`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from segue.audio import beats, pauses
from segue.audio.overlap import compute_loudness_ratio, find_overlap
from segue.bridging.descriptors import compare_descriptors, compute_descriptor, find_motion_box
from segue.bridging.frame_pool import CROP_SIDE_PX
from segue.core.arrays import Array
from segue.core.parallel import map_in_order
from segue.core.progress import report_progress
from segue.core.times import Span
from segue.imaging.regions import crop_frame
from segue.media.audio import AudioReader, list_audio_streams, read_mono, require_audio_stream
from segue.media.video import Video
from segue.timeline.edit import Clip, get_played_frames
from segue.timeline.plan import GAIN_RAMP_S

_AUDIO_CONTEXT_S = 8
_MIN_CLIP_S = 0.3
# Users cut closer to a word than the pause detector's margins allow.
_PAUSE_TOLERANCE_S = 0.25
_COMPARISON_OFFSETS_S = np.array([-0.1, 0, 0.1])
# A larger difference in loudness is the performer's intent, not a change of recording level.
_GAIN_LIMITS = (0.5, 2.0)


@dataclass(frozen=True)
class _CutOption:
    """An out point in one clip's audio and an in point in the next one's, in source seconds."""

    out_s: float
    in_s: float
    penalty: float


def shift_cuts(videos: Sequence[Video], clips: Sequence[Clip], slack_s: float) -> list[Clip]:
    """Return `clips` with each cut moved by up to `slack_s`, within silence or by whole beats.

    Neither the frames that a video excludes nor their audio is played or analyzed.
    """
    placed = [clips[0]]
    for after in report_progress(clips[1:], "Placing cuts", total=len(clips) - 1):
        before = placed[-1]
        options = _list_shifts(videos, before, after, slack_s)
        best = _choose_cut(videos, before, after, options)
        if best is not options[0]:
            before, after = _apply_cut(videos, before, after, best)
        placed[-1:] = [before, after]
    return placed


def trim_overlaps(videos: Sequence[Video], clips: Sequence[Clip]) -> list[Clip]:
    """Return `clips` trimmed so that the audio that consecutive clips share is played once.

    Raises `SegueError` if two consecutive clips do not overlap.
    """
    placed = [clips[0]]
    for after in report_progress(clips[1:], "Finding overlaps", total=len(clips) - 1):
        before = placed[-1]
        first, second = videos[before.source], videos[after.source]
        first_span, second_span = Span(before.start, before.end), Span(after.start, after.end)
        overlap = find_overlap(first, second, first_span=first_span, second_span=second_span)
        overlap_s, frame_times = overlap.first_s, first.frame_times
        outs_s = frame_times[(frame_times >= overlap_s[0]) & (frame_times <= overlap_s[-1])]
        if not len(outs_s):
            outs_s = overlap_s[[len(overlap_s) // 2]].astype(float)
        # Near the ends of the overlap, a bridge has no source frames to continue into.
        is_near_end = np.minimum(outs_s - overlap_s[0], overlap_s[-1] - outs_s) < 0.2
        penalties = 2 * np.interp(outs_s, overlap_s, overlap.splice_cost) + 0.3 * is_near_end
        ins_s = np.interp(outs_s, overlap_s, overlap.second_s)
        options = list(map(_CutOption, outs_s, ins_s, penalties, strict=True))
        best = _choose_cut(videos, before, after, options)
        before, after = _apply_cut(videos, before, after, best)
        gain = _limit_gain(second, after, compute_loudness_ratio(first, second, overlap))
        placed[-1:] = [before, replace(after, gain=gain)]
    return placed


def _list_shifts(
    videos: Sequence[Video], before: Clip, after: Clip, slack_s: float
) -> list[_CutOption]:
    """Return the options for the cut between two clips. The first one leaves it unchanged."""
    out_s, in_s = float(before.end), float(after.start)
    outs, is_out_on_beats = _find_offsets(videos[before.source], before, out_s, slack_s)
    ins, is_in_on_beats = _find_offsets(videos[after.source], after, in_s, slack_s)
    # Moving both points equally preserves the length of the pause, or the number of beats.
    pairs = [(i, i) for i in outs if i in ins and is_out_on_beats == is_in_on_beats]
    readable = _get_readable_span(videos[after.source], after)
    is_continuous = before.source == after.source and readable.start < before.end
    if not (is_continuous or is_out_on_beats or is_in_on_beats):
        pairs += [(i, j) for i in outs for j in ins if i <= 0 <= j]
    min_out_s, max_in_s = before.start + _MIN_CLIP_S, after.end - _MIN_CLIP_S
    options = [_CutOption(out_s, in_s, 0)]
    for i, j in pairs:
        shift_s = max(abs(outs[i]), abs(ins[j]))
        if shift_s and out_s + outs[i] >= min_out_s and in_s + ins[j] <= max_in_s:
            options.append(_CutOption(out_s + outs[i], in_s + ins[j], 0.1 * shift_s / slack_s))
    return options


def _find_offsets(
    video: Video, clip: Clip, time_s: float, slack_s: float
) -> tuple[dict[int, float], bool]:
    """Return the offsets in seconds by which `time_s` may move, and whether they are beats.

    The keys are the same offsets, counted in beats or in frames.
    """
    radius = int(slack_s * video.frame_rate + 1e-6)
    offsets = {i: float(i / video.frame_rate) for i in range(-radius, radius + 1)}
    readable, beats_s = _get_readable_span(video, clip), np.zeros(0)
    if list_audio_streams(video):
        span = Span(
            max(readable.start, Fraction(int(time_s - slack_s - _AUDIO_CONTEXT_S))),
            min(readable.end, Fraction(int(time_s + slack_s + _AUDIO_CONTEXT_S))),
        )
        silences = [
            silence
            for silence in pauses.find_quiet_spans(video, span)
            if silence.start - _PAUSE_TOLERANCE_S <= time_s <= silence.end + _PAUSE_TOLERANCE_S
        ]
        offsets = {
            i: offset_s
            for i, offset_s in offsets.items()
            if not i or any(s.start <= time_s + offset_s <= s.end for s in silences)
        }
        if not silences:
            samples = read_mono(video, sample_rate=beats.SAMPLE_RATE_HZ, span=span)
            beats_s = beats.find_beats(samples)
        if len(beats_s):
            nearest = int(np.argmin(np.abs(beats_s - (time_s - float(span.start)))))
            offsets = dict(enumerate((beats_s - beats_s[nearest]).tolist(), -nearest))
    min_offset_s = max(-slack_s, readable.start - time_s) - 1e-6
    max_offset_s = min(slack_s, readable.end - time_s) + 1e-6
    return {i: s for i, s in offsets.items() if min_offset_s <= s <= max_offset_s}, len(beats_s) > 0


def _choose_cut(
    videos: Sequence[Video], before: Clip, after: Clip, options: Sequence[_CutOption]
) -> _CutOption:
    """Return the option with the least sum of its penalty and its sides' descriptor distance."""
    if len(options) == 1:
        return options[0]
    first = videos[before.source]
    second = videos[after.source].conform_to_format(first.format)
    outs_s, ins_s, penalties = np.array([(o.out_s, o.in_s, o.penalty) for o in options]).T
    out_indices = _find_nearest_frames(first, before, outs_s[:, None] + _COMPARISON_OFFSETS_S)
    in_indices = _find_nearest_frames(second, after, ins_s[:, None] + _COMPARISON_OFFSETS_S)
    sides, stride = [(first, out_indices), (second, in_indices)], max(1, len(options) // 3)
    samples = (video.iter_frames(np.unique(i[::stride, 1]).tolist()) for video, i in sides)
    box = find_motion_box([frame for frames in samples for frame in frames])

    def compute_descriptors(side: tuple[Video, Array]) -> dict[int, Array]:
        indices = np.unique(side[1]).tolist()
        return {
            index: compute_descriptor(crop_frame(frame, box, CROP_SIDE_PX)).astype(np.float16)
            for index, frame in zip(indices, side[0].iter_frames(indices), strict=True)
        }

    outgoing, incoming = map_in_order(compute_descriptors, sides)
    rows = np.stack([out_indices, in_indices], axis=2).tolist()
    sums = [sum(compare_descriptors(outgoing[i], incoming[j]) for i, j in row) for row in rows]
    distances = np.array(sums)
    return options[int(np.argmin(distances / (np.median(distances) + 0.01) + penalties))]


def _apply_cut(videos: Sequence[Video], before: Clip, after: Clip, cut: _CutOption) -> list[Clip]:
    """Return the clips cut on frame boundaries, with the audio offset so that it joins at `cut`."""
    first, second, frame_rate = videos[before.source], videos[after.source], videos[0].frame_rate
    if before.source == 0:
        nearest = first.find_frame_index(Fraction(cut.out_s) - 1 / (2 * frame_rate))
        end = first.get_frame_time(max(nearest, first.find_frame_index(before.start) + 1))
    else:
        end = before.start + max(1, round((cut.out_s - before.start) * frame_rate)) / frame_rate
    end = min(end, _get_readable_span(first, before).end)
    audio_start_s = cut.in_s + float(end + before.audio_offset) - cut.out_s
    start_index = int(_find_nearest_frames(second, after, np.array(audio_start_s)))
    start = second.get_frame_time(min(start_index, second.find_frame_index(after.end) - 1))
    audio_offset = Fraction(audio_start_s) - start
    return [replace(before, end=end), replace(after, start=start, audio_offset=audio_offset)]


def _get_readable_frames(video: Video, clip: Clip) -> range:
    """Return the frames to which `clip` can be extended without reaching an excluded one."""
    return video.get_readable_range(get_played_frames(video, clip).start)


def _get_readable_span(video: Video, clip: Clip) -> Span:
    indices = _get_readable_frames(video, clip)
    return Span(video.get_frame_time(indices.start), video.get_frame_time(indices.stop))


def _find_nearest_frames(video: Video, clip: Clip, times_s: Array) -> Array:
    """Return the index of the readable frame nearest to each of `times_s`."""
    indices = _get_readable_frames(video, clip)
    frame_times = video.frame_times[indices.start : indices.stop]
    return np.rint(np.interp(times_s, frame_times, indices)).astype(int)


def _limit_gain(video: Video, clip: Clip, gain: float) -> float:
    """Return `gain` within `_GAIN_LIMITS`, and low enough that the start of `clip` cannot clip."""
    stream = require_audio_stream(video)
    start, count = (round(s * stream.format.sample_rate) for s in (clip.start, GAIN_RAMP_S))
    with closing(AudioReader(stream, stream.format)) as reader:
        peak = np.abs(reader.read_samples(start, count)).max()
    return float(min(np.clip(gain, *_GAIN_LIMITS), max(1, 0.98 / (peak + 1e-6))))
