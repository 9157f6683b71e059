"""Static side data that players need: HDR10 levels, 360° projection and stereo 3D packing.

PyAV cannot set side data on an output stream, but it copies that of a template stream. So the
side data is written as MP4 boxes in memory, and FFmpeg parses those into a template.
"""

import io
import struct
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from segue.media.frame import SideData

_SAMPLE_ENTRY_TYPES = {"h264": b"avc1", "hevc": b"hvc1", "vp9": b"vp09", "av1": b"av01"}
_VISUAL_SAMPLE_ENTRY_BYTES = 78
# Keyed by AVSphericalProjection. These exist only in Apple's `vexu` box.
_APPLE_PROJECTIONS = {3: b"hequ", 4: b"rect", 5: b"fish", 6: b"prim"}
_CUBEMAP = 1
# The modes in `st3d` and `pkin`, keyed by AVStereo3DType: side by side, and top and bottom.
_STEREO_MODES = {1: (2, b"side"), 2: (1, b"over")}
_RIGHT_EYE_FIRST, _EYES_REVERSED = 1, b"\x0b"
_CHROMATICITY_SCALE, _LUMINANCE_SCALE = 50_000, 10_000


def read_side_data(frame: av.VideoFrame) -> SideData:
    """Return the side data of a stream's first frame, from its container or its bitstream."""

    def unpack_integers(name: str, count: int) -> tuple[int, ...]:
        entry = frame.side_data.get(name)
        return () if entry is None else struct.unpack_from(f"{count}i", bytes(entry))

    stereo = unpack_integers("STEREO3D", 2)
    mastering = unpack_integers("MASTERING_DISPLAY_METADATA", 22)
    ambient = unpack_integers("AMBIENT_VIEWING_ENVIRONMENT", 6)
    content_light = unpack_integers("CONTENT_LIGHT_LEVEL", 2)
    # FFmpeg's order is red, green, blue, white, minimum, maximum. SMPTE ST 2086 starts at green.
    colors = mastering[4:12] + mastering[:4] + mastering[12:16]
    luminances = _scale_rationals(mastering[18:20] + mastering[16:18], _LUMINANCE_SCALE)
    mastering_display = (*_scale_rationals(colors, _CHROMATICITY_SCALE), *luminances)
    illuminance = _scale_rationals(ambient[:2], _LUMINANCE_SCALE)
    return SideData(
        mastering_display=mastering_display if any(mastering[20:]) else (),
        content_light=tuple(min(max(level, 0), 0xFFFF) for level in content_light),
        ambient_light=(*illuminance, *_scale_rationals(ambient[2:], _CHROMATICITY_SCALE)),
        spherical=unpack_integers("SPHERICAL", 9),
        stereo=stereo if stereo and stereo[0] in _STEREO_MODES else (),
    )


def open_template(side_data: SideData, codec_name: str) -> InputContainer:
    """Return a container with one empty video stream of `codec_name` that has `side_data`."""
    boxes = [bytes(_VISUAL_SAMPLE_ENTRY_BYTES)]
    for name, layout, values in (
        (b"mdcv", ">8H2I", side_data.mastering_display),
        (b"clli", ">2H", side_data.content_light),
        (b"amve", ">I2H", side_data.ambient_light),
    ):
        boxes += [_build_box(name, struct.pack(layout, *values))] if values else []
    boxes.append(_build_spatial_boxes(side_data))
    entry = _build_box(_SAMPLE_ENTRY_TYPES[codec_name], *boxes)
    track = _build_box(b"trak", _build_box(b"stsd", struct.pack(">2I", 0, 1), entry))
    file = _build_box(b"ftyp", b"isom", bytes(4)) + _build_box(b"moov", track)
    return av.open(io.BytesIO(file), "r", format="mp4")


def needs_appended_boxes(side_data: SideData, muxer: str) -> bool:
    """Return whether FFmpeg's `muxer` would omit the 360° or stereo 3D layout of `side_data`."""
    if muxer == "mov":
        return bool(side_data.spherical or side_data.stereo)
    return muxer == "mp4" and bool(side_data.stereo and side_data.stereo[1] & _RIGHT_EYE_FIRST)


