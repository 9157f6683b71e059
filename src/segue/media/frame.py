"""An upright video frame in its source's YUV encoding and bit depth, with its timestamp.

rgb = frame.to_rgb((640, 360))         # for display and analysis
frame = Frame.from_rgb(rgb, format)    # for images that Segue draws
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import cv2
import numpy as np

from segue.core.arrays import Array

Size = tuple[int, int]
"""Width and height in pixels."""

# Color tags are the code points of ITU-T H.273, which FFmpeg also uses.
BT709, UNSPECIFIED, BT601, BT2020 = 1, 2, 6, 9
DISPLAY_P3 = 12
PQ, HLG = 16, 18
_RED_BLUE_WEIGHTS = {BT709: (0.2126, 0.0722), BT601: (0.299, 0.114), BT2020: (0.2627, 0.0593)}


@dataclass(frozen=True)
class SideData:
    """Static display metadata besides the color tags. An empty tuple means absent."""

    mastering_display: tuple[int, ...] = ()
    """SMPTE ST 2086: x and y of green, blue, red and white, then maximum and minimum luminance."""
    content_light: tuple[int, ...] = ()
    """MaxCLL and MaxFALL, in cd/m2."""
    ambient_light: tuple[int, ...] = ()
    """ITU-T H.274: the illuminance, x and y of the viewing environment."""
    spherical: tuple[int, ...] = ()
    """The fields of FFmpeg's AVSphericalMapping."""
    stereo: tuple[int, ...] = ()
    """The type and flags of FFmpeg's AVStereo3D."""


@dataclass(frozen=True)
class VideoFormat:
    """The size, plane layout and color encoding of a frame."""

    width: int
    height: int
    bit_depth: int = 8
    is_subsampled: bool = True
    """4:2:0 if true, else 4:4:4."""
    is_full_range: bool = False
    matrix: int = BT709
    primaries: int = BT709
    transfer: int = BT709
    pixel_aspect: Fraction = Fraction(1)
    """The width of a pixel divided by its height."""
    side_data: SideData = SideData()

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def aspect_ratio(self) -> Fraction:
        """The displayed width divided by the displayed height."""
        return self.width * self.pixel_aspect / self.height

    @property
    def plane_sizes(self) -> tuple[Size, Size, Size]:
        half_size = (self.width + 1) // 2, (self.height + 1) // 2
        chroma_size = half_size if self.is_subsampled else self.size
        return self.size, chroma_size, chroma_size

    @property
    def dtype(self) -> type[np.uint8] | type[np.uint16]:
        return np.uint8 if self.bit_depth == 8 else np.uint16

    @property
    def depth_scale(self) -> int:
        """The factor from 8-bit sample values to this format's."""
        return 1 << (self.bit_depth - 8)

    @property
    def black_yuv(self) -> tuple[int, int, int]:
        scale = self.depth_scale
        return (0 if self.is_full_range else 16 * scale), 128 * scale, 128 * scale

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def effective_matrix(self) -> int:
        """The matrix that players use. Untagged video is BT.709 if it is HD, else BT.601."""
        if self.matrix == UNSPECIFIED:
            return BT709 if max(self.size) >= 1280 or min(self.size) > 576 else BT601
        return {BT709: BT709, 7: BT709, BT2020: BT2020, 10: BT2020}.get(self.matrix, BT601)

    @cached_property
    def yuv_from_rgb(self) -> Array:
        """The affine transform [3, 4] from RGB (0-255) to this format's YUV."""
        red, blue = _RED_BLUE_WEIGHTS[self.effective_matrix]
        luma = np.array([red, 1 - red - blue, blue])
        rows = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
        excursions = [255, 255, 255] if self.is_full_range else [219, 224, 224]
        linear = np.array(rows) * np.c_[excursions] * self.depth_scale / 255
        return np.column_stack([linear, self.black_yuv])

    @cached_property
    def rgb_from_yuv(self) -> Array:
        """The inverse of `yuv_from_rgb`."""
        return np.linalg.inv(np.vstack([self.yuv_from_rgb, [0, 0, 0, 1]]))[:3]

    def has_same_aspect_ratio(self, format: VideoFormat) -> bool:
        """Return whether the display aspect ratios differ by less than 2%."""
        return abs(self.aspect_ratio / format.aspect_ratio - 1) < 0.02

    def fit_size(self, max_side_px: float) -> Size:
        """Return `size`, scaled down if necessary so that no side exceeds `max_side_px`."""
        scale = min(1.0, max_side_px / max(self.size))
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))


