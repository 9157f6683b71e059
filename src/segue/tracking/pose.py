"""Single-person pose estimation with BlazePose's landmark model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from segue.body.masks import Mask
from segue.body.skeleton import BODY, get_body_indices, get_limb_indices
from segue.core.arrays import Array
from segue.media.frame import Frame
from segue.tracking.appearance import compute_appearance
from segue.tracking.detector import sigmoid
from segue.tracking.models import TrackingModels
from segue.tracking.roi import RotatedRoi, get_display_size

# Thresholds of `Pose.heatmap_score`. The presence output has many false positives; heatmaps do not.
MIN_DETECTION_SCORE = 0.7
"""For a new person, with no prior evidence."""
MIN_RECOVERY_SCORE = 0.55
"""For a recently lost person, or another member of a group."""
MIN_TRACKING_SCORE = 0.3
"""For a tracked person, who may be blurred, facing away or partly occluded."""

_INPUT_SIZE = 256
_MIN_PRESENCE = 0.5
_CONVERGED_SHIFT = 0.1
"""An ROI with a smaller error, in ROI sides, gives the same joints as the ideal one."""
_HEATMAP_RADIUS = 3
_MAIN_JOINTS = get_body_indices("nose", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_MIRRORED_JOINTS = [_MAIN_JOINTS[0], *np.reshape(_MAIN_JOINTS[1:], (-1, 2))[:, ::-1].ravel()]
_HEAD = get_body_indices("nose", "ear")
_SHOULDERS = get_body_indices("shoulder")
_TORSO = get_body_indices("left_shoulder", "right_shoulder", "right_hip", "left_hip")
_LIMBS = np.array(get_limb_indices(BODY))


@dataclass(frozen=True, eq=False)
class Pose:
    """`points` [33, 2] (square pixels) and `confidence` [33] (0-1) are in `BODY` order."""

    points: Array
    confidence: Array
    heatmap_score: float
    """The mean heatmap peak (0-1) of the head and shoulders."""
    roi: RotatedRoi
    """The ideal model input for this pose."""
    appearance: Array
    mask: Mask | None

    @property
    def head(self) -> Array:
        """The mean [2] of the nose and ears."""
        return self.points[_HEAD].mean(axis=0)

    @property
    def chest(self) -> Array:
        """The midpoint [2] of the shoulders."""
        return self.points[_SHOULDERS].mean(axis=0)

    def translate(self, offset: Array) -> Pose:
        """Return the pose and its ROI shifted by `offset` [2]."""
        roi = replace(self.roi, x=self.roi.x + offset[0], y=self.roi.y + offset[1])
        return replace(self, points=self.points + offset, roi=roi)

    def is_duplicate_of(self, other: Pose) -> bool:
        """Return whether the heads or nearly all joints of the two poses coincide."""
        head_distance = np.hypot(*(self.head - other.head)) / min(self.roi.side, other.roi.side)
        return bool(head_distance < 0.03 or self.compute_distance(other) < 0.05)

    def compute_distance(self, other: Pose) -> float:
        """Return the weighted mean joint distance in ROI sides, ignoring a left-right swap."""
        weights = (self.confidence * other.confidence)[_MAIN_JOINTS] + 1e-3
        offsets = self.points[_MAIN_JOINTS] - other.points[[_MAIN_JOINTS, _MIRRORED_JOINTS]]
        distance = (np.hypot(offsets[..., 0], offsets[..., 1]) @ weights).min() / weights.sum()
        return float(distance) / ((self.roi.side + other.roi.side) / 2)

    def erase_from_crop(self, crop: Array, roi: RotatedRoi) -> None:
        """Overwrite this person in the `crop` of `roi`, so that a model finds another."""
        color = cv2.mean(crop)[:3]
        points = roi.map_to_crop(np.vstack([self.points, self.head]), len(crop)).astype(np.int32)
        side = min(self.roi.side / roi.side, 20) * len(crop)
        cv2.circle(crop, points[-1].tolist(), round(0.07 * side), color, cv2.FILLED)
        cv2.fillConvexPoly(crop, points[_TORSO], color)
        limbs = _LIMBS[self.confidence[_LIMBS].min(axis=1) > 0.5]
        cv2.polylines(crop, list(points[limbs]), False, color, math.ceil(0.05 * side))


@dataclass(frozen=True)
class PoseEstimator:
    """Estimates poses with `models`, including each `Pose.mask` if `has_masks`. Thread-safe."""

    models: TrackingModels
    has_masks: bool = False

    def estimate_pose(
        self, frame: Frame, roi: RotatedRoi, *, max_iterations: int = 1, erased: Sequence[Pose] = ()
    ) -> Pose | None:
        """Return the pose at the center of `roi`, or None. People in `erased` are ignored.

        Each further iteration uses the ROI of the previous estimate, until the ROI converges.
        """
        pose = None
        for _ in range(max_iterations):
            pose = self._run_model(frame, roi, erased)
            if pose is None or roi.compute_shift_to(pose.roi) < _CONVERGED_SHIFT:
                break
            roi = pose.roi
        return pose

    def _run_model(self, frame: Frame, roi: RotatedRoi, erased: Sequence[Pose]) -> Pose | None:
        crop = roi.crop_frame(frame, _INPUT_SIZE, repeat_edge=True)
        for pose in erased:
            pose.erase_from_crop(crop, roi)
        model = self.models.pose_with_mask if self.has_masks else self.models.pose
        landmarks, presence, heatmaps, *mask_logits = model(crop)
        if presence[0] < _MIN_PRESENCE:
            return None
        landmarks = landmarks.reshape(-1, 5)
        crop_points, peaks = _refine_landmarks(landmarks[:, :2], heatmaps)
        points = roi.map_to_image(crop_points, _INPUT_SIZE)
        confidence = sigmoid(landmarks[: len(BODY), 3:].min(axis=1))
        # The two landmarks after the body's define the next ROI.
        next_roi = RotatedRoi.from_axis(points[len(BODY)], points[len(BODY) + 1])
        appearance = compute_appearance(crop, crop_points[: len(BODY)], confidence)
        mask = _build_mask(mask_logits[0][..., 0], roi, frame) if self.has_masks else None
        score = float(peaks[:13].mean())
        return Pose(points[: len(BODY)], confidence, score, next_roi, appearance, mask)


def _refine_landmarks(points: Array, heatmaps: Array) -> tuple[Array, Array]:
    """Return each point's local heatmap centroid [N, 2] and local heatmap maximum [N]."""
    size = len(heatmaps)
    scale = _INPUT_SIZE / size
    offsets = np.arange(-_HEATMAP_RADIUS, _HEATMAP_RADIUS + 1)
    windows = np.floor(points / scale).astype(int)[..., None] + offsets
    x, y = windows[:, 0, None, :], windows[:, 1, :, None]
    joints = np.arange(len(points))[:, None, None]
    weights = sigmoid(heatmaps[y % size, x % size, joints])
    weights *= (x >= 0) & (x < size) & (y >= 0) & (y < size)
    peaks = weights.max(axis=(1, 2))
    total = weights.sum(axis=(1, 2)) + 1e-9
    centroids = np.stack([(weights * axis).sum(axis=(1, 2)) / total for axis in (x, y)], axis=1)
    return np.where(peaks[:, None] >= 0.5, centroids * scale, points), peaks


def _build_mask(logits: Array, roi: RotatedRoi, frame: Frame) -> Mask:
    """Return the mask of the model's `logits` [S, S] for `roi` in `frame`."""
    affine = roi.compute_affine(len(logits))
    affine[:, 2] += 0.5
    crop = np.rint(sigmoid(logits) * 255).astype(np.uint8)
    return Mask(crop, affine / get_display_size(frame)[:, None])
