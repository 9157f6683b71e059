"""The people in a bridge's frames: tracking, identity matching and pose similarity (Eq. 11)."""

from collections.abc import Collection

import numpy as np

from segue.body.skeleton import BODY, COCO_17, get_oks_sigmas
from segue.bridging.frame_pool import FrameMap, FramePool
from segue.core.arrays import Array
from segue.core.parallel import map_in_order
from segue.synthesis.body_parts import MIN_KEYPOINT_CONFIDENCE, estimate_body_size
from segue.timeline.frames import FrameId
from segue.tracking.models import TrackingModels
from segue.tracking.sequence import track_frames

SIMILARITY_FRAMES = 10
"""The number of frames on each side of an edit point whose poses are compared."""

_MAX_MATCH_BODY_SIZES = 3
_COCO_INDICES = [BODY.index(joint) for joint in COCO_17]
_OKS_SIGMAS = get_oks_sigmas(COCO_17)


class PoseCache:
    """Poses of a pool's frames, tracked on demand. A person has the same index in every frame.

    A pose is [joints, 3]: x, y and confidence, which is 0 if the person is absent.
    """

    def __init__(self, frames: FrameMap, pool: FramePool, models: TrackingModels) -> None:
        self._frames, self._pool, self.models = frames, pool, models
        self.frame_size = frames[pool.frame_ids[0]].format.size
        self._reference_poses: list[Array] = []
        self._poses_px: dict[FrameId, Array] = {}

    @property
    def has_people(self) -> bool:
        return bool(self._reference_poses)

    @property
    def normalized(self) -> dict[FrameId, Array]:
        """[people, joints, 3] for each frame tracked so far, with x and y from 0 to 1."""
        offset, scale = np.array([0.5, 0.5, 0]), np.array([*self.frame_size, 1], np.float32)
        return {id: (poses + offset) / scale for id, poses in self._poses_px.items()}

    def get_poses(self, *groups: Collection[FrameId]) -> list[Array]:
        """Return [frames, people, joints, 3], in working-size pixels, for each group of frames."""
        self.track_frames(*groups)
        return [np.array([self._poses_px[id] for id in ids]) for ids in groups]

    def track_frames(self, *groups: Collection[FrameId]) -> None:
        """Track the frames of `groups` that are not cached, as runs of nearly adjacent frames."""
        pool, missing = self._pool, {id for ids in groups for id in ids} - self._poses_px.keys()
        indices = sorted(pool.indices[id] for id in missing)
        runs: list[list[FrameId]] = []
        for previous, index in zip([-1, *indices], indices, strict=False):
            if not runs or index - previous > 2 or pool.shot_ids[index] != pool.shot_ids[previous]:
                runs.append([])
            runs[-1].append(pool.frame_ids[index])
        results = map_in_order(
            lambda run: track_frames((self._frames[id] for id in run), models=self.models), runs
        )
        for run, tracks in zip(runs, results, strict=True):
            people = [np.dstack([track.keypoints, track.confidence]) for track in tracks]
            identities = self._assign_identities([np.median(person, axis=0) for person in people])
            poses = np.zeros((len(run), len(self._reference_poses), len(BODY), 3), np.float32)
            for identity, person in zip(identities, people, strict=True):
                poses[:, identity] = person
            self._poses_px |= dict(zip(run, poses, strict=True))
        for id, poses in self._poses_px.items():
            absent_count = len(self._reference_poses) - len(poses)
            self._poses_px[id] = np.pad(poses, [(0, absent_count), (0, 0), (0, 0)])

    def _assign_identities(self, poses: list[Array]) -> list[int]:
        """Match `poses` greedily to the nearest known people, and register the unmatched."""
        identities: dict[int, int] = {}
        for distance, index, identity in sorted(
            (_compute_pose_distance(pose, reference), index, identity)
            for index, pose in enumerate(poses)
            for identity, reference in enumerate(self._reference_poses)
        ):
            is_unassigned = index not in identities and identity not in identities.values()
            if distance < _MAX_MATCH_BODY_SIZES and is_unassigned:
                identities[index] = identity
        for index in set(range(len(poses))) - set(identities):
            identities[index] = len(self._reference_poses)
            self._reference_poses.append(poses[index])
        return [identities[index] for index in range(len(poses))]


def is_visible(poses: Array) -> Array:
    """Return bool [...]: which keypoints of `poses` [..., 3] were detected with confidence."""
    return poses[..., 2] > MIN_KEYPOINT_CONFIDENCE


def compute_bounds(poses: Array, margin_px: Array | float) -> Array:
    """Return the left, top, right and bottom of the visible keypoints, padded by `margin_px`."""
    points = poses[is_visible(poses)][:, :2]
    return np.concatenate([points.min(axis=0) - margin_px, points.max(axis=0) + margin_px])


def _compute_pose_distance(first: Array, second: Array) -> float:
    """Return the confidence-weighted mean distance between two poses' joints, in body sizes."""
    distances = np.linalg.norm(first[_COCO_INDICES, :2] - second[_COCO_INDICES, :2], axis=1)
    weights = first[_COCO_INDICES, 2] * second[_COCO_INDICES, 2] + 1e-6
    return float(np.average(distances, weights=weights) / estimate_body_size(first))


def compute_oks(first: Array, second: Array) -> float:
    """Return the Object Keypoint Similarity, 0-1, of two poses over the joints visible in both."""
    is_shared = (is_visible(first) & is_visible(second))[_COCO_INDICES]
    if not is_shared.any():
        return 0.0
    # A body's silhouette covers about three times the square of its size.
    area = 3 * estimate_body_size(first) * estimate_body_size(second)
    squares = np.sum((first[_COCO_INDICES, :2] - second[_COCO_INDICES, :2]) ** 2, axis=1)
    return float(np.exp(-squares / (2 * area * (2 * _OKS_SIGMAS) ** 2))[is_shared].mean())


def compute_pose_similarity(outgoing: Array, incoming: Array) -> float:
    """Return Eq. 11, 0-1, for the least similar person, or 0 if no person is on both sides.

    The sides are [frames, people, joints, 3] and meet at the cut. Frames nearer it weigh more.
    """
    count = min(len(outgoing), len(incoming), SIMILARITY_FRAMES)
    weights = np.exp(-0.5 * (np.arange(count) / (SIMILARITY_FRAMES / 3)) ** 2)
    scores = [
        np.average([compute_oks(before[-1 - i], after[i]) for i in range(count)], weights=weights)
        for before, after in zip(outgoing.swapaxes(0, 1), incoming.swapaxes(0, 1), strict=True)
        if before[..., 2].any() and after[..., 2].any()
    ]
    return float(min(scores, default=0))
