"""The spans that `cut` removes: collecting them from its options, and listing them."""

from pathlib import Path

from segue.core.files import PathLike
from segue.core.times import Span
from segue.interchange.edit_list import check_edit_list, read_removals, write_removals
from segue.media.audio import open_videos
from segue.media.video import Video
from segue.reports.models import RemovalReport
from segue.timeline.edit import build_remaining_clips, snap_cut_time


def open_source(
    path: PathLike, track: int | None, spans: list[Span], edits: PathLike | None, name: str | None
) -> tuple[Video, list[Span]]:
    """Return the video, and `spans` with those of the edit list `edits`, which calls it `name`."""
    check_edit_list(edits, name)
    (video,) = open_videos([path], track)
    for span in spans:
        video.check_span(span)
    return video, spans + (read_removals(edits, video, name) if edits else [])


def find_pause_spans(
    video: Video, removed: list[Span], min_pause_s: float | None, keep_pause_s: float | None
) -> list[Span]:
    """Return the spans that shorten the pauses. The audio in `removed` is not analyzed."""
    from segue.audio import pauses  # SciPy is slow to import.

    if min_pause_s is None:
        min_pause_s = max(pauses.DEFAULT_MIN_PAUSE_S, keep_pause_s or 0)
    if keep_pause_s is None:
        keep_pause_s = min(pauses.DEFAULT_KEEP_PAUSE_S, min_pause_s)
    kept = [Span(clip.start, clip.end) for clip in build_remaining_clips(video, removed)]
    spans = pauses.find_pauses(
        video, within=kept, min_pause_s=min_pause_s, keep_pause_s=keep_pause_s
    )
    return [s for s in spans if snap_cut_time(video, s.start) < snap_cut_time(video, s.end)]


def write_dry_run(path: Path, inputs: list[PathLike], spans: list[Span]) -> RemovalReport:
    """Write the sorted `spans` to the list `path`, and return its report."""
    write_removals(path, spans)
    removed = [(float(span.start), float(span.end)) for span in spans]
    return RemovalReport(job="cut", inputs=[*map(str, inputs)], output=str(path), removed=removed)
