"""One pass over a file's packets, without decoding: timestamps, corruption and truncation."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer

from segue.core.errors import SegueError
from segue.core.limits import MAX_FRAMES, check_limit
from segue.media.container import demux_packets, is_decodable

# Formats whose header declares a duration. In others it is estimated, or the index is more exact.
_DECLARED_DURATION_FORMATS = ("matroska,webm", "avi", "flv", "asf", "mxf")
# Formats with only short headers between packets. FFmpeg skips bytes that it cannot parse there.
_CONTIGUOUS_FORMATS = ("matroska,webm", "avi", "flv")
_MAX_PACKET_HEADER_BYTES = 200
_ZERO_TAIL_BYTES = 400
_MATROSKA_SEGMENT_ID = b"\x18\x53\x80\x67"
_START_CODE = rb"\0\0+\x01"
_PACKET_SIGNATURES = dict.fromkeys(("h264", "hevc", "mpeg4", "mpeg2video"), _START_CODE) | {
    "prores": rb"....icpf",
    "mjpeg": rb"\xff\xd8",
    "rawvideo": rb"",
}
_NOT_REPEATED_BYTE = rb"(?!(.)\1{7})"


@dataclass
class PacketScan:
    """The displayed packets of one video stream."""

    packet_count: int = 0
    """Includes packets without a timestamp."""
    pts: list[int] = field(default_factory=list)
    """In storage order."""
    durations: list[int] = field(default_factory=list)
    keyframe_pts: list[int] = field(default_factory=list)
    malformed_pts: list[int] = field(default_factory=list)
    """The timestamps of packets that may fail to decode."""
    gap_indices: list[int] = field(default_factory=list)
    """The indices into `pts` at which part of the file was unreadable."""


def scan_packets(path: Path, container: InputContainer, stream_index: int) -> PacketScan:
    """Demux `container`. Raises `SegueError` if it is truncated or has too many frames."""
    stream, format, scan = container.streams[stream_index], container.format.name, PacketScan()
    assert stream.codec_context is not None
    is_well_formed = _build_packet_validator(stream.codec_context)
    end_s, last_packet, offset, end_offset = 0.0, None, -1, 2**63
    for packet in demux_packets(container):
        if packet.pos is not None:
            is_after_gap = packet.pos > end_offset + _MAX_PACKET_HEADER_BYTES
            if (format in _CONTIGUOUS_FORMATS and is_after_gap) or packet.is_corrupt:
                scan.gap_indices.append(len(scan.pts))
            # Matroska lacing stores several short audio packets at one offset.
            end_offset = (end_offset if packet.pos == offset else packet.pos) + packet.size
            offset = packet.pos
        if packet.is_discard or not packet.size:
            continue
        pts = packet.pts if packet.pts is not None else packet.dts or 0
        end_s = max(end_s, (pts + (packet.duration or 0)) * float(packet.time_base))
        if packet.stream_index != stream_index:
            continue
        scan.packet_count, last_packet = scan.packet_count + 1, packet
        if scan.packet_count > MAX_FRAMES:
            check_frame_count(path, scan.packet_count)
        scan.malformed_pts += [] if is_well_formed(memoryview(packet)) else [pts]
        if packet.pts is not None:
            scan.pts.append(pts)
            scan.durations.append(packet.duration or 0)
            scan.keyframe_pts += [pts] if packet.is_keyframe else []
    # An interrupted download may leave a full-size file that ends in zeros.
    is_zero_filled = last_packet is not None and scan.malformed_pts and not any(bytes(last_packet))
    # FFmpeg shortens an AVI's duration to fit the remaining data, but not its frame count.
    is_avi, has_gaps = format == "avi", bool(scan.gap_indices)
    lacks_frames = is_avi and last_packet is not None and (last_packet.dts or 0) + 1 < stream.frames
    if is_zero_filled or _is_truncated(path, container, end_s, has_gaps, lacks_frames):
        raise SegueError(f"{path} is truncated or damaged at its end. Copy or export it again.")
    return scan


def check_frame_count(path: Path, frame_count: int) -> None:
    """Raise `SegueError` if `frame_count` exceeds `MAX_FRAMES`."""
    check_limit(frame_count, MAX_FRAMES, f"The number of frames in {path}", "Export it in parts.")


def _build_packet_validator(codec: av.CodecContext) -> Callable[[memoryview], object]:
    """Return a fast predicate that checks a packet's NAL unit lengths, or else its signature."""
    header, length_size_offset = codec.extradata or b"", {"h264": 4, "hevc": 21}.get(codec.name)
    if length_size_offset and len(header) > length_size_offset and header[0] == 1:
        return partial(_has_valid_nal_lengths, (header[length_size_offset] & 3) + 1)
    return re.compile(_PACKET_SIGNATURES.get(codec.name, _NOT_REPEATED_BYTE), re.DOTALL).match


def _has_valid_nal_lengths(prefix_bytes: int, content: memoryview) -> bool:
    offset = 0
    while length := int.from_bytes(content[offset : offset + prefix_bytes]):
        offset += prefix_bytes + length
    return offset == len(content)


def _is_truncated(
    path: Path, container: InputContainer, end_s: float, has_gaps: bool, lacks_frames: bool
) -> bool:
    size, format = path.stat().st_size, container.format.name
    seek_indexes = (stream.index_entries for stream in container.streams)
    if any(len(index) and index[-1].pos + index[-1].size > size for index in seek_indexes):
        return True
    with path.open("rb") as file:
        header = file.read(256)
        file.seek(max(size - _ZERO_TAIL_BYTES, 0))
        has_zero_tail = not any(file.read())
    # Matroska's duration includes the audio encoder's delay, and its timestamps do not.
    codecs = [stream.codec_context for stream in container.streams.audio if is_decodable(stream)]
    delay_s = max((codec.initial_padding / codec.sample_rate for codec in codecs), default=0)
    missing_s = (container.duration or 0) / av.time_base - delay_s - end_s
    missing_s *= format in _DECLARED_DURATION_FORMATS
    # An intact file's last packets may lack a duration, and so end before the declared duration.
    if missing_s > 1 or ((has_gaps or has_zero_tail) and (lacks_frames or missing_s > 0.02)):
        return True
    return (has_zero_tail and format == "mpegts") or _parse_declared_size(header, format) > size


def _parse_declared_size(header: bytes, format: str) -> int:
    """Return the minimum file size in bytes that `header` declares, or 0 if it declares none."""
    if format == "avi":  # A recorder that cannot seek leaves 0xFFFFFFFF.
        return (int.from_bytes(header[4:8], "little") + 1) % 2**32
    prefix, _, segment = header.partition(_MATROSKA_SEGMENT_ID)
    if format != "matroska,webm" or not segment:
        return 0
    vint_bytes = 9 - segment[0].bit_length()
    unknown_size = 2 ** (7 * vint_bytes) - 1
    size = int.from_bytes(segment[:vint_bytes]) & unknown_size
    header_bytes = len(prefix) + len(_MATROSKA_SEGMENT_ID) + vint_bytes
    return 0 if size == unknown_size else header_bytes + size
