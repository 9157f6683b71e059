"""Conforming an imported timeline to one video: finding the frames that it keeps."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from segue.core.errors import SegueError
from segue.core.times import format_time
from segue.interchange.events import Event
from segue.interchange.sources import select_events
from segue.interchange.timecode import get_start_timecode_s, parse_timecode
from segue.media.video import Video

type _Intervals = Sequence[tuple[Fraction, Fraction]]
"""Sorted, disjoint starts and ends on the timeline."""

# Editors include a clip's audio in its duration, and audio often outlasts the video stream.
_MAX_OVERRUN_S = Fraction(1, 4)


def find_kept_frames(events: Sequence[Event], video: Video, source_name: str | None) -> list[range]:
    """Return the frame index ranges of `video` that `events` play; see `select_events`.

    Raises `SegueError` if they are reordered, overlapping, retimed or outside `video`.
    """
    selected = select_events(events, video, source_name)
    has_video = any(event.is_video for event in selected)
    clips = [e for e in selected if e.is_video == has_video and not e.is_handle]
    handles = [e for e in selected if e.is_video == has_video and e.is_handle]
    if not clips:
        return []
    covered = _merge_intervals(clips)
    # Audio under a cutaway or title is kept; audio that only leads or trails its video is not.
    cutaways = _merge_intervals(e for e in events if e.is_video and not e.is_handle)
    for audio in (e for e in selected if has_video and not e.is_video and not e.is_handle):
        for uncovered in _subtract_intervals(audio, covered):
            clips += _intersect_intervals(uncovered, cutaways)
    # A dissolve between two parts of the video is a cut. Any other shows more of the video.
    handles = [part for handle in handles for part in _subtract_intervals(handle, covered)]
    clips.sort(key=lambda event: event.position)
    _check_speed([*clips, *handles], video)
    _check_order(clips, video)
    origin = _infer_start_timecode(clips, video) + 1 / (2 * video.frame_rate)
    return [
        range(*(video.find_frame_index(time - origin) for time in (event.start, event.end)))
        for event in (*clips, *handles)
    ]


def _check_speed(events: Iterable[Event], video: Video) -> None:
    for event in events:
        if event.is_retimed or event.end < event.start:
            raise SegueError(
                f"{event.location}: the clip is retimed, or the timeline is not at the video's "
                f"frame rate, {float(video.frame_rate):.5g}. Cut can only remove: change speeds "
                "afterwards."
            )


def _check_order(clips: Sequence[Event], video: Video) -> None:
    half_frame, earlier = 1 / (2 * video.frame_rate), clips[0]
    for later in clips[1:]:
        offset_change = later.start - earlier.start - later.position + earlier.position
        is_reordered = later.start < earlier.end - half_frame
        # Drop-frame and non-drop-frame timecodes disagree by a frame or two on a clip's length.
        tolerance = 5 * half_frame + (earlier.end - earlier.start) / 500
        is_overlapping = later.position < earlier.end_position - tolerance
        if (is_reordered or is_overlapping) and abs(offset_change) >= half_frame:
            problem = "goes back to an earlier" if is_reordered else "plays over another"
            raise SegueError(
                f"{later.location}: the clip {problem} part of {video.path.name}, and cut can only "
                "remove. To reorder, join trimmed takes: segue join take.mp4@20-30 take.mp4@0-10."
            )
        earlier = max(later, earlier, key=lambda event: event.end)


def _merge_intervals(events: Iterable[Event]) -> _Intervals:
    merged: list[tuple[Fraction, Fraction]] = []
    for start, end in sorted((event.position, event.end_position) for event in events):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        elif start < end:
            merged.append((start, end))
    return merged


def _intersect_intervals(event: Event, intervals: _Intervals) -> Iterator[Event]:
    """Yield the parts of `event` that are inside `intervals`."""
    first = bisect_right(intervals, event.position, key=lambda interval: interval[1])
    stop = bisect_left(intervals, event.end_position, key=lambda interval: interval[0])
    for start, end in intervals[first:stop]:
        yield _crop_event(event, max(start, event.position), min(end, event.end_position))


def _subtract_intervals(event: Event, intervals: _Intervals) -> Iterator[Event]:
    """Yield the parts of `event` that are outside `intervals`."""
    position = event.position
    for part in _intersect_intervals(event, intervals):
        if position < part.position:
            yield _crop_event(event, position, part.position)
        position = part.end_position
    if position < event.end_position:
        yield _crop_event(event, position, event.end_position)


def _crop_event(event: Event, position: Fraction, end_position: Fraction) -> Event:
    shift = event.start - event.position
    return replace(event, position=position, start=position + shift, end=end_position + shift)


def _infer_start_timecode(played: Sequence[Event], video: Video) -> Fraction:
    """Return the first frame's timecode: as stated, or else the camera's, 0 or a whole hour."""
    first, last = min(played, key=lambda e: e.start), max(played, key=lambda e: e.end)
    hour = f"{max(int(first.start + 1) // 3600, 0):02}:00:00:00"
    candidates = [get_start_timecode_s(video), Fraction(0)]
    if not candidates[0]:
        candidates.append(parse_timecode(hour, video.frame_rate, drop_frame=first.is_drop_frame))
    for origin in candidates if first.source_start is None else [first.source_start]:
        max_end = origin + video.duration + _MAX_OVERRUN_S
        if origin - 1 / video.frame_rate < first.start and last.end <= max_end:
            return origin
    raise SegueError(
        f"{last.location}: the clips play {format_time(first.start)}-{format_time(last.end)} s of "
        f"their source's timecode, but {video.path.name} starts at {format_time(candidates[0])} s "
        f"and lasts {format_time(video.duration)} s. Give the video that was edited."
    )
