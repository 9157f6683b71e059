"""Conversion between PyAV frames and `Frame`: pixel format, color, orientation and size."""

from dataclasses import dataclass, replace
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from segue.core.arrays import Array
from segue.media.color import convert_color
from segue.media.frame import BT601, BT709, BT2020, UNSPECIFIED, Frame, VideoFormat, resize_image
from segue.media.visible_area import get_plane_views

_COLORSPACES = {BT709: Colorspace.ITU709, BT601: Colorspace.ITU601, BT2020: Colorspace.BT2020}
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True)
class Orientation:
    """The display transform of stored frames: a vertical flip, then counterclockwise rotation."""

    quarter_turns: int = 0
    is_flipped: bool = False

    @classmethod
    def from_frame(cls, frame: av.VideoFrame) -> Orientation:
        """Read the display matrix of `frame`."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].astype(float)
        return cls(round(frame.rotation / 90) % 4, is_flipped=bool(a * d < b * c))

    def rotate_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Convert a stored width and height to the displayed ones, or the reverse."""
        return (size[1], size[0]) if self.quarter_turns % 2 else size

    def orient_plane(self, plane: Array) -> Array:
        """Return a stored `plane` [H, W] as it is displayed."""
        plane = cv2.flip(plane, 0) if self.is_flipped else plane
        return cv2.rotate(plane, _ROTATIONS[self.quarter_turns]) if self.quarter_turns else plane


def infer_video_format(
    frame: av.VideoFrame, orientation: Orientation, pixel_aspect: Fraction
) -> VideoFormat:
    """Return the upright working format for a stream of frames like `frame`."""
    width, height = orientation.rotate_size((frame.width, frame.height))
    is_rgb = frame.format.is_rgb or frame.format.has_palette
    default_range = ColorRange.JPEG if _is_grayscale(frame) else ColorRange.MPEG
    return VideoFormat(
        width,
        height,
        bit_depth=10 if frame.format.components[0].bits > 8 else 8,
        # Every player supports 4:2:0, but it requires even dimensions.
        is_subsampled=width % 2 == height % 2 == 0 or frame.format.chroma_height(4) < 4,
        is_full_range=not is_rgb and (frame.color_range or default_range) == ColorRange.JPEG,
        matrix=BT709 if is_rgb else frame.colorspace or UNSPECIFIED,
        primaries=frame.color_primaries or UNSPECIFIED,
        transfer=frame.color_trc or UNSPECIFIED,
        pixel_aspect=1 / pixel_aspect if orientation.quarter_turns % 2 else pixel_aspect,
    )


def get_pixel_format_name(format: VideoFormat) -> str:
    """Return FFmpeg's name for the plane layout of `format`, such as `yuv420p10le`."""
    return f"yuv{420 if format.is_subsampled else 444}p{'10le' if format.bit_depth > 8 else ''}"


def compute_letterbox(source: VideoFormat, target: VideoFormat) -> tuple[int, int, int, int]:
    """Return the left, top, width and height in pixels of `source` fitted inside `target`."""
    aspect_quotient = float(source.aspect_ratio / target.aspect_ratio)
    # Even bar sizes keep chroma aligned, and almost equal aspect ratios get no bars.
    left = 2 * int(target.width * max(0, 1 - aspect_quotient) / 4)
    top = 2 * int(target.height * max(0, 1 - 1 / aspect_quotient) / 4)
    return left, top, target.width - 2 * left, target.height - 2 * top


class FrameConverter:
    """Converts the decoded frames of one stream to upright, letterboxed frames in `target`."""

    def __init__(self, source: VideoFormat, orientation: Orientation, target: VideoFormat):
        self._source, self._orientation, self._target = source, orientation, target
        self._scaler = VideoReformatter()

    def __call__(self, decoded: av.VideoFrame, time: Fraction) -> Frame:
        target = self._target
        # Recordings from browsers and video calls change resolution mid-stream.
        width, height = self._orientation.rotate_size((decoded.width, decoded.height))
        source = replace(self._source, width=width, height=height)
        left, top, *size = compute_letterbox(source, target)
        fitted = replace(
            self._source,
            width=size[0],
            height=size[1],
            is_subsampled=target.is_subsampled,
            matrix=self._source.effective_matrix,
        )
        scaled = Frame(self._scale_and_orient(decoded, fitted), fitted)
        planes = list(convert_color(scaled, target).planes)
        if left or top:
            for plane_index, black in enumerate(target.black_yuv):
                subsampling = 2 if plane_index and target.is_subsampled else 1
                padding = [(top // subsampling,) * 2, (left // subsampling,) * 2]
                planes[plane_index] = np.pad(planes[plane_index], padding, constant_values=black)
        return Frame(tuple(planes), target, time)

    def _scale_and_orient(self, decoded: av.VideoFrame, format: VideoFormat) -> tuple[Array, ...]:
        """Return planes of `format`'s size, with no color conversion: FFmpeg's is imprecise."""
        # FFmpeg treats all grayscale as full range, so only that target preserves its values.
        color_range = ColorRange.JPEG if _is_grayscale(decoded) else _get_color_range(format)
        scaled = self._scaler.reformat(
            decoded,
            *self._orientation.rotate_size(format.size),
            get_pixel_format_name(format),
            src_colorspace=_COLORSPACES[format.matrix],
            dst_colorspace=_COLORSPACES[format.matrix],
            src_color_range=color_range,
            dst_color_range=color_range,
            interpolation="BICUBIC",
            threads=1,
        )
        return tuple(map(self._orientation.orient_plane, get_plane_views(scaled)))


def resample_to_square_pixels(frame: Frame) -> Frame:
    """Return `frame` resized horizontally to its display aspect ratio."""
    format = frame.format
    if format.pixel_aspect == 1:
        return frame
    width = 2 * round(format.width * format.pixel_aspect / 2)
    format = replace(format, width=width, pixel_aspect=Fraction(1))
    planes = tuple(map(resize_image, frame.planes, format.plane_sizes, strict=True))
    return Frame(planes, format, frame.time)


def round_up_to_even_size(format: VideoFormat) -> VideoFormat:
    """Return `format` with even dimensions if it is 4:2:0, as encoders require."""
    if not format.is_subsampled:
        return format
    return replace(format, width=-(-format.width // 2) * 2, height=-(-format.height // 2) * 2)


def set_color_tags(target: av.VideoFrame | av.VideoCodecContext, format: VideoFormat) -> None:
    """Set the matrix, range, primaries and transfer function of `target` to those of `format`."""
    target.colorspace, target.color_range = format.matrix, _get_color_range(format)
    target.color_primaries, target.color_trc = format.primaries, format.transfer


def to_av_frame(frame: Frame) -> av.VideoFrame:
    """Copy `frame` to a new PyAV frame of encodable size, with no frame type or side data."""
    format = round_up_to_even_size(frame.format)
    av_frame = av.VideoFrame(format.width, format.height, get_pixel_format_name(format))
    set_color_tags(av_frame, format)
    for target, plane in zip(get_plane_views(av_frame), frame.planes, strict=True):
        height, width = plane.shape
        target[:height, :width] = plane
        target[height:, :width] = plane[-1:]
        target[:, width:] = target[:, width - 1 : width]
    return av_frame


def _get_color_range(format: VideoFormat) -> ColorRange:
    return ColorRange.JPEG if format.is_full_range else ColorRange.MPEG


def _is_grayscale(frame: av.VideoFrame) -> bool:
    return len(frame.format.components) < 3 and not frame.format.has_palette
