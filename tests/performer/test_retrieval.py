from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue.performer.retrieval import find_min_cost_path


@given(st.integers(0, 10**6), st.floats(0, 2))
def test_min_cost_path_matches_exhaustive_search(seed, jump_cost):
    costs = np.random.default_rng(seed).random((4, 5), np.float32)
    segment_ids = np.array([0, 0, 0, 1, 1])

    def compute_cost(path):
        jump_count = sum(b != a + 1 or segment_ids[a] != segment_ids[b] for a, b in pairwise(path))
        return costs[range(4), list(path)].sum() + jump_cost * jump_count

    expected = min(map(compute_cost, product(range(5), repeat=4)))
    path = find_min_cost_path(costs, segment_ids, jump_cost).tolist()
    assert compute_cost(path) == pytest.approx(expected, abs=1e-5)
