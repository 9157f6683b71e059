"""The default strategy: morph along the best path through the frames near the edit point."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from segue.bridging.candidates import BridgeCandidate, Strategy
from segue.bridging.context import BridgeContext
from segue.bridging.lip_sync import add_source_mouths
from segue.bridging.path_search import find_cut_paths, find_gap_path
from segue.bridging.regions import add_region_patches
from segue.bridging.scoring import CandidateScorer
from segue.synthesis.body_parts import interpolate_poses

_MAX_CANDIDATES = 3
_MAX_EQUALIZATION_PASSES, _MIN_EQUALIZED_DELTA = 2, 1.15
# The scores penalize a limb in a new position as novel, but viewers prefer it to one that fades.
_RIGID_PART_TOLERANCE = 0.25


def propose_morphs(context: BridgeContext) -> Iterator[BridgeCandidate]:
    """Yield a scored candidate for each of the paths with the lowest estimated costs."""
    scorer = CandidateScorer(context)
    if context.gap:
        paths = [find_gap_path(context.pool, context.windows[0], scorer.motion)]
    else:
        paths = find_cut_paths(context.pool, context.windows, scorer.motion)
    for path in paths[:_MAX_CANDIDATES]:
        yield scorer.score_candidate(BridgeCandidate(path, scorer.builder.build_specs(path)))


def equalize_speed(context: BridgeContext, candidate: BridgeCandidate) -> BridgeCandidate:
    """At a cut, slow the morph where it jumps and speed it up elsewhere, while that helps."""
    scorer = CandidateScorer(context)
    for _ in range(_MAX_EQUALIZATION_PASSES):
        if context.gap or candidate.scores.max_frame_delta < _MIN_EQUALIZED_DELTA:
            break
        path = candidate.path.equalize_progress(candidate.scores.frame_deltas)
        variant = scorer.score_candidate(BridgeCandidate(path, scorer.builder.build_specs(path)))
        if not variant.scores.is_better_than(candidate.scores):
            break
        candidate = variant
    return candidate


def warp_untracked_parts(context: BridgeContext, candidate: BridgeCandidate) -> BridgeCandidate:
    """Warp rigidly, by pose, the limbs that optical flow loses, unless that scores much worse."""
    if not context.poses.has_people:
        return candidate
    hard_cut_ids = context.list_hard_cut_frames(candidate.path.window.output_range)
    context.poses.track_frames(*(spec.frame_ids for spec in candidate.specs), hard_cut_ids)
    scorer = CandidateScorer(context)
    specs = replace(scorer.builder, poses=context.poses.normalized).build_specs(candidate.path)
    if not any(spec.rigid_parts for spec in specs):
        return candidate
    variant = scorer.score_candidate(replace(candidate, specs=specs))
    is_accepted = variant.scores.is_better_than(candidate.scores, -_RIGID_PART_TOLERANCE)
    return variant if is_accepted else candidate


def add_pose_path(context: BridgeContext, candidate: BridgeCandidate) -> BridgeCandidate:
    """Record the poses in the candidate's source frames, and those that it will show."""
    if not context.poses.has_people:
        return candidate
    context.poses.track_frames(*(spec.frame_ids for spec in candidate.specs))
    poses = context.poses.normalized
    interpolated = [
        interpolate_poses(poses[spec.first.frame_id], poses[spec.second.frame_id], spec.weight)
        for spec in candidate.specs
    ]
    pose_path = np.stack(interpolated, axis=1) * [*context.edit.videos[0].format.size, 1]
    return replace(candidate, pose_path=list(pose_path), poses=poses)


MORPH_STRATEGY = Strategy(
    propose_morphs,
    (equalize_speed, warp_untracked_parts, add_region_patches, add_source_mouths, add_pose_path),
)
