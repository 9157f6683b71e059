"""Cropping a rectangular region of a frame, and compositing it back without a visible border."""

from dataclasses import replace

import numpy as np

from segue.core.arrays import Array
from segue.imaging.compositing import Layer, composite_layers
from segue.imaging.filters import apply_ramp, blur_image, compute_difference, inpaint_field
from segue.imaging.flow import estimate_flow
from segue.imaging.warping import get_image_size, get_pixel_grid, warp_backward
from segue.media.frame import Frame, resize_image

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in normalized coordinates (0-1)."""

FULL_FRAME_BOX: Box = (0.0, 0.0, 1.0, 1.0)

_WORKING_SIDE_PX = 192
_BORDER_FRACTION = 0.12


def crop_frame(frame: Frame, box: Box, max_side_px: int | None = None) -> Frame:
    """Crop `frame` to `box`, and downscale it to `max_side_px` if given. Else planes are views."""
    planes = [plane[_get_slices(frame, box, index)] for index, plane in enumerate(frame.planes)]
    height, width = planes[0].shape
    format = replace(frame.format, width=width, height=height, matrix=frame.format.effective_matrix)
    if max_side_px:
        width, height = format.fit_size(max_side_px)
        format = replace(format, width=width, height=height)
        pairs = zip(planes, format.plane_sizes, strict=True)
        planes = [resize_image(*pair).copy() for pair in pairs]
    return Frame(tuple(planes), format, frame.time)


def paste_region(frame: Frame, box: Box, region: Frame) -> Frame:
    """Return a copy of `frame` with `box` replaced by `region`, which has that crop's format."""
    planes = tuple(plane.copy() for plane in frame.planes)
    for index, plane in enumerate(planes):
        plane[_get_slices(frame, box, index)] = region.planes[index]
    return replace(frame, planes=planes)


def overlay_region(background: Frame, box: Box, foreground: Frame) -> Frame:
    """Composite two crops of `box`, warping `foreground` to match `background` at the border."""
    depth, flow = _align_border(background, box, foreground)
    layer = Layer(np.zeros_like(flow), flow, apply_ramp(depth, 0.1, 1))
    return composite_layers(background, foreground, [layer])


def measure_border_residual(background: Frame, box: Box, foreground: Frame) -> float:
    """Return the largest difference, in 8-bit levels, on the border that `overlay_region` hides."""
    depth, flow = _align_border(background, box, foreground)
    size = get_image_size(flow)
    warped = warp_backward(foreground.to_yuv(size), flow)
    residual = compute_difference(background.to_yuv(size), warped)
    return float((blur_image(residual, 2.5) * (depth < 1)).max())


def _align_border(background: Frame, box: Box, foreground: Frame) -> tuple[Array, Array]:
    """Return each pixel's distance from the edge in border widths, and the aligning flow."""
    size = background.format.fit_size(_WORKING_SIDE_PX)
    positions = get_pixel_grid(size)
    margins = np.dstack([positions, np.subtract(size, 1, dtype=np.float32) - positions])
    # A side of the box that lies on the frame's edge needs no alignment.
    margins[..., np.isclose(box, FULL_FRAME_BOX, atol=0.01)] = max(size)
    depth = margins.min(axis=2) / (_BORDER_FRACTION * min(size))
    flow = estimate_flow(background.to_yuv(size), foreground.to_yuv(size))
    return depth, inpaint_field(flow, 1 - apply_ramp(depth, 0.7, 1.3))


def _get_slices(frame: Frame, box: Box, plane_index: int) -> tuple[slice, slice]:
    """Return the rows and columns of `box` in a plane, aligned to even luma pixels for chroma."""
    size = np.array(frame.format.size)
    start = np.minimum(np.array(box[:2]) * size, size - 1).astype(int) // 2 * 2
    stop = np.clip(np.ceil(np.array(box[2:]) * size / 2).astype(int) * 2, start + 1, size)
    if plane_index and frame.format.is_subsampled:
        start, stop = start // 2, (stop + 1) // 2
    return slice(start[1], stop[1]), slice(start[0], stop[0])
