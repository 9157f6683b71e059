"""A learned performer: motion prediction for a gap, and retrieval of frames that match it.

A trajectory is the feature vectors of a gap, [frames, columns], at the library's frame rate. Its
`ends` are the context columns of the real frames just before and after it, [2, columns].
Exclusion costs, [library frames], are 0, or inf for frames that must not be retrieved.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from segue.body.skeleton import BODY
from segue.core.arrays import Array
from segue.imaging.regions import Box
from segue.inference.onnx import OnnxModel
from segue.media.frame import Frame
from segue.media.video import Video
from segue.performer import motion
from segue.performer.features import FeatureGroups, LinearProjection, compute_thumbnail
from segue.performer.retrieval import compute_squared_distances, find_min_cost_path

_FRAME_JUMP_COST, _MOUTH_JUMP_COST = 3, 0.08
_LIP_OPENING_WEIGHT = 1.8
_MAX_DISTANCE_RATIO = 1.4  # Of retrieval to linear interpolation.
_OFFSET_DISCOUNT = 0.5


@dataclass
class ComponentWeights:
    """How much each component is used: not at all, unless it reduced the validation error."""

    body: float = 0
    """The weight (0-1) of the predicted body trajectory; the rest is linear interpolation."""
    appearance: float = 0
    mouth: float = 0
    use_context: bool = True
    """Whether the network receives the features at a gap's ends, or is only corrected to them."""
    use_retrieval: bool = False
    generation_threshold: float | None = None
    """The retrieval distance above which a generated frame is used. None disables generation."""
    max_novelty_score: float = 0
    """The highest novelty score at which a frame counts as showing this performer."""


@dataclass(frozen=True, eq=False)
class MotionDatabase:
    """The feature vector of every library frame, and the model that predicts such vectors."""

    frame_rate_hz: float
    box: Box
    """The region of the frame in which the performer moves."""
    joints: tuple[str, ...]
    """The joint names of the body columns, then those of the detail columns."""
    projections: dict[str, LinearProjection]
    """For `audio`, and for each field of `FeatureGroups`."""
    features: Array
    """[frames, columns]; the mouth columns are NaN where it is not visible."""
    segment_ids: Array
    """[frames]: equal for consecutive frames of one take."""
    poses: Array
    """[frames, BODY, 3]: normalized x and y (0-1), and confidence."""
    motion_model: motion.MotionModel

    @cached_property
    def groups(self) -> FeatureGroups:
        widths = (self.projections[name].basis.shape[1] for name in FeatureGroups._fields)
        return FeatureGroups(*(slice(*ends) for ends in pairwise(accumulate(widths, initial=0))))

    @cached_property
    def body_joint_indices(self) -> list[int]:
        """The index in `BODY` of each joint in the body columns."""
        return [BODY.index(joint) for joint in self.joints if joint in BODY]

    @property
    def mean_pose(self) -> Array:
        """[body joints, 2], in normalized coordinates."""
        return self.projections["body"].mean.reshape(-1, 2)

    def encode_frames(self, poses: Array, thumbnails: Array, mouths: Array) -> Array:
        """Return [frames, context columns]. `poses` is [frames, BODY, 2 or more], normalized."""
        joints = poses[:, self.body_joint_indices, :2].reshape(len(poses), -1)
        values = {"body": joints, "appearance": thumbnails, "mouth": mouths}
        return np.hstack([self.projections[name](values[name]) for name in values])

    def compute_novelty_scores(self, thumbnails: Array) -> Array:
        """Return each thumbnail's RMS reconstruction error from the appearance components: [N]."""
        projection = self.projections["appearance"]
        residuals = projection.reconstruct_values(projection(thumbnails)) - thumbnails
        return np.sqrt(np.mean(residuals**2, axis=1))

    def predict_motion(
        self, mfccs: Array, features: Array, gaps: list[range], *, use_context: bool
    ) -> list[Array]:
        """Predict the trajectory in each window's gap, corrected to meet the gap's ends.

        `mfccs` is [windows, frames, MFCC_COUNT], and `features` [windows, frames, context columns].
        """
        features, normalized = np.nan_to_num(features), map(self.projections["audio"], mfccs)
        inputs = [
            motion.build_network_inputs(window_mfccs, context, gap if use_context else None)
            for window_mfccs, context, gap in zip(normalized, features, gaps, strict=True)
        ]
        outputs = self.motion_model(np.array(inputs))
        for output, context, gap in zip(outputs, features, gaps, strict=True):
            corrections = motion.build_boundary_corrections(len(output), gap)
            for columns, correction in zip(self.groups[:3], corrections, strict=True):
                output[:, columns] += correction @ (context[:, columns] - output[:, columns])
        return [output[gap.start : gap.stop] for output, gap in zip(outputs, gaps, strict=True)]

    def predict_from_audio(self, mfccs: Array) -> Array:
        """Predict [frames, columns] from `mfccs` of any length alone, in overlapping windows."""
        length = motion.WINDOW_FRAMES
        margin, hop = length // 5, length * 3 // 5
        padded = np.pad(self.projections["audio"](mfccs), [(margin, length), (0, 0)], "edge")
        context = np.zeros((length, self.groups.context_columns.stop))
        windows = (padded[start : start + length] for start in range(0, len(mfccs), hop))
        inputs = [motion.build_network_inputs(window, context, None) for window in windows]
        outputs = self.motion_model(np.array(inputs))
        return outputs[:, margin:-margin].reshape(-1, outputs.shape[2])[: len(mfccs)]

    def apply_weights(self, trajectory: Array, ends: Array, weights: ComponentWeights) -> Array:
        """Blend the body and appearance columns with the linear interpolation of `ends`."""
        blended, linear = trajectory.copy(), motion.interpolate_gap(ends, len(trajectory))
        for group, weight in zip(self.groups[:2], (weights.body, weights.appearance), strict=True):
            blended[:, group] = linear[:, group] + weight * (blended[:, group] - linear[:, group])
        return blended

    def decode_joints(self, trajectory: Array) -> Array:
        """Return [frames, body joints, 2], in normalized coordinates."""
        joints = self.projections["body"].reconstruct_values(trajectory[:, self.groups.body])
        return joints.reshape(len(trajectory), -1, 2)

    def retrieve_frames(
        self, trajectory: Array, ends: Array, exclusion_costs: Array
    ) -> tuple[Array, Array]:
        """Return a library frame index for each vector of `trajectory`, and their distances."""
        columns = self.groups.retrieval_columns
        queries = np.vstack([ends[0, columns], trajectory[:, columns], ends[1, columns]])
        costs = self._compute_distances(queries, columns) + exclusion_costs
        jump_cost = _FRAME_JUMP_COST * (float(np.median(costs.min(axis=1))) + 0.2)
        indices = find_min_cost_path(costs, self.segment_ids, jump_cost)[1:-1]
        return indices, self.compute_retrieval_distances(indices, trajectory)

    def compute_retrieval_distances(self, indices: Array, trajectory: Array) -> Array:
        """Return the squared distances [frames] of library frames `indices` from `trajectory`."""
        columns = self.groups.retrieval_columns
        residuals = self.features[indices, columns] - trajectory[:, columns]
        # A constant offset matters less, because retrieved frames are warped onto the body.
        return np.sum((residuals - _OFFSET_DISCOUNT * residuals.mean(axis=0)) ** 2, axis=1)

    def is_closer_than_interpolation(self, trajectory: Array, ends: Array, distance: float) -> bool:
        """Return whether frames at mean `distance` from `trajectory` beat a morph of its `ends`."""
        columns = self.groups.retrieval_columns
        linear = motion.interpolate_gap(ends, len(trajectory))
        residuals = linear[:, columns] - trajectory[:, columns]
        return bool(distance < _MAX_DISTANCE_RATIO * np.sum(residuals**2) / len(trajectory))

    def retrieve_mouths(self, trajectory: Array, pose: Array, exclusion_costs: Array) -> Array:
        """Return a library frame index for the mouth in each vector of `trajectory`.

        Frames whose head is oriented as in `pose` [BODY, 2] are preferred.
        """
        columns = self.groups.mouth
        orientation = _estimate_head_orientations(pose[None])
        orientation_costs = np.sum((self._head_orientations - orientation) ** 2, axis=1)
        # Lips under different lighting would have a different color.
        lighting_costs = self._compute_distances(trajectory[:1], self.groups.appearance)
        weights = np.r_[_LIP_OPENING_WEIGHT, np.ones(columns.stop - columns.start - 1)].astype("f4")
        queries, mouths = trajectory[:, columns] * weights, self.features[:, columns] * weights
        costs = compute_squared_distances(queries, mouths)
        costs += 2 * orientation_costs + 0.1 * lighting_costs + exclusion_costs
        return find_min_cost_path(costs, self.segment_ids, _MOUTH_JUMP_COST)

    def _compute_distances(self, queries: Array, columns: slice) -> Array:
        return compute_squared_distances(queries[:, columns], self.features[:, columns])

    @cached_property
    def _head_orientations(self) -> Array:
        return _estimate_head_orientations(self.poses[..., :2])


