"""Parsing and validating `--at` and `--choose`."""

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from segue.core.errors import SegueError
from segue.core.limits import check_limit
from segue.core.times import TimeLike, format_time, parse_time
from segue.reports.models import format_count

MAX_TAKES, MAX_SECTIONS, MAX_BRIDGES = 16, 32, 2000


def parse_selection(
    take_count: int, at: TimeLike | Iterable[TimeLike] | None, choose: str | Iterable[int] | None
) -> tuple[list[Fraction], list[int] | None]:
    """Return the sorted cut times, and each section's zero-based take if `choose` is given.

    Raises `SegueError` if they are malformed or inconsistent, or exceed a limit.
    """
    cut_times = sorted({parse_time(time) for time in _split_items(at)} - {0})
    choice = None if choose is None else _parse_choice(choose, take_count)
    section_count = len(cut_times) + 1
    if take_count < 2:
        raise SegueError("There is nothing to switch between. Give two takes or more.")
    check_limit(take_count, MAX_TAKES, "The number of takes", "Leave out the weakest.")
    check_limit(section_count, MAX_SECTIONS, "The number of sections", "Give --at fewer times.")
    if choice is None:
        bridge_count = take_count * (take_count - 1) * len(cut_times)
        description = f"The number of bridges for {take_count} takes in {section_count} sections"
        advice = "Give fewer takes, or --at fewer times."
        check_limit(bridge_count, MAX_BRIDGES, description, advice)
    elif cut_times:
        check_choice_length(choice, cut_times)
    return cut_times, choice


def check_choice_length(choice: Sequence[int], cut_times: Sequence[Fraction]) -> None:
    """Raise `SegueError` unless `choice` has one take per section."""
    if len(choice) != len(cut_times) + 1:
        raise SegueError(
            f"--choose names {format_count(len(choice), 'take')}, but there are "
            f"{len(cut_times) + 1} sections, divided at {format_cut_times(cut_times)} s. Give one "
            "take for each, or change --at."
        )


def format_cut_times(cut_times: Iterable[Fraction]) -> str:
    """Format times as the value of `--at`."""
    return ",".join(map(format_time, cut_times))


def _split_items(value: TimeLike | Iterable[TimeLike] | None) -> list[TimeLike]:
    """Flatten `value`, splitting strings at commas, semicolons and whitespace."""
    if isinstance(value, str):
        return list(re.findall(r"[^,;\s]+", value))
    if isinstance(value, Iterable):
        return [item for entry in value for item in _split_items(entry)]
    return [] if value is None else [value]


def _parse_choice(choose: str | Iterable[int], take_count: int) -> list[int]:
    items = [str(item) for item in _split_items(choose)]
    labels = [str(take + 1) for take in range(take_count)]
    if not items or not set(items) <= set(labels):
        raise SegueError(
            f"--choose cannot be '{','.join(items)}'. Give a take from 1 to {take_count} for each "
            "section, such as 1,2,1."
        )
    return list(map(labels.index, items))
