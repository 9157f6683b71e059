"""An edit before bridging: clips concatenated with hard cuts, resolved to source frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import groupby

import numpy as np

from segue.core.errors import SegueError
from segue.core.limits import MAX_DURATION_S, MAX_FRAMES, check_limit
from segue.core.times import Span, complement_ranges
from segue.media.frame import VideoFormat
from segue.media.video import Video
from segue.timeline.bridge import Bridge
from segue.timeline.frames import FrameId
from segue.timeline.plan import AudioSegment, Plan, SourceSegment, VideoSegment

# Screen recordings hold one frame for seconds, so a cut may have to fall inside a frame.
_MAX_SNAP_S = Fraction(1, 4)


@dataclass(frozen=True)
class Clip:
    """A span of one video, in source seconds. Beyond the video's ends, the end frame repeats."""

    source: int
    """An index into the edit's videos."""
    start: Fraction
    end: Fraction
    gain: float = 1.0
    audio_offset: Fraction = Fraction(0)
    """Seconds by which the audio's in point follows `start`: less than one frame."""


@dataclass(frozen=True)
class Edit:
    """Clips in playback order, with the source and time of each output frame."""

    videos: Sequence[Video]
    clips: Sequence[Clip]
    frames: Sequence[FrameId]
    """Each output frame's source frame."""
    times: Sequence[Fraction]
    """Each output frame's start in seconds, followed by the end of the last."""
    clip_starts: Sequence[int]
    """Each clip's first output frame index, followed by the frame count."""

    @property
    def frame_rate(self) -> Fraction:
        return self.videos[0].frame_rate

    @property
    def cuts(self) -> list[range]:
        """An empty range at the first output frame after each discontinuity."""
        boundaries = zip(self.clip_starts[1:], self.clips, self.clips[1:], strict=False)
        return [
            range(start, start)
            for start, outgoing, incoming in boundaries
            if (outgoing.source, outgoing.end) != (incoming.source, incoming.start)
        ]


def snap_cut_time(video: Video, time: Fraction) -> Fraction:
    """Round `time` up to a frame boundary, or to the time base if none is within 0.25 s."""
    boundary, time_base = video.get_frame_time(video.find_frame_index(time)), video.index.time_base
    return boundary if boundary - time < _MAX_SNAP_S else round(time / time_base) * time_base


def build_clip(source: int, video: Video, span: Span) -> Clip:
    """Snap `span` to frames. Raises `SegueError` if it is out of range or contains no frame."""
    video.check_span(span)
    clip = Clip(source, snap_cut_time(video, span.start), snap_cut_time(video, span.end))
    if clip.start >= clip.end:
        raise SegueError(f"The span {span} holds no frame of {video.path}. Make it longer.")
    return clip


def build_remaining_clips(video: Video, spans: Iterable[Span]) -> list[Clip]:
    """Return the clips of `video` outside `spans`, which may be unsorted and may overlap.

    Raises `SegueError` if a span is invalid or nothing remains.
    """
    time_base = video.index.time_base
    removed = [build_clip(0, video, span) for span in spans]
    pts_ranges = [range(int(c.start / time_base), int(c.end / time_base)) for c in removed]
    remaining = complement_ranges(pts_ranges, range(int(video.duration / time_base)))
    if not remaining:
        raise SegueError(f"That would remove the whole of {video.path}. Leave some of it.")
    return [Clip(0, pts.start * time_base, pts.stop * time_base) for pts in remaining]


def exclude_unplayed_frames(videos: Sequence[Video], clips: Sequence[Clip]) -> list[Video]:
    """Return `videos` with every frame that none of `clips` plays excluded from reading."""
    return [
        video.exclude_other_frames([get_played_frames(video, c) for c in clips if c.source == i])
        for i, video in enumerate(videos)
    ]


def get_played_frames(video: Video, clip: Clip) -> range:
    """Return the indices of the frames of `video` that are displayed during `clip`."""
    first = video.find_frame_index(clip.start + video.index.time_base / 2) - 1
    return range(max(first, 0), video.find_frame_index(clip.end))


