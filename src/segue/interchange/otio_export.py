"""Exporting a plan as an OpenTimelineIO timeline, for further work in an editor.

    check_timeline_output("edit.otio", other_paths=inputs, overwrite=False)
    with export_timeline(plan, "edit.otio") as clips:  # and edit-bridges/bridge-001.mov, ...
        render_video(plan, "edit.mp4", clips=clips)

The timeline references the source files wherever they play unchanged. Bridges and retimed segments
are clips of their own, which the renderer writes.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from segue.core.errors import SegueError
from segue.core.extras import require_extra
from segue.core.files import PathLike, commit_output, write_atomically
from segue.core.temporary import create_temporary_directory
from segue.interchange.timecode import get_start_timecode_s, read_audio_timecode_s
from segue.media.audio import list_audio_streams, require_audio_stream
from segue.media.stream_metadata import sanitize_utf8
from segue.media.video import Video
from segue.timeline.bridge import Bridge
from segue.timeline.plan import Plan, SourceSegment

_CLIP_NAME = re.compile(r"(bridge|retimed)-\d{3,}\.mov")
_TRACK_NAMES = {"Video": "Picture", "Audio": "Sound"}


@dataclass(frozen=True)
class SegmentClip:
    """A request to the renderer: also encode `video_segments[segment_index]` to `path`."""

    segment_index: int
    path: Path
    plan: Plan
    """The clip's timing: that segment alone, starting at 0, without audio."""


@dataclass(frozen=True)
class _TrackItem:
    """A range of a file, or a gap if `path` is None. All values are in timeline frames."""

    duration: int
    path: Path | None = None
    start: float = 0
    available_start: float = 0
    available_duration: int = 0


def get_clip_directory(path: PathLike) -> Path:
    """Return the directory of rendered clips for the timeline at `path`."""
    return Path(path).with_name(f"{Path(path).stem}-bridges")


def check_timeline_output(
    path: PathLike, *, other_paths: Iterable[PathLike | None], overwrite: bool
) -> None:
    """Raise `SegueError` if the timeline or its clips cannot be written.

    `other_paths` are the job's inputs and other outputs, which no clip may replace.
    """
    if Path(path).suffix.lower() != ".otio":
        raise SegueError(f"Segue cannot write the timeline {path}. End its name in .otio.")
    require_extra("timeline", "--otio")
    directory = get_clip_directory(path)
    if len(os.fsencode(directory.name)) > 255:
        raise SegueError(f"The name {Path(path).name} is too long. Choose a shorter one.")
    if directory.exists() and not (overwrite and directory.is_dir()):
        advice = ", or add --overwrite" if directory.is_dir() else ""
        raise SegueError(f"{directory} exists. Choose another name for the timeline{advice}.")
    for resolved in (Path(other).resolve() for other in other_paths if other is not None):
        is_clip = resolved.parent == directory.resolve() and _CLIP_NAME.fullmatch(resolved.name)
        if is_clip or resolved == directory.resolve():
            raise SegueError(f"The timeline's clips would replace {resolved}. Choose another name.")


@contextmanager
def export_timeline(
    plan: Plan, path: PathLike | None, *, beats_s: Iterable[float] = ()
) -> Iterator[list[SegmentClip]]:
    """Yield the clips to render; then write the timeline, with a marker at each of `beats_s`.

    Nothing is written if `path` is None or the block raises. An earlier export's clips are replaced
    or removed, and other files in the clip directory are kept.
    """
    if path is None:
        yield []
        return
    directory = get_clip_directory(path).absolute()
    with write_atomically(path) as partial, create_temporary_directory(directory.parent) as staging:
        video_items, clips = _build_video_items(plan, directory, staging)
        yield clips
        tracks = {"Video": video_items, "Audio": list(_build_audio_items(plan))}
        text = _serialize_timeline(Path(path).stem, plan.frame_rate, tracks, beats_s)
        partial.write_text(text, encoding="utf-8")
        for stale in (old for old in directory.glob("*.mov") if _CLIP_NAME.fullmatch(old.name)):
            stale.unlink()
        for clip in clips:
            directory.mkdir(exist_ok=True)
            commit_output(clip.path, directory / clip.path.name)


def _count_frames(boundaries: Iterable[Fraction], frame_rate: Fraction) -> list[int]:
    """Return each interval's frame count. Rounding the boundaries makes the intervals tile."""
    indices = (round(time * frame_rate) for time in boundaries)
    return [stop - start for start, stop in pairwise(indices)]


