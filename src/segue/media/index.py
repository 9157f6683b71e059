"""The presentation time of every frame, from packet timestamps: container headers can be wrong."""

from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, islice
from pathlib import Path

import av
import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.limits import MAX_FRAMES
from segue.media.container import decode_packet, demux_packets, get_video_decoder, open_container
from segue.media.packets import PacketScan, check_frame_count, scan_packets
from segue.media.timestamps import snap_to_frame_grid, to_fraction

_PROBE_FRAME_COUNT = 6
_REORDER_PACKETS = 6
_MAX_REORDER_DEPTH = 33


@dataclass(frozen=True, eq=False)
class FrameIndex:
    """The timestamps and keyframes of one video stream."""

    stream_index: int
    time_base: Fraction
    timestamps: Array
    """[frames + 1], increasing from 0, in `time_base`: each frame's start, then the end."""
    container_pts: Array
    """The same times as the container stores them, possibly rounded."""
    origin: Fraction
    """The first frame's time on the container's clock, in seconds."""
    keyframes: Array
    """The indices of the frames at which decoding can start."""
    has_frame_pts: bool
    """Whether decoded frames have a reliable `pts`. If not, they are counted from the start."""
    suspect_frames: Array
    """The indices of the frames whose packets are missing or malformed."""


def build_frame_index(path: Path, stream_index: int) -> tuple[FrameIndex, av.VideoFrame]:
    """Return the stream's index and first frame. Only unreliable timestamps cause a full decode.

    Raises `SegueError` if the file is truncated, is undecodable or has too many frames.
    """
    with open_container(path) as container:
        stream = container.streams[stream_index]
        time_base = to_fraction(stream.time_base)
        header_rate = to_fraction(getattr(stream, "guessed_rate", None)) or Fraction(25)
        nominal_duration = 1 / header_rate / time_base
        scan = scan_packets(path, container, stream_index)
        durations = dict(zip(scan.pts, scan.durations, strict=True))
        if "mpeg" in container.format.name:
            _check_clock_continuity(path, np.array(scan.pts))
        is_mp4 = "mp4" in container.format.name
        header_end = (stream.start_time or 0) + (stream.duration or 0) if is_mp4 else 0
    with open_container(path) as container:
        decoder = get_video_decoder(container, stream_index)
        packets = demux_packets(container, stream_index)
        frames = (frame for packet in packets for frame in decode_packet(packet, decoder))
        first_frames = list(islice(frames, _PROBE_FRAME_COUNT))
        if not first_frames:
            raise SegueError(f"{path} has no video frame that can be decoded. Export it again.")
        decoded_pts = [frame.pts for frame in first_frames]
        # A stream's first packets may reference frames from before its start.
        frame_pts = sorted(pts for pts in durations if pts >= (decoded_pts[0] or 0))
        has_pts = frame_pts[: len(decoded_pts)] == decoded_pts
        if not has_pts:
            decoded_pts += [frame.pts for frame in islice(frames, MAX_FRAMES)]
            check_frame_count(path, len(decoded_pts))
            frame_pts = _repair_timestamps(decoded_pts, nominal_duration)
    if scan.malformed_pts and not has_pts and len(frame_pts) < scan.packet_count:
        raise SegueError(f"{path} is damaged, and frames are missing. Copy or export it again.")
    last_pts, deltas = frame_pts[-1], np.diff(frame_pts)
    median_duration = int(np.median(deltas)) if len(deltas) else round(nominal_duration)
    end = last_pts + max(1, (has_pts and durations[last_pts]) or median_duration)
    if has_pts and header_end > last_pts:
        # MP4 stores durations in decoding order, which is wrong for reordered variable-rate frames.
        end = end if _has_consistent_durations(frame_pts, durations) else header_end
        # An edit list may end within the last frame, which then keeps its full duration.
        end = min(end, max(header_end, last_pts + median_duration))
    missing_pts = _infer_missing_pts(path, frame_pts, scan) if has_pts else []
    all_pts = np.sort([*frame_pts, *missing_pts, end])
    keyframes = np.union1d([0], np.searchsorted(all_pts, scan.keyframe_pts if has_pts else []))
    suspects = np.searchsorted(all_pts[:-2], missing_pts + scan.malformed_pts if has_pts else [])
    timestamps, exact_time_base = snap_to_frame_grid(all_pts, time_base, header_rate)
    timing = exact_time_base, timestamps, all_pts, int(all_pts[0]) * time_base
    index = FrameIndex(stream_index, *timing, keyframes, has_pts, suspects)
    return index, first_frames[0]


def _check_clock_continuity(path: Path, stored_pts: Array) -> None:
    """Reject concatenated MPEG streams: sorting their frames by time would interleave them."""
    resets = np.flatnonzero(stored_pts[_MAX_REORDER_DEPTH:] < stored_pts[:-_MAX_REORDER_DEPTH])
    if len(resets):
        raise SegueError(
            f"{path} is several concatenated recordings: its timestamps restart after frame "
            f"{resets[0] + _MAX_REORDER_DEPTH}. Pass them to join separately, or export it again."
        )


def _has_consistent_durations(frame_pts: list[int], durations: dict[int, int]) -> bool:
    return np.allclose([durations[pts] for pts in frame_pts[:-1]], np.diff(frame_pts), rtol=0.1)


def _repair_timestamps(decoded_pts: list[int | None], nominal_duration: Fraction) -> list[int]:
    """Return an increasing timestamp per frame, from unordered, duplicate or missing ones."""
    valid_pts = sorted(pts for pts in decoded_pts if pts is not None)
    if len(valid_pts) < len(decoded_pts) or len(set(valid_pts)) < len(valid_pts) / 2:
        return [round(index * nominal_duration) for index in range(len(decoded_pts))]
    return list(accumulate(valid_pts, lambda previous_pts, pts: max(pts, previous_pts + 1)))


def _infer_missing_pts(path: Path, frame_pts: list[int], scan: PacketScan) -> list[int]:
    """Return the timestamps of the frames that were in unreadable parts of the file.

    They are indexed as undecodable frames, so that the gap is not mistaken for one long frame.
    """
    deltas = np.diff(frame_pts)
    if not scan.gap_indices or not len(deltas):
        return []
    mean_delta = float(np.mean(deltas[deltas < 1.5 * np.median(deltas)]))
    is_near_gap = np.zeros(len(frame_pts), bool)
    for gap_index in set(scan.gap_indices):
        nearby = scan.pts[max(gap_index - _REORDER_PACKETS, 0) : gap_index + _REORDER_PACKETS]
        start, stop = bisect_left(frame_pts, min(nearby)), bisect_left(frame_pts, max(nearby))
        is_near_gap[start:stop] = True
    missing_pts: list[int] = []
    for index in np.flatnonzero(is_near_gap[:-1] & (deltas > 1.5 * mean_delta)).tolist():
        count, delta = round(deltas[index] / mean_delta), int(deltas[index])
        check_frame_count(path, len(frame_pts) + len(missing_pts) + count)
        missing_pts += [frame_pts[index] + delta * offset // count for offset in range(1, count)]
    return missing_pts
