"""Frame-accurate, streaming video decoding.

video = open_video("take.mp4")
for frame in video.iter_frames(video.get_frame_range(parse_span("2-3"))): ...
"""

from bisect import bisect_right
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import ceil
from pathlib import Path

import numpy as np
from av import VideoFrame, VideoStream

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike, check_input
from segue.core.limits import MAX_FRAME_RATE_HZ, MAX_SIDE_PX, check_limit
from segue.core.times import Span, complement_ranges, format_time, is_in_ranges, merge_ranges
from segue.media.container import (
    check_duration,
    find_video_stream,
    list_unsupported_content,
    open_container,
    read_tags,
)
from segue.media.convert import FrameConverter, Orientation, infer_video_format
from segue.media.corruption import build_corruption_error, find_corrupt_ranges, format_frame_ranges
from segue.media.decoder import VideoDecoder
from segue.media.frame import Frame, VideoFormat
from segue.media.index import FrameIndex, build_frame_index
from segue.media.packets import check_frame_count
from segue.media.side_data import read_side_data
from segue.media.timestamps import to_fraction
from segue.media.visible_area import VisibleArea

FileVersion = tuple[int, ...]
"""With a file's path, a cache key for its content. See `get_file_version`."""

_NTSC_FRAME_RATES = [Fraction(rate * 1000, 1001) for rate in (24, 30, 60, 120, 240)]
_STANDARD_FRAME_RATES = [*map(Fraction, (24, 25, 30, 48, 50, 60, 120, 240)), *_NTSC_FRAME_RATES]


