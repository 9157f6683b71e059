"""Replacing a frame's forearms, and any held objects, with those of another frame."""

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.compositing import Layer, composite_layers
from segue.imaging.filters import apply_ramp, blur_image, inpaint_field
from segue.imaging.flow import estimate_flow, scale_flow
from segue.imaging.masks import compute_static_mask
from segue.imaging.warping import get_pixel_grid
from segue.media.frame import Frame

_WORKING_SIDE_PX = 256
# Ramps over the distance from the nearest region's center, in that region's radii.
_LIMB_RADII, _OVERLAY_RADII = (0.45, 0.7), (0.85, 1.1)


def overlay_forearms(background: Frame, foreground: Frame, regions: Array) -> Frame:
    """Composite `foreground` over `background` within `regions`.

    `regions` is [N, 4], normalized: the x, y, x radius and y radius of ellipses along the forearms
    in both frames.
    """
    size = background.format.fit_size(_WORKING_SIDE_PX)
    coarse_size = max(size[0] // 4, 1), max(size[1] // 4, 1)
    positions = (get_pixel_grid(coarse_size)[:, :, None] + 0.5) / coarse_size
    distance = np.linalg.norm((positions - regions[:, :2]) / regions[:, 2:], axis=3).min(axis=2)
    distance = cv2.resize(distance.astype(np.float32), size)
    images = background.to_yuv(size), foreground.to_yuv(size)
    # The foreground's body is warped onto the background's, but its forearms keep their pose.
    flow = inpaint_field(estimate_flow(*images), apply_ramp(distance, *_LIMB_RADII))
    static = blur_image(cv2.dilate(compute_static_mask(*images), np.ones((7, 7))), 2)
    flow = scale_flow(blur_image(flow, 2), 1 - static)
    layer = Layer(np.zeros_like(flow), flow, 1 - apply_ramp(distance, *_OVERLAY_RADII))
    return composite_layers(background, foreground, [layer])
