"""Detection of undecodable frames, before a job starts its long-running work.

Only the frames near suspect packets are decoded, so an intact file costs nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from math import floor
from pathlib import Path

import numpy as np

from segue.core.errors import SegueError
from segue.core.times import format_time, merge_ranges
from segue.media.decoder import VideoDecoder
from segue.media.index import FrameIndex

# With frame reordering, one corrupt byte range can lose frames on both sides of decodable ones.
_REORDER_FRAMES = 8
_MAX_LISTED_RANGES = 10


def find_corrupt_ranges(decoder: VideoDecoder, index: FrameIndex) -> list[range]:
    """Return the sorted, disjoint ranges of undecodable frame indices, and close `decoder`."""
    with closing(decoder):
        suspect_ranges = _list_suspect_ranges(index)
        gaps = [gap for frames in suspect_ranges for gap in _iter_gaps(decoder, frames)]
    padded = merge_ranges(range(gap.start, gap.stop + _REORDER_FRAMES) for gap in gaps)
    return [range(gap.start, gap.stop - _REORDER_FRAMES) for gap in padded]


def _list_suspect_ranges(index: FrameIndex) -> list[range]:
    """Extend each suspect frame to the next keyframe: the frames between may reference it."""
    gop_boundaries = np.r_[index.keyframes, len(index.timestamps) - 1]
    ends = gop_boundaries[np.searchsorted(gop_boundaries[:-1], index.suspect_frames, "right")]
    starts = np.maximum(index.suspect_frames - _REORDER_FRAMES, 0)
    return merge_ranges(map(range, starts.tolist(), ends.tolist(), strict=True))


def _iter_gaps(decoder: VideoDecoder, frames: range) -> Iterator[range]:
    frame_index = frames.start
    while frame_index < frames.stop:
        if decoder.decode_frame(frame_index) is None:
            gap = decoder.get_corrupt_range(frame_index)
            yield gap
            frame_index = gap.stop
        else:
            frame_index += 1


def format_frame_ranges(index: FrameIndex, ranges: Sequence[range]) -> str:
    """Format `ranges` as command-line spans. Times are rounded down, to select the same frames."""

    def format_start(frame_index: int) -> str:
        time_s = int(index.timestamps[frame_index]) * index.time_base
        return format_time(floor(time_s * 1000) / 1000)

    listed = ranges[:_MAX_LISTED_RANGES]
    spans = ", ".join(f"{format_start(gap.start)}-{format_start(gap.stop)}" for gap in listed)
    omitted_count = len(ranges) - len(listed)
    return f"{spans} s" + (f" and {omitted_count} more spans" if omitted_count else "")


def build_corruption_error(path: Path, index: FrameIndex, ranges: Sequence[range]) -> SegueError:
    """Return the error that tells the user which `ranges` of frames cannot be decoded."""
    advice = "Copy it again, or remove those frames with cut or fill."
    return SegueError(f"{path} is damaged at {format_frame_ranges(index, ranges)}. {advice}")