@dataclass(frozen=True, eq=False)
class Video:
    """An indexed video file; `len` is its frame count. It has no open handle, so is thread-safe."""

    path: Path
    file_version: FileVersion
    """The version of `path` that was indexed."""
    format: VideoFormat
    """The format of the frames that readers return."""
    source_format: VideoFormat
    orientation: Orientation
    visible_area: VisibleArea
    is_interlaced: bool
    index: FrameIndex
    metadata: dict[str, str]
    """The file's tags, keyed by lowercase name."""
    unsupported_content: tuple[str, ...]
    """Descriptions of content that outputs omit, such as additional video tracks."""
    excluded_ranges: Sequence[range] = ()
    """Sorted, disjoint ranges of frames that the user removed. No reader returns their pixels."""
    audio_track: int | None = None
    """The audio track to analyze, from 1. None selects the container's default track."""

    def __len__(self) -> int:
        return len(self.index.timestamps) - 1

    def get_frame_time(self, frame_index: int) -> Fraction:
        """Return a frame's start, in seconds from the first frame. `len(self)` gives the end."""
        return int(self.index.timestamps[frame_index]) * self.index.time_base

    @cached_property
    def frame_times(self) -> Array:
        """Float [frames]: each frame's start, in seconds."""
        time_base = self.index.time_base
        return self.index.timestamps[:-1] * time_base.numerator / time_base.denominator

    @property
    def duration(self) -> Fraction:
        return self.get_frame_time(len(self))

    @property
    def origin(self) -> Fraction:
        """The first frame's time on the container's clock, in seconds."""
        return self.index.origin

    @cached_property
    def frame_rate(self) -> Fraction:
        """The nominal frames per second, robust to dropped frames and coarse timestamps."""
        deltas = np.diff(self.index.timestamps)
        median = np.sort(deltas)[len(deltas) // 2]
        regular_deltas = deltas[np.abs(deltas - median) <= max(1, median // 10)]
        estimate = len(regular_deltas) / (int(regular_deltas.sum()) * self.index.time_base)
        if regular_deltas.min() == regular_deltas.max():
            return estimate
        nearest = min(_STANDARD_FRAME_RATES, key=lambda rate: abs(rate - estimate))
        is_standard = abs(nearest - estimate) < estimate / 100
        return nearest if is_standard else estimate.limit_denominator(10)

    def find_frame_index(self, time: Fraction) -> int:
        """Return the index of the first frame that starts at or after `time`, or `len(self)`."""
        timestamp = min(ceil(time / self.index.time_base), 2**61)
        return int(np.searchsorted(self.index.timestamps[:-1], timestamp))

    def check_span(self, span: Span) -> None:
        """Raise `SegueError` if `span` starts after the video, or ends over 0.25 s after it."""
        # Players display the container's duration, rounded, and audio often outlasts the video.
        if span.start >= self.duration or span.end > self.duration + Fraction(1, 4):
            reason = f"{self.path} lasts {format_time(self.duration)} s"
            raise SegueError(f"The span {span} is out of range: {reason}. Use times within it.")

    def get_frame_range(self, span: Span) -> range:
        """Return the frame indices with start <= time < end.

        Raises `SegueError` if `span` is out of range or contains no frame.
        """
        self.check_span(span)
        frames = range(self.find_frame_index(span.start), self.find_frame_index(span.end))
        if not frames:
            raise SegueError(f"The span {span} holds no frame of {self.path}. Make it longer.")
        return frames

    @cached_property
    def corrupt_ranges(self) -> list[range]:
        """The frames that are known to be undecodable. Reading may reveal others."""
        decoder = VideoDecoder(self.path, self.index, self.is_interlaced, excluded_ranges=())
        return find_corrupt_ranges(decoder, self.index)

    def check_decodable(self, frame_indices: Iterable[int]) -> None:
        """Raise `SegueError` if any of `frame_indices` is in `corrupt_ranges`."""
        requested = set(frame_indices) if self.corrupt_ranges else set()
        if gaps := [gap for gap in self.corrupt_ranges if not requested.isdisjoint(gap)]:
            raise build_corruption_error(self.path, self.index, gaps)

    def get_corruption_warnings(self) -> list[str]:
        """Return a warning if an analysis through `iter_frames` gets substituted frames."""
        spans = format_frame_ranges(self.index, self.corrupt_ranges)
        warning = f"{self.path} is damaged at {spans}, where an intact frame was used instead."
        return [warning] if self.corrupt_ranges else []

    def conform_to_format(self, format: VideoFormat) -> Video:
        """Return a copy whose frames are converted to `format`, letterboxed if necessary."""
        return replace(self, format=format)

    def exclude_frames(self, ranges: Iterable[range]) -> Video:
        """Return a copy with `ranges` added to `excluded_ranges`."""
        return replace(self, excluded_ranges=merge_ranges([*self.excluded_ranges, *ranges]))

    def exclude_other_frames(self, kept_ranges: Iterable[range]) -> Video:
        """Return a copy with every frame outside `kept_ranges` added to `excluded_ranges`."""
        return self.exclude_frames(complement_ranges(kept_ranges, range(len(self))))

    def get_readable_range(self, frame_index: int) -> range:
        """Return the frames between the excluded ranges on either side of `frame_index`."""
        excluded = self.excluded_ranges
        index = bisect_right(excluded, frame_index, key=lambda frames: frames.start)
        start = excluded[index - 1].stop if index else 0
        return range(start, excluded[index].start if index < len(excluded) else len(self))

    def open_reader(self) -> FrameReader:
        """Return a reader for one thread. The caller closes it."""
        return FrameReader(self)

    def iter_frames(self, frame_indices: Iterable[int] | None = None) -> Generator[Frame]:
        """Yield `frame_indices` (default: all) for analysis, with substitutes for corrupt frames.

        Any order works; increasing order is fastest.
        """
        frame_indices = range(len(self)) if frame_indices is None else frame_indices
        with closing(self.open_reader()) as reader:
            yield from map(reader.read_frame_or_substitute, frame_indices)


class FrameReader:
    """Random access to a video's frames. It decodes forward where that is faster than seeking."""

    def __init__(self, video: Video) -> None:
        self._video, excluded_ranges = video, video.excluded_ranges
        self._decoder = VideoDecoder(video.path, video.index, video.is_interlaced, excluded_ranges)
        self._converter = FrameConverter(video.source_format, video.orientation, video.format)
        self._cached: tuple[int, Frame] | None = None
        self._corrupt_range = range(0)

    def read_frame(self, frame_index: int) -> Frame:
        """Return the frame at `frame_index`.

        Raises `SegueError` if it is corrupt, and `IndexError` if it is out of range or excluded.
        """
        video = self._video
        if not 0 <= frame_index < len(video):
            raise IndexError(f"frame_index {frame_index} is outside 0-{len(video) - 1}")
        if is_in_ranges(frame_index, video.excluded_ranges):
            raise IndexError(f"frame_index {frame_index} is excluded")
        if self._cached is None or self._cached[0] != frame_index:
            visible = video.visible_area.crop_and_composite(self._decode_frame(frame_index))
            self._cached = frame_index, self._converter(visible, video.get_frame_time(frame_index))
        return self._cached[1]

    def read_frame_or_substitute(self, frame_index: int) -> Frame:
        """Like `read_frame`, but substitute the last frame read, or the next, for a corrupt one."""
        try:
            return self.read_frame(frame_index)
        except SegueError:
            next_index = self._corrupt_range.stop
            if not self._cached and next_index not in self._video.get_readable_range(frame_index):
                raise
            frame = self._cached[1] if self._cached else self.read_frame(next_index)
            return replace(frame, time=self._video.get_frame_time(frame_index))

    def close(self) -> None:
        """Close the file. A later read opens it again."""
        self._decoder.close()

    def _decode_frame(self, frame_index: int) -> VideoFrame:
        if frame_index not in self._corrupt_range:
            if (decoded := self._decoder.decode_frame(frame_index)) is not None:
                return decoded
            self._corrupt_range = self._decoder.get_corrupt_range(frame_index)
        raise build_corruption_error(self._video.path, self._video.index, [self._corrupt_range])


def get_file_version(path: Path) -> FileVersion:
    """Return a value that changes when the existing file at `path` is modified or replaced."""
    stat = path.stat()
    return stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def open_video(path: PathLike, *, audio_track: int | None = None) -> Video:
    """Index a video file. `audio_track` (from 1) selects the audio to analyze.

    Raises `SegueError` if the file is missing, truncated, not a video, or exceeds a limit.
    """
    file = check_input(path)
    file_version = get_file_version(file)
    with open_container(file) as container:
        stream = find_video_stream(container)
        if stream is None:
            raise SegueError(f"{file} has no video stream. Use a video file.")
        _check_video_stream(file, stream)
        index, first_frame = build_frame_index(file, stream.index)
        orientation, side_data = Orientation.from_frame(first_frame), read_side_data(first_frame)
        visible_area = VisibleArea.from_stream(stream, first_frame)
        pixel_aspect = to_fraction(stream.sample_aspect_ratio) or Fraction(1)
        visible = visible_area.crop_and_composite(first_frame)
        format = infer_video_format(visible, orientation, pixel_aspect)
        format = replace(format, side_data=side_data)
        video = Video(
            path=file,
            file_version=file_version,
            format=format,
            source_format=format,
            orientation=orientation,
            visible_area=visible_area,
            is_interlaced=first_frame.interlaced_frame,
            index=index,
            metadata=read_tags(container, stream),
            unsupported_content=list_unsupported_content(container, first_frame),
            audio_track=audio_track,
        )
    check_duration(file, video.duration)
    advice = "Export it at its playback frame rate."
    check_limit(video.frame_rate, MAX_FRAME_RATE_HZ, f"The frame rate of {file}", advice)
    return video


def downscale_video(video: Video, max_side_px: int) -> Video:
    """Return `video` as 8-bit BT.709 with square pixels and even sides of at most `max_side_px`."""
    sides = np.array([float(video.format.width * video.format.pixel_aspect), video.format.height])
    width, height = np.maximum(np.rint(sides * min(max_side_px / sides.max(), 1) / 2), 1)
    return video.conform_to_format(VideoFormat(2 * int(width), 2 * int(height)))


def _check_video_stream(path: Path, stream: VideoStream) -> None:
    """Raise `SegueError` if the header of `stream` shows that it is unsupported."""
    if stream.codec_context is None:
        raise SegueError(f"{path} uses a codec that Segue cannot decode. Export it as H.264.")
    width, height = stream.codec_context.width, stream.codec_context.height
    if max(width, height) > MAX_SIDE_PX:
        limit = f"the limit is {MAX_SIDE_PX} pixels per side"
        raise SegueError(f"{path} is {width}x{height}, and {limit}. Export it smaller.")
    check_frame_count(path, len(stream.index_entries))
    # A Dolby Vision base layer that is not HDR10, HLG or SDR decodes as green and purple.
    dolby_config = stream.codec_context.coded_side_data.get("dovi_conf", b"")
    if len(dolby_config) > 7 and dolby_config[7] == 0:
        raise SegueError(
            f"{path} is Dolby Vision profile {dolby_config[2]} with no compatible base layer, so "
            "its colors cannot be decoded. Export it as HDR10, HLG or SDR."
        )
