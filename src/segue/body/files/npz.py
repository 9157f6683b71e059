"""Single-person `.npz` files: Segue's layout, and that of motion datasets such as AIST++."""

from pathlib import Path

import numpy as np

from segue.body.files.linking import infer_skeleton, resolve_frame_times
from segue.body.track import Track, interpolate_missing_keypoints
from segue.core.arrays import Array
from segue.core.files import write_atomically
from segue.core.limits import MAX_KEYPOINT_BYTES
from segue.core.npz import read_npz_arrays

FORMAT_VERSION = 1

_KEYS = ("format", "keypoints", "confidence", "times", "joints", "person", "cuts", "fps", "space")


def write_npz(path: Path, track: Track) -> None:
    """Write `track` atomically, in the layout of docs/track.md."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez(
            file,
            allow_pickle=False,
            format=FORMAT_VERSION,
            keypoints=track.keypoints.astype(np.float32),
            confidence=track.confidence.astype(np.float32),
            times=track.times,
            joints=np.array(track.joints),
            person=track.person,
            cuts=track.cuts,
        )


def read_npz(path: Path, fps: float | None) -> list[Track]:
    """Return the file's track, or none if every confidence is 0. Raise `ValueError` if invalid."""
    with path.open("rb") as file:
        arrays = read_npz_arrays(file, path, max_bytes=MAX_KEYPOINT_BYTES, keys=_KEYS)
    if arrays.get("format", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError(f"it has format {arrays['format']}. Update Segue")
    if "keypoints" not in arrays:
        raise ValueError("it has no array named keypoints")
    points, space = arrays["keypoints"].astype(np.float32), str(arrays.get("space", ""))
    if points.ndim != 3 or points.shape[2] not in (2, 3) or not points.size:
        raise ValueError(f"its keypoints have shape {points.shape}, not [frames, joints, 2 or 3]")
    confidence = arrays.get("confidence", np.ones(points.shape[:2])).astype(np.float32)
    if points.shape[2] == 3 and space.startswith("2d"):
        points, confidence = points[..., :2], points[..., 2]
    names = tuple(arrays["joints"].astype(str).tolist()) if "joints" in arrays else None
    if confidence.shape != points.shape[:2] or (names and len(names) != points.shape[1]):
        raise ValueError(f"its confidence or joints do not match keypoints of shape {points.shape}")
    joints = names or infer_skeleton(points.shape[1])
    confidence = np.where(np.isfinite(points).all(axis=2), np.nan_to_num(confidence), 0).clip(0, 1)
    points, confidence = points[:, : len(joints)], confidence[:, : len(joints)]

    frame_rate = float(arrays["fps"].item()) if "fps" in arrays else fps
    if frame_rate is not None and not 0 < frame_rate < np.inf:
        raise ValueError(f"its fps is {frame_rate}. Store a positive frame rate")
    stored_times = arrays["times"].astype(float) if "times" in arrays else None
    times = resolve_frame_times(len(points), stored_times, frame_rate)
    points = interpolate_missing_keypoints(points, confidence, times)
    if points.shape[2] == 3:
        if not space.startswith("3d"):
            raise ValueError(
                "its third channel may be depth or confidence. Store space='3d_m' or space='2d_px'"
            )
        points = _project_to_frontal_view(points, joints)
    person = int(arrays.get("person", 1))
    cuts = arrays.get("cuts", np.zeros(0)).astype(float).ravel()
    return [Track(points, confidence, times, joints, person, cuts)] if confidence.any() else []


def _project_to_frontal_view(points: Array, joints: tuple[str, ...]) -> Array:
    """Project `points` [T, J, 3] (y up) to [T, J, 2] (y down), with x along the mean hip axis."""
    x_axis = np.array([1.0, 0.0])
    if {"left_hip", "right_hip"} <= set(joints):
        hip_axes = points[:, joints.index("left_hip")] - points[:, joints.index("right_hip")]
        mean_axis = hip_axes[:, [0, 2]].mean(axis=0)
        x_axis = mean_axis / np.linalg.norm(mean_axis) if mean_axis.any() else x_axis
    return np.stack([points[..., [0, 2]] @ x_axis, -points[..., 1]], axis=2).astype(np.float32)
