"""Parsing of times and spans: `12.5`, `1:02.5`, `0:01:02.5`, `12-40.5`.

Times are exact fractions of a second, measured from the first video frame.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any, SupportsFloat

from segue.core.errors import SegueError
from segue.core.limits import MAX_SPANS, check_limit

TimeLike = str | float | Fraction

_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,6}):)?(\d{1,9}(?:[.,]\d{0,20})?|\.\d{1,20}) ?s?", re.I)
_SPAN_SEPARATOR = re.compile(r"\s*(?:-->|[-\u2013\u2014]|\.\.|\bto\b)\s*", re.I)


def parse_time(time: TimeLike) -> Fraction:
    """Parse a number, or text such as `12.5`, `12,5s` or `[h:]mm:ss.f`, into seconds.

    Raises `SegueError` if `time` is malformed, negative or not finite.
    """
    if not isinstance(time, str):
        if not isinstance(time, SupportsFloat) or not math.isfinite(time) or time < 0:
            raise SegueError(f"{time} is not a time. Give a non-negative number of seconds.")
        # Limit the denominator, so that the float 0.1 becomes exactly 1/10.
        return time if isinstance(time, Fraction) else Fraction(float(time)).limit_denominator()
    match = _TIME.fullmatch(time.strip())
    if not match:
        raise SegueError(f"'{time}' is not a time. Write seconds (12.5) or [h:]mm:ss.f (1:02.5).")
    hours, minutes = int(match[1] or 0), int(match[2] or 0)
    seconds = Fraction(match[3].replace(",", "."))
    if (match[2] and seconds >= 60) or (match[1] and minutes >= 60):
        raise SegueError(f"'{time}' is not a time: its minutes and seconds must be below 60.")
    return 3600 * hours + 60 * minutes + seconds


def format_time(seconds: float | Fraction) -> str:
    """Format `seconds` with millisecond precision and no trailing zeros."""
    return f"{float(seconds):.3f}".rstrip("0").rstrip(".")


@dataclass(frozen=True, order=True)
class Span:
    """The non-empty half-open interval [`start`, `end`), in seconds."""

    start: Fraction
    end: Fraction

    def __post_init__(self) -> None:
        if self.end <= self.start:
            problem = "is empty" if self.end == self.start else "runs backwards"
            raise SegueError(f"The span {self} {problem}. Write START-END, the earlier time first.")

    def __str__(self) -> str:
        return f"{format_time(self.start)}-{format_time(self.end)}"


SpanLike = Span | str | tuple[TimeLike, TimeLike]


def parse_span(span: SpanLike) -> Span:
    """Parse `START-END` or a pair of times. Raise `SegueError` if it is malformed or empty."""
    if isinstance(span, Span):
        return span
    endpoints = _SPAN_SEPARATOR.split(span.strip()) if isinstance(span, str) else span
    if not isinstance(endpoints, Sized) or len(endpoints) != 2 or "" in map(str, endpoints):
        raise SegueError(f"'{span}' is not a span. Write START-END, such as 12-14.5 or 1:02-1:05.")
    return Span(parse_time(endpoints[0]), parse_time(endpoints[1]))


def parse_spans(spans: SpanLike | Iterable[SpanLike]) -> list[Span]:
    """Parse one span or an iterable of spans, preserving their order."""
    items: Any = [spans] if isinstance(spans, str) or not isinstance(spans, Iterable) else [*spans]
    check_span_count(len(items))
    # A list of two strings is two spans, or `--remove 12 --remove 14` would remove 12-14.
    is_single_pair = len(items) == 2 and all(
        isinstance(item, Real) or (isinstance(spans, tuple) and _TIME.fullmatch(str(item)))
        for item in items
    )
    return [parse_span(items)] if is_single_pair else list(map(parse_span, items))


def check_span_count(count: int) -> None:
    """Raise `SegueError` if `count` exceeds `MAX_SPANS`."""
    check_limit(count, MAX_SPANS, "The number of spans", "Edit the video in parts.")


def merge_ranges(ranges: Iterable[range]) -> list[range]:
    """Return the union of `ranges` as sorted, disjoint, non-adjacent, non-empty ranges."""
    merged: list[range] = []
    for item in sorted(filter(None, ranges), key=lambda item: item.start):
        if merged and item.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, item.stop))
        else:
            merged.append(item)
    return merged


def is_in_ranges(number: int, ranges: Sequence[range]) -> bool:
    """Return whether `number` is in one of `ranges`, which are sorted and disjoint."""
    index = bisect_right(ranges, number, key=lambda item: item.start)
    return index > 0 and number in ranges[index - 1]


def complement_ranges(ranges: Iterable[range], within: range) -> list[range]:
    """Return the sorted subranges of `within` that none of `ranges` covers."""
    gaps, start = [], within.start
    for item in merge_ranges(ranges):
        gaps.append(range(start, min(item.start, within.stop)))
        start = max(start, item.stop)
    return [gap for gap in (*gaps, range(start, within.stop)) if gap]
