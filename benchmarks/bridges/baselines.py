"""Baseline transitions, as in video editors. Images are uint8 RGB [H, W, 3]."""

from functools import partial

import cv2
import numpy as np

from benchmarks.bridges.metrics import SCORED_FRAMES, list_scored_indices

BRIDGE_FRAMES = 13


def dissolve_images(first, second, weight):
    return cv2.addWeighted(first, 1 - weight, second, weight, 0)


def morph_images(first, second, weight):
    """Warp each image part of the way along its DIS flow, and dissolve the two by `weight`."""
    grays = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (first, second)]
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    forward, backward = dis.calc(*grays, None), dis.calc(*grays[::-1], None)
    flags = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
    warped = [
        cv2.remap(image, offsets, None, flags, borderMode=cv2.BORDER_REPLICATE)
        for image, offsets in ((first, backward * weight), (second, forward * (1 - weight)))
    ]
    return dissolve_images(*warped, weight)


def select_nearer_image(first, second, weight):
    return first if weight <= 0.5 else second


def _compute_weights(count):
    return (np.arange(1, count + 1) / (count + 1)).tolist()


def render_cut(images, removed, blend=None, *, is_moving=True):
    """Return the 24 frames around a cut. `blend` mixes 13 of them from moving or held sides."""
    middle, lead = SCORED_FRAMES // 2, BRIDGE_FRAMES // 2
    frames = [images[index] for index in list_scored_indices(removed)]
    for index, weight in enumerate(_compute_weights(BRIDGE_FRAMES) if blend else ()):
        first = images[removed.start - lead + (index if is_moving else -1)]
        second = images[removed.stop - lead + (index if is_moving else BRIDGE_FRAMES)]
        frames[middle - lead + index] = blend(first, second, weight)
    return frames


def render_gap(images, gap, blend):
    """Return the frames of `gap`, blended from its two endpoints."""
    first, second = images[gap.start - 1], images[gap.stop]
    return [blend(first, second, weight) for weight in _compute_weights(len(gap))]


CUT_BASELINES = {
    "Hard cut": render_cut,
    "Dissolve": partial(render_cut, blend=dissolve_images),
    "Flow morph of two stills": partial(render_cut, blend=morph_images, is_moving=False),
    "Moving flow morph": partial(render_cut, blend=morph_images),
}
GAP_BASELINES = {
    "Hold the nearer end": partial(render_gap, blend=select_nearer_image),
    "Flow morph": partial(render_gap, blend=morph_images),
}
