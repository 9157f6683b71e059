"""Dense optical flow and operations on flow fields.

A flow is float32 [H, W, 2]: each pixel's x and y displacement in pixels. An image is uint8 YUV
[H, W, 3]. A mask is float32 [H, W] in 0-1.
"""

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.filters import apply_ramp, blur_image, compute_difference, inpaint_field
from segue.imaging.warping import get_pixel_grid, warp_backward

_MIN_SIDE_PX = 32


def estimate_flow(first: Array, second: Array, *, finest_scale: int = 1) -> Array:
    """Estimate the flow from image `first` to image `second` with DIS.

    `finest_scale` is the finest pyramid level searched: 0 is full size, and each level halves it.
    """
    height, width = first.shape[:2]
    # DIS reads out of bounds on very narrow images, so those are padded.
    min_side = max(_MIN_SIDE_PX, max(height, width) // 4)
    padding = (0, max(0, min_side - height)), (0, max(0, min_side - width))
    lumas = [np.pad(image[..., 0], padding, mode="edge") for image in (first, second)]
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dis.setFinestScale(finest_scale if min_side >= 80 else min(finest_scale, 1))
    dis.setPatchStride(4)
    dis.setGradientDescentIterations(16 if finest_scale else 12)
    dis.setVariationalRefinementIterations(5 if finest_scale else 2)
    return np.ascontiguousarray(dis.calc(*lumas, None)[:height, :width])  # type: ignore[call-overload]


def prioritize_flow(first: Array, second: Array, flow: Array | None = None) -> tuple[Array, Array]:
    """Return `flow` with subpixel noise suppressed, and its priority mask for `splat_flow`.

    Priority is highest where the flow has the lowest photometric residual. `flow` is from `first`
    to `second`, and is estimated if None.
    """
    flow = estimate_flow(first, second) if flow is None else flow
    residual = blur_image(compute_difference(first, warp_backward(second, flow)), 1.5)
    unwarped = blur_image(compute_difference(first, second), 1.5)
    is_noise = (compute_magnitude(flow) < 1) & (unwarped < residual + 0.5) & (unwarped < 6)
    flow = scale_flow(flow, 1 - blur_image(is_noise.astype(np.float32), 1))
    return flow, 1 - apply_ramp(residual, 0, 64)


def compose_flows(first: Array, second: Array) -> Array:
    """Return the flow equivalent to following `first` and then `second`."""
    return first + warp_backward(second, first)


def compute_magnitude(flow: Array) -> Array:
    """Return the length of each vector of `flow`, as [H, W] in pixels."""
    return cv2.magnitude(*cv2.split(flow))


def scale_flow(flow: Array, weight: Array) -> Array:
    """Multiply `flow` by a per-pixel `weight` [H, W]."""
    return flow * cv2.merge([weight, weight])


def splat_flow(flow: Array, priority: Array | None = None) -> tuple[Array, Array]:
    """Invert `flow` by nearest-neighbor forward splatting. H * W must be at most 2**22.

    On collision the highest `priority` ([H, W], 0-1) wins. Returns the backward flow and a
    coverage mask [H, W] that is 0 at disocclusions.
    """
    flow = np.ascontiguousarray(flow, np.float32)
    height, width = flow.shape[:2]
    targets = np.rint(get_pixel_grid((width, height)) + flow).astype(np.int32)
    # Targets outside the image are collected in a one-pixel border.
    xs, ys = np.clip(targets[..., 0], -1, width) + 1, np.clip(targets[..., 1], -1, height) + 1
    keys = np.arange(height * width, dtype=np.int32)
    if priority is not None:
        keys |= (priority * 255).astype(np.int32).ravel() << 22
    z_buffer = np.full((height + 2) * (width + 2), -1, np.int32)
    np.maximum.at(z_buffer, (ys * (width + 2) + xs).ravel(), keys)
    max_keys = z_buffer.reshape(height + 2, width + 2)[1:-1, 1:-1]
    coverage = (max_keys >= 0).astype(np.float32)
    gathered = flow.view(np.int64).ravel().take(max_keys & ((1 << 22) - 1), mode="clip")
    backward = inpaint_field(-gathered.view(np.float32).reshape(flow.shape), coverage)
    return backward, cv2.morphologyEx(coverage, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
