"""The deformation field that gives a face an expression.

Each column is stretched piecewise linearly between contours, so lips keep their thickness.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from segue.core.arrays import Array
from segue.portrait.contours import GRID_XS, FaceContours, normalize_xs
from segue.portrait.face import Expression

# In face units: the deformed skin above the lip and below the jaw, and the parts of an eyelid.
_LIP_MARGIN, _NECK_MARGIN, _LID_HEIGHT, _LASH_HEIGHT = 0.2, 0.55, 0.07, 0.014
_CORNER_DROP_RATIO = 0.3
_MAX_LIP_COMPRESSION = 0.04
_EPSILON = 1e-4


class Deformation(NamedTuple):
    """Float32 fields [rows, columns], in face units."""

    dx: Array
    dy: Array
    """With `dx`, the backward flow from the deformed face to the portrait."""
    upper_lip_distance: Array
    lower_lip_distance: Array
    """Signed distances to the lips' inner edges. Both are positive only inside the mouth."""

    @property
    def lip_distance(self) -> Array:
        return np.minimum(self.upper_lip_distance, self.lower_lip_distance)


@dataclass(frozen=True, eq=False)
class FaceRig:
    """The deformation model of one portrait, in face coordinates."""

    contours: FaceContours

    @property
    def mouth_center(self) -> tuple[float, float]:
        """The midpoint of the upper lip's inner edge."""
        x = sum(self.contours.mouth_x_range) / 2
        return x, float(np.interp(x, GRID_XS, self.contours.upper_lip))

    @property
    def source_lip_gap(self) -> float:
        """The lip gap in the undeformed portrait."""
        return float(np.max(self.contours.lower_lip - self.contours.upper_lip))

    def compute_deformation(self, expression: Expression, xs: Array, ys: Array) -> Deformation:
        """Return the fields for `expression` on the grid of increasing `xs` and `ys`."""
        ys = ys.astype(np.float32)[:, None]
        center_x, center_y = self.mouth_center
        # The mouth corners move the cheeks, with a falloff over distance.
        shift = -expression.lip_spread * (xs - center_x) * np.exp(-(((xs - center_x) / 0.5) ** 4))
        dx = shift.astype(np.float32) * np.exp(-(((ys - center_y - 0.04) / 0.24) ** 2))
        sources, targets = (
            [np.interp(xs + shift, GRID_XS, contour).astype(np.float32) for contour in contours]
            for contours in self._deform_contours(expression)
        )
        dy = _interpolate_offsets(ys, sources, targets)
        upper, lower = targets[2:4]
        # Where the lips touch, neither distance may be positive.
        contact = np.clip(0.01 - (lower - upper), 0, None)
        upper_distance, lower_distance = ys - upper - contact, lower - ys - contact
        # Teeth that are visible in the portrait move rigidly with the upper lip.
        teeth_dy = sources[2] + np.minimum(ys - upper, sources[3] - sources[2]) - ys
        dy += (teeth_dy - dy) * np.clip(np.minimum(upper_distance, lower_distance) / 0.01, 0, 1)
        if expression.blink:
            dy += self._compute_blink_offsets(expression.blink, xs, ys)
        return Deformation(dx, dy, upper_distance, lower_distance)

    def _deform_contours(self, expression: Expression) -> tuple[list[Array], list[Array]]:
        """Return the source and target contours, from below the nose to the neck."""
        source, source_gap = self.contours, self.source_lip_gap
        gap = max(expression.lip_gap, 0)
        compression = min(max(-expression.lip_gap, 0), _MAX_LIP_COMPRESSION)
        x = normalize_xs(GRID_XS, source.mouth_x_range)
        # A small opening is limited to the center, and widens toward the corners as it grows.
        width = np.interp(gap + source_gap, (0, 0.12), (0.75, 0.97))
        opening = np.clip(1 - np.abs(x / width) ** 2.4, 0, 1) ** 0.85
        center_mask = np.exp(-((x / 0.8) ** 4))
        chin_mask = np.clip(1 - normalize_xs(GRID_XS, source.face_x_range) ** 2, 0, 1) ** 1.5
        mouth_mask = np.exp(-((np.maximum(np.abs(x) - 0.7, 0) / 0.7) ** 2))
        mouth_mask *= np.minimum(5 * chin_mask, 1)
        lip_drop = _CORNER_DROP_RATIO * (gap - source_gap) * mouth_mask * (1 - center_mask)
        lip_drop -= expression.lip_raise * center_mask
        closure = np.clip(1 - gap / (source_gap + _EPSILON), 0, 1)
        upper = source.upper_lip + lip_drop + 0.3 * (source.lower_lip - source.upper_lip) * closure
        lower = upper + gap * opening
        # The outer lip edges deform more smoothly than the opening.
        top = source.lip_top + 0.8 * (upper - source.upper_lip) + 0.3 * compression * center_mask
        bottom_drop = lip_drop + (gap - 0.7 * source_gap - 0.5 * compression) * center_mask
        bottom = np.maximum(source.lip_bottom + bottom_drop, lower + 0.04)
        jaw = source.jaw + (expression.jaw_drop - 0.35 * source_gap) * chin_mask
        philtrum, neck = source.lip_top - _LIP_MARGIN, source.jaw + _NECK_MARGIN
        source_lips = source.lip_top, source.upper_lip, source.lower_lip, source.lip_bottom
        targets = [philtrum, top, upper, lower, bottom, np.maximum(jaw, bottom + 0.05), neck]
        return [philtrum, *source_lips, source.jaw, neck], targets

    def _compute_blink_offsets(self, blink: float, xs: Array, ys: Array) -> Array:
        """Return y offsets that stretch each upper lid over its eye, which stays undeformed."""
        dy = np.zeros((len(ys), len(xs)), np.float32)
        for edges in self.contours.eyelids:
            upper, lower = (np.interp(xs, GRID_XS, edge).astype(np.float32) for edge in edges)
            drop, lashes = blink * (lower - upper), upper - _LASH_HEIGHT
            brow, eye = lashes - _LID_HEIGHT, upper + drop + 0.004
            targets = [brow, lashes + drop, upper + drop, eye]
            dy += _interpolate_offsets(ys, [brow, lashes, upper, eye], targets)
        return dy


def _interpolate_offsets(ys: Array, sources: list[Array], targets: list[Array]) -> Array:
    """Return backward y offsets from each target contour to its source, linear in between."""
    dy = np.zeros((len(ys), len(sources[0])), np.float32)
    offsets = [source - target for source, target in zip(sources, targets, strict=True)]
    for (start, stop), (first, last) in zip(pairwise(targets), pairwise(offsets), strict=True):
        rows = slice(int(np.searchsorted(ys[:, 0], start.min())), None)
        fractions = (ys[rows] - start) * (1 / np.maximum(stop - start, _EPSILON))
        dy[rows] += np.clip(fractions, 0, 1, out=fractions) * (last - first)
    return dy
