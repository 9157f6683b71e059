"""Reading edit lists for `cut --edits`, and writing them for `cut --dry-run`.

An OpenTimelineIO file or a CMX 3600 EDL lists the kept spans. Audacity labels and CSV files list
the removed spans. The format is detected from the content, not the suffix.
"""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.extras import require_extra
from segue.core.files import PathLike, read_text, write_text
from segue.core.tables import read_time_pairs
from segue.core.times import Span, check_span_count, complement_ranges
from segue.interchange.conform import find_kept_frames
from segue.interchange.edl import is_edl, parse_edl
from segue.media.video import Video
from segue.timeline.edit import build_clip

_DECIMALS = 15  # Enough to recover any frame's exact time.


def check_edit_list(path: PathLike | None, source_name: str | None) -> None:
    """Raise `SegueError` if `path` is unreadable, or has no sources for `source_name` to select."""
    text = read_text(path) if path else ""
    if _is_otio(text):
        require_extra("timeline", f"Reading {path}")
    elif source_name is not None and not is_edl(text):
        raise SegueError(
            "--source-name selects a clip of a timeline. Give --edits an .otio or .edl."
        )


def _is_otio(text: str) -> bool:
    return text.lstrip().startswith("{")


def read_removals(path: PathLike, video: Video, source_name: str | None = None) -> list[Span]:
    """Return the spans, possibly none, that the edit list at `path` removes from `video`, sorted.

    `source_name` identifies the video among a timeline's sources; by default, its file name does.
    Raises `SegueError` if the list is malformed or does more than remove.
    """
    text = read_text(path)
    if not _is_otio(text) and not is_edl(text):
        return _read_span_table(path, video)
    try:
        if _is_otio(text):
            from segue.interchange.otio_import import parse_otio

            events = parse_otio(text)
        else:
            events = parse_edl(text, video.frame_rate)
        check_span_count(len(events))
        kept = find_kept_frames(events, video, source_name)
    except SegueError as error:
        raise SegueError(f"{path}, {error}") from error
    gaps = complement_ranges(kept, range(len(video)))
    return [Span(video.get_frame_time(gap.start), video.get_frame_time(gap.stop)) for gap in gaps]


def _read_span_table(path: PathLike, video: Video) -> list[Span]:
    rows, spans = read_time_pairs(path), []
    check_span_count(len(rows))
    for row in (row for row in rows if row.start != row.end):  # Point labels are ignored.
        try:
            spans.append(Span(row.start, row.end))
            build_clip(0, video, spans[-1])
        except SegueError as error:
            raise SegueError(f"{path}, line {row.line}: {error}") from error
    if rows and not spans:
        raise SegueError(f"{path} marks only points in time. Label each span to remove.")
    return sorted(spans)


def write_removals(path: PathLike, spans: Iterable[Span]) -> None:
    """Write a `.csv`, or Audacity labels if `path` ends in `.txt`. Both round-trip exactly."""
    pairs = [(_format_decimal(span.start), _format_decimal(span.end)) for span in spans]
    if Path(path).suffix.lower() == ".txt" and pairs:
        lines = [f"{start}\t{end}\tremove" for start, end in pairs]
    else:
        lines = ["start,end", *map(",".join, pairs)]
    write_text(path, "\n".join(lines) + "\n")


def _format_decimal(seconds: Fraction) -> str:
    integer, fractional = divmod(round(seconds * 10**_DECIMALS), 10**_DECIMALS)
    return f"{integer}.{f'{fractional:0{_DECIMALS}}'.rstrip('0') or 0}"
