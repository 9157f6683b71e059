"""Frame trajectories: source frames played at some speed, as fractional pool indices over time."""

from dataclasses import dataclass

import numpy as np

from segue.bridging.frame_pool import FramePool
from segue.core.arrays import Array
from segue.timeline.frames import SubframePosition

_EXTRAPOLATION_LIMITS_S = (0.02, 0.13)
_PERSISTENCE_LAG_S = 0.067
_SPEED_TIME_CONSTANT_S = 0.07
_SNAP_TOLERANCE_FRAMES = 0.1


@dataclass(frozen=True)
class FrameTrajectory:
    """One trajectory, or a batch of them, through one shot. Indexing it indexes `positions`."""

    shot_range: range
    positions: Array
    """[..., T]: fractional pool indices. Outside `shot_range`, its end frame is extrapolated."""

    @property
    def indices(self) -> Array:
        """[..., T]: the nearest pool index within the shot."""
        shot = self.shot_range
        return np.clip(np.rint(self.positions), shot.start, shot.stop - 1).astype(int)

    def __getitem__(self, index: int | slice | tuple[int | slice, slice]) -> FrameTrajectory:
        return FrameTrajectory(self.shot_range, self.positions[index])

    def get_position(self, pool: FramePool, time_index: int) -> SubframePosition:
        """Return the source position of a single trajectory at `time_index`."""
        index = int(self.indices[time_index])
        offset, id = float(self.positions[time_index] - index), pool.frame_ids[index]
        if abs(offset) < _SNAP_TOLERANCE_FRAMES:
            return SubframePosition(id)
        direction = 1 if offset > 0 else -1
        if index + direction in self.shot_range:
            return SubframePosition(id, id.frame_index + direction, abs(offset))
        return SubframePosition(id, id.frame_index - direction, -abs(offset))


def build_trajectory(pool: FramePool, shot_range: range, times_s: Array) -> FrameTrajectory:
    """Return the trajectory through source `times_s` [..., T]. Beyond the shot, motion decays."""
    frame_times_s = pool.times_s[shot_range.start : shot_range.stop]
    positions = np.interp(times_s, frame_times_s, np.arange(shot_range.start, shot_range.stop))
    if len(shot_range) > 1:
        excess_s = times_s - np.clip(times_s, frame_times_s[0], frame_times_s[-1])
        periods_s = np.diff(frame_times_s)
        # Two frames a few milliseconds apart do not measure speed, so the median is a lower bound.
        period_s = np.where(excess_s < 0, periods_s[0], periods_s[-1]).clip(np.median(periods_s))
        positions += _integrate_decay(excess_s, _estimate_motion_persistence(pool)) / period_s
    return FrameTrajectory(shot_range, positions)


def sweep_speeds(pool: FramePool, index: int, offsets_s: Array, speeds: Array) -> FrameTrajectory:
    """Return [speeds, T] trajectories at `offsets_s` [T] from the frame at pool `index`.

    Each passes that frame at normal speed, and approaches its entry of `speeds` away from it.
    """
    eased_s = offsets_s - _integrate_decay(offsets_s, _SPEED_TIME_CONSTANT_S)
    times_s = pool.times_s[index] + offsets_s - (1 - speeds[:, None]) * eased_s
    return build_trajectory(pool, pool.get_shot_range(index), times_s)


def _estimate_motion_persistence(pool: FramePool) -> float:
    """Return how long to extrapolate motion, in seconds. Steady motion grows with the lag."""
    lag = max(1, round(_PERSISTENCE_LAG_S / np.median(np.abs(np.diff(pool.times_s)))))
    indices = pool.find_lagged_indices(2 * lag)
    near, far = (pool.compute_distances(indices, indices + n * lag).sum() for n in (1, 2))
    return float(np.interp(far / (near + 1e-6), (1.4, 2.0), _EXTRAPOLATION_LIMITS_S))


def _integrate_decay(elapsed_s: Array, time_constant_s: float) -> Array:
    """Return the signed distance covered at a speed that starts at 1 and decays exponentially."""
    return np.sign(elapsed_s) * time_constant_s * -np.expm1(-np.abs(elapsed_s) / time_constant_s)
