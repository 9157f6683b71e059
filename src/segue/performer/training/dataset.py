"""Projection of extracted measurements to feature vectors, and the training/validation split."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from segue.body.skeleton import BODY, get_body_indices
from segue.core.arrays import Array
from segue.performer.features import MOUTH_MEASUREMENT_COUNT, LinearProjection
from segue.performer.model import MotionDatabase
from segue.performer.motion import CONTEXT_FRAMES, WINDOW_FRAMES, MotionModel
from segue.performer.training.extraction import DETAIL_JOINTS, PerformerFeatures
from segue.synthesis.body_parts import MIN_KEYPOINT_CONFIDENCE

_MODELED_JOINT_INDICES = get_body_indices(
    "nose", "ear", "shoulder", "elbow", "wrist", "index", "hip", "knee", "ankle"
)
_APPEARANCE_COMPONENTS, _MOUTH_COMPONENTS = 32, 13
_MAX_FIT_FRAMES = 4000
_VALIDATION_BLOCK_INTERVAL = 7
_TYPICAL_GAP_FRAMES = 14


@dataclass(frozen=True, eq=False)
class PerformerDataset:
    """The library's frames as training and validation examples."""

    source: PerformerFeatures
    database: MotionDatabase
    """Its motion model has no weights yet."""
    is_observed: Array
    """Boolean [frames, columns]: whether each feature was visible."""
    is_validation: Array
    """Boolean [frames]."""

    @property
    def has_enough_validation_frames(self) -> bool:
        return bool(self.is_validation.sum() >= 3 * WINDOW_FRAMES)

    @cached_property
    def finite_features(self) -> Array:
        """The database's features with 0 for NaN."""
        return np.nan_to_num(self.database.features)

    def find_window_starts(self, *, validation: bool) -> Array:
        """Return the first frame index of every window within one segment and the given split."""
        ids = self._block_ids
        starts = np.flatnonzero(ids[: len(ids) - WINDOW_FRAMES + 1] == ids[WINDOW_FRAMES - 1 :])
        return starts[self.is_validation[starts] == validation]

    def sample_stretched_window(self, start: int, rng: np.random.Generator) -> Array:
        """Return fractional frame positions [WINDOW_FRAMES] at a tempo up to 15% off.

        The window at `start` keeps its center, unless it would leave its segment or split.
        """
        block = np.flatnonzero(self._block_ids == self._block_ids[start])
        radius = min(WINDOW_FRAMES * rng.uniform(0.85, 1.15), len(block) - 1) / 2
        center = start + WINDOW_FRAMES / 2 - rng.random()
        center = np.clip(center, block[0] + radius, block[-1] - radius)
        return np.linspace(center - radius, center + radius, WINDOW_FRAMES)

    @cached_property
    def _block_ids(self) -> Array:
        """[frames]: equal for consecutive frames in the same segment and split."""
        return np.cumsum(np.diff(2 * self.source.segment_ids + self.is_validation, prepend=0) != 0)


def sample_gap(rng: np.random.Generator, min_length: int, max_length: int) -> range:
    """Sample a gap near the center of a window. The length bounds are inclusive, in frames."""
    length = int(rng.integers(min_length, max_length + 1))
    centered_start = (WINDOW_FRAMES - length) // 2
    max_shift = (centered_start - CONTEXT_FRAMES) // 2
    start = centered_start + int(rng.integers(-max_shift, max_shift + 1))
    return range(start, start + length)


