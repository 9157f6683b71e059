"""A short preview video of one edit point: the hard cut on the left, the bridge on the right."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from pathlib import Path

from segue.core.progress import report_progress
from segue.media.codecs import get_container_profile
from segue.media.frame import Frame
from segue.media.video import Video
from segue.media.writer import write_video
from segue.rendering.audio import build_audio_tracks
from segue.rendering.comparison import stack_side_by_side
from segue.rendering.frames import render_frames
from segue.timeline.edit import Edit
from segue.timeline.frames import FrameId
from segue.timeline.plan import AudioSegment, Plan


def write_preview_loop(path: Path, edit: Edit, plan: Plan, indices: range) -> None:
    """Write the output frames `indices` of `edit` beside those of `plan`, with the plan's audio."""
    start, end = edit.times[indices.start], edit.times[indices.stop]
    bridges = [bridge for bridge in plan.bridges if bridge.start < end and start < bridge.end]

    def generate_frames() -> Iterator[Frame]:
        bridge_frames = (f for f in render_frames(plan.videos, bridges) if f.time >= start)
        bridge_times = {time for bridge in bridges for time in bridge.times}
        cut_frames = iter_source_frames(edit.videos, edit.frames[indices.start : indices.stop])
        for time, left in zip(edit.times[indices.start : indices.stop], cut_frames, strict=True):
            right = next(bridge_frames) if time in bridge_times else left
            yield replace(stack_side_by_side(left, right), time=time - start)

    trimmed_plan = replace(plan, audio_segments=list(_trim_audio(plan.audio_segments, start, end)))
    tracks = build_audio_tracks(trimmed_plan, get_container_profile(path))
    write_video(
        path,
        report_progress(generate_frames(), "Rendering the preview", total=len(indices)),
        frame_rate=plan.frame_rate,
        time_base=Fraction(1, 90_000),
        end=end - start,
        is_constant_frame_rate=False,
        audio_streams=sorted(tracks, key=lambda track: not track.metadata.is_default)[:1],
    )


def iter_source_frames(videos: Sequence[Video], frame_ids: Iterable[FrameId]) -> Iterator[Frame]:
    """Decode `frame_ids`, whose sources index `videos`, in the given order."""
    for source, run in groupby(frame_ids, lambda frame_id: frame_id.source):
        yield from videos[source].iter_frames(frame_id.frame_index for frame_id in run)


def _trim_audio(
    segments: Sequence[AudioSegment], start: Fraction, end: Fraction
) -> Iterator[AudioSegment]:
    """Yield the parts of consecutive `segments` between the output times `start` and `end`."""
    offset = Fraction(0)
    for segment in segments:
        head, tail = max(start - offset, Fraction(0)), min(end - offset, segment.duration)
        if head < tail:
            yield replace(segment, start=segment.start + head, duration=tail - head)
        offset += segment.duration
