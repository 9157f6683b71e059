"""Viterbi search for library frames that follow a predicted trajectory with few jumps."""

import numpy as np

from segue.core.arrays import Array


def compute_squared_distances(queries: Array, features: Array) -> Array:
    """Return [Q, N] between `queries` [Q, D] and `features` [N, D]; inf where either has NaN."""
    query_norms, feature_norms = np.sum(queries**2, axis=1), np.sum(features**2, axis=1)
    distances = query_norms[:, None] - 2 * queries @ features.T + feature_norms
    return np.nan_to_num(np.maximum(distances, 0), nan=np.inf)


def find_min_cost_path(costs: Array, segment_ids: Array, jump_cost: float) -> Array:
    """Return the frame index for each step that minimizes the total of `costs` [steps, frames].

    Advancing to the next frame with the same `segment_ids` value is free. Any other transition
    adds `jump_cost`.
    """
    advance_costs = np.where(segment_ids[1:] == segment_ids[:-1], 0, np.inf).astype(np.float32)
    totals, backpointers = costs[0], []
    for step_costs in costs[1:]:
        best_index = int(totals.argmin())
        advance_totals = np.concatenate([[np.inf], totals[:-1] + advance_costs], dtype=np.float32)
        backpointers.append((best_index, advance_totals > totals[best_index] + jump_cost))
        totals = step_costs + np.minimum(advance_totals, totals[best_index] + jump_cost)
    indices = [int(totals.argmin())]
    for best_index, is_jump in reversed(backpointers):
        indices.append(best_index if is_jump[indices[-1]] else indices[-1] - 1)
    return np.array(indices[::-1])