def build_dataset(source: PerformerFeatures) -> PerformerDataset:
    """Split the frames, fit each group's projection, and compute every frame's feature vector."""
    keypoints, segment_ids, names = source.keypoints, source.segment_ids, BODY + DETAIL_JOINTS
    is_validation, frame_count = _select_validation_frames(segment_ids), len(segment_ids)
    fit_indices = np.flatnonzero(~is_validation)[:: frame_count // _MAX_FIT_FRAMES + 1]
    is_visible = keypoints[..., 2] > MIN_KEYPOINT_CONFIDENCE
    body, detail = _select_joints(is_visible.mean(axis=0) > 0.5)
    # Hand and face landmarks are relative to the wrist or nose, whose motion would dominate them.
    parents = [BODY.index(get_parent_joint(names[index])) for index in detail]
    values = {
        "body": keypoints[:, body, :2].reshape(frame_count, -1),
        "appearance": source.thumbnails.astype(np.float32),
        "mouth": source.mouths,
        "detail": (keypoints[:, detail, :2] - keypoints[:, parents, :2]).reshape(frame_count, -1),
    }
    mfccs, thumbnails = source.mfccs[fit_indices], values["appearance"][fit_indices]
    projections = {
        "audio": LinearProjection(mfccs.mean(axis=0), np.diag(1 / (mfccs.std(axis=0) + 0.1))),
        "body": _fit_body_projection(values["body"], segment_ids),
        "appearance": LinearProjection.from_pca(thumbnails, _APPEARANCE_COMPONENTS),
        "mouth": _fit_mouth_projection(source.mouths[fit_indices]),
        "detail": LinearProjection.from_variance(values["detail"][fit_indices]),
    }
    features = np.hstack([projections[name](values[name]) for name in values])
    joints, poses = tuple(names[index] for index in body + detail), keypoints[:, : len(BODY)]
    frame_rate_hz, untrained = float(source.library.frame_rate), MotionModel({})
    database = MotionDatabase(
        frame_rate_hz, source.box, joints, projections, features, segment_ids, poses, untrained
    )
    is_observed = np.isfinite(features)
    is_observed[:, database.groups.body] = is_visible[:, body].repeat(2, axis=1)
    is_observed[:, database.groups.detail] = is_visible[:, detail].repeat(2, axis=1)
    return PerformerDataset(source, database, is_observed, is_validation)


def get_parent_joint(joint: str) -> str:
    """Return the body joint that a hand or face landmark is measured relative to."""
    return "nose" if joint.startswith("face") else f"{joint.partition('_')[0]}_wrist"


def _select_joints(is_usually_visible: Array) -> tuple[list[int], list[int]]:
    """Return the indices in `BODY + DETAIL_JOINTS` of the body and detail joints to model."""
    body = [index for index in _MODELED_JOINT_INDICES if is_usually_visible[index]]
    body = body or _MODELED_JOINT_INDICES[:1]
    return body, [
        index
        for index, joint in enumerate(DETAIL_JOINTS, len(BODY))
        if is_usually_visible[index] and BODY.index(get_parent_joint(joint)) in body
    ]


def _fit_body_projection(positions: Array, segment_ids: Array) -> LinearProjection:
    """Weight each joint by its linear interpolation error in a gap, scaled to a total of 1.

    Hands that play thus outweigh a torso that sways further but slowly.
    """
    lag = _TYPICAL_GAP_FRAMES // 2
    errors = positions[lag:-lag] - (positions[2 * lag :] + positions[: -2 * lag]) / 2
    errors = np.abs(errors[segment_ids[2 * lag :] == segment_ids[: -2 * lag]])
    weights = np.median(errors, axis=0).reshape(-1, 2).sum(axis=1).repeat(2) + 1e-6
    weights /= np.sqrt(np.sum(np.mean((errors * weights) ** 2, axis=0))) + 1e-12
    return LinearProjection(positions.mean(axis=0), np.diag(weights))


def _fit_mouth_projection(mouths: Array) -> LinearProjection:
    """Give half the variance to the measurements and half to the image's principal components.

    If the mouth is visible in under half of the frames, the projection has no columns.
    """
    visible = mouths[np.isfinite(mouths[:, 0])]
    size, count = mouths.shape[1], MOUTH_MEASUREMENT_COUNT
    if len(visible) < len(mouths) / 2:
        return LinearProjection(np.zeros(size, np.float32), np.zeros((size, 0), np.float32))
    basis = np.zeros((size, count + _MOUTH_COMPONENTS), np.float32)
    basis[:count, :count] = LinearProjection.from_variance(visible[:, :count]).basis
    basis[count:, count:] = LinearProjection.from_pca(visible[:, count:], _MOUTH_COMPONENTS).basis
    return LinearProjection(visible.mean(axis=0), basis * np.float32(0.5**0.5))


def _select_validation_frames(segment_ids: Array) -> Array:
    """Return a mask [frames] of every seventh block, each one to two windows long."""
    blocks = []
    for segment_id in np.unique(segment_ids):
        indices = np.flatnonzero(segment_ids == segment_id)
        blocks += np.array_split(indices, max(1, len(indices) // (WINDOW_FRAMES + 10)))
    mask = np.zeros(len(segment_ids), bool)
    for block in blocks[min(3, len(blocks) - 1) or 1 :: _VALIDATION_BLOCK_INTERVAL]:
        mask[block] = True
    return mask
