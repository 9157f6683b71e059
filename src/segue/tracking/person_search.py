"""Tiled detection of people who are not tracked yet.

The detector's input is 224 pixels wide, and it tends to report only one person of a dense group.
It therefore runs on tiles with known people erased, and the pose model verifies each detection.
"""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.media.frame import Frame
from segue.tracking.detector import Detection
from segue.tracking.pose import MIN_DETECTION_SCORE, MIN_RECOVERY_SCORE, Pose, PoseEstimator
from segue.tracking.roi import RotatedRoi, get_display_size

_MAX_PEOPLE = 8
_MIN_DETECTOR_SCORE = 0.4
_HIGH_DETECTOR_SCORE = 0.85
_MIN_ROI_PX = 64
_MIN_RELATIVE_SIZE = 0.25
"""Relative to the largest person. Anyone smaller is assumed to be a spectator or a poster."""
_MAX_CANDIDATES_PER_TILE = 3
_MIN_TILE_PX = 160
_MIN_CONTRAST_LEVELS = 2


def build_coarse_tiles(frame: Frame) -> list[RotatedRoi]:
    """Return the entire image, then, unless it is nearly square, tiles of its shorter side."""
    size = get_display_size(frame)
    tiles = _build_grid(size, size.min(), overlap=0.1) if np.ptp(size) > size.min() / 5 else []
    return [RotatedRoi.from_center(size / 2, size.max()), *tiles]


def build_fine_tiles(frame: Frame) -> list[RotatedRoi]:
    """Return a zoomed-out tile for extreme close-ups, then small tiles for distant people."""
    size = get_display_size(frame)
    side = max(size.min() / 2, size.max() / 6)
    tiles = _build_grid(size, side, overlap=0.15) if side >= _MIN_TILE_PX else []
    return [RotatedRoi.from_center(size / 2, 3 * size.min()), *tiles]


def _build_grid(size: Array, side: float, *, overlap: float) -> list[RotatedRoi]:
    """Return tiles that cover the image, sorted by distance from its center."""
    counts = [math.ceil((length - side) / (side * (1 - overlap)) - 1e-6) + 1 for length in size]
    xs, ys = (np.linspace(side / 2, size[axis] - side / 2, counts[axis]) for axis in range(2))
    tiles = [RotatedRoi(x, y, side) for y in ys for x in xs]
    return sorted(tiles, key=lambda tile: math.dist(tile.center, size / 2))


def find_people(
    frame: Frame, tiles: Iterable[RotatedRoi], known: Sequence[Pose], estimator: PoseEstimator
) -> list[Pose]:
    """Return the poses in `tiles` of people other than `known`."""
    poses = list(known)
    for tile in tiles:
        while len(poses) < _MAX_PEOPLE and (pose := _find_person(frame, tile, poses, estimator)):
            poses.append(pose)
    return poses[len(known) :]


def _find_person(
    frame: Frame, tile: RotatedRoi, known: list[Pose], estimator: PoseEstimator
) -> Pose | None:
    detector = estimator.models.person_detector
    crop = tile.crop_frame(frame, detector.input_size)
    if cv2.meanStdDev(crop)[1].max() < _MIN_CONTRAST_LEVELS:
        return None
    for known_pose in known:
        known_pose.erase_from_crop(crop, tile)
    min_side = max([_MIN_ROI_PX, *(_MIN_RELATIVE_SIZE * pose.roi.side for pose in known)])
    detections = detector(crop, tile, min_score=_MIN_DETECTOR_SCORE)
    candidates = [box for box in detections if not any(_is_at_head(box, pose) for pose in known)]
    for detection in candidates[:_MAX_CANDIDATES_PER_TILE]:
        roi = RotatedRoi.from_axis(detection.points[0], detection.points[1])
        if roi.side < min_side / 2:
            continue
        pose = estimator.estimate_pose(frame, roi, max_iterations=3)
        if pose and pose.roi.side >= min_side and _is_new_person(pose, detection, known):
            return pose
    return None


def _is_new_person(pose: Pose, detection: Detection, known: list[Pose]) -> bool:
    is_in_group = any(2 / 3 < pose.roi.side / other.roi.side < 3 / 2 for other in known)
    has_evidence = is_in_group or detection.score >= _HIGH_DETECTOR_SCORE
    is_expected = has_evidence and _is_at_head(detection, pose)
    min_score = MIN_RECOVERY_SCORE if is_expected else MIN_DETECTION_SCORE
    return pose.heatmap_score >= min_score and not any(map(pose.is_duplicate_of, known))


def _is_at_head(detection: Detection, pose: Pose) -> bool:
    return bool(np.hypot(*(detection.center - pose.head)) < 0.04 * pose.roi.side)
