"""Audio-guided strategies: a learned performer's forearms and mouth, retrieved for the audio."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from segue.body.skeleton import get_body_indices
from segue.bridging.candidates import MIN_PATCH_GAIN, MIN_PATCH_SIDE, BridgeCandidate, Strategy
from segue.bridging.context import BridgeContext, BridgeWindow
from segue.bridging.edit_points import EditPoint
from segue.bridging.morph_strategy import MORPH_STRATEGY, add_pose_path
from segue.bridging.path_search import find_gap_path
from segue.bridging.poses import SIMILARITY_FRAMES
from segue.bridging.prediction import MotionPrediction, predict_motion
from segue.bridging.retrieval import retrieve_segments
from segue.bridging.scoring import CandidateScorer, render_base_frames
from segue.core.arrays import Array
from segue.core.parallel import map_in_order
from segue.imaging.regions import Box
from segue.media.audio import AudioStream
from segue.media.frame import Size
from segue.performer.model import Performer
from segue.synthesis.body_parts import estimate_body_size
from segue.synthesis.morph.spec import MouthOverlay, Patch
from segue.synthesis.morph.synthesizer import overlay_patch
from segue.timeline.edit import Edit
from segue.timeline.frames import FrameId

# Discs that cover a forearm and whatever its hand holds: their distances from the elbow in forearm
# lengths, and their radii in body sizes.
_DISC_POSITIONS, _DISC_RADII = (0.0, 0.5, 1.0, 1.3), (0.25, 0.35, 0.6, 0.85)
_END_MOUTH_OPACITY = 0.75


class GuidedPlanner:
    """The strategies for one edit and performer. `videos` are the edit's, and then the library."""

    def __init__(self, edit: Edit, performer: Performer, mix: AudioStream | None) -> None:
        self._performer, self._mix, self._library_source = performer, mix, len(edit.videos)
        self.videos = [*edit.videos, performer.library.conform_to_format(edit.videos[0].format)]

    def choose_strategies(self, point: EditPoint) -> list[Strategy]:
        """Return the strategies for `point`, in order. They use only validated components."""
        weights, refinements = self._performer.weights, [*MORPH_STRATEGY.refinements]
        if point.gap and weights.mouth:
            refinements.append(self._refine_mouth)
        if not point.gap and weights.use_retrieval:
            refinements.append(self._refine_forearms)
        morph = replace(MORPH_STRATEGY, refinements=refinements)
        # Retrieval from the library needs few of the frames around the gap.
        retrieval = Strategy(self._propose_retrieval, max_radius=SIMILARITY_FRAMES)
        return [retrieval, morph] if point.gap and weights.use_retrieval else [morph]

    def has_performer_in_view(self, context: BridgeContext) -> bool:
        """Return whether both sides show the person and the setup that were learned."""
        frames = (context.frames[context.pool.frame_ids[index]] for index in context.edges)
        return all(map(self._performer.is_same_scene, frames))

    def predict_motion(
        self, context: BridgeContext, window: BridgeWindow
    ) -> MotionPrediction | None:
        """Predict the performer's motion in `window`, or return None if that is not possible."""
        if not self.has_performer_in_view(context):
            return None
        return predict_motion(self._performer, self._mix, context, window)

    def _propose_retrieval(self, context: BridgeContext) -> Iterator[BridgeCandidate]:
        """Yield a gap's morph under the performer's forearms, if the library has any that fit."""
        if prediction := self.predict_motion(context, context.windows[0]):
            scorer = CandidateScorer(context)
            path = find_gap_path(context.pool, context.windows[0], scorer.motion)
            base = add_pose_path(context, BridgeCandidate(path, scorer.builder.build_specs(path)))
            if candidate := self._add_forearms(context, base, prediction):
                yield self._add_mouth(candidate, prediction)

    def _refine_forearms(
        self, context: BridgeContext, candidate: BridgeCandidate
    ) -> BridgeCandidate:
        if candidate.specs[0].patches or candidate.scores.is_good:
            return candidate
        prediction = self.predict_motion(context, candidate.path.window)
        return (prediction and self._add_forearms(context, candidate, prediction)) or candidate

    def _refine_mouth(self, context: BridgeContext, candidate: BridgeCandidate) -> BridgeCandidate:
        prediction = self.predict_motion(context, candidate.path.window)
        return self._add_mouth(candidate, prediction) if prediction else candidate

    def _add_forearms(
        self, context: BridgeContext, candidate: BridgeCandidate, prediction: MotionPrediction
    ) -> BridgeCandidate | None:
        """Return `candidate` under retrieved forearms, or None if they would not improve it.

        At a cut, whose source frames already match the audio, they must also score better.
        """
        size = self.videos[0].format.size
        retrieved = retrieve_segments(self._performer, self.videos, context, prediction)
        if retrieved is None:
            return None
        pose_path, indices = list(candidate.pose_path), prediction.nearest_indices
        predicted_poses, library_poses = prediction.poses[indices], self._performer.database.poses
        retrieved_poses = [
            pose if id in retrieved.generated else library_poses[id.frame_index]
            for pose, id in zip(predicted_poses, map(retrieved.get_frame_id, indices), strict=True)
        ]
        base_poses = pose_path[prediction.person_index] / [*size, 1]
        poses = np.stack([base_poses, predicted_poses, retrieved_poses], axis=1)
        if not (region := _locate_forearms(poses, size)):
            return None
        box, discs = region
        pool = retrieved.build_pool(context, box)
        scorer = CandidateScorer(context, pool, context.frames | retrieved.frames)
        specs = scorer.builder.build_specs(retrieved.build_path(pool, prediction))
        patches = [Patch(box, s, d, retrieved.generated) for s, d in zip(specs, discs, strict=True)]
        if not context.gap and not _is_improvement(context, candidate, patches, scorer):
            return None
        pose_path[prediction.person_index] = predicted_poses * [*size, 1]
        return replace(
            candidate,
            specs=[replace(s, patches=(p,)) for s, p in zip(candidate.specs, patches, strict=True)],
            pose_path=pose_path,
            library_source=self._library_source,
            retrieval_confidence=1 / (1 + retrieved.residual),
        )

    def _add_mouth(
        self, candidate: BridgeCandidate, prediction: MotionPrediction
    ) -> BridgeCandidate:
        """Return `candidate` with the mouth from library frames that have similar audio."""
        database, poses = self._performer.database, dict(candidate.poses)
        endpoint_mouths = prediction.endpoint_features[:, database.groups.mouth]
        if not self._performer.weights.mouth or np.isnan(endpoint_mouths).any():
            return candidate
        head = prediction.poses.mean(axis=0)[:, :2]
        matches = database.retrieve_mouths(prediction.features, head, prediction.exclusion_costs)
        count, specs = len(candidate.specs), []
        knots = [0, 1, count - 2, count - 1], [_END_MOUTH_OPACITY, 1, 1, _END_MOUTH_OPACITY]
        for index, match in enumerate(matches[prediction.nearest_indices].tolist()):
            id = FrameId(self._library_source, match)
            mouth = MouthOverlay(prediction.person_index, id, float(np.interp(index, *knots)))
            specs.append(replace(candidate.specs[index], mouths=(mouth,)))
            poses[id] = np.stack([database.poses[match]] * (prediction.person_index + 1))
        return replace(candidate, specs=specs, poses=poses, library_source=self._library_source)