def _build_video_items(
    plan: Plan, directory: Path, staging: Path
) -> tuple[list[_TrackItem], list[SegmentClip]]:
    segments = {index: s for index, s in enumerate(plan.video_segments) if s.times}
    boundaries = [*(segment.times[0] for segment in segments.values()), plan.end]
    counts = _count_frames(boundaries, plan.frame_rate)
    silent_plan = replace(plan, audio_segments=[], replaced_audio_segments=[])
    items: list[_TrackItem] = []
    clips: list[SegmentClip] = []
    for (index, segment), end, count in zip(segments.items(), boundaries[1:], counts, strict=True):
        if count and isinstance(segment, SourceSegment) and _is_unmodified(segment, plan):
            video = plan.videos[segment.source]
            start = video.get_frame_time(int(segment.positions[0]))
            items.append(_build_source_item(video, start, count, plan.frame_rate))
        elif count:
            kind = "bridge" if isinstance(segment, Bridge) else "retimed"
            name = f"{kind}-{len(clips) + 1:03}.mov"
            start, duration = segment.times[0], count / plan.frame_rate
            scale = duration / (end - start)  # 1 at a constant frame rate
            segment = replace(segment, times=[(time - start) * scale for time in segment.times])
            clip_plan = replace(silent_plan, video_segments=[segment], end=duration)
            clips.append(SegmentClip(index, staging / name, clip_plan))
            items.append(_TrackItem(count, directory / name, available_duration=count))
    return items, clips


def _is_unmodified(segment: SourceSegment, plan: Plan) -> bool:
    """Return whether `segment` plays whole source frames at their original speed."""
    video, positions = plan.videos[segment.source], np.array(segment.positions)
    if np.any(positions % 1):
        return False
    offsets_s = video.frame_times[positions.astype(int)] - np.array(segment.times, float)
    return bool(np.ptp(offsets_s) < 1 / min(video.frame_rate, plan.frame_rate))


def _build_source_item(
    video: Video, start_s: Fraction, duration: int, frame_rate: Fraction
) -> _TrackItem:
    origin = round(get_start_timecode_s(video) * frame_rate)
    available = max(round(video.duration * frame_rate), duration)
    start = max(min(round(start_s * frame_rate), available - duration), 0)
    return _TrackItem(duration, video.path, origin + start, origin, available)


def _build_audio_items(plan: Plan) -> Iterator[_TrackItem]:
    segments, frame_rate = plan.audio_segments, plan.frame_rate
    boundaries = accumulate((segment.duration for segment in segments), initial=Fraction(0))
    for segment, duration in zip(segments, _count_frames(boundaries, frame_rate), strict=True):
        source, delay = segment.source, min(max(round(-segment.start * frame_rate), 0), duration)
        if not list_audio_streams(source):
            yield _TrackItem(duration)
        elif isinstance(source, Video):
            yield _TrackItem(delay)
            yield _build_source_item(source, segment.start, duration - delay, frame_rate)
        else:  # An external file, which may start late or end early.
            stream = require_audio_stream(source, segment.audio_track)
            start = max(segment.start * frame_rate, Fraction(0))
            origin = read_audio_timecode_s(stream, frame_rate) * frame_rate
            available = int(stream.end * frame_rate)
            played = max(min(duration - delay, int(available - start)), 0)
            yield _TrackItem(delay)
            yield _TrackItem(played, Path(source), float(origin + start), float(origin), available)
            yield _TrackItem(duration - delay - played)


def _serialize_timeline(
    name: str, frame_rate: Fraction, tracks: dict[str, list[_TrackItem]], beats_s: Iterable[float]
) -> str:
    from opentimelineio import core, opentime, schema

    def build_range(start: float, duration: float) -> Any:
        times = (opentime.RationalTime(value, float(frame_rate)) for value in (start, duration))
        return opentime.TimeRange(*times)

    def build_item(item: _TrackItem) -> Any:
        source_range = build_range(item.start, item.duration)
        if item.path is None:
            return schema.Gap(source_range=source_range)
        available_range = build_range(item.available_start, item.available_duration)
        media = schema.ExternalReference(item.path.resolve().as_uri(), available_range)
        return schema.Clip(sanitize_utf8(item.path.name), media, source_range)

    timeline = schema.Timeline(sanitize_utf8(name), global_start_time=build_range(0, 0).start_time)
    for kind, items in tracks.items():
        if any(item.path for item in items):
            children = [build_item(item) for item in items if item.duration]
            timeline.tracks.append(schema.Track(_TRACK_NAMES[kind], children, kind=kind))
    for number, time_s in enumerate(beats_s, 1):
        marker = schema.Marker(f"Beat {number}", build_range(round(time_s * frame_rate), 0))
        timeline.tracks.markers.append(marker)
    return core.serialize_json_to_string(timeline)
