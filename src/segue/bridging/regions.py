"""Region patches: a person or a pair of hands may follow a separate morph path.

Whole frames seldom repeat, but each player of a duo often does, and so do a speaker's hands.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from segue.body.skeleton import SIDES, get_body_indices
from segue.bridging.candidates import MIN_PATCH_GAIN, MIN_PATCH_SIDE, BridgeCandidate, QualityScores
from segue.bridging.context import BridgeContext, BridgeWindow
from segue.bridging.frame_pool import FramePool
from segue.bridging.path_search import find_cut_paths
from segue.bridging.poses import compute_bounds, is_visible
from segue.bridging.scoring import CandidateScorer, render_base_frames
from segue.core.arrays import Array
from segue.core.parallel import map_in_order
from segue.imaging.regions import Box, measure_border_residual, overlay_region
from segue.media.frame import Frame
from segue.synthesis.body_parts import estimate_body_size
from segue.synthesis.morph.spec import Patch

_MAX_REGIONS = 4
_MAX_PATHS_PER_REGION = 4
_MAX_BORDER_RESIDUAL_LEVELS = 40


def add_region_patches(context: BridgeContext, candidate: BridgeCandidate) -> BridgeCandidate:
    """At a cut, patch each region of a poor candidate for which another path scores better."""
    boxes = [] if context.gap or not candidate.scores.is_poor else _find_regions(context)
    base_frames = render_base_frames(context, candidate) if boxes else []
    window, specs, scores = candidate.path.window, candidate.specs, candidate.scores
    for box in boxes[:_MAX_REGIONS]:
        pool = FramePool.from_frames(context.frames, box, context.pool.shot_ids)
        scorer = CandidateScorer(context, pool)
        crops = scorer.crop_frames(base_frames)
        before = scorer.score_frames(crops, window)
        if before.is_good or not (result := _find_patches(scorer, window, crops)):
            continue
        patches, after = result
        if after.is_better_than(before, MIN_PATCH_GAIN):
            scores = scores.apply_region_change(before, after)
            specs = [replace(s, patches=(*s.patches, patches[i])) for i, s in enumerate(specs)]
    return replace(candidate, specs=specs, scores=scores)


def _find_patches(
    scorer: CandidateScorer, window: BridgeWindow, crops: list[Frame]
) -> tuple[list[Patch], QualityScores] | None:
    """Return the patches of the first path whose borders match `crops`, and their scores."""
    box, builder, middle = scorer.pool.box, scorer.builder, len(crops) // 2

    def is_seamless(base: Frame, overlay: Frame) -> bool:
        return measure_border_residual(base, box, overlay) < _MAX_BORDER_RESIDUAL_LEVELS

    for path in find_cut_paths(scorer.pool, [window], scorer.motion)[:_MAX_PATHS_PER_REGION]:
        specs = builder.build_specs(path)
        if is_seamless(crops[middle], builder.render_preview(specs[middle])):
            pairs = list(zip(crops, map_in_order(builder.render_preview, specs), strict=True))
            if all(is_seamless(*pair) for pair in pairs):
                previews = [overlay_region(base, box, overlay) for base, overlay in pairs]
                return [Patch(box, spec) for spec in specs], scorer.score_frames(previews, window)
    return None


def _find_regions(context: BridgeContext) -> list[Box]:
    """Return a vertical strip for each of several people, or a box for each arm that moves."""
    (outgoing, incoming), size = context.side_poses, context.poses.frame_size
    tracks = np.concatenate([outgoing[-6:], incoming[:6]]).swapaxes(0, 1)
    people = [poses for poses in tracks if is_visible(poses[[0, -1]]).any(axis=1).all()]
    if len(people) > 1:
        bounds = sorted((compute_bounds(poses, 0) for poses in people), key=lambda b: b[0] + b[2])
        edges = [0, *((left[2] + right[0]) / 2 for left, right in pairwise(bounds)), size[0]]
        boxes_px = [np.array([left, 0, right, size[1]]) for left, right in pairwise(edges)]
    else:
        boxes_px = [box for poses in people for box in _find_arm_boxes(poses)]
    boxes = [np.clip(box / np.tile(size, 2), 0, 1) for box in boxes_px]
    return [tuple(box.tolist()) for box in boxes if np.all(box[2:] - box[:2] > MIN_PATCH_SIDE)]


def _find_arm_boxes(poses: Array) -> list[Array]:
    """Return a box in pixels for each arm whose wrist moves. Overlapping boxes are merged."""
    size_px, boxes = estimate_body_size(poses[0]), []
    for side in SIDES:
        arm = poses[:, get_body_indices(f"{side}_elbow", f"{side}_wrist", f"{side}_index")]
        if is_visible(arm[:, 1]).any() and np.ptp(arm[:, 1, :2], axis=0).max() > 0.2 * size_px:
            boxes.append(compute_bounds(arm, 0.5 * size_px))
    if len(boxes) == 2 and np.all(np.minimum(*boxes)[2:] > np.maximum(*boxes)[:2]):
        return [np.concatenate([np.minimum(*boxes)[:2], np.maximum(*boxes)[2:]])]
    return boxes
