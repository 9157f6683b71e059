"""Monotonic assignment of a dance's accents to the music's beats.

anchors = align_optimally(accents_s, weights, grid_s, grid_weights, end_s=10.0)
"""

from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array
from segue.dance.metrics import find_nearest_indices
from segue.dance.time_map import MAX_MEAN_SPEED, MIN_MEAN_SPEED, Anchors

MAX_SHIFT_S = 0.55
TRIMS_S = np.array([0, 0.07, 0.14, 0.2])
"""How much of either end may fall outside the output, so that an accent near it can be aligned."""
_TRIM_COST = 3.0
_MAX_SKIPPED_ACCENTS = 5
_SPEED_COST = 2.5
"""Per second played at e times the original speed, in units of one aligned beat."""
_SPEED_CHANGE_COST = 0.7
_SHIFT_COST = 0.25


@dataclass
class _TrellisColumn:
    """One accent's candidate output times and incoming edges. Tables are [candidates, edges].

    There is an edge from every candidate of the last few accents.
    """

    output_s: Array
    edge_origins: Array
    """[edges, 2]: the column and candidate index at which each edge starts."""
    scores: Array
    log_speeds: Array
    backpointers: Array
    """The best edge into each edge's origin."""


def align_optimally(
    accents_s: Array, weights: Array, grid_s: Array, grid_weights: Array, *, end_s: float
) -> Anchors:
    """Return the monotonic alignment that maximizes reward minus the cost of the speed changes.

    An accent on a grid time earns the product of their weights. Any accent or grid time may be
    skipped, and the output remains `end_s` long. The search is dynamic programming over pairs of
    consecutive anchors, since a speed change depends on three.
    """
    in_range = (accents_s > 0) & (accents_s < end_s)
    sources_s, weights = np.r_[0, accents_s[in_range], end_s], np.r_[0, weights[in_range], 0]
    trim_rewards, zeros = -_TRIM_COST * TRIMS_S, np.zeros((len(TRIMS_S), 1))
    trellis = [_TrellisColumn(-TRIMS_S, np.zeros((0, 2), int), trim_rewards[:, None], zeros, zeros)]
    for index, source_s in enumerate(sources_s[1:-1], 1):
        is_near = (np.abs(grid_s - source_s) <= MAX_SHIFT_S) & (grid_s >= 0) & (grid_s <= end_s)
        # The unshifted candidate earns nothing, but guarantees a feasible path.
        output_s = np.r_[source_s, grid_s[is_near]]
        rewards = np.r_[0, weights[index] * grid_weights[is_near]]
        rewards -= _SHIFT_COST * (output_s - source_s) ** 2
        trellis.append(_compute_column(trellis, sources_s[: index + 1], output_s, rewards))
    last = _compute_column(trellis, sources_s, end_s + TRIMS_S, trim_rewards)
    trellis.append(last)
    index = len(trellis) - 1
    candidate, edge = np.unravel_index(last.scores.argmax(), last.scores.shape)
    path = [(last.output_s[candidate], end_s)]
    while index > 0:
        column = trellis[index]
        (index, candidate), edge = column.edge_origins[edge], column.backpointers[candidate, edge]
        path.append((trellis[index].output_s[candidate], sources_s[index]))
    return Anchors(*np.array(path[::-1]).T)


def _compute_column(
    trellis: list[_TrellisColumn], sources_s: Array, output_s: Array, rewards: Array
) -> _TrellisColumn:
    """Score every edge that puts the last of `sources_s` at one of `output_s`."""
    scores, log_speeds, backpointers, edge_origins = [], [], [], []
    for index in range(max(len(trellis) - 1 - _MAX_SKIPPED_ACCENTS, 0), len(trellis)):
        previous = trellis[index]
        duration_s = np.maximum(output_s[:, None] - previous.output_s, 1e-9)
        speed = max(sources_s[-1] - sources_s[index], 1e-12) / duration_s
        log_speed = np.log(speed)
        speed_changes = (log_speed[..., None] - previous.log_speeds) ** 2
        path_scores = previous.scores - _SPEED_CHANGE_COST * speed_changes
        score = path_scores.max(axis=2) + rewards[:, None] - _SPEED_COST * duration_s * log_speed**2
        is_feasible = (speed >= MIN_MEAN_SPEED) & (speed <= MAX_MEAN_SPEED)
        scores.append(np.where(is_feasible, score, -np.inf))
        log_speeds.append(log_speed)
        backpointers.append(path_scores.argmax(axis=2))
        edge_origins += [(index, candidate) for candidate in range(len(previous.output_s))]
    tables = np.hstack(scores), np.hstack(log_speeds), np.hstack(backpointers)
    return _TrellisColumn(output_s, np.array(edge_origins), *tables)


def align_greedily(accents_s: Array, beats_s: Array, *, end_s: float) -> Anchors:
    """Assign each accent, moved by the cumulative shift, to its nearest beat (M2Beats, 3.3).

    An accent is skipped if that beat is already assigned, or is outside 0 to `end_s`.
    """
    path = [(0.0, 0.0)]
    for accent_s in accents_s:
        last_beat_s, last_accent_s = path[-1]
        shifted_s = accent_s + last_beat_s - last_accent_s
        beat_s = float(beats_s[find_nearest_indices(beats_s, shifted_s)])
        if last_beat_s < beat_s < end_s and last_accent_s < accent_s < end_s:
            path.append((beat_s, accent_s))
    return Anchors(*np.array([*path, (end_s, end_s)]).T)
