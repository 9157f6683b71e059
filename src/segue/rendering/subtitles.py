"""Mapping the subtitles and chapters of a plan's videos to output time.

They follow each video's audio, or its frames if the output plays external audio or none.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from segue.core.times import Span, format_time
from segue.media.audio import list_audio_streams
from segue.media.subtitle_text import is_language_track, is_position_record
from segue.media.subtitles import Cue, SubtitleTrack, read_chapters, read_subtitles
from segue.media.video import Video
from segue.timeline.plan import Plan, SourceSegment

# A cue that a cut shortens to less than this is dropped as unreadable.
_MIN_CUE_S = Fraction(1, 4)
# Cues have no word times, so one is dropped entirely if more than this of its audio is removed.
_MIN_WORD_S = Fraction(3, 20)
_MAX_TIMES_LISTED = 10


@dataclass(frozen=True)
class _TimeMap:
    """A piecewise-linear map from `source_s` in `video` to `output_s`. Both are increasing."""

    video: Video
    source_s: Sequence[Fraction]
    output_s: Sequence[Fraction]

    def map_time(self, time: Fraction) -> Fraction:
        time = min(max(time, self.source_s[0]), self.source_s[-1])
        index = max(bisect_left(self.source_s, time), 1)
        start, end = self.source_s[index - 1 : index + 1]
        output_start, output_end = self.output_s[index - 1 : index + 1]
        return output_start + (output_end - output_start) * (time - start) / (end - start or 1)


@dataclass(frozen=True)
class _MappedCue:
    video: Video
    source_cue: Cue
    output_cue: Cue
    removed: Sequence[Span]
    """The parts of `source_cue` that are not played."""


def build_subtitles(plan: Plan) -> tuple[list[SubtitleTrack], list[str]]:
    """Return the output's subtitle tracks, and warnings about what they omit.

    Tracks of different takes are merged if they have the same language.
    """
    time_maps, warnings = _build_time_maps(plan), []
    tracks: dict[tuple[str | None, int], dict[Video, SubtitleTrack]] = {}
    for video in dict.fromkeys(time_map.video for time_map in time_maps):
        stored = read_subtitles(video)
        filtered = list(filter(None, map(_drop_telemetry_cues, stored)))
        if filtered != stored:
            warnings.append(
                f"{video.path} has subtitles that log data, such as where it was filmed. They are "
                "left out."
            )
        languages = []
        for track in filtered:
            languages.append(None if track.metadata.language == "und" else track.metadata.language)
            tracks.setdefault((languages[-1], languages.count(languages[-1])), {})[video] = track
    output_tracks, dropped_times, get_quiet_spans = [], set(), cache(_find_quiet_spans)
    for takes in tracks.values():
        cues = []
        for mapped in _map_cues({video: track.cues for video, track in takes.items()}, time_maps):
            source, output = mapped.source_cue, mapped.output_cue
            if output.end - output.start < min(_MIN_CUE_S, (source.end - source.start) / 2):
                continue
            if _measure_duration(mapped.removed, ()) > _MIN_WORD_S and (
                _measure_duration(mapped.removed, get_quiet_spans(mapped.video)) > _MIN_WORD_S
            ):
                dropped_times.add(output.start)
            else:
                cues.append(output)
        if cues:
            output_tracks.append(replace(next(iter(takes.values())), cues=cues))
    if dropped_times:
        times = ", ".join(map(format_time, sorted(dropped_times)[:_MAX_TIMES_LISTED]))
        warnings.append(
            f"Subtitles that may hold removed words are left out, at {times} s"
            f"{' and later' * (len(dropped_times) > _MAX_TIMES_LISTED)}. Write those again."
        )
    return output_tracks, warnings


def _drop_telemetry_cues(track: SubtitleTrack) -> SubtitleTrack | None:
    if not is_language_track([cue.text for cue in track.cues]):
        return None
    return replace(track, cues=[cue for cue in track.cues if not is_position_record(cue.text)])


def _find_quiet_spans(video: Video) -> list[Span]:
    """Return no spans if `video` has no audio or only silence: its words could be anywhere."""
    from segue.audio.pauses import find_quiet_spans  # SciPy is slow to import.

    full_span = Span(Fraction(0), video.duration)
    spans = find_quiet_spans(video, full_span) if list_audio_streams(video) else []
    return [] if spans == [full_span] else spans


def _measure_duration(spans: Sequence[Span], ignored: Sequence[Span]) -> Fraction:
    """Return the seconds of `spans` that are outside `ignored`, which is sorted and disjoint."""
    duration = Fraction(0)
    for span in spans:
        first = bisect_right(ignored, span.start, key=lambda s: s.end)
        stop = bisect_left(ignored, span.end, key=lambda s: s.start)
        overlaps = (min(span.end, s.end) - max(span.start, s.start) for s in ignored[first:stop])
        duration += span.end - span.start - sum(overlaps)
    return duration


def build_chapters(plan: Plan) -> list[Cue]:
    """Return the output's chapters. If any take has chapters, a take without becomes one."""
    time_maps = _build_time_maps(plan)
    chapters = {video: read_chapters(video) for video in {time_map.video for time_map in time_maps}}
    if not any(chapters.values()):
        return []
    for video, cues in chapters.items():
        cues = cues or [Cue(Fraction(0), video.duration, video.path.stem)]
        # Some files store only the start of each chapter.
        ends = [*(cue.start for cue in cues[1:]), video.duration]
        chapters[video] = [replace(cue, end=end) for cue, end in zip(cues, ends, strict=True)]
    return [mapped.output_cue for mapped in _map_cues(chapters, time_maps)]


