"""Two versions of a video side by side in one file, so that they stay synchronized."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np

from segue.core.files import PathLike
from segue.core.progress import report_progress
from segue.media.audio import list_audio_streams
from segue.media.frame import Frame
from segue.media.video import Video, open_video
from segue.media.writer import write_video


class InputSpan(Protocol):
    """A span of the video file `input`, in its seconds, such as an entry of a report's `pieces`."""

    input: str
    start: float
    end: float


def stack_side_by_side(left: Frame, right: Frame) -> Frame:
    """Concatenate two frames of one format and an even width. The time is that of `right`."""
    planes = tuple(np.hstack(pair) for pair in zip(left.planes, right.planes, strict=True))
    return Frame(planes, replace(right.format, width=2 * right.format.width), right.time)


def read_hard_cut_frames(spans: Iterable[InputSpan]) -> Iterator[Frame]:
    """Yield the source frames of `spans` in order, with no bridges."""
    for span in spans:
        video = open_video(span.input)
        is_inside = (video.frame_times >= span.start) & (video.frame_times < span.end)
        yield from video.iter_frames(np.flatnonzero(is_inside).tolist())


def write_comparison(path: PathLike, before: Iterable[Frame], after: Video) -> None:
    """Write `before` to the left of `after`, frame for frame, with the audio of `after`."""
    frames = map(stack_side_by_side, before, after.iter_frames(), strict=False)
    progress = report_progress(frames, "Comparing", total=len(after))
    write_video(
        path, progress, frame_rate=after.frame_rate, audio_streams=list_audio_streams(after)
    )
