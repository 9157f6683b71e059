"""The texture of the mouth interior, at the portrait's resolution.

The generator's mouth is 30 pixels wide, so it supplies lighting and color but no edges. The teeth,
throat and tongue are added procedurally, positioned by the expression.
"""

from typing import NamedTuple

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.filters import apply_ramp
from segue.portrait.contours import GRID_XS, normalize_xs
from segue.portrait.crop import MOUTH_ROI, PX_PER_UNIT, FaceCrop
from segue.portrait.face import Expression
from segue.portrait.rig import FaceRig

_MAX_SCALE = 6
# The boundaries between teeth, in face units from the center, foreshortened by the dental arch.
_UPPER_TOOTH_XS = np.array([0, 0.088, 0.152, 0.205, 0.245, 0.28])
_LOWER_TOOTH_XS = np.array([0, 0.055, 0.112, 0.165, 0.21, 0.25])
_VISIBLE_TOOTH_HEIGHT = 0.052
# Each material's gain on the generator's luma, and its normalized chroma.
_TEETH, _THROAT, _TONGUE = (1.6, 0.5, 0.1), (0.22, 0.4, -0.1), (0.6, 0.9, -0.25)


class MouthTexture(NamedTuple):
    """An image of the mouth interior, and its placement."""

    yuv: Array
    """Float32 [h, w, 3], in 8-bit levels."""
    face_from_texture: Array
    """The affine transform [2, 3] from its pixels to face coordinates."""


def build_mouth_texture(
    patch: Array, expression: Expression, crop: FaceCrop, unit_px: float
) -> MouthTexture:
    """Upsample a generated `patch` [3, h, w] for a face of `unit_px`, and add teeth and tongue."""
    scale = int(np.clip(np.ceil(unit_px / PX_PER_UNIT), 2, _MAX_SCALE))
    origin = np.array([MOUTH_ROI[2].start, MOUTH_ROI[1].start]) + (1 / scale - 1) / 2
    crop_from_texture = np.vstack([np.column_stack([np.eye(2) / scale, origin]), [0, 0, 1]])
    face_from_texture = crop.face_from_crop @ crop_from_texture
    planes: list[Array] = [cv2.resize(plane, None, None, scale, scale) for plane in patch]
    luma, u, v = planes
    # The generated luma is most reliable at the center of the opening, so it is mixed with that.
    center = patch[0, 9 : 11 + round(expression.lip_gap * PX_PER_UNIT / 2), 18:30]
    luma = (luma + center.mean()) / 2
    ys, xs = (
        (face_from_texture[axis, 2] + np.arange(size) / scale / PX_PER_UNIT).astype(np.float32)
        for axis, size in zip((1, 0), luma.shape, strict=True)
    )
    feather = max(0.005, 0.8 / unit_px)
    teeth_mask, shading, tongue_mask = _render_masks(expression, crop.rig, xs, ys[:, None], feather)
    gains: list[Array | int] = [shading, 1, 1]
    color = [
        throat + (tongue - throat) * tongue_mask + (teeth * gain - throat) * teeth_mask
        for teeth, throat, tongue, gain in zip(_TEETH, _THROAT, _TONGUE, gains, strict=True)
    ]
    image = np.array([luma * color[0], color[1] * (0.7 + 0.3 * u), color[2] + 0.1 * v], np.float32)
    return MouthTexture(crop.colors.denormalize_image(image), face_from_texture)


def _render_masks(
    expression: Expression, rig: FaceRig, xs: Array, ys: Array, feather: float
) -> tuple[Array, Array, Array]:
    """Return the teeth mask, the teeth shading and the tongue mask; each [h, w], from 0 to 1."""
    contours, (center_x, lip_y) = rig.contours, rig.mouth_center
    distance, lateral = np.abs(xs - center_x), np.abs(normalize_xs(xs, contours.mouth_x_range))
    upper_gaps, lower_gaps = (
        np.exp(-((np.abs(distance[:, None] - tooth_xs).min(axis=1) / (0.004 + feather / 2)) ** 2))
        for tooth_xs in (_UPPER_TOOTH_XS, _LOWER_TOOTH_XS)
    )
    # The teeth follow the curvature of the upper lip, which depends on head pitch.
    is_central = np.abs(GRID_XS - center_x) < 0.27
    arch_y = np.polyval(np.polyfit(GRID_XS, contours.upper_lip, 2, w=is_central), xs)
    tooth_height = max(_VISIBLE_TOOTH_HEIGHT, 0.5 * rig.source_lip_gap)
    depth = ys - ((arch_y + lip_y) / 2 + tooth_height - 0.12 * distance**2)  # below the upper teeth
    jaw_gap = max(1.7 * expression.jaw_drop - 0.045, 0.006)
    upper = 1 - apply_ramp(depth + 0.005 * upper_gaps, -feather, feather)
    lower_depth = depth - jaw_gap + 0.25 * jaw_gap * lateral**2 - 0.003 * lower_gaps
    teeth = np.maximum(upper, apply_ramp(lower_depth, -feather, feather))
    teeth = teeth * (1 - apply_ramp(lateral, 0.55, 0.92))
    # Rounded lips shadow the teeth.
    shading = (1 - 0.3 * lateral**2) * (1 + 3 * min(expression.lip_spread, 0))
    shading = shading * (upper * (1 - 0.16 * upper_gaps) + (1 - upper) * (0.68 - 0.12 * lower_gaps))
    shading *= 0.7 + 0.3 * apply_ramp(ys - arch_y + expression.lip_raise, 0, 0.035)
    tongue = apply_ramp(depth - 0.45 * jaw_gap - 1.2 * distance**2, -0.015, 0.05) * (1 - teeth)
    return teeth, shading, tongue
