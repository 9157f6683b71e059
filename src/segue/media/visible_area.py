"""Removal of the pixels that a player hides: those outside a crop, and transparent ones."""

import struct
from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream

from segue.core.arrays import Array


@dataclass(frozen=True)
class VisibleArea:
    """The part of one stream's frames that is displayed."""

    crop_px: tuple[int, ...] = (0, 0, 0, 0)
    """Top, bottom, left and right, before any rotation."""
    has_alpha: bool = False

    @classmethod
    def from_stream(cls, stream: VideoStream, first_frame: av.VideoFrame) -> VisibleArea:
        """Read the crop (`clap` in MP4, `PixelCrop` in Matroska) and detect an alpha channel."""
        crop = stream.codec_context.coded_side_data.get("frame_cropping", bytes(16))
        has_alpha = _has_alpha(first_frame)
        if has_alpha and stream.container.format.name == "avi":
            # 32-bit RGB in AVI often has a padding byte of 0, which FFmpeg reports as alpha.
            has_alpha = bool(first_frame.to_ndarray(format="rgba")[..., 3].any())
        return cls(struct.unpack_from("<4I", crop), has_alpha)

    def crop_and_composite(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Return `frame` cropped and composited over black. `frame` may be modified."""
        top, bottom, left, right = self.crop_px
        if any(self.crop_px) and top + bottom < frame.height and left + right < frame.width:
            frame.crop_top, frame.crop_bottom, frame.crop_left, frame.crop_right = self.crop_px
            frame.apply_cropping(unaligned=True)
        # This precedes scaling and chroma subsampling, which would mix in the hidden colors.
        return _composite_over_black(frame) if self.has_alpha and _has_alpha(frame) else frame


def get_plane_views(frame: av.VideoFrame) -> list[Array]:
    """Return a [height, width] view of each plane of a planar, little-endian frame."""
    dtype = np.uint16 if frame.format.components[0].bits > 8 else np.uint8
    buffers = ((np.frombuffer(memoryview(plane), dtype), plane) for plane in frame.planes)
    return [buffer.reshape(plane.height, -1)[:, : plane.width] for buffer, plane in buffers]


def _has_alpha(frame: av.VideoFrame) -> bool:
    return frame.format.has_palette or any(channel.is_alpha for channel in frame.format.components)


def _composite_over_black(frame: av.VideoFrame) -> av.VideoFrame:
    is_high_depth = frame.format.components[0].bits > 8
    depth_scale, suffix = (4, "10le") if is_high_depth else (1, "")
    is_yuv = len(frame.format.components) == 4 and not frame.format.is_rgb
    black_luma = 0 if frame.color_range == ColorRange.JPEG else 16 * depth_scale
    black = [black_luma, *[128 * depth_scale] * 2] if is_yuv else [0, 0, 0]
    frame = frame.reformat(format=("yuva444p" if is_yuv else "gbrap") + suffix, threads=1)
    frame.make_writable()
    *planes, alpha = get_plane_views(frame)
    max_alpha = 256 * depth_scale - 1
    if alpha.min() < max_alpha:
        opacity = alpha / np.float32(max_alpha)
        for plane, value in zip(planes, black, strict=True):
            plane[:] = plane * opacity + (value * (1 - opacity) + 0.5)
    return frame
