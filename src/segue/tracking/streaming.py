"""Multithreaded tracking of a frame stream in bounded memory.

One thread tracks everyone through key frames, about 10 per second, and assigns identities. The
frames between two key frames depend only on those two: worker threads estimate them from
interpolated ROIs, for the requested people only.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from segue.core.parallel import map_in_order, prefetch_items
from segue.media.frame import Frame
from segue.tracking.interpolation import interpolate_static_pose
from segue.tracking.models import TrackingModels
from segue.tracking.numbering import PersonNumbering, Selection
from segue.tracking.observations import Observation
from segue.tracking.pose import MIN_RECOVERY_SCORE, MIN_TRACKING_SCORE, Pose, PoseEstimator
from segue.tracking.pose_tracker import PoseTracker
from segue.tracking.shots import ShotDetector

_KEY_FRAME_INTERVAL_S = 0.095


@dataclass(frozen=True)
class _KeyFrame:
    frame: Frame
    poses: dict[int, Pose]


@dataclass(frozen=True)
class _Block:
    """The frames after one key frame, up to and including the next."""

    frames: list[Frame]
    before: _KeyFrame
    after: _KeyFrame
    identities: list[int]


class StreamTracker:
    """Tracks one stream. `numbering` and `shot_detector` accumulate its results."""

    def __init__(self, models: TrackingModels, parts: tuple[str, ...], selection: Selection):
        self.numbering = PersonNumbering(selection)
        self.shot_detector = ShotDetector()
        self._estimator = PoseEstimator(models)
        self._parts = parts

    def track_frames(self, frames: Iterable[Frame]) -> Iterator[dict[int, Observation]]:
        """Yield each frame's observations by identity, of those that can match the selection."""
        blocks = self._track_key_frames(prefetch_items(frames, depth=3))
        for results in map_in_order(self._process_block, prefetch_items(blocks, depth=2)):
            yield from results

    def _track_key_frames(self, frames: Iterable[Frame]) -> Iterator[_Block]:
        tracker = PoseTracker(self._estimator)
        previous, shot_key_count = None, 0
        for group, is_shot_start in self._group_frames(frames):
            if is_shot_start:
                tracker.start_shot()
            shot_key_count = 1 if is_shot_start else shot_key_count + 1
            # Blur can hide part of a group in one frame, so search a shot's second key frame too.
            poses = tracker.process_frame(group[-1], full_search=shot_key_count == 2)
            key = _KeyFrame(group[-1], poses)
            self.numbering.add_poses(poses, key.frame, tracker.shot_index)
            start = key if previous is None or is_shot_start else previous
            identities = list(filter(self.numbering.is_candidate, start.poses | poses))
            yield _Block(group, start, key, identities)
            previous = key

    def _group_frames(self, frames: Iterable[Frame]) -> Iterator[tuple[list[Frame], bool]]:
        """Yield runs that end in a key frame, and whether each follows a shot change.

        The first and last frames of every shot are key frames.
        """
        group: list[Frame] = []
        key_time = None
        for frame in frames:
            is_shot_start = self.shot_detector.process_frame(frame)
            if is_shot_start and group:
                yield group, False
                group = []
            group.append(frame)
            if key_time is None or is_shot_start or frame.time - key_time >= _KEY_FRAME_INTERVAL_S:
                yield group, is_shot_start
                group, key_time = [], frame.time
        if group:
            yield group, False

    def _process_block(self, block: _Block) -> list[dict[int, Observation]]:
        return [
            {
                identity: Observation.from_pose(pose, frame, self._parts, self._estimator.models)
                for identity in block.identities
                if (pose := self._estimate_block_pose(block, frame, identity))
            }
            for frame in block.frames
        ]

    def _estimate_block_pose(self, block: _Block, frame: Frame, identity: int) -> Pose | None:
        """Return the pose in `frame` of a person who is in at least one of the key frames."""
        before, after = keys = block.before, block.after
        if frame is after.frame:
            return after.poses.get(identity)
        key_poses = [key.poses[identity] for key in keys if identity in key.poses]
        first, last, is_in_both = key_poses[0], key_poses[-1], len(key_poses) == 2
        endpoints = (before.frame, first), (after.frame, last)
        if is_in_both and (pose := interpolate_static_pose(frame, *endpoints)):
            return pose
        weight = float((frame.time - before.frame.time) / (after.frame.time - before.frame.time))
        roi = first.roi.interpolate_to(last.roi, weight)
        min_score = MIN_TRACKING_SCORE if is_in_both else MIN_RECOVERY_SCORE
        others = [pose for key in keys for other, pose in key.poses.items() if other != identity]
        for erased in ([], others) if others else ([],):
            pose = self._estimator.estimate_pose(frame, roi, erased=erased)
            if not pose or pose.heatmap_score < min_score:
                continue
            # Reject the estimate if the model has switched to a neighbor.
            if not others or min(key_poses + others, key=pose.compute_distance) in key_poses:
                return pose
        return None
