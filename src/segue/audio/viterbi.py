"""Viterbi decoding with transition costs that may differ at each step."""

from collections.abc import Iterable

import numpy as np

from segue.core.arrays import Array


def decode_viterbi_path(scores: Array, transition_costs: Iterable[Array]) -> Array:
    """Return the states [steps] that maximize total `scores` [steps, states] less transition costs.

    `transition_costs` yields [to, from] for each step after the first.
    """
    totals, backpointers = scores[0], []
    for step_scores, costs in zip(scores[1:], transition_costs, strict=False):
        candidates = totals - costs
        backpointers.append(candidates.argmax(axis=1))
        totals = candidates.max(axis=1) + step_scores
    path = [totals.argmax()]
    for pointers in reversed(backpointers):
        path.append(pointers[path[-1]])
    return np.array(path[::-1])
