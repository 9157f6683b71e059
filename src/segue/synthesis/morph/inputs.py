"""The two inputs of a morph: source frames at working size, positioned in time and registered."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging import registration
from segue.imaging.filters import blur_image
from segue.imaging.flow import compose_flows, estimate_flow, prioritize_flow, splat_flow
from segue.imaging.warping import get_image_size, sample_nearest, warp_backward
from segue.media.frame import Frame
from segue.synthesis.morph.spec import MorphSpec
from segue.timeline.frames import FrameId, SubframePosition

WORKING_SIDE_PX = 480


@dataclass(frozen=True)
class MorphInput:
    frame: Frame
    image: Array
    """uint8 YUV [H, W, 3] at working size."""
    pose: Array
    """[people, joints, 3]: x and y in the pixels of `image`, and confidence."""
    flow_to_frame: Array | None = None
    """The backward flow from `image` into `frame`; None if `image` is not warped."""

    def apply_warp(self, flow: Array, pose: Array) -> MorphInput:
        """Warp `image` by the backward `flow`. `pose` is the pose after the warp."""
        image = warp_backward(self.image, flow)
        return MorphInput(self.frame, image, pose, self.compose_flow_to_frame(flow))

    def compose_flow_to_frame(self, flow: Array) -> Array:
        """Convert a backward flow into `image` to one into `frame`."""
        return flow if self.flow_to_frame is None else compose_flows(flow, self.flow_to_frame)


def build_morph_inputs(spec: MorphSpec, frames: Mapping[FrameId, Frame]) -> list[MorphInput]:
    """Return both inputs in the first one's colors, at the camera position of `spec.weight`."""
    first, second = (_build_input(p, frames, spec.poses) for p in (spec.first, spec.second))
    color = registration.invert_color_transform(spec.registration.color_transform)
    second = replace(second, image=registration.apply_color_transform(second.image, color))
    if (camera := spec.registration.camera_transform) is None:
        return [first, second]
    camera = registration.rescale_affine(camera, (1, 1), get_image_size(first.image))
    to_first = cv2.invertAffineTransform(np.eye(2, 3) + spec.weight * (camera - np.eye(2, 3)))
    to_second = camera @ np.vstack([to_first, [0, 0, 1]])
    return [_warp_affine(first, to_first), _warp_affine(second, to_second)]


def _warp_affine(source: MorphInput, affine: Array) -> MorphInput:
    inverse, pose = cv2.invertAffineTransform(affine), source.pose.copy()
    pose[..., :2] = pose[..., :2] @ inverse[:, :2].T + inverse[:, 2]
    flow = registration.compute_affine_flow(affine, get_image_size(source.image))
    return source.apply_warp(flow, pose)


def _build_input(
    position: SubframePosition, frames: Mapping[FrameId, Frame], poses: Mapping[FrameId, Array]
) -> MorphInput:
    frame = frames[position.frame_id]
    size = frame.format.fit_size(WORKING_SIDE_PX)
    pose = poses.get(position.frame_id, np.zeros((0, 0, 3))) * [*size, 1] - [0.5, 0.5, 0]
    unwarped = MorphInput(frame, frame.to_yuv(size), pose)
    if position.neighbor_index is None:
        return unwarped
    neighbor = frames[position.frame_ids[1]].to_yuv(size)
    if position.fraction < 0:
        # Extrapolation amplifies flow errors, so the flow is smoothed.
        flow, priority = prioritize_flow(unwarped.image, neighbor)
        flow = blur_image(flow, 2)
        backward, _ = splat_flow(flow * position.fraction, priority)
    else:
        flow = estimate_flow(unwarped.image, neighbor, finest_scale=2)
        backward = flow * -position.fraction
    warped_pose = pose.copy()
    warped_pose[..., :2] += sample_nearest(flow, pose[..., :2]) * position.fraction
    return unwarped.apply_warp(backward, warped_pose)
