"""Random access to the frames of a compressed stream: seeking, frame skipping, deinterlacing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph

from segue.core.times import is_in_ranges
from segue.media.container import decode_packet, demux_packets, get_video_decoder, open_container
from segue.media.index import FrameIndex

_IndexedFrames = Iterator[tuple[int, av.VideoFrame]]

# A seek flushes the decoder's threads, which costs about as much as decoding this many frames.
_SEEK_COST_FRAMES = 12


class VideoDecoder:
    """A cursor over the frames of one video stream."""

    def __init__(
        self, path: Path, index: FrameIndex, is_interlaced: bool, excluded_ranges: Sequence[range]
    ) -> None:
        self._path, self._index, self._is_interlaced = path, index, is_interlaced
        self._excluded_ranges = excluded_ranges
        self._container: InputContainer | None = None
        self._frames: _IndexedFrames = iter(())
        self._current_index = self._target_index = -1

    def decode_frame(self, frame_index: int) -> av.VideoFrame | None:
        """Return the frame at `frame_index`, or None if the stream is corrupt there."""
        self._target_index = frame_index
        keyframes = self._index.keyframes
        # Deinterlacing also needs the previous frame.
        first_needed = max(frame_index - self._is_interlaced, 0)
        gop_index = int(np.searchsorted(keyframes, first_needed, side="right")) - 1
        is_ahead = self._container is not None and 0 <= self._current_index < frame_index
        is_near = keyframes[gop_index] <= self._current_index + _SEEK_COST_FRAMES
        if is_ahead and is_near and (frame := self._advance_to_target()):
            return frame
        # Seeks overshoot slightly in some containers, so retry from earlier keyframes.
        for start_gop in dict.fromkeys([gop_index, max(0, gop_index - 1), max(0, gop_index - 3)]):
            self._seek_to_keyframe(int(keyframes[start_gop]))
            if frame := self._advance_to_target():
                return frame
        return None

    def get_corrupt_range(self, frame_index: int) -> range:
        """Return the undecodable frames, after `decode_frame(frame_index)` has returned None."""
        has_recovered = self._current_index > frame_index
        stop = self._current_index if has_recovered else len(self._index.timestamps) - 1
        return range(frame_index, stop)

    def close(self) -> None:
        """Close the file. A later `decode_frame` opens it again."""
        self._frames = iter(())
        if self._container is not None:
            self._container.close()
            self._container = None

    def _advance_to_target(self) -> av.VideoFrame | None:
        for frame_index, frame in self._frames:
            self._current_index = frame_index
            if frame_index >= self._target_index:
                return frame if frame_index == self._target_index else None
        return None

    def _seek_to_keyframe(self, keyframe: int) -> None:
        if keyframe == 0 or self._container is None:
            self.close()
            self._container = open_container(self._path)
        if keyframe:
            with suppress(av.FFmpegError):
                stream = self._container.streams[self._index.stream_index]
                self._container.seek(int(self._index.container_pts[keyframe]), stream=stream)
        self._current_index = -1
        frames = self._decode_stream(self._container)
        has_frame_pts = self._index.has_frame_pts
        self._frames = self._index_by_pts(frames) if has_frame_pts else enumerate(frames)
        if self._is_interlaced:
            self._frames = _deinterlace_frames(self._frames, self._excluded_ranges)

    def _decode_stream(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        codec, index = get_video_decoder(container, self._index.stream_index), self._index
        if not codec.is_open:
            codec.thread_type = "AUTO"
        is_h26x = codec.name in ("h264", "hevc")
        can_skip = index.has_frame_pts and not self._is_interlaced and is_h26x
        for packet in demux_packets(container, index.stream_index):
            if can_skip:
                # Before the target frame, only reference frames need decoding.
                target_pts = index.container_pts[self._target_index]
                is_before_target = packet.pts is not None and packet.pts < target_pts
                codec.skip_frame = "NONREF" if is_before_target else "DEFAULT"
            yield from decode_packet(packet, codec)

    def _index_by_pts(self, frames: Iterator[av.VideoFrame]) -> _IndexedFrames:
        frame_pts = self._index.container_pts[:-1]
        for frame in frames:
            frame_index = int(np.searchsorted(frame_pts, frame.pts or 0))
            if frame_index < len(frame_pts) and frame_pts[frame_index] == frame.pts:
                yield frame_index, frame


def _deinterlace_frames(frames: _IndexedFrames, excluded_ranges: Sequence[range]) -> _IndexedFrames:
    """Yield one progressive frame per input frame: combing artifacts cannot be warped.

    The filter mixes neighboring frames, so it restarts after each of `excluded_ranges`.
    """
    for is_excluded, group in groupby(frames, lambda item: is_in_ranges(item[0], excluded_ranges)):
        if is_excluded:
            continue
        graph, pending_indices = Graph(), list[int]()
        for frame_index, frame in group:
            if not graph.configured:
                width, height = frame.width, frame.height
                source = graph.add_buffer(None, width, height, frame.format, time_base=Fraction(1))
                deinterlacer = graph.add("bwdif", "mode=send_frame:deint=interlaced")
                graph.link_nodes(source, deinterlacer, graph.add("buffersink")).configure()
            pending_indices.append(frame_index)
            graph.vpush(frame)
            yield from _pull_frames(graph, pending_indices)
        graph.vpush(None)
        yield from _pull_frames(graph, pending_indices)


def _pull_frames(graph: Graph, pending_indices: list[int]) -> _IndexedFrames:
    with suppress(av.BlockingIOError, av.EOFError):
        while pending_indices:
            frame = graph.vpull()
            yield pending_indices.pop(0), frame
