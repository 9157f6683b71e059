"""Differentiable rendering of stick figures (the paper's Eq. 3-7)."""

import colorsys
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from segue.body.skeleton import BODY, FACE, LIMBS
from segue.core.arrays import Array
from segue.performer.model import MotionDatabase
from segue.performer.training.dataset import get_parent_joint
from segue.performer.training.extraction import EYE_CONTOURS, LIP_CONTOUR

_ALPHA = 5
# Added to squared lengths, so that a zero-length limb or a pixel on a joint has a finite gradient.
_EPSILON = 1e-2
_CLOSED_CONTOURS = [(*contour, contour[0]) for contour in (LIP_CONTOUR, *EYE_CONTOURS)]
# A finger is one line from wrist to tip, because its joints are too close together to resolve.
_DETAIL_LIMBS = (
    *((FACE[start], FACE[end]) for contour in _CLOSED_CONTOURS for start, end in pairwise(contour)),
    *(("nose", f"{side}_ear") for side in ("left", "right")),
    *((f"{s}_hand_0", f"{s}_hand_{tip}") for s in ("left", "right") for tip in range(4, 21, 4)),
)


def draw_limbs(starts: Tensor, ends: Tensor, side_px: int) -> Tensor:
    """Render intensities [N, limbs, side, side] in 0-1 from endpoints [N, limbs, 2] in pixels."""
    pixels = torch.arange(side_px, dtype=starts.dtype, device=starts.device)
    (x0, y0), (x1, y1) = (points[..., None, None].unbind(2) for points in (starts, ends))
    length = ((x1 - x0) ** 2 + (y1 - y0) ** 2 + _EPSILON).sqrt()
    cos, sin, x, y = (x1 - x0) / length, (y1 - y0) / length, pixels - x0, pixels[:, None] - y0
    axial = x * cos + y * sin
    # A zero-length limb has no direction, so all distance is radial and it renders as a dot.
    radial_squared = (x**2 + y**2 - axial**2).clamp(min=0)
    intensity = 1 / (1 + radial_squared)
    for inward_distance in (axial, length * (cos**2 + sin**2) - axial):
        cosine = inward_distance * (inward_distance**2 + radial_squared + _EPSILON).rsqrt()
        intensity = intensity * torch.sigmoid(_ALPHA * cosine)
    return intensity


class StickFigure(nn.Module):
    """Renders feature vectors as stick figures in the performer's box, with one color per limb."""

    to_pixels: Tensor
    offsets: Tensor
    limb_colors: Tensor

    def __init__(self, database: MotionDatabase, side_px: int) -> None:
        super().__init__()
        self._side_px = side_px
        limbs, column_count = _find_limb_indices(database.joints), database.groups.detail.stop
        # Decoding is affine, so the zero vector and the unit vectors determine it.
        probes = np.vstack([np.zeros(column_count), np.eye(column_count)])
        origin, *responses = _decode_all_joints(database, probes)[:, limbs]
        top_left, bottom_right = np.reshape(database.box, (2, 2))
        box_size, hues = bottom_right - top_left, (np.arange(len(limbs)) * 0.382) % 1
        buffers = {
            "to_pixels": ((responses - origin) / box_size * side_px).reshape(column_count, -1),
            "offsets": (origin - top_left) / box_size * side_px - 0.5,
            "limb_colors": [colorsys.hsv_to_rgb(hue, 1, 1) for hue in hues],
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, features: Tensor) -> Tensor:
        """Render `features` [N, columns] to RGB [N, 3, side, side] in 0-1."""
        ends = (features.float() @ self.to_pixels).reshape(len(features), -1, 2, 2) + self.offsets
        limbs = draw_limbs(ends[:, :, 0], ends[:, :, 1], self._side_px)
        return (self.limb_colors.T @ limbs.flatten(2)).reshape(-1, 3, *limbs.shape[2:]).tanh()


def _find_limb_indices(joints: Sequence[str]) -> list[list[int]]:
    """Return the index pair of each limb with both ends in `joints`, or one zero-length limb."""
    limbs = [*(limb for limb in LIMBS if limb[0] in BODY), *_DETAIL_LIMBS]
    pairs = [[joints.index(a), joints.index(b)] for a, b in limbs if a in joints and b in joints]
    return pairs or [[0, 0]]


def _decode_all_joints(database: MotionDatabase, features: Array) -> Array:
    """Return the body and detail joints [N, joints, 2], in normalized coordinates."""
    joints, body = database.joints, database.decode_joints(features)
    offsets = database.projections["detail"].reconstruct_values(features[:, database.groups.detail])
    parents = [joints.index(get_parent_joint(joint)) for joint in joints[body.shape[1] :]]
    return np.hstack([body, offsets.reshape(len(features), -1, 2) + body[:, parents]])
