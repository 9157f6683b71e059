"""The search of a frame pool for morph paths, by estimated cost and without synthesis."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from segue.bridging.context import BridgeWindow
from segue.bridging.frame_pool import FramePool
from segue.bridging.morph_paths import MorphPath, compute_ease
from segue.bridging.motion_statistics import MotionStatistics
from segue.bridging.trajectories import FrameTrajectory, build_trajectory, sweep_speeds
from segue.core.arrays import Array

_ENDPOINT_SPEEDS = np.array([1.0, 0.5, 1.5, 2.2, 0.0, -1.0])
_SEGMENT_SPEEDS = (1.0, -1.0, 0.6, -0.6, 1.5, -1.5, 2.5, -2.5)
_SEGMENT_TIME_FRACTIONS = (0.33, 0.5, 0.67)
# Frames at their original time are in sync with the audio, so any other timing has a cost.
_SEGMENT_COST, _SPEED_COST = 0.1, 0.1
_ENDPOINT_COSTS = _SPEED_COST * np.abs(_ENDPOINT_SPEEDS - 1)[:, None]
_MIN_INDIRECT_TIME_COUNT = 7
_GAP_RAMP_S = 0.15
# A frame a little beyond each endpoint distinguishes a stroke from the same stroke in reverse.
_GAP_CONTEXT_OFFSETS_S = np.array([-0.067, 0, 0, 0.067])


def find_cut_paths(
    pool: FramePool, windows: Sequence[BridgeWindow], motion: MotionStatistics
) -> list[MorphPath]:
    """Return paths across a cut, in the order to try them and without near duplicates."""
    paths = [path for window in windows for path in _iter_cut_paths(pool, window, motion)]
    paths.sort(key=lambda path: path.estimated_cost + path.duration_cost)
    # Descriptors underestimate a large displacement, for which one slow morph beats two fast ones.
    paths.insert(1, max((p for p in paths if p.is_direct), key=lambda p: len(p.progress)))
    distinct: list[MorphPath] = []
    for path in paths:
        if not any(map(path.is_similar_to, distinct)):
            distinct.append(path)
    return distinct


def _iter_cut_paths(
    pool: FramePool, window: BridgeWindow, motion: MotionStatistics
) -> Iterator[MorphPath]:
    """Yield the cheapest direct path, and the cheapest for each time and speed of a segment."""
    times_s, estimate = window.times_s, partial(motion.estimate_morph_costs, pool)
    outgoing, incoming = build_endpoint_trajectories(pool, window, _ENDPOINT_SPEEDS)
    progress = compute_ease(times_s, times_s[0], times_s[-1])
    costs = 2 * estimate(outgoing, incoming, progress) + _ENDPOINT_COSTS + _ENDPOINT_COSTS.T
    row, column = divmod(int(costs.argmin()), len(costs))
    yield MorphPath(window, (outgoing[row], incoming[column]), progress, costs[row, column])

    def find_indirect_path(segments: FrameTrajectory, pivot: int, speed: float) -> MorphPath:
        """Return the cheapest path that shows one of `segments` unblended at time index `pivot`."""
        early, late = slice(pivot + 1), slice(pivot, None)
        ramp_in = compute_ease(times_s, times_s[0], times_s[pivot])
        ramp_out = compute_ease(times_s, times_s[pivot], times_s[-1])
        entries = estimate(outgoing[:, early], segments[:, early], ramp_in[early]) + _ENDPOINT_COSTS
        exits = estimate(segments[:, late], incoming[:, late], ramp_out[late]).T + _ENDPOINT_COSTS
        speed_cost = _SPEED_COST * abs(abs(speed) - 1)
        costs = entries.min(axis=0) + exits.min(axis=0) + _SEGMENT_COST + speed_cost
        best = int(costs.argmin())
        first, last = int(entries[:, best].argmin()), int(exits[:, best].argmin())
        trajectories = outgoing[first], segments[best], incoming[last]
        return MorphPath(window, trajectories, ramp_in + ramp_out, costs[best])

    if len(times_s) >= _MIN_INDIRECT_TIME_COUNT:
        for pivot in {round((len(times_s) - 1) * fraction) for fraction in _SEGMENT_TIME_FRACTIONS}:
            for speed in _SEGMENT_SPEEDS:
                shots = _build_segments(pool, speed * (times_s - times_s[pivot]))
                paths = (find_indirect_path(segments, pivot, speed) for segments in shots)
                yield min(paths, key=lambda path: path.estimated_cost)


def find_gap_path(pool: FramePool, window: BridgeWindow, motion: MotionStatistics) -> MorphPath:
    """Return the direct path across a gap, unless a segment matches both of its endpoints.

    The match must be about as close as consecutive frames are: in practice, a repeated movement.
    """
    times_s = window.times_s
    outgoing, incoming = (t[0] for t in build_endpoint_trajectories(pool, window, np.ones(1)))
    # With zero slope at both ends, each endpoint keeps its own velocity, as on a Hermite curve.
    progress = compute_ease(times_s, times_s[0], times_s[-1], smoothness=1)
    cost = max(0.7 * float(pool.compute_distances(*window.endpoints)), motion.median_delta)
    best = MorphPath(window, (outgoing, incoming), progress, min(1.4 * motion.high_delta, cost))
    if len(times_s) < _MIN_INDIRECT_TIME_COUNT:
        return best
    ramp_s = min(_GAP_RAMP_S, np.ptp(times_s) / 2)
    ramp_in = compute_ease(times_s, times_s[0], times_s[0] + ramp_s)
    progress = ramp_in + compute_ease(times_s, times_s[-1] - ramp_s, times_s[-1])
    context_s = times_s[[0, 0, -1, -1]] + _GAP_CONTEXT_OFFSETS_S - times_s[0]
    offsets_s = np.concatenate([context_s, times_s - times_s[0]])
    sides = [sweep_speeds(pool, i, _GAP_CONTEXT_OFFSETS_S, np.ones(1)) for i in window.endpoints]
    context_indices = np.concatenate([sides[0].indices[0, :2], sides[1].indices[0, 2:]])
    for speed in (1.0, 0.85, 1.15):
        for segments in _build_segments(pool, speed * offsets_s):
            costs = pool.compute_distances(segments.indices[:, :4], context_indices).mean(axis=1)
            costs[segments.positions[:, -1] >= segments.shot_range.stop - 1] = np.inf
            row = int(costs.argmin())
            if costs[row] < best.estimated_cost:
                trajectories = outgoing, segments[row, 4:], incoming
                best = MorphPath(window, trajectories, progress, costs[row])
    return best


def build_endpoint_trajectories(
    pool: FramePool, window: BridgeWindow, speeds: Array
) -> list[FrameTrajectory]:
    """Return the outgoing and incoming [speeds, T] trajectories through the window's endpoints."""
    return [
        sweep_speeds(pool, index, window.times_s - time_s, speeds)
        for index, time_s in zip(window.endpoints, window.times_s[[0, -1]], strict=True)
    ]


def _build_segments(pool: FramePool, offsets_s: Array) -> list[FrameTrajectory]:
    """Return for each shot [frames, T]: the trajectory at `offsets_s` from each of its frames."""
    starts = np.flatnonzero(np.diff(pool.shot_ids, prepend=-1))
    shots = map(pool.get_shot_range, starts.tolist())
    return [build_trajectory(pool, shot, pool.times_s[shot][:, None] + offsets_s) for shot in shots]
