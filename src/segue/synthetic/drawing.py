"""A rasterizer for shaded sprites, which are drawn once and then composited in every frame.

Lengths are in meters, with x to the right and y down. Colors are `0xRRGGBB`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from segue.core.arrays import Array

Points = Sequence[tuple[float, float] | Array] | Array

_SUBPIXEL_BITS = 4
_MIN_PX_PER_M = 420  # Smaller scales are supersampled, for clean edges.


def smooth_curve(points: Points, *, closed: bool = True) -> Array:
    """Smooth a polyline [N, 2] by Chaikin's corner cutting. A repeated point stays sharp."""
    line = np.asarray(points, float)
    for _ in range(4):
        starts, ends = (line, np.roll(line, -1, axis=0)) if closed else (line[:-1], line[1:])
        cut = np.stack([0.75 * starts + 0.25 * ends, 0.25 * starts + 0.75 * ends], 1).reshape(-1, 2)
        line = cut if closed else np.concatenate([line[:1], cut, line[-1:]])
    return line


def make_symmetric(right_half: Points) -> Array:
    """Return the smooth, closed outline that mirrors `right_half` about x = 0."""
    half = np.asarray(right_half, float)
    return smooth_curve(np.concatenate([half, half[::-1] * (-1, 1)]))


def make_ellipse(x: float, y: float, half_width: float, half_height: float | None = None) -> Array:
    """Return the outline [48, 2] of an ellipse centered on (x, y); a circle by default."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    half_height = half_height or half_width
    return np.stack([x + half_width * np.cos(angles), y + half_height * np.sin(angles)], 1)


def make_rect(left: float, top: float, right: float, bottom: float) -> Array:
    """Return the corners [4, 2] of a rectangle, clockwise from the top left."""
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


@dataclass(frozen=True)
class Sprite:
    """An RGBA image and its position relative to its origin."""

    pixels: Array  # [H, W, 4] uint8, premultiplied alpha
    to_local: Array  # [3, 3], from pixels to meters relative to the origin


class Layer:
    """A transparent layer to draw a sprite on, covering `bounds` (left, top, right, bottom)."""

    def __init__(self, bounds: tuple[float, float, float, float], px_per_m: float) -> None:
        self._top_left = np.array(bounds[:2])
        self._size = np.ceil((np.array(bounds[2:]) - self._top_left) * px_per_m - 1e-6).astype(int)
        self._px_per_m = px_per_m
        self._supersampling = min(math.ceil(_MIN_PX_PER_M / px_per_m), 3)
        self._scale = px_per_m * self._supersampling
        self._pixels = np.zeros((*self._size[::-1] * self._supersampling, 4), np.float32)

    def draw(
        self,
        outline: Points,
        color: int,
        *,
        width: float = 0,
        bevel: float = 0,
        blur: float = 0,
        opacity: float = 1,
        clip: bool = False,
    ) -> None:
        """Fill the polygon `outline`, or stroke it as a polyline if `width` is given.

        `bevel` is the depth of a rounded edge, lit from the upper left. With `clip`, the color
        applies only where the layer is already opaque.
        """
        points = (np.asarray(outline, float) - self._top_left) * self._scale - 0.5
        margin = (width / 2 + max(blur, bevel)) * self._scale + 3
        low = np.maximum(points.min(0) - margin, 0).astype(int)
        high = np.maximum(points.max(0) + margin, 0).astype(int)
        patch = self._pixels[low[1] : high[1], low[0] : high[0]]
        if not patch.size:
            return
        mask = np.zeros(patch.shape[:2], np.uint8)
        path = [np.rint((points - low) * 2**_SUBPIXEL_BITS).astype(np.int32)]
        if width:
            thickness = max(round(width * self._scale), 1)
            cv2.polylines(mask, path, False, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        else:
            cv2.fillPoly(mask, path, 255, cv2.LINE_AA, _SUBPIXEL_BITS)
        alpha = self._blur_image(mask.astype(np.float32) / 255, blur)
        shading = self._compute_shading(alpha, bevel)[..., None] if bevel else 1
        alpha = alpha[..., None] * opacity
        rgb = np.array(list(color.to_bytes(3)), np.float32) * shading
        if clip:
            patch[..., :3] += (rgb * patch[..., 3:] / 255 - patch[..., :3]) * alpha
        else:
            patch *= 1 - alpha
            patch[..., :3] += rgb * alpha
            patch[..., 3:] += 255 * alpha

    def add_noise(self, strength: float, cell_size: tuple[float, float]) -> None:
        """Multiply the brightness by seeded noise with cells of about `cell_size` (x, y)."""
        cells = np.ceil(self._size / self._px_per_m / cell_size).astype(int) + 1
        noise = np.random.default_rng(cells).standard_normal(cells[::-1], np.float32)
        noise = cv2.resize(noise, self._pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        self._pixels[..., :3] *= 1 + strength * noise[..., None]

    def fade_alpha(self, transparent_y: float, opaque_y: float) -> None:
        """Ramp alpha from 0 to 1 between two y values, so that a limb blends into its parent."""
        y = self._top_left[1] + (np.arange(len(self._pixels)) + 0.5) / self._scale
        alpha = np.clip((y - transparent_y) / (opaque_y - transparent_y), 0, 1)
        self._pixels *= alpha[:, None, None]

    def to_sprite(self) -> Sprite:
        """Downsample the layer to the requested scale."""
        resized = cv2.resize(self._pixels, self._size.tolist(), interpolation=cv2.INTER_AREA)
        pixel_m = 1 / self._px_per_m
        x, y = self._top_left + pixel_m / 2
        pixels = np.rint(np.clip(resized, 0, resized[..., 3:])).astype(np.uint8)
        return Sprite(pixels, np.array([[pixel_m, 0, x], [0, pixel_m, y], [0, 0, 1]]))

    def _blur_image(self, image: Array, radius: float) -> Array:
        """Blur over `radius` with three box filters, whose cost does not depend on their size."""
        kernel_size = 2 * round(radius * self._scale / 3) + 1
        for _ in range(3 if kernel_size > 1 else 0):
            image = cv2.blur(image, (kernel_size, kernel_size))
        return image

    def _compute_shading(self, alpha: Array, bevel: float) -> Array:
        height = self._blur_image(alpha, bevel)
        slope_y, slope_x = np.gradient(np.pad(height, 1, "edge") * bevel * self._scale)
        return 0.62 + 0.38 * height + (0.13 * slope_x + 0.07 * slope_y)[1:-1, 1:-1]


class Canvas:
    """An RGB image onto which sprites are composited. The stage's origin is at its center."""

    def __init__(self, pixels: Array, px_per_m: float) -> None:
        self.pixels = pixels
        self._px_per_m = px_per_m
        self._size = np.array(pixels.shape[1::-1])

    def draw_sprite(
        self, sprite: Sprite, origin: Array, y_axis: Array | None = None, *, x_scale: float = 1
    ) -> None:
        """Composite `sprite` with its origin at `origin` and its unit y vector mapped to `y_axis`.

        `x_scale` scales its width: -1 mirrors it.
        """
        x, y = (0.0, 1.0) if y_axis is None else y_axis
        x_scale /= math.hypot(x, y)
        to_stage = np.array([[y * x_scale, x, origin[0]], [-x * x_scale, y, origin[1]]])
        transform = self._px_per_m * to_stage @ sprite.to_local
        transform[:, 2] += (self._size - 1) / 2
        height, width = sprite.pixels.shape[:2]
        corners = transform @ ((0, width, 0, width), (0, 0, height, height), (1, 1, 1, 1))
        low = np.maximum(corners.min(1) - 1, 0).astype(int)
        high = np.maximum(corners.max(1) + 1, 0).astype(int)
        patch = self.pixels[low[1] : high[1], low[0] : high[0]]
        if not patch.size:
            return
        transform[:, 2] -= low
        warped = cv2.warpAffine(sprite.pixels, transform, patch.shape[1::-1])
        transparency = cv2.cvtColor(255 - warped[..., 3], cv2.COLOR_GRAY2RGB)
        background = cv2.multiply(patch, transparency, scale=1 / 255)
        patch[:] = cv2.add(background, cv2.cvtColor(warped, cv2.COLOR_RGBA2RGB))
