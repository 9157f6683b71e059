"""The cuts and gaps of an edit, and the output frames that a bridge at each may replace."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from segue.timeline.edit import Edit

MAX_BRIDGE_FRAMES = 240
MAX_FRAME_PERIODS = 4
"""A frame that lasts more frame periods than this is a hold, which would morph as a still."""

_LENGTHS_AT_30_HZ = (9, 13, 17)
_SIMILARITY_THRESHOLDS = (0.9, 0.7)


@dataclass(frozen=True)
class EditPoint:
    """A cut or a gap, in output frame indices."""

    gap: range
    """The missing frames. At a cut it is empty, and starts at the first incoming frame."""
    available_range: range
    """The frames that a bridge may replace. Those just before and after it are source frames."""

    def get_window_range(self, length: int) -> range:
        """Return `length` frames that cover the gap, as centered as `available_range` allows."""
        length = min(max(length, len(self.gap)), len(self.available_range))
        start = self.gap.start - (length - len(self.gap)) // 2
        start = min(max(start, self.available_range.start), self.available_range.stop - length)
        return range(start, start + length)


def build_edit_points(edit: Edit, gaps: list[range]) -> list[EditPoint]:
    """Return an edit point for each of the sorted `gaps`. Neighbors split the frames between."""
    max_duration = MAX_FRAME_PERIODS / edit.frame_rate

    def is_replaceable(index: int, distance: int) -> bool:
        duration = edit.times[index + 1] - edit.times[index]
        return distance < MAX_BRIDGE_FRAMES and duration <= max_duration

    midpoints = [(first.stop + second.start - 1) // 2 for first, second in pairwise(gaps)]
    limits = pairwise([0, *midpoints, len(edit.frames) - 1])
    points = []
    for gap, (lower, upper) in zip(gaps, limits, strict=False):
        start, stop = gap.start, gap.stop
        while start > lower + 1 and is_replaceable(start - 1, gap.start - start):
            start -= 1
        while stop < upper and is_replaceable(stop, stop - gap.stop):
            stop += 1
        points.append(EditPoint(gap, range(start, stop)))
    return points


def choose_bridge_lengths(similarity: float, frame_rate: Fraction) -> list[int]:
    """Return the bridge lengths to try, ascending. A lower pose `similarity` (0-1) drops the short.

    Each is the odd frame count that lasts about as long at `frame_rate` as it does at 30 Hz.
    """
    skipped_count = sum(similarity < threshold for threshold in _SIMILARITY_THRESHOLDS)
    lengths = _LENGTHS_AT_30_HZ[skipped_count:]
    return [max(3, 2 * round(((length + 1) * frame_rate / 30) / 2) - 1) for length in lengths]
