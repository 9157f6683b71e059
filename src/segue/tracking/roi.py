"""Rotated square regions of interest (ROIs), which define the models' inputs.

Coordinates are in square pixels, so that the models receive anamorphic video undistorted.
"""

import math
from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array
from segue.media.frame import Frame


@dataclass(frozen=True)
class RotatedRoi:
    """A square centered on (`x`, `y`), rotated clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    @classmethod
    def from_center(cls, center: Array, side: float, angle: float = 0.0) -> RotatedRoi:
        """Build the ROI at `center` [2]. `side` is clamped to at least 1."""
        return cls(float(center[0]), float(center[1]), max(float(side), 1.0), angle)

    @classmethod
    def from_axis(cls, center: Array, top: Array, margin: float = 1.25) -> RotatedRoi:
        """Build the ROI whose upward half-axis is `margin` * (`top` - `center`).

        The default is the margin that the pose model expects.
        """
        dx, dy = (float(value) for value in top - center)
        return cls.from_center(center, 2 * margin * math.hypot(dx, dy), math.atan2(dx, -dy))

    @classmethod
    def from_points(cls, points: Array, angle: float, *, margin: float) -> RotatedRoi:
        """Build the bounding square of `points` [N, 2] at `angle`, scaled by `margin`."""
        rotation = _build_rotation_matrix(angle)
        aligned = points @ rotation
        center = rotation @ (aligned.min(axis=0) + aligned.max(axis=0)) / 2
        return cls.from_center(center, margin * np.ptp(aligned, axis=0).max(), angle)

    @property
    def center(self) -> tuple[float, float]:
        """The point (`x`, `y`)."""
        return self.x, self.y

    def interpolate_to(self, other: RotatedRoi, weight: float) -> RotatedRoi:
        """Interpolate toward `other` by `weight` (0-1), along the shorter arc."""
        return RotatedRoi(
            self.x + weight * (other.x - self.x),
            self.y + weight * (other.y - self.y),
            self.side * (other.side / self.side) ** weight,
            self.angle + weight * math.remainder(other.angle - self.angle, math.tau),
        )

    def compute_shift_to(self, other: RotatedRoi) -> float:
        """Estimate a limb's displacement between this crop and that of `other`, in ROI sides."""
        translation = math.hypot(other.x - self.x, other.y - self.y) / self.side
        rotation = abs(math.remainder(other.angle - self.angle, math.tau))
        return translation + 0.3 * abs(math.log(other.side / self.side)) + 0.3 * rotation

    def compute_affine(self, size: int) -> Array:
        """Return the transform [2, 3] from the pixels of a `size` x `size` crop to the image's."""
        linear = _build_rotation_matrix(self.angle) * (self.side / size)
        return np.column_stack([linear, (self.x, self.y) - linear.sum(axis=1) * (size - 1) / 2])

    def map_to_image(self, points: Array, size: int) -> Array:
        """Map a model's `points` [..., 2] in a `size` x `size` crop to image coordinates."""
        affine = self.compute_affine(size)
        # The models' origin is the crop's corner; the affine's is the first pixel's center.
        return (points - 0.5) @ affine[:, :2].T + affine[:, 2]

    def map_to_crop(self, points: Array, size: int) -> Array:
        """Apply the inverse of `map_to_image`."""
        affine = self.compute_affine(size)
        return (points - affine[:, 2]) @ np.linalg.inv(affine[:, :2]).T + 0.5

    def crop_frame(self, frame: Frame, size: int, *, repeat_edge: bool = False) -> Array:
        """Return uint8 RGB [size, size, 3].

        Detectors expect black padding; landmark models expect `repeat_edge`.
        """
        affine = self.compute_affine(size) / get_pixel_scale(frame)[:, None]
        return frame.crop_rgb(affine, (size, size), repeat_edge=repeat_edge)


def _build_rotation_matrix(angle: float) -> Array:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])


def get_pixel_scale(frame: Frame) -> Array:
    """Return the x and y factors [2] from the frame's stored pixels to square pixels."""
    return np.array([float(frame.format.pixel_aspect), 1.0])


def get_display_size(frame: Frame) -> Array:
    """Return the frame's width and height [2] in square pixels."""
    return get_pixel_scale(frame) * frame.format.size
