"""The amount of motion near an edit point, and the estimated cost of a morph relative to it.

The estimates use only the pool's descriptors, so thousands of paths are compared without
synthesizing a frame.
"""

from dataclasses import dataclass

import numpy as np

from segue.bridging.frame_pool import FramePool
from segue.bridging.trajectories import FrameTrajectory
from segue.core.arrays import Array

_RADIUS_FRAMES = 20
_MIN_HIGH_DELTA = 1e-3
_GHOSTING_WEIGHT, _JUMP_WEIGHT, _FREEZE_WEIGHT = 0.3, 2.0, 3.0


@dataclass(frozen=True)
class MotionStatistics:
    """Squared descriptor distances between consecutive output frames near an edit point."""

    high_delta: float
    """The 88th percentile: a delta that is large for this video, but natural."""
    median_delta: float

    @classmethod
    def from_pool(
        cls, pool: FramePool, hard_cut_indices: Array, edges: tuple[int, int]
    ) -> MotionStatistics:
        """Measure near the pool indices `edges`, at the stride with which a hard cut plays."""
        strides = np.diff(hard_cut_indices)
        stride = max(1, round(float(np.median(strides)))) if len(strides) > 1 else 1
        starts = pool.find_lagged_indices(stride)
        deltas = pool.compute_distances(starts, starts + stride)
        nearby = deltas[np.abs(starts[:, None] - edges).min(axis=1) < _RADIUS_FRAMES * stride]
        played = deltas[np.isin(starts, hard_cut_indices)]
        high_delta = float(np.percentile(nearby, 88)) if len(nearby) else 0
        return cls(high_delta + _MIN_HIGH_DELTA, float(np.median(played)) if len(played) else 0)

    def estimate_morph_costs(
        self, pool: FramePool, sources: FrameTrajectory, targets: FrameTrajectory, weights: Array
    ) -> Array:
        """Return the costs [M, N] of morphing each of `sources` [M, T] into `targets` [N, T].

        `weights` [T] rise from 0 to 1. The cost is a weighted sum of ghosting, jumps and freezing.
        """
        source_indices, target_indices = sources.indices[:, None], targets.indices[None]
        distances = pool.compute_distances(source_indices, target_indices)
        overlap = weights * (1 - weights)
        ghosting = distances @ (overlap / overlap.sum()) / self.high_delta
        # A frame delta is the morph's own plus each trajectory's motion, which may add or cancel.
        warp_rate, fade_rate = np.diff(weights), np.diff(np.clip(2 * weights - 0.5, 0, 1))
        deltas = (1.5 * warp_rate**2 + 0.5 * fade_rate**2) * distances[..., 1:]
        target_weight = (weights[1:] + weights[:-1]) / 2
        for positions, indices, weight in (
            (sources.positions[:, None], source_indices, 1 - target_weight),
            (targets.positions[None], target_indices, target_weight),
        ):
            speed = np.diff(positions)
            starts = np.floor(positions[..., 1:] - speed / 2)
            starts = np.clip(starts, 0, len(pool.frame_deltas) - 1).astype(int)
            skips = pool.compute_distances(indices[..., 1:], indices[..., :-1])
            is_skip = np.abs(np.diff(indices)) > 1
            playback = np.where(is_skip, skips, speed**2 * pool.frame_deltas[starts])
            alignment = _project_motion(pool, starts, target_indices)
            alignment = alignment - _project_motion(pool, starts, source_indices)
            deltas = deltas + weight * (playback + speed * warp_rate * alignment)
        jump = np.linalg.norm(np.maximum(deltas / self.high_delta - 0.6, 0), axis=-1)
        freeze = np.clip(0.8 - deltas.mean(axis=-1) / (self.median_delta + 1e-6), 0, 1) ** 2
        return _GHOSTING_WEIGHT * ghosting + _JUMP_WEIGHT * jump + _FREEZE_WEIGHT * freeze


def _project_motion(pool: FramePool, starts: Array, indices: Array) -> Array:
    """Return the inner product of the motion at `starts` with each adjacent pair of `indices`."""
    gram, pair = pool.gram_matrix, (indices[..., 1:], indices[..., :-1])
    return np.add(*(gram[starts + 1, index] - gram[starts, index] for index in pair))
