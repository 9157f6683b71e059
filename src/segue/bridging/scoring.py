"""The scorer: previews candidates at low resolution, measures them and ranks them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from segue.bridging.candidates import BridgeCandidate, QualityScores
from segue.bridging.context import BridgeContext, BridgeWindow
from segue.bridging.descriptors import compare_descriptors, compute_descriptor, compute_novelty
from segue.bridging.frame_pool import CROP_SIDE_PX, FrameMap, FramePool
from segue.bridging.morph_specs import MorphSpecBuilder
from segue.bridging.motion_statistics import MotionStatistics
from segue.core.parallel import map_in_order
from segue.imaging.regions import crop_frame
from segue.media.frame import Frame
from segue.synthesis.synthesizer import synthesize_frame

_WORST_FRAME_COUNT = 5


class CandidateScorer:
    """Scores one region of a bridge against the source frames that a hard cut would play."""

    def __init__(
        self, context: BridgeContext, pool: FramePool | None = None, frames: FrameMap | None = None
    ) -> None:
        """Score within the box of `pool`, whose uncropped `frames` default to the context's too."""
        self._hard_cut_indices, self.pool = context.hard_cut_indices, pool or context.pool
        self.motion = MotionStatistics.from_pool(self.pool, self._hard_cut_indices, context.edges)
        self.builder = MorphSpecBuilder(frames or context.frames, self.pool, self.motion)

    def score_candidate(self, candidate: BridgeCandidate) -> BridgeCandidate:
        """Return `candidate` with the scores of its synthesized previews."""
        previews = list(map_in_order(self.builder.render_preview, candidate.specs))
        return replace(candidate, scores=self.score_frames(previews, candidate.path.window))

    def crop_frames(self, frames: Sequence[Frame]) -> list[Frame]:
        """Return whole `frames` as previews: cropped to the pool's box, and downscaled."""
        return [crop_frame(frame, self.pool.box, CROP_SIDE_PX) for frame in frames]

    def score_frames(self, previews: Sequence[Frame], window: BridgeWindow) -> QualityScores:
        """Return the scores of `previews`: the frames of `window`, cropped to the pool's box."""
        source, (first, last) = self.pool.descriptors, window.endpoints
        bridge = np.array([source[first], *map(compute_descriptor, previews), source[last]])
        deltas = compare_descriptors(bridge[1:], bridge[:-1])
        indices = np.setdiff1d(np.arange(0, len(source), 3), self._hard_cut_indices)
        references = source[indices if len(indices) else [first, last]]
        bridge_novelty, source_novelty = (
            np.sort(compute_novelty(frames, references))[-_WORST_FRAME_COUNT:].mean() + 0.01
            for frames in (bridge, source[self._hard_cut_indices])
        )
        ghosting = float(bridge_novelty / source_novelty)
        motion_ratio = float((np.median(deltas) + 1e-4) / (self.motion.median_delta + 1e-4))
        return QualityScores(ghosting, deltas / self.motion.high_delta, motion_ratio)


def select_best_candidate(candidates: Iterable[BridgeCandidate]) -> BridgeCandidate | None:
    """Return the cheapest of `candidates`, or None. Iteration stops at the first good one."""
    evaluated = []
    for candidate in candidates:
        evaluated.append(candidate)
        if candidate.scores.is_good:
            break
    return min(evaluated, key=lambda c: c.scores.cost + c.path.duration_cost, default=None)


def render_base_frames(context: BridgeContext, candidate: BridgeCandidate) -> list[Frame]:
    """Synthesize the candidate's whole frames at working size, as a base for scoring patches."""
    specs = (replace(spec, mouths=()) for spec in candidate.specs)
    return list(map_in_order(lambda spec: synthesize_frame(spec, context.frames), specs))
