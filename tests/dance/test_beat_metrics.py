"""Alignment and detection scores on constructed beat times."""

import numpy as np
import pytest

from segue.dance.metrics import compute_alignment_score, compute_detection_scores

BEATS_S = np.arange(8) * 0.5


def test_alignment_score_counts_beats_and_half_beats():
    assert compute_alignment_score(BEATS_S, np.array([0.5, 1.25])) == 1
    assert compute_alignment_score(BEATS_S, np.array([0.54])) == pytest.approx(np.exp(-0.5))
    assert compute_alignment_score(BEATS_S, np.array([0.625])) < 0.01


def test_scores_are_zero_for_empty_input():
    empty = np.zeros(0)
    assert compute_alignment_score(BEATS_S, empty) == compute_alignment_score(empty, BEATS_S) == 0
    assert compute_detection_scores([BEATS_S], [empty]) == (0, 0, 0)
    assert compute_detection_scores([], []) == (0, 0, 0)


def test_detection_scores_match_one_estimate_per_reference_within_70_ms():
    reference_s, estimate_s = np.array([1.0, 2.0, 3.0]), np.array([0.95, 1.05, 2.08, 3.06])
    scores = compute_detection_scores([reference_s], [estimate_s])
    assert scores == pytest.approx((2 / 4, 2 / 3, 4 / 7))
