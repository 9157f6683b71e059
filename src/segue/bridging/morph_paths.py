"""Morph paths: the trajectories that a bridge morphs between, and the timing of each morph.

A direct path morphs the outgoing trajectory into the incoming one. An indirect path passes through
retrieved segments, so that each of its morphs covers a shorter distance.
"""

from dataclasses import dataclass, replace

import numpy as np

from segue.bridging.context import BridgeWindow
from segue.bridging.trajectories import FrameTrajectory
from segue.core.arrays import Array


@dataclass(frozen=True)
class MorphPath:
    """A sequence of trajectories over the T times of `window`, both endpoints included."""

    window: BridgeWindow
    trajectories: tuple[FrameTrajectory, ...]
    progress: Array
    """[T]: from 0 to the morph count. 1.25 is a quarter of the way from trajectory 1 to 2."""
    estimated_cost: float = 0

    @property
    def is_direct(self) -> bool:
        return len(self.trajectories) == 2

    @property
    def duration_cost(self) -> float:
        """The penalty for replacing source frames, in the units of either kind of cost."""
        return float(0.15 * np.ptp(self.window.times_s))

    def equalize_progress(self, frame_deltas: Array) -> MorphPath:
        """Return the path with slower progress where measured `frame_deltas` [T - 1] are high."""
        padded = np.pad(frame_deltas, 1, mode="edge")
        smoothed = np.convolve(padded, [0.2, 0.6, 0.2], mode="valid") + 1e-6
        gains = np.clip(np.sqrt(smoothed.mean() / smoothed), 0.5, 1.4)
        progress = np.concatenate([[0], np.cumsum(np.diff(self.progress) * gains)])
        return replace(self, progress=progress * self.progress[-1] / progress[-1])

    def is_similar_to(self, path: MorphPath) -> bool:
        """Return whether `path` has the same structure and nearly the same middle frame."""
        if (self.is_direct, len(self.progress)) != (path.is_direct, len(path.progress)):
            return False
        offsets = self.trajectories[1].positions - path.trajectories[1].positions
        return bool(abs(offsets[len(offsets) // 2]) < 3)


def compute_ease(times_s: Array, start_s: float, end_s: float, smoothness: float = 0.3) -> Array:
    """Return a ramp from 0 at `start_s` to 1 at `end_s`.

    A `smoothness` of 0 is linear, which minimizes the largest increment, and 1 is smoothstep.
    """
    linear = np.clip((times_s - start_s) / (end_s - start_s), 0, 1)
    return linear + smoothness * (linear * linear * (3 - 2 * linear) - linear)
