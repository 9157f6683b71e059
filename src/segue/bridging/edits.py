"""From the options of `join`, `cut` and `fill` to clips and gaps, for jobs and previews alike."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.times import Span, format_time, merge_ranges
from segue.media.audio_overhang import measure_audio_lead, measure_audio_tail
from segue.media.video import Video
from segue.timeline.edit import Clip, build_clip, build_remaining_clips, exclude_unplayed_frames

MAX_GAP_S = 10

Take = tuple[Video, Span | None]
"""A video and its trim, if any."""


class Placement(NamedTuple):
    """The arguments of `build_edit`, and warnings about them."""

    videos: Sequence[Video]
    clips: Sequence[Clip]
    warnings: Sequence[str] = ()


def place_remaining_clips(
    video: Video, removed: Sequence[Span], pauses: Sequence[Span], slack_s: float, reuse: bool
) -> Placement:
    """Return the clips of `cut`. Frames in `removed` stay readable only with `reuse`.

    Frames in `pauses` are not played either, but a bridge may read them.
    """
    kept = build_remaining_clips(video, removed)
    videos = [video] if reuse else exclude_unplayed_frames([video], kept)
    return _apply_slack(videos, build_remaining_clips(video, [*removed, *pauses]), slack_s)


def place_takes(takes: Sequence[Take], slack_s: float, reuse: bool, overlap: bool) -> Placement:
    """Return the clips of `join`. Trimmed frames stay readable only with `reuse`."""
    sources = list(dict.fromkeys(video for video, _ in takes))
    clips = [
        build_clip(sources.index(video), video, trim or Span(Fraction(0), video.duration))
        for video, trim in takes
    ]
    videos = sources if reuse else exclude_unplayed_frames(sources, clips)
    if overlap:
        from segue.bridging.cut_placement import trim_overlaps  # SciPy is slow to import.

        clips = trim_overlaps(videos, clips)
    placement = _apply_slack(videos, clips, slack_s)
    # An untrimmed take extends over audio that overhangs its frames at a join. At the output's two
    # ends, the renderer keeps such audio without repeating a frame.
    for index, ((video, trim), clip) in enumerate(zip(takes, placement.clips, strict=True)):
        if trim is None and index > 0 and clip.start == 0:
            clip = replace(clip, start=-measure_audio_lead(video))
        if trim is None and index < len(takes) - 1 and clip.end == video.duration:
            clip = replace(clip, end=clip.end + measure_audio_tail(video))
        clips[index] = clip
    return placement._replace(clips=clips)


def resolve_gaps(video: Video, spans: Iterable[Span]) -> list[range]:
    """Return the sorted frame ranges of `spans`. Raises `SegueError` if one is too long."""
    gaps = merge_ranges(map(video.get_frame_range, spans))
    for gap in gaps:
        start, end = video.get_frame_time(gap.start), video.get_frame_time(gap.stop)
        if len(gap) == len(video) or end - start > MAX_GAP_S:
            raise SegueError(
                f"{format_time(start)}-{format_time(end)} is too much of {video.path} to fill: "
                f"the limit is {MAX_GAP_S} s, with good frames beside it. Use cut to remove it."
            )
    return gaps


def _apply_slack(videos: Sequence[Video], clips: list[Clip], slack_s: float) -> Placement:
    if not slack_s or len(clips) < 2:
        return Placement(videos, clips)
    from segue.bridging.cut_placement import shift_cuts  # SciPy is slow to import.

    shifted = shift_cuts(videos, clips, slack_s)
    is_blocked = shifted == clips and any(video.excluded_ranges for video in videos)
    warning = "--slack moved no cut. To let cuts shift into what was removed, add --reuse-removed."
    return Placement(videos, shifted, [warning] if is_blocked else [])
