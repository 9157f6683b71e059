"""Accent alignment and time-map interpolation."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue.dance import alignment
from segue.dance.alignment import align_greedily, align_optimally
from segue.dance.retiming import RetimeOptions, retime_accents
from segue.dance.time_map import (
    MAX_MEAN_SPEED,
    MIN_MEAN_SPEED,
    Anchors,
    interpolate_natural,
    interpolate_punch,
)

OUTPUT_S = np.arange(601) / 60
ACCENT_LISTS = st.lists(st.integers(0, 10_000), max_size=30, unique=True).map(
    lambda times_ms: np.sort(times_ms) / 1000
)
BEAT_GRIDS = st.builds(
    lambda bpm, first_s: first_s + np.arange(60) * 60 / bpm, st.floats(40, 220), st.floats(-1, 4)
)
SEGMENT_LISTS = st.lists(
    st.tuples(st.floats(0.2, 2), st.floats(MIN_MEAN_SPEED, MAX_MEAN_SPEED)), min_size=1
)


@given(ACCENT_LISTS, BEAT_GRIDS)
def test_natural_style_respects_trim_and_speed_limits(accents_s, beats_s):
    source_s = retime_accents(accents_s, beats_s, OUTPUT_S, RetimeOptions(), end_s=10).source_s
    assert source_s[[0, -1]] == pytest.approx([0.2, 9.8], abs=0.2 + 1e-9)
    speeds = np.diff(source_s) * 60
    assert speeds.min() >= 0.5 - 1e-6
    assert speeds.max() <= 2 + 1e-6


@given(ACCENT_LISTS, BEAT_GRIDS, st.sampled_from(["auto", "greedy"]), st.none() | st.floats(0, 1))
def test_time_map_is_strictly_increasing(accents_s, beats_s, match, strength):
    options = RetimeOptions("natural" if strength is None else "punch", match, strength)
    source_s = retime_accents(accents_s, beats_s, OUTPUT_S, options, end_s=10).source_s
    assert 0 <= source_s[0] < source_s[-1] <= 10 + 1e-9
    assert np.diff(source_s).min() > 0


@given(SEGMENT_LISTS)
def test_interpolate_natural_passes_through_anchors_with_continuous_speed(segments):
    durations, speeds = np.array(segments).T
    anchors = Anchors(np.r_[0, np.cumsum(durations)], np.r_[0, np.cumsum(durations * speeds)])
    assert interpolate_natural(anchors, anchors.output_s) == pytest.approx(anchors.source_s)
    before, center, after = (
        interpolate_natural(anchors, anchors.output_s[1:-1] + delta) for delta in (-1e-5, 0, 1e-5)
    )
    assert (after - center) / 1e-5 == pytest.approx((center - before) / 1e-5, abs=0.01)


@pytest.mark.parametrize(("strength", "fraction"), [(1, 0.75), (0.5, 0.5), (0, 0.25)])
def test_interpolate_punch_plays_expected_fraction_in_first_quarter(strength, fraction):
    anchors = Anchors(np.array([0, 1, 2, 3.0]), np.array([0, 0.8, 2, 3.0]))
    source_s = interpolate_punch(anchors, np.array([1, 1.25, 2, 2.25]), strength=strength)
    assert source_s == pytest.approx([0.8, 0.8 + 1.2 * fraction, 2, 2.25])


def test_align_optimally_skips_lower_weighted_of_conflicting_accents():
    accents_s, weights = np.array([1.05, 1.15, 2.05]), np.array([1, 2, 2.0])
    anchors = align_optimally(accents_s, weights, np.arange(4.0), np.ones(4), end_s=4)
    assert np.interp([1.15, 2.05], anchors.source_s, anchors.output_s) == pytest.approx([1, 2])


@pytest.mark.parametrize("seed", range(4))
def test_align_optimally_matches_exhaustive_search(seed, monkeypatch):
    monkeypatch.setattr(alignment, "TRIMS_S", np.zeros(1))
    accents_s = np.sort(np.random.default_rng(seed).uniform(0.3, 2.7, 4))
    grid_s = np.arange(8) * 0.4

    def score_path(output_s, source_s):
        durations_s = np.diff(output_s)
        speeds = np.diff(source_s) / np.maximum(durations_s, 1e-9)
        if speeds.min() < MIN_MEAN_SPEED or speeds.max() > MAX_MEAN_SPEED:
            return -np.inf
        return (
            np.isin(output_s[1:-1], grid_s).sum()
            - alignment._SPEED_COST * durations_s @ np.log(speeds) ** 2
            - alignment._SPEED_CHANGE_COST * (np.diff(np.log(speeds), prepend=0) ** 2).sum()
            - alignment._SHIFT_COST * ((output_s - source_s) ** 2).sum()
        )

    def list_candidates(accent_s):
        targets_s = [accent_s, *grid_s[np.abs(grid_s - accent_s) <= alignment.MAX_SHIFT_S]]
        return [None, *((target_s, accent_s) for target_s in targets_s)]

    assignments = product(*map(list_candidates, accents_s))
    paths = ([(0, 0), *filter(None, assignment), (3, 3)] for assignment in assignments)
    expected = max(score_path(*np.array(path).T) for path in paths)
    anchors = align_optimally(accents_s, np.ones(4), grid_s, np.ones(8), end_s=3)
    assert score_path(anchors.output_s, anchors.source_s) == pytest.approx(expected)


def test_retime_accents_trims_start_to_align_early_accent():
    beats_s = 0.1 + np.arange(9)
    retiming = retime_accents(np.array([0.24]), beats_s, OUTPUT_S, RetimeOptions(), end_s=10)
    assert np.interp(0.24, retiming.source_s, OUTPUT_S) == pytest.approx(0.1, abs=0.001)
    assert 0 < retiming.source_s[0] < 0.2


def test_align_greedily_accumulates_shift():
    # Unshifted, 2.4 is nearest to 2. After the first shift of +0.3 it is nearest to 3.
    anchors = align_greedily(np.array([0.7, 2.4]), np.arange(5.0), end_s=4.5)
    assert anchors.output_s.tolist() == [0, 1, 3, 4.5]