def _locate_forearms(poses: Array, size: Size) -> tuple[Box, Array] | None:
    """Return a box around the forearms of normalized `poses` [frames, variants, joints, 3].

    With it come the covering discs [frames, discs, 4] (x, y and both radii), normalized to the box.
    Returns None if the box is too small for a patch.
    """
    elbows, wrists = (poses[:, :, get_body_indices(joint), :2] for joint in ("elbow", "wrist"))
    centers = np.stack([elbows + t * (wrists - elbows) for t in _DISC_POSITIONS], axis=3)
    radii = np.outer(_DISC_RADII, estimate_body_size(poses[0, 0] * [*size, 1]) / np.array(size))
    discs = np.concatenate([centers, np.broadcast_to(radii, centers.shape)], axis=4)
    discs = discs.reshape(len(poses), -1, 4)
    low, high = (discs[..., :2] + sign * 1.15 * discs[..., 2:] for sign in (-1, 1))
    corners = np.clip([*low.min(axis=(0, 1)), *high.max(axis=(0, 1))], 0, 1)
    left, top, right, bottom = corners.tolist()
    extent = [right - left, bottom - top]
    if min(extent) < MIN_PATCH_SIDE:
        return None
    return (left, top, right, bottom), (discs - [left, top, 0, 0]) / np.tile(extent, 2)


def _is_improvement(
    context: BridgeContext, base: BridgeCandidate, patches: list[Patch], scorer: CandidateScorer
) -> bool:
    """Return whether `patches`, one for each frame, lower the cost of their region enough."""
    crops = scorer.crop_frames(render_base_frames(context, base))
    overlays = map_in_order(scorer.builder.render_preview, [patch.spec for patch in patches])
    patched = list(map(overlay_patch, crops, overlays, patches, strict=True))
    before, after = (scorer.score_frames(frames, base.path.window) for frames in (crops, patched))
    return after.is_better_than(before, MIN_PATCH_GAIN)
