"""Validation of enumerated options."""

from collections.abc import Collection

from segue.core.errors import SegueError


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    """Raise `SegueError` naming `option` unless `value` is one of `choices`."""
    if value not in choices:
        raise SegueError(f"{option} cannot be '{value}'. Choose from: {', '.join(choices)}.")
