"""Per-frame keypoint observations, and their assembly into a filtered `Track`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from segue.body.skeleton import BODY, FACE, HANDS, PARTS
from segue.body.track import Track
from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.media.frame import Frame
from segue.tracking.face import estimate_face
from segue.tracking.filtering import repair_swaps, smooth_keypoints
from segue.tracking.hands import estimate_hand
from segue.tracking.models import TrackingModels
from segue.tracking.pose import MIN_DETECTION_SCORE, Pose
from segue.tracking.roi import get_pixel_scale


def parse_parts(parts: str | Iterable[str]) -> tuple[str, ...]:
    """Parse part names or a string such as `body,face` into `PARTS` order, always with `body`.

    Raises `SegueError` for an unknown name.
    """
    names = parts.replace(",", " ").split() if isinstance(parts, str) else parts
    requested = {"hands" if name.lower() == "hand" else name.lower() for name in names}
    if unknown := requested - set(PARTS):
        raise SegueError(f"'{min(unknown)}' is not a part. Choose from {', '.join(PARTS)}.")
    return tuple(part for part in PARTS if part in requested or part == "body")


def get_joint_names(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Return the concatenated joint names of `parts`."""
    return tuple(joint for part in parts for joint in PARTS[part])


@dataclass(frozen=True, eq=False, slots=True)
class Observation:
    """One person in one frame. `values` is float32 [J, 3]: x, y (stored pixels) and confidence."""

    values: Array
    size_px: float

    @classmethod
    def from_pose(
        cls, pose: Pose, frame: Frame, parts: tuple[str, ...], models: TrackingModels
    ) -> Observation:
        """Convert `pose`, estimating the face and hands if they are in `parts`."""
        # The model's joint confidence stays high for an unreliable pose, so scale it down.
        confidence = pose.confidence * min(1, (pose.heatmap_score / MIN_DETECTION_SCORE) ** 2)
        # Confidence 0 marks a missing joint; one outside the image still has an estimate.
        rows = [np.column_stack([pose.points, confidence.clip(1e-3)])]
        if "face" in parts:
            rows.append(_build_rows(estimate_face(frame, pose.points, models), len(FACE)))
        if "hands" in parts:
            for side, joints in HANDS.items():
                rows.append(_build_rows(estimate_hand(frame, pose, side, models), len(joints)))
        values = np.concatenate(rows) / [*get_pixel_scale(frame), 1]
        return cls(values.astype(np.float32), pose.roi.side)


def _build_rows(estimate: tuple[Array, float] | None, joint_count: int) -> Array:
    points, confidence = estimate or (np.zeros((joint_count, 2)), 0.0)
    return np.column_stack([points, [confidence] * joint_count])


def assemble_track(
    observations: Mapping[int, Observation], times: Array, parts: tuple[str, ...], cuts: Array
) -> Track:
    """Build a track from `observations`, keyed by index in `times` [T].

    Each run of consecutive frames between the times in `cuts` is filtered separately.
    """
    joints = get_joint_names(parts)
    values = np.zeros((len(times), len(joints), 3), np.float32)
    indices = np.array(sorted(observations), int)
    shot_indices = np.searchsorted(cuts, times[indices], "right")
    is_break = (np.diff(indices) > 1) | (np.diff(shot_indices) > 0)
    for run in np.split(indices, np.flatnonzero(is_break) + 1) if len(indices) else ():
        size_px = float(np.median([observations[index].size_px for index in run]))
        run_values = np.stack([observations[index].values for index in run])
        run_values = repair_swaps(run_values, times[run], joints, size_px)
        # Lips and fingers get a tighter limit: their motion is smaller than body joint jitter.
        for columns, scale in ((slice(len(BODY)), 1.0), (slice(len(BODY), None), 0.1)):
            points, confidence = run_values[:, columns, :2], run_values[:, columns, 2]
            points[:] = smooth_keypoints(points, confidence, times[run], size_px * scale)
        values[run] = run_values
    return Track(values[..., :2], values[..., 2], times, joints, cuts=cuts).fill_missing_joints()