def build_edit(videos: Sequence[Video], clips: Sequence[Clip]) -> Edit:
    """Concatenate `clips`. Raises `SegueError` above the duration or frame count limit.

    The first video keeps its timestamps. The others are conformed to its frame rate and format.
    """
    frame_rate = videos[0].frame_rate
    _check_output_limits(videos[0], clips)
    format = _choose_output_format(videos)
    videos = [video.conform_to_format(format) for video in videos]
    frames: list[FrameId] = []
    times: list[Fraction] = []
    clip_starts, end = [0], Fraction(0)
    for clip in clips:
        video, duration = videos[clip.source], clip.end - clip.start
        played = get_played_frames(video, clip)
        if clip.source == 0:
            head = [index / frame_rate for index in range(round(-clip.start * frame_rate))]
            tail_count = round((clip.end - video.duration) * frame_rate)
            tail = [duration - index / frame_rate for index in range(tail_count, 0, -1)]
            body = (max(video.get_frame_time(index) - clip.start, Fraction(0)) for index in played)
            offsets = [*head, *body, *tail]
            indices = [*[played[0]] * len(head), *played, *[played[-1]] * len(tail)]
        else:
            offsets = [index / frame_rate for index in range(max(1, round(duration * frame_rate)))]
            duration = len(offsets) / frame_rate
            # Sampling slightly late keeps rounded timestamps from dropping or repeating frames.
            tolerance_s, last = 0.49 / max(frame_rate, video.frame_rate), played.stop - 1
            source_s = np.array([float(clip.start + offset) + tolerance_s for offset in offsets])
            indices = (video.frame_times.searchsorted(source_s) - 1).clip(0, last).tolist()
        frames += [FrameId(clip.source, index) for index in indices]
        times += [end + offset for offset in offsets]
        clip_starts.append(len(frames))
        end += duration
    return Edit(videos, clips, frames, [*times, end], clip_starts)


def _choose_output_format(videos: Sequence[Video]) -> VideoFormat:
    """Return the first video's format, with the highest MaxCLL and MaxFALL of all."""
    format = videos[0].format
    if not format.side_data.content_light:
        return format
    levels = filter(None, (video.format.side_data.content_light for video in videos))
    content_light = tuple(map(max, zip(*levels, strict=True)))
    return replace(format, side_data=replace(format.side_data, content_light=content_light))


def _check_output_limits(first: Video, clips: Sequence[Clip]) -> None:
    duration_s = frame_count = Fraction(0)
    for clip in clips:
        duration_s += clip.end - clip.start
        copied = first.find_frame_index(clip.end) - first.find_frame_index(clip.start)
        frame_count += copied if clip.source == 0 else (clip.end - clip.start) * first.frame_rate
    check_limit(duration_s, MAX_DURATION_S, "The output duration in seconds", "Make it in parts.")
    check_limit(frame_count, MAX_FRAMES, "The output frame count", "Make it in parts.")


def check_decodable(edit: Edit, gaps: Sequence[range]) -> None:
    """Raise `SegueError` if `edit` shows a corrupt frame outside `gaps` (output frame indices)."""
    played = complement_ranges(gaps, range(len(edit.frames)))
    for source, video in enumerate(edit.videos):
        ids = (edit.frames[index] for indices in played for index in indices)
        video.check_decodable(id.frame_index for id in ids if id.source == source)


def build_plan(edit: Edit, bridges: Sequence[tuple[range, Bridge]]) -> Plan:
    """Return the plan of `edit` in which each bridge replaces its range of output frames."""
    segments: list[tuple[int, VideoSegment]] = [(span.start, bridge) for span, bridge in bridges]
    output_indices, starts = range(len(edit.frames)), edit.clip_starts
    clip_indices = (np.searchsorted(starts, output_indices, side="right") - 1).tolist()
    for copied in complement_ranges((span for span, _ in bridges), output_indices):
        for clip_index, group in groupby(copied, clip_indices.__getitem__):
            indices, source = list(group), edit.clips[clip_index].source
            positions = [edit.frames[index].frame_index for index in indices]
            times = [edit.times[index] for index in indices]
            segments.append((indices[0], SourceSegment(source, positions, times)))
    audio = []
    for clip, start, stop in zip(edit.clips, starts, starts[1:], strict=False):
        video, duration = edit.videos[clip.source], edit.times[stop] - edit.times[start]
        audio.append(AudioSegment(video, clip.start + clip.audio_offset, duration, clip.gain))
    video_segments = [segment for _, segment in sorted(segments, key=lambda pair: pair[0])]
    return Plan(edit.videos, video_segments, audio, edit.frame_rate, edit.times[-1])
