"""Parsing of take arguments: `take.mp4`, or `take.mp4@12-40.5` for a span of one."""

import os
from collections.abc import Iterable
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.files import PathLike
from segue.core.times import Span, parse_span


def flatten_takes(takes: Iterable[PathLike | Iterable[PathLike]]) -> list[PathLike]:
    """Flatten paths and lists of paths into one list. Raise `SegueError` for any other type."""
    paths: list[PathLike] = []
    for argument in takes:
        is_list = isinstance(argument, Iterable) and not isinstance(argument, str | bytes)
        for take in argument if is_list else [argument]:  # type: ignore[union-attr]
            if not isinstance(take, str | os.PathLike):
                raise SegueError(
                    f"{argument!r} is not a take or a list of takes. Give each as a path, and "
                    "trim one by writing 'take.mp4@12-40.5'."
                )
            paths.append(take)
    return paths


def parse_take(take: PathLike) -> tuple[Path, Span | None]:
    """Split `take` into a path and the span after its `@`, unless the `@` is in the file's name."""
    name, separator, span = os.fspath(take).rpartition("@")
    has_extension = Path(span).suffix[1:2].isalpha()
    if separator and not os.path.lexists(take) and (os.path.lexists(name) or not has_extension):
        return Path(name), parse_span(span)
    return Path(take), None