@dataclass(frozen=True)
class Frame:
    """Y, U and V planes, each [H, W]. They may share the decoder's memory: never modify them."""

    planes: tuple[Array, ...]
    format: VideoFormat
    time: Fraction = Fraction(0)
    """Seconds from the first frame."""

    def __post_init__(self) -> None:
        sizes = tuple(plane.shape[::-1] for plane in self.planes)
        if sizes != self.format.plane_sizes:
            raise ValueError(f"Plane sizes are {sizes}, expected {self.format.plane_sizes}")

    @classmethod
    def from_rgb(
        cls, rgb: Array, format: VideoFormat | None = None, time: Fraction = Fraction(0)
    ) -> Frame:
        """Convert uint8 `rgb` [H, W, 3] to `format`, by default BT.709 at the size of `rgb`."""
        format = format or VideoFormat(rgb.shape[1], rgb.shape[0])
        yuv = cv2.split(cv2.transform(rgb.astype(format.dtype, copy=False), format.yuv_from_rgb))
        return cls(tuple(map(resize_image, yuv, format.plane_sizes, strict=True)), format, time)

    def to_yuv(self, size: Size | None = None) -> Array:
        """Return uint8 YUV [H, W, 3] at `size`, by default the frame's."""
        yuv = self._merge_planes(size)
        if self.format.depth_scale == 1:
            return yuv
        return cv2.convertScaleAbs(yuv, alpha=1 / self.format.depth_scale)

    def to_rgb(self, size: Size | None = None) -> Array:
        """Return uint8 RGB [H, W, 3] at `size`, by default the frame's. HDR is not tone-mapped."""
        return self._convert_yuv_to_rgb(self._merge_planes(size))

    def crop_rgb(self, affine: Array, size: Size, *, repeat_edge: bool = False) -> Array:
        """Return uint8 RGB [H, W, 3] at `size`. `affine` [2, 3] maps crop pixels to frame pixels.

        Pixels outside the frame are black or, with `repeat_edge`, replicate the frame's border.
        """
        chroma_affine = affine / 2 - [[0, 0, 0.25]] if self.format.is_subsampled else affine
        affines, black_yuv = (affine, chroma_affine, chroma_affine), self.format.black_yuv
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        border = cv2.BORDER_REPLICATE if repeat_edge else cv2.BORDER_CONSTANT
        crops = [
            cv2.warpAffine(plane, matrix, size, None, flags, border, (black,))
            for plane, matrix, black in zip(self.planes, affines, black_yuv, strict=True)
        ]
        return self._convert_yuv_to_rgb(cv2.merge(crops))

    def _merge_planes(self, size: Size | None) -> Array:
        return cv2.merge([resize_image(plane, size or self.format.size) for plane in self.planes])

    def _convert_yuv_to_rgb(self, yuv: Array) -> Array:
        rgb = cv2.transform(yuv, self.format.rgb_from_yuv)
        return rgb if rgb.dtype == np.uint8 else cv2.convertScaleAbs(rgb)


def resize_image(image: Array, size: Size) -> Array:
    """Return `image` [H, W] or [H, W, C] at `size`, without aliasing; itself if that is its size.

    Repeated halving is much faster than a box filter.
    """
    width, height = size
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image if image.shape[:2] == (height, width) else cv2.resize(image, size)
