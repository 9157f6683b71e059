"""One person's keypoints over time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from segue.body.masks import Mask
from segue.body.skeleton import DERIVED_JOINTS
from segue.core.arrays import Array

NUMBERING_WINDOW_S = 2.0
"""People who appear this soon after the first are numbered from the left."""
MIN_OBSERVATION_COUNT = 3
"""A person with fewer observations is treated as a false detection."""


@dataclass(frozen=True, eq=False)
class Track:
    """A keypoint sequence. A missing joint has confidence 0 and an interpolated position."""

    keypoints: Array
    """[T, J, 2]: finite x and y in the upright image, with pixel centers at integers."""
    confidence: Array
    """[T, J], from 0 to 1."""
    times: Array
    """[T] seconds, increasing."""
    joints: tuple[str, ...]
    person: int = 1
    """The number that `--person` takes."""
    cuts: Array = field(default_factory=lambda: np.zeros(0))
    """The times of the frames that start a new shot."""
    masks: Sequence[Mask | None] = ()

    @classmethod
    def create_empty(cls, times: Array, joints: tuple[str, ...]) -> Track:
        """Return a track with confidence 0 in every frame."""
        shape = len(times), len(joints)
        return cls(np.zeros((*shape, 2), np.float32), np.zeros(shape, np.float32), times, joints)

    def __len__(self) -> int:
        return len(self.times)

    @property
    def presence(self) -> Array:
        """Bool [T]: whether the person is in each frame."""
        return self.confidence.max(axis=1) > 0

    def view(self, joints: Sequence[str]) -> Track:
        """Convert to the skeleton `joints`, such as `COCO_17`. Missing joints get confidence 0."""
        keypoints = np.zeros((len(self), len(joints), 2), self.keypoints.dtype)
        confidence = np.zeros((len(self), len(joints)), self.confidence.dtype)
        joint_indices = {name: index for index, name in enumerate(self.joints)}
        for index, name in enumerate(joints):
            sources = (name,) if name in joint_indices else DERIVED_JOINTS.get(name, (name,))
            if all(source in joint_indices for source in sources):
                columns = [joint_indices[source] for source in sources]
                keypoints[:, index] = self.keypoints[:, columns].mean(axis=1)
                confidence[:, index] = self.confidence[:, columns].min(axis=1)
        return replace(self, keypoints=keypoints, confidence=confidence, joints=tuple(joints))

    def fill_missing_joints(self) -> Track:
        """Return the track with an interpolated position wherever the confidence is 0."""
        keypoints = interpolate_missing_keypoints(self.keypoints, self.confidence, self.times)
        return replace(self, keypoints=keypoints)

    def render_mask(self, frame_index: int, size: tuple[int, int]) -> Array:
        """Return the person mask, float32 [H, W] (0-1), of the image at `size` (width, height).

        It is zero if the person is absent. Requires `track_frames(..., masks=True)`.
        """
        mask = self.masks[frame_index]
        return mask.warp_to_image(size) if mask else np.zeros(size[::-1], np.float32)


def interpolate_missing_keypoints(keypoints: Array, confidence: Array, times: Array) -> Array:
    """Interpolate `keypoints` [T, J, D] over `times` where `confidence` [T, J] is 0.

    Positions are held constant before the first and after the last observation.
    """
    result = np.zeros_like(keypoints)
    for joint in np.flatnonzero(confidence.any(axis=0)):
        valid = confidence[:, joint] > 0
        for axis in range(keypoints.shape[2]):
            result[:, joint, axis] = np.interp(times, times[valid], keypoints[valid, joint, axis])
    return result