def append_spatial_boxes(path: Path, side_data: SideData) -> None:
    """Add the 360° and stereo 3D boxes to the first track of a file that ends with its `moov`."""
    boxes = _build_spatial_boxes(side_data)
    with path.open("r+b") as file:
        while (header := file.read(16))[4:8] != b"moov":
            size = int.from_bytes(header[:4])
            file.seek((int.from_bytes(header[8:]) if size == 1 else size) - 16, io.SEEK_CUR)
        moov_offset = file.seek(-16, io.SEEK_CUR)
        moov, offset = bytearray(file.read()), 0
        for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", None):
            while name and not moov.startswith(name, offset + 4):
                offset += int.from_bytes(moov[offset : offset + 4])
            size = int.from_bytes(moov[offset : offset + 4])
            moov[offset : offset + 4], end = (size + len(boxes)).to_bytes(4), offset + size
            offset += 16 if name == b"stsd" else 8
        file.seek(moov_offset)
        file.write(moov[:end] + boxes + moov[end:])


def add_x265_params(options: dict[str, str], side_data: SideData) -> None:
    """Extend `options["x265-params"]`: HDR10 also requires its levels in the HEVC bitstream."""
    if side_data.mastering_display:
        display = "G({},{})B({},{})R({},{})WP({},{})L({},{})".format(*side_data.mastering_display)
        options["x265-params"] += f":master-display={display}"
    if side_data.content_light:
        options["x265-params"] += ":max-cll={},{}".format(*side_data.content_light)


def _scale_rationals(values: tuple[int, ...], scale: int) -> list[int]:
    """Return each numerator and denominator pair of `values`, in units of 1 / `scale`."""
    max_value = 0xFFFF if scale == _CHROMATICITY_SCALE else 0xFFFF_FFFF
    rationals = map(Fraction, values[::2], (value or 1 for value in values[1::2]), strict=True)
    return [min(max(round(rational * scale), 0), max_value) for rational in rationals]


def _build_spatial_boxes(side_data: SideData) -> bytes:
    """Return Google's boxes, and Apple's `vexu` for what those cannot express."""
    boxes, apple_boxes = [], []
    if side_data.stereo:
        layout_type, flags = side_data.stereo
        mode, packing = _STEREO_MODES[layout_type]
        if flags & _RIGHT_EYE_FIRST:
            apple_boxes.append(_build_box(b"eyes", _build_box(b"stri", bytes(4), _EYES_REVERSED)))
            apple_boxes.append(_build_box(b"pack", _build_box(b"pkin", bytes(4), packing)))
        else:
            boxes.append(_build_box(b"st3d", bytes(4), bytes([mode])))
    if side_data.spherical and (fourcc := _APPLE_PROJECTIONS.get(side_data.spherical[0])):
        apple_boxes.append(_build_box(b"proj", _build_box(b"prji", bytes(4), fourcc)))
    elif side_data.spherical:
        boxes.append(_build_projection_box(*side_data.spherical))
    return b"".join(boxes) + (_build_box(b"vexu", *apple_boxes) if apple_boxes else b"")


def _build_projection_box(projection: int, *fields: int) -> bytes:
    """`fields` are AVSphericalMapping's: yaw, pitch, roll, left, top, right, bottom, padding."""
    *pose, left, top, right, bottom, padding = fields
    if projection == _CUBEMAP:
        mapping = _build_box(b"cbmp", struct.pack(">3i", 0, 0, padding))
    else:
        mapping = _build_box(b"equi", struct.pack(">5i", 0, top, bottom, left, right))
    header = _build_box(b"prhd", struct.pack(">4i", 0, *pose))
    return _build_box(b"sv3d", _build_box(b"svhd", bytes(5)), _build_box(b"proj", header, mapping))


def _build_box(name: bytes, *contents: bytes) -> bytes:
    content = b"".join(contents)
    return struct.pack(">I4s", 8 + len(content), name) + content
