"""Bridge candidates, their quality scores, and the strategies that propose them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from segue.bridging.context import MAX_SEARCH_RADIUS_FRAMES, BridgeContext
from segue.bridging.morph_paths import MorphPath
from segue.core.arrays import Array
from segue.synthesis.morph.spec import MorphSpec
from segue.timeline.frames import FrameId

MIN_PATCH_GAIN = 0.1
"""A patch is kept only if it lowers the cost of its region by more than this."""
MIN_PATCH_SIDE = 0.06
"""The smallest width and height of a patch, as a fraction of the frame's."""


@dataclass(frozen=True)
class QualityScores:
    """Measures of synthesized frames as ratios to the source video's, so 1 is indistinguishable."""

    ghosting: float
    """How unlike every source frame the worst synthesized frames are."""
    frame_deltas: Array
    """[T - 1]: the change from each frame to the next, both endpoints included."""
    motion_ratio: float
    """The median change. It is low if the bridge freezes."""

    @property
    def max_frame_delta(self) -> float:
        return float(self.frame_deltas.max())

    @property
    def cost(self) -> float:
        """The value by which candidates are ranked, lowest first. It is at least 0.9."""
        jump_cost = 1.5 * np.log(max(self.max_frame_delta, 1))
        return max(self.ghosting, 0.9) + jump_cost + 2 * max(0.8 - self.motion_ratio, 0)

    @property
    def confidence(self) -> float:
        """From 0 to 1, falling with `ghosting`."""
        return float(1 / (1 + (self.ghosting / 1.35) ** 4))

    @property
    def is_good(self) -> bool:
        """Whether a further search is not worth its time."""
        return self.ghosting < 1.25 and self.max_frame_delta < 1.15 and self.motion_ratio > 0.7

    @property
    def is_poor(self) -> bool:
        return self.ghosting > 1.3 or self.max_frame_delta > 1.5 or self.motion_ratio < 0.55

    def is_better_than(self, baseline: QualityScores, margin: float = 0) -> bool:
        """Return whether the cost is below that of `baseline` by more than `margin`."""
        return self.cost < baseline.cost - margin

    def apply_region_change(self, before: QualityScores, after: QualityScores) -> QualityScores:
        """Estimate these scores once one region's have changed from `before` to `after`."""
        ghosting = self.ghosting * (after.ghosting / before.ghosting) ** 0.7
        deltas = self.frame_deltas * (after.max_frame_delta / before.max_frame_delta) ** 0.5
        return QualityScores(ghosting, deltas, max(self.motion_ratio, min(after.motion_ratio, 1)))


UNSCORED = QualityScores(np.inf, np.full(1, np.inf), 0)
"""The scores of a candidate that was not previewed. It ranks last, and has confidence 0."""


@dataclass(frozen=True)
class BridgeCandidate:
    """A proposed bridge: the specification of each of its frames, and its scores."""

    path: MorphPath
    specs: Sequence[MorphSpec]
    scores: QualityScores = UNSCORED
    pose_path: Sequence[Array] = ()
    """For each person, [frames, joints, 3]: x and y in output pixels, and confidence."""
    poses: Mapping[FrameId, Array] = field(default_factory=dict)
    """Normalized [people, joints, 3] in the source frames of `specs`."""
    library_source: int | None = None
    """The index of the performer's library among the plan's videos, if `specs` use it."""
    retrieval_confidence: float = 0
    """From 0 to 1: how closely frames from that library follow the predicted motion."""


@dataclass(frozen=True)
class Strategy:
    """One way to bridge an edit point."""

    propose_candidates: Callable[[BridgeContext], Iterable[BridgeCandidate]]
    """Yields candidates lazily, the most promising first, or none if it does not apply."""
    refinements: Sequence[Callable[[BridgeContext, BridgeCandidate], BridgeCandidate]] = ()
    """Applied in order to the best candidate. Each returns an improved variant, or its input."""
    max_radius: int = MAX_SEARCH_RADIUS_FRAMES
    """The most frames that it needs beyond each side of the bridge."""
