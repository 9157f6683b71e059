"""Face coordinates, landmark indices of the face mesh, and expression measurements.

Face coordinates have their origin between the eyes, x along the eye line and y toward the chin.
Their unit, the face unit, is the 3D distance between the outer eye corners (about 9 cm).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from segue.core.arrays import Array

# Landmark indices of each contour, from image left to image right.
UPPER_LIP_TOP = [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291]
UPPER_LIP = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]
LOWER_LIP = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
LOWER_LIP_BOTTOM = [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291]
JAW = [132, 58, 172, 136, 150, 149, 176, 148, 152, 377, 400, 378, 379, 365, 397, 288, 361]
UPPER_LIDS = (
    [33, 246, 161, 160, 159, 158, 157, 173, 133],
    [362, 398, 384, 385, 386, 387, 388, 466, 263],
)
LOWER_LIDS = (
    [33, 7, 163, 144, 145, 153, 154, 155, 133],
    [362, 382, 381, 380, 374, 373, 390, 249, 263],
)
BROWS = [70, 63, 105, 66, 107], [336, 296, 334, 293, 300]
NOSE_BRIDGE = [168, 6, 197, 195, 5, 4]
NOSE_BASE = [98, 97, 2, 326, 327]
_LIP_CONTOURS = UPPER_LIP_TOP, UPPER_LIP, LOWER_LIP, LOWER_LIP_BOTTOM
_EYE_AND_NOSE_CONTOURS = *BROWS, *UPPER_LIDS, *LOWER_LIDS, NOSE_BRIDGE, NOSE_BASE
HEATMAP_CONTOURS = *_EYE_AND_NOSE_CONTOURS, *_LIP_CONTOURS, JAW[:6], JAW[5:12], JAW[11:]
CHEEKS = [50, 101, 118, 205, 280, 330, 347, 425, 6, 197]

_LEFT_EYE, _RIGHT_EYE = [33, 133], [362, 263]
_CHIN = [199, 175, 152, 171, 396]
# The mesh measures only about four fifths of the true lip gap.
_LIP_GAP_GAIN = 1.2


class Expression(NamedTuple):
    """A deviation from the neutral face (mouth closed, eyes open). Lengths are in face units."""

    lip_gap: float = 0.0
    """Negative if the lips are pressed together."""
    jaw_drop: float = 0.0
    lip_raise: float = 0.0
    """Of the upper lip."""
    lip_spread: float = 0.0
    """The relative increase in mouth width."""
    blink: float = 0.0
    """From 0 (open) to 1 (closed)."""


MOUTH_PARAMETER_COUNT = 4
"""The number of leading `Expression` fields that are predicted from speech."""


@dataclass(frozen=True, eq=False)
class Face:
    """The geometry of one face in one image."""

    mesh: Array
    """[468, 3], in image pixels."""

    @cached_property
    def unit_px(self) -> float:
        """The length of a face unit in image pixels."""
        return float(np.linalg.norm(self.mesh[263] - self.mesh[33]))

    @property
    def yaw_deg(self) -> float:
        """The absolute yaw angle."""
        return abs(math.degrees(math.asin(self._x_axis[2])))

    @cached_property
    def image_from_face(self) -> Array:
        """The affine transform [2, 3] from face coordinates to image pixels."""
        roll = math.atan2(self._x_axis[1], self._x_axis[0])
        cos, sin = self.unit_px * math.cos(roll), self.unit_px * math.sin(roll)
        x, y, _ = self.mesh[_LEFT_EYE + _RIGHT_EYE].mean(axis=0)
        return np.array([[cos, -sin, x], [sin, cos, y]])

    @cached_property
    def landmarks(self) -> Array:
        """The mesh in face coordinates, [468, 2]."""
        linear, origin = self.image_from_face[:, :2], self.image_from_face[:, 2]
        return (self.mesh[:, :2] - origin) @ linear / self.unit_px**2

    @cached_property
    def measurements(self) -> Array:
        """[6] frontal lengths in face units: one per `Expression` field, then the inner lip gap."""
        y_axis = self.mesh[[2, 98, 327]].mean(axis=0) - self.mesh[[9, 151]].mean(axis=0)
        y_axis -= self._x_axis * (y_axis @ self._x_axis)
        y_axis /= np.linalg.norm(y_axis)
        x, y = (self.mesh @ axis / self.unit_px for axis in (self._x_axis, y_axis))
        top, upper, lower, bottom = (y[indices[4:7]].mean() for indices in _LIP_CONTOURS)
        nose, chin, width = y[NOSE_BASE].mean(), y[_CHIN].mean(), x[291] - x[61]
        eye_height = (y[145] - y[159] + y[374] - y[386]) / 2
        return np.array([bottom - top, chin - nose, nose - top, width, eye_height, lower - upper])

    @cached_property
    def _x_axis(self) -> Array:
        eye_line = self.mesh[_RIGHT_EYE].mean(axis=0) - self.mesh[_LEFT_EYE].mean(axis=0)
        return eye_line / np.linalg.norm(eye_line)


def estimate_expressions(measurements: Array) -> Array:
    """Return `Expression` fields [frames, 5] from one person's `measurements` [frames, 6].

    At low resolution the mesh attributes half of a gap to thicker lips, so outer edges count too.
    """
    eye_heights, inner_gaps = measurements[:, 4], measurements[:, 5]
    neutral = np.median(measurements[inner_gaps <= np.percentile(inner_gaps, 20)], axis=0)
    deltas = measurements - neutral
    # The mesh tracks only half of an eyelid's travel.
    blink = np.clip((0.85 - eye_heights / np.median(eye_heights)) / 0.35, 0, 1)
    lip_gap = _LIP_GAP_GAIN * (deltas[:, 0] + deltas[:, 5]) / 2
    return np.column_stack([lip_gap, deltas[:, 1:3], deltas[:, 3] / neutral[3], blink])
