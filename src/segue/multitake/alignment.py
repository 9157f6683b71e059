"""Dividing the first take into sections, and locating them in the other takes by their audio."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import ceil, isnan

import numpy as np

from segue.audio.onsets import SAMPLE_RATE_HZ
from segue.audio.sections import MAX_SPLICE_LEAD_S, compute_splice_lead_s, find_section_boundaries
from segue.audio.take_alignment import AlignmentFeatures, map_times
from segue.bridging.edit_points import choose_bridge_lengths
from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.core.limits import check_limit
from segue.core.progress import report_progress
from segue.core.times import Span, format_time
from segue.media.audio import list_audio_streams, open_videos, read_mono
from segue.media.video import Video
from segue.multitake.layout import SectionLayout
from segue.rendering.audio import CROSSFADE_S

MAX_TAKE_S = 1800

_DEFAULT_MAX_CUTS, _DEFAULT_MAX_BRIDGES = 7, 360
_DEFAULT_MIN_SECTION_S = 1.5
_TIME_RESOLUTION_HZ = 48_000


def open_takes(paths: Sequence[PathLike], audio_track: int | None) -> list[Video]:
    """Open the videos. Raises `SegueError` if one is too long, or none has `audio_track`."""
    videos = open_videos(paths, audio_track)
    for video in videos:
        description = f"The length of {video.path} in seconds"
        check_limit(video.duration, MAX_TAKE_S, description, "Trim the take to the piece.")
    return videos


def align_takes(
    videos: Sequence[Video], cut_times: Sequence[Fraction], *, frames: int | None, in_step: bool
) -> tuple[SectionLayout, list[str]]:
    """Divide the takes at `cut_times` (seconds in the first take), or if empty at bar lines.

    `frames` is the bridge length, if fixed. With `in_step` the takes are assumed to be aligned.
    Also returns warnings. Raises `SegueError` if a section is too short or a take does not match.
    """
    first, radius = videos[0], _compute_transition_radius(frames, videos[0].frame_rate)
    min_duration = (2 * radius + 2) / first.frame_rate
    silent = [video for video in videos if not list_audio_streams(video)]
    if silent and not in_step:
        raise SegueError(
            f"{silent[0].path} has no audio to align it by. If all takes start at the same point "
            "in the piece and keep one tempo, add --in-step."
        )

    @lru_cache(maxsize=3)
    def load_features(take: int) -> AlignmentFeatures:
        span = Span(Fraction(0), videos[take].duration)
        samples = read_mono(videos[take], sample_rate=SAMPLE_RATE_HZ, span=span)
        return AlignmentFeatures.from_samples(samples)

    warnings: list[str] = []
    if not cut_times:
        features = None if first in silent else load_features(0)
        cut_times, warnings = _choose_cut_times(videos, features, min_duration)
    reference = [Fraction(0), *cut_times, first.duration]
    _check_sections(reference, first, min_duration)
    leads = [Fraction(0)] * len(reference)
    for index, time in enumerate([] if first in silent else cut_times, 1):
        leads[index] = _quantize_time(compute_splice_lead_s(load_features(0).samples, float(time)))
    times_s = np.array(reference, float)
    mapped = [times_s] * len(videos) if in_step else _map_to_takes(videos, load_features, times_s)
    clamped = map(_clamp_boundaries, videos[1:], mapped[1:], strict=True)
    layout = SectionLayout(videos, [reference, *clamped], leads, radius)
    return layout, [*warnings, *_describe_missing_sections(layout)]


def _compute_transition_radius(frames: int | None, frame_rate: Fraction) -> int:
    """Allow for half the longest bridge plus a source frame, and for the audio splice."""
    max_length = max(choose_bridge_lengths(0, frame_rate)) if frames is None else frames
    return max(max_length // 2 + 2, ceil((MAX_SPLICE_LEAD_S + CROSSFADE_S) * frame_rate) + 1)


def _choose_cut_times(
    videos: Sequence[Video], features: AlignmentFeatures | None, min_duration: Fraction
) -> tuple[list[Fraction], list[str]]:
    """Cut at bar lines, or else evenly. More takes get fewer cuts, as each needs more bridges."""
    pair_count = len(videos) * (len(videos) - 1)
    max_count = int(np.clip(_DEFAULT_MAX_BRIDGES // pair_count, 1, _DEFAULT_MAX_CUTS))
    # The margin leaves room for the transitions in a faster take.
    min_s, end_s = max(_DEFAULT_MIN_SECTION_S, 1.3 * min_duration), float(videos[0].duration)
    times_s, warnings = np.zeros(0), []
    if features:
        times_s = find_section_boundaries(
            features, max_count=max_count, min_duration_s=min_s, end_s=end_s
        )
    if not len(times_s):
        section_count = int(np.clip(end_s / min_s / 2, 2, max_count + 1))
        times_s = np.linspace(0, end_s, section_count + 1)[1:-1]
        warnings = [
            f"No bars were found in {videos[0].path}, so it is divided evenly. Use --at to choose "
            "where sections start."
        ]
    # Rounded to the millisecond, so that passing them as --at gives the same sections.
    return [Fraction(format_time(time_s)) for time_s in times_s], warnings


def _check_sections(boundaries: Sequence[Fraction], video: Video, min_duration: Fraction) -> None:
    if boundaries[-2] >= video.duration:
        raise SegueError(
            f"--at {format_time(boundaries[-2])} is out of range: {video.path} lasts "
            f"{format_time(video.duration)} s. Give times within the first take."
        )
    for start, end in pairwise(boundaries):
        if end - start < min_duration:
            raise SegueError(
                f"The section {Span(start, end)} is too short: its bridges need "
                f"{format_time(min_duration)} s. Move the times of --at apart, or lower --frames."
            )


def _map_to_takes(
    videos: Sequence[Video], load_features: Callable[[int], AlignmentFeatures], times_s: Array
) -> list[Array]:
    """Return, for each take, the times that correspond to `times_s` in the first.

    The search is breadth-first, since a distant variation may match only another aligned take.
    """
    mapped, queue, takes = {0: times_s}, [0], range(len(videos))
    for reference in queue:
        if not (pending := [take for take in takes if take not in mapped]):
            break
        for take in report_progress(pending, "Aligning takes", total=len(pending)):
            result = map_times(load_features(reference), load_features(take), mapped[reference])
            if result is not None:
                mapped[take] = result
                queue.append(take)
    if unmatched := [videos[take] for take in takes if take not in mapped]:
        raise SegueError(
            f"{unmatched[0].path} does not sound like the piece in {videos[0].path}. Give takes "
            "of one piece. If they start at the same point and keep one tempo, add --in-step."
        )
    return [mapped[take] for take in takes]


def _clamp_boundaries(video: Video, times_s: Array) -> list[Fraction | None]:
    """Clamp the outer boundaries to the take, and replace inner ones outside it by None."""
    outer = map(_quantize_time, times_s[[0, -1]])
    start, end = (min(max(time, Fraction(0)), video.duration) for time in outer)
    inner = [None if isnan(t) or not start < t < end else _quantize_time(t) for t in times_s[1:-1]]
    return [start, *inner, end]


def _quantize_time(time_s: float) -> Fraction:
    return Fraction(round(time_s * _TIME_RESOLUTION_HZ), _TIME_RESOLUTION_HZ)


def _describe_missing_sections(layout: SectionLayout) -> Iterator[str]:
    for take, video in enumerate(layout.videos):
        missing = [str(i + 1) for i in layout.sections if take not in layout.list_takes(i)]
        if len(missing) == len(layout.sections):
            raise SegueError(
                f"{video.path} plays no complete section of {layout.videos[0].path}. Put the most "
                "complete take first, or use --at to mark the part that it plays."
            )
        if missing:
            sections = f"section{'s' * (len(missing) > 1)} {', '.join(missing)}"
            yield f"{video.path} does not play all of {sections}, so it cannot be chosen there."
