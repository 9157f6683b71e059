"""Multi-person pose tracking from frame to frame, with periodic re-detection."""

from dataclasses import replace

from segue.media.frame import Frame
from segue.tracking.association import IdentityMatcher, PersonState
from segue.tracking.person_search import build_coarse_tiles, build_fine_tiles, find_people
from segue.tracking.pose import MIN_RECOVERY_SCORE, MIN_TRACKING_SCORE, Pose, PoseEstimator
from segue.tracking.roi import RotatedRoi

_RETRY_TIMEOUT_S = 0.5
_LOST_TIMEOUT_S = 2.0
_REDETECTION_INTERVAL_S = 0.6
_EMPTY_REDETECTION_INTERVAL_S = 0.09


class PoseTracker:
    """Tracks everyone through frames in time order, running the detector only where needed."""

    def __init__(self, estimator: PoseEstimator) -> None:
        self.shot_index = 0
        self._estimator = estimator
        self._matcher = IdentityMatcher()
        self._last_detection_s: float | None = None
        self._redetection_count = 0
        self._last_frame_s = 0.0

    def start_shot(self) -> None:
        """Mark the next frame as the first of a new shot."""
        self.shot_index += 1
        self._last_detection_s = None

    def process_frame(self, frame: Frame, *, full_search: bool = False) -> dict[int, Pose]:
        """Return the poses in `frame` by identity. `full_search` detects in the entire image."""
        time_s = float(frame.time)
        people = [person for person in self._matcher.people if person.shot_index == self.shot_index]
        recent = [person for person in people if time_s - person.time_s <= _LOST_TIMEOUT_S]
        poses, lost = self._track_people(frame, recent)
        poses += self._detect_people(frame, poses, lost, full_search)
        self._last_frame_s = time_s
        return self._matcher.match_poses(poses, time_s, self.shot_index)

    def _track_people(
        self, frame: Frame, people: list[PersonState]
    ) -> tuple[list[Pose], list[PersonState]]:
        """Return the poses at the predicted positions, and the people with no confident match."""
        time_s = float(frame.time)
        cutoff_s = min(self._last_frame_s, time_s - _RETRY_TIMEOUT_S)
        active = [person for person in people if person.time_s >= cutoff_s]
        matches = [(person, pose) for person in active if (pose := self._find_pose(frame, person))]
        # If two ROIs converge on one body, the person with the lower cost keeps it.
        matches.sort(key=lambda match: match[0].compute_cost(match[1], time_s, self.shot_index))
        poses: dict[PersonState, Pose] = {}
        for person, pose in matches:
            if not any(map(pose.is_duplicate_of, poses.values())):
                poses[person] = pose
        for person in active if poses else ():
            retry = person not in poses and self._find_pose(frame, person, *poses.values())
            if retry and not any(map(retry.is_duplicate_of, poses.values())):
                poses[person] = retry
        confirmed = {person for person, pose in poses.items() if person.is_confident_match(pose)}
        return list(poses.values()), [person for person in people if person not in confirmed]

    def _find_pose(self, frame: Frame, person: PersonState, *erased: Pose) -> Pose | None:
        roi = person.predict_pose(float(frame.time)).roi
        pose = self._estimator.estimate_pose(frame, roi, max_iterations=2, erased=erased)
        is_tracked = person.time_s == self._last_frame_s
        min_score = MIN_TRACKING_SCORE if is_tracked else MIN_RECOVERY_SCORE
        return pose if pose and pose.heatmap_score >= min_score else None

    def _detect_people(
        self, frame: Frame, known: list[Pose], lost: list[PersonState], full_search: bool
    ) -> list[Pose]:
        time_s, is_shot_start = float(frame.time), self._last_detection_s is None
        interval_s = _REDETECTION_INTERVAL_S if known else _EMPTY_REDETECTION_INTERVAL_S
        tiles = [_predict_search_roi(person, time_s) for person in lost[:2]]
        if is_shot_start or full_search:
            tiles = build_coarse_tiles(frame)
            self._last_detection_s = time_s
        elif time_s - (self._last_detection_s or 0) >= interval_s:
            tiles.append(self._select_redetection_tile(frame, known))
            self._last_detection_s = time_s
        poses = find_people(frame, tiles, known, self._estimator)
        if is_shot_start and (not poses or _is_wide_shot(frame, poses)):
            poses += find_people(frame, build_fine_tiles(frame), poses, self._estimator)
        return poses

    def _select_redetection_tile(self, frame: Frame, known: list[Pose]) -> RotatedRoi:
        """Return one tile per call, round-robin, to bound the cost of detecting new people."""
        self._redetection_count += 1
        tiles, index = build_coarse_tiles(frame), self._redetection_count
        if not known or _is_wide_shot(frame, known):
            tiles, index = build_fine_tiles(frame) if index % 2 else tiles, index // 2
        return tiles[index % len(tiles)]


def _predict_search_roi(person: PersonState, time_s: float) -> RotatedRoi:
    roi = person.predict_pose(time_s).roi
    return replace(roi, side=roi.side * (1.2 + time_s - person.time_s), angle=0.0)


def _is_wide_shot(frame: Frame, poses: list[Pose]) -> bool:
    return max(pose.roi.side for pose in poses) < min(frame.format.size) / 3
