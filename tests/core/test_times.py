from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segue import SegueError
from segue.core.times import (
    Span,
    complement_ranges,
    format_time,
    merge_ranges,
    parse_span,
    parse_spans,
    parse_time,
)

RANGES = st.lists(st.builds(range, st.integers(0, 30), st.integers(0, 30)), max_size=6)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("12.5", "25/2"),
        ("12,5s", "25/2"),
        (".5", "1/2"),
        ("1:02.5", "125/2"),
        ("90:00", "5400"),
        ("1:00:02", "3602"),
        (0.1, "1/10"),
        (1 / 3, "1/3"),
        (np.float32(1.5), "3/2"),
    ],
)
def test_parse_time_returns_exact_fractions(value, seconds):
    assert parse_time(value) == Fraction(seconds)


@pytest.mark.parametrize("value", ["", "abc", "1:60", "1:60:00", "-1", "1e3", -1, np.nan, np.inf])
def test_parse_time_rejects_invalid_values(value):
    with pytest.raises(SegueError, match="not a time"):
        parse_time(value)


@given(st.integers(0, 10**8))
def test_parse_time_round_trips_in_every_notation(milliseconds):
    time = Fraction(milliseconds, 1000)
    timestamp = f"{time // 3600}:{time // 60 % 60:02}:{float(time % 60):06.3f}"
    assert parse_time(format_time(time)) == parse_time(timestamp) == parse_time(float(time)) == time


@pytest.mark.parametrize(
    "value",
    [
        "1-2.5",
        "1 \u2013 2.5",
        "0:01-0:02.5",
        (1, 2.5),
        [1, 2.5],
        ("1", "0:02.5"),
        np.array([[1, 2.5]]),
    ],
)
def test_parse_spans_accepts_each_form_of_a_single_span(value):
    assert parse_spans(value) == [Span(Fraction(1), Fraction(5, 2))]


def test_parse_spans_preserves_order():
    assert parse_spans(iter(["3-4", (1, 2)])) == [parse_span("3-4"), parse_span("1-2")]


@pytest.mark.parametrize(
    "value", ["2-1", "1-1", "1", "1-", "-1-2", "1-2-3", 5, ["12", "14"], [1, 2, 3]]
)
def test_parse_spans_rejects_invalid_values(value):
    with pytest.raises(SegueError, match="span"):
        parse_spans(value)


@given(RANGES)
def test_merge_ranges_returns_the_union_as_non_adjacent_ranges(ranges):
    merged = merge_ranges(ranges)
    assert [i for item in merged for i in item] == sorted({i for item in ranges for i in item})
    assert all(merged[i].stop < merged[i + 1].start for i in range(len(merged) - 1))


@given(RANGES)
def test_complement_ranges_returns_the_uncovered_indices(ranges):
    uncovered = [i for item in complement_ranges(ranges, range(5, 25)) for i in item]
    assert uncovered == [i for i in range(5, 25) if not any(i in item for item in ranges)]