def _estimate_head_orientations(poses: Array) -> Array:
    """Return [frames, 2]: the nose's offset from the midpoint of the ears, in ear distances."""
    nose, left, right = (poses[:, BODY.index(name)] for name in ("nose", "left_ear", "right_ear"))
    ear_distances = np.linalg.norm(left - right, axis=1, keepdims=True) + 1e-6
    return (nose - (left + right) / 2) / ear_distances


@dataclass(frozen=True, eq=False)
class Performer:
    """The contents of a `.performer` file."""

    path: Path
    database: MotionDatabase
    weights: ComponentWeights
    library: Video
    """Has one frame for each feature vector in `database`."""
    generator: bytes
    """An ONNX model that maps a feature vector to an RGB image of `database.box`."""

    def is_same_scene(self, frame: Frame) -> bool:
        """Return whether `frame` shows the person and the setup that were learned."""
        thumbnail = compute_thumbnail(frame, self.database.box)
        (score,) = self.database.compute_novelty_scores(thumbnail[None])
        has_same_shape = frame.format.has_same_aspect_ratio(self.library.format)
        return has_same_shape and score <= self.weights.max_novelty_score

    def generate_image(self, vector: Array) -> Array:
        """Generate uint8 RGB [side, side, 3] of `database.box` from a feature vector [columns]."""
        image = self._generator_model(vector[None].astype(np.float32))[0].transpose(1, 2, 0)
        return np.clip(image * 255 + 0.5, 0, 255).astype(np.uint8, order="C")

    def force_generation(self) -> Performer:
        """Return a copy that generates every frame instead of retrieving it, for comparisons."""
        weights = replace(self.weights, use_retrieval=True, generation_threshold=0.0)
        return replace(self, weights=weights)

    @cached_property
    def _generator_model(self) -> OnnxModel:
        return OnnxModel(self.path, self.generator)
