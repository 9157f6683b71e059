"""A low-resolution preview of one bridge of `join`, `cut` or `fill`, without the full render."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from segue.bridging import edits
from segue.bridging.context import CUT_SEARCH_RADIUS_S, GAP_SEARCH_RADIUS_S
from segue.bridging.planner import plan_bridges
from segue.core.parallel import map_in_order
from segue.core.takes import parse_take
from segue.core.times import Span, complement_ranges, parse_spans
from segue.jobs.call import JobCall
from segue.media.frame import Frame
from segue.media.video import Video, downscale_video
from segue.performer.model import Performer
from segue.rendering.preview_loop import write_preview_loop
from segue.synthesis.morph.inputs import WORKING_SIDE_PX
from segue.synthetic import Dance
from segue.timeline.bridge import BridgeMethod
from segue.timeline.edit import Clip, build_edit, get_played_frames, snap_cut_time
from segue.tracking.models import TrackingModels
from segue.tracking.sequence import track_frames

PREVIEW_SIDE_PX = WORKING_SIDE_PX
"""Bridges are planned at this size, so a preview chooses the same path as the render."""

# The edit of each gap is the whole video, which is slow to build.
_build_cached_edit = lru_cache(maxsize=2)(build_edit)


@dataclass(frozen=True)
class Excerpt:
    """The part of an edit on which one bridge depends."""

    videos: tuple[Video, ...]
    clips: tuple[Clip, ...]
    edge_times_s: tuple[float, float]
    """The out point and the in point, each in its own video's seconds."""
    frames: int | None = None
    """The bridge's length, if it is fixed."""
    gaps: tuple[range, ...] = ()
    """For `fill`: the bridge's gap, and then the others whose frames it must not read."""

    def compute_cache_key(self) -> str:
        """Return a key that is unaffected by changes elsewhere in the edit."""
        values: list[object] = [self.videos[0].path, self.videos[0].audio_track]
        for clip in self.clips:
            video = self.videos[clip.source]
            played = get_played_frames(video, clip)
            radius = round(CUT_SEARCH_RADIUS_S * video.frame_rate)
            searched = range(played.start - radius, played.stop + radius)
            readable = complement_ranges(video.excluded_ranges, searched)
            values += [video.path, replace(clip, source=0), readable]
        return hashlib.sha256(ascii([values, self.frames, self.gaps]).encode()).hexdigest()[:16]


class BridgePreview(BaseModel):
    """The bridge in a preview. Times are seconds into the preview."""

    start: float
    end: float
    made_frames: int
    confidence: float
    method: BridgeMethod
    reason: str | None


def build_excerpts(call: JobCall, videos: Mapping[Path, Video]) -> dict[int, Excerpt]:
    """Return the excerpt of each edit point of a `join`, `cut` or `fill` of `videos`.

    The key is the index of the gap, or of the clip before the cut.
    """
    slack_s, reuse = call.get_value("slack"), call.get_value("reuse_removed")
    video = videos[call.list_inputs()[0]]
    if call.name == "fill":
        return _build_gap_excerpts(video, parse_spans(call.get_value("span")))
    if call.name == "cut":
        spans = parse_spans(call.get_value("remove"))
        placement = edits.place_remaining_clips(video, spans, (), slack_s, reuse)
    else:
        takes = [(videos[path], span) for path, span in map(parse_take, call.get_value("takes"))]
        placement = edits.place_takes(takes, slack_s, reuse, call.get_value("overlap"))
    return dict(_iter_excerpts(placement, call.get_value("frames")))


def _build_gap_excerpts(video: Video, spans: Sequence[Span]) -> dict[int, Excerpt]:
    gaps, radius = edits.resolve_gaps(video, spans), round(GAP_SEARCH_RADIUS_S * video.frame_rate)
    clips, excerpts = (Clip(0, Fraction(0), video.duration),), {}
    for index, gap in enumerate(gaps):
        nearby = (g for g in gaps if g.stop > gap.start - radius and g.start < gap.stop + radius)
        edges_s = float(video.get_frame_time(gap.start)), float(video.get_frame_time(gap.stop))
        excerpts[index] = Excerpt((video,), clips, edges_s, gaps=(*dict.fromkeys([gap, *nearby]),))
    return excerpts


def _iter_excerpts(placement: edits.Placement, frames: int | None) -> Iterator[tuple[int, Excerpt]]:
    videos, clips = tuple(placement.videos), placement.clips
    # A clip between two cuts gives half of its frames to each, as it does in the render.
    durations = [(c.end - c.start) / (1 + (0 < i < len(clips) - 1)) for i, c in enumerate(clips)]
    margins = [min(d, _compute_margin(frames, videos[0].frame_rate)) for d in durations]
    for index, (before, after) in enumerate(pairwise(clips)):
        if (before.source, before.end) != (after.source, after.start):
            first, second = videos[before.source], videos[after.source]
            start = snap_cut_time(first, before.end - margins[index])
            end = snap_cut_time(second, after.start + margins[index + 1])
            before = replace(before, start=start) if start < before.end else before
            pair = before, replace(after, end=min(end, after.end))
            edges_s = float(min(before.end, first.duration)), max(float(after.start), 0.0)
            yield index, Excerpt(videos, pair, edges_s, frames)


def _compute_margin(frames: int | None, frame_rate: Fraction) -> Fraction:
    """Return the seconds shown on each side of an edit point."""
    return 1 + (frames or 0) / frame_rate / 2


def preview_bridge(
    excerpt: Excerpt,
    output: Path,
    *,
    proxies: Sequence[Video],
    performer: Performer | None = None,
    models: TrackingModels | None = None,
) -> BridgePreview:
    """Plan the excerpt's bridge, and write a video of it beside the hard cut.

    `proxies` has, for each of the excerpt's videos, a frame-for-frame copy or the video itself.
    """
    format = downscale_video(excerpt.videos[0], PREVIEW_SIDE_PX).format
    pairs = zip(proxies, excerpt.videos, strict=True)
    videos = [p.conform_to_format(format).exclude_frames(v.excluded_ranges) for p, v in pairs]
    edit = replace(_build_cached_edit(excerpt.videos, excerpt.clips), videos=videos)
    gap, *other_gaps = excerpt.gaps or edit.cuts
    gaps = sorted([gap, *other_gaps], key=lambda indices: indices.start)
    margin = round(_compute_margin(excerpt.frames, edit.frame_rate) * edit.frame_rate)
    output_range = range(max(gap.start - margin, 0), min(gap.stop + margin, len(edit.frames)))
    plan = plan_bridges(edit, gaps, frames=excerpt.frames, performer=performer, models=models)
    write_preview_loop(output, edit, plan, output_range)
    bridge, origin = plan.bridges[gaps.index(gap)], edit.times[output_range.start]
    return BridgePreview(
        start=float(bridge.start - origin),
        end=float(bridge.end - origin),
        made_frames=len(bridge.times),
        confidence=bridge.confidence,
        method=bridge.method,
        reason=bridge.reason,
    )


def preload_tracker(models: TrackingModels) -> None:
    """Load `models` for both sides of an edit point, so that the first preview does not wait."""
    frames = [Frame.from_rgb(Dance(size=(320, 180)).picture(0))]
    list(map_in_order(lambda side: track_frames(side, models=models), [frames, frames]))