def _build_time_maps(plan: Plan) -> list[_TimeMap]:
    segments = plan.replaced_audio_segments or plan.audio_segments
    boundaries = accumulate((segment.duration for segment in segments), initial=Fraction(0))
    audio_maps = [
        _TimeMap(segment.source, (segment.start, segment.start + segment.duration), output_s)
        for segment, output_s in zip(segments, pairwise(boundaries), strict=True)
        if isinstance(segment.source, Video)
    ]
    sources = (segment for segment in plan.video_segments if isinstance(segment, SourceSegment))
    return audio_maps or [_build_video_time_map(segment, plan) for segment in sources]


def _build_video_time_map(segment: SourceSegment, plan: Plan) -> _TimeMap:
    video = plan.videos[segment.source]
    source_s = np.interp(segment.positions, np.arange(len(video)), video.frame_times)
    end = video.get_frame_time(int(segment.positions[-1]) + 1)
    return _TimeMap(video, [*map(Fraction, source_s), end], [*segment.times, plan.end])


def _map_cues(
    cues: Mapping[Video, Sequence[Cue]], time_maps: Sequence[_TimeMap]
) -> list[_MappedCue]:
    """Map each played cue to output time. A cue that spans a cut is not split."""
    mapped = []
    for group in _group_time_maps(time_maps):
        video = group[0].video
        starts, ends = ([time_map.source_s[index] for time_map in group] for index in (0, -1))
        for cue in cues.get(video, ()):
            first, last = bisect_right(ends, cue.start), bisect_left(starts, cue.end) - 1
            if first > last:
                continue
            start, end = group[first].map_time(cue.start), group[last].map_time(cue.end)
            gaps = zip(
                [max(cue.start, Fraction(0)), *ends[first : last + 1]],
                [*starts[first : last + 1], min(cue.end, video.duration)],
                strict=True,
            )
            removed = [Span(low, high) for low, high in gaps if low < high]
            mapped += [_MappedCue(video, cue, Cue(start, end, cue.text), removed)] * (start < end)
    return sorted(mapped, key=lambda cue: cue.output_cue.start)


def _group_time_maps(time_maps: Sequence[_TimeMap]) -> list[list[_TimeMap]]:
    """Return the runs of `time_maps` that advance through one video."""
    groups = [[first] for first in time_maps[:1]]
    for previous, current in pairwise(time_maps):
        is_later = all(current.source_s[index] > previous.source_s[index] for index in (0, -1))
        if previous.video is not current.video or not is_later:
            groups.append([])
        groups[-1].append(current)
    return groups
