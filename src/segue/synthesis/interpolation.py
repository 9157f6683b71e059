"""Optical-flow interpolation, a synthesizer for frames that are close in time."""

from collections.abc import Mapping

import cv2

from segue.core.arrays import Array
from segue.imaging.compositing import Layer, composite_layers
from segue.imaging.flow import estimate_flow, prioritize_flow, splat_flow
from segue.imaging.masks import compute_mismatch_mask
from segue.imaging.warping import warp_backward
from segue.media.frame import Frame
from segue.timeline.frames import FrameId, FrameSpec

_WORKING_SIDE_PX = 320
_MISMATCH_LEVELS = (28, 48)

type _Motion = tuple[Array, Array, Array]
"""An image at working size, its flow to the other frame of the pair, and that flow's priority."""


class FlowInterpolator:
    """Interpolates between two whole frames: the fractions of a spec's positions are ignored.

    Flow is estimated once per pair, for any number of weights.
    """

    def __init__(self, frames: Mapping[FrameId, Frame]) -> None:
        self._frames = frames
        self._motions: dict[tuple[FrameId, FrameId], tuple[_Motion, _Motion]] = {}

    def synthesize_frame(self, spec: FrameSpec) -> Frame:
        """Splat both frames to `spec.weight`, and blend them by their coverage."""
        pair, weight = (spec.first.frame_id, spec.second.frame_id), spec.weight
        first, second = (self._frames[id] for id in pair)
        if pair not in self._motions:
            self._motions[pair] = _estimate_motions(first, second)
        first_flow, first_weight, first_image = _splat_image(self._motions[pair][0], weight)
        second_flow, second_weight, second_image = _splat_image(self._motions[pair][1], 1 - weight)
        first_weight, second_weight = (1 - weight) * first_weight, weight * second_weight
        blend_weight = second_weight / (first_weight + second_weight)
        # Where flow fails, the nearer frame alone is used, to avoid double exposure.
        mismatch = compute_mismatch_mask(first_image, second_image, _MISMATCH_LEVELS)
        blend_weight += mismatch * ((weight > 0.5) - blend_weight)
        return composite_layers(first, second, [Layer(first_flow, second_flow, blend_weight)])


def _estimate_motions(first: Frame, second: Frame) -> tuple[_Motion, _Motion]:
    size = first.format.fit_size(_WORKING_SIDE_PX)
    first_image, second_image = first.to_yuv(size), second.to_yuv(size)
    flow = estimate_flow(first_image, second_image, finest_scale=0)
    forward = prioritize_flow(first_image, second_image, flow)
    # Between adjacent frames, the inverted flow is as accurate as a second estimate.
    backward = prioritize_flow(second_image, first_image, splat_flow(flow)[0])
    return (first_image, *forward), (second_image, *backward)


def _splat_image(motion: _Motion, fraction: float) -> tuple[Array, Array, Array]:
    """Return the backward flow, the coverage weight and the image after `fraction` of `motion`."""
    image, flow, priority = motion
    backward, coverage = splat_flow(flow * fraction, priority)
    return backward, cv2.blur(coverage, (3, 3)) + 0.01, warp_backward(image, backward)
