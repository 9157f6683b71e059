"""The output directory of `slots`: `index.html`, and a segment directory that only it references.

The page is replaced atomically after its segments are committed, so the directory always plays.
"""

import os
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.files import PathLike, check_outputs, commit_output
from segue.core.temporary import create_temporary_directory

PAGE_NAME = "index.html"

# Released names, by which --overwrite recognizes an earlier page and its segments.
_META_TAG_PATTERN = re.compile(rb'<meta name="segue-pieces" content="(pieces-[0-9a-f]{8})">')
_SEGMENT_NAME_PATTERN = re.compile(r"(body|joint)(-\d+){3}\.js")
_MAX_HEAD_BYTES = 50_000


def check_page_directory(
    directory: Path, *, report: PathLike | None, inputs: Iterable[PathLike], overwrite: bool
) -> None:
    """Raise `SegueError` if `directory` is not writable, or has a page that is not from `slots`."""
    page = directory / PAGE_NAME
    if directory.is_dir():
        if page.is_file() and _find_segment_directory(page) is None:
            raise SegueError(f"{page} is not a page of segue slots. Choose another directory.")
        check_outputs([page, report], inputs=inputs, overwrite=overwrite)
    elif os.path.lexists(directory):
        raise SegueError(f"{directory} is not a directory. Name a directory to write the page to.")
    elif report is None or Path(report).parent.resolve() != directory.resolve():
        check_outputs([directory, report], inputs=inputs, overwrite=overwrite)
    elif Path(report).name == PAGE_NAME:
        raise SegueError(f"{report} is named for two outputs. Give each its own name.")
    else:
        check_outputs([directory], inputs=inputs, overwrite=overwrite)


@contextmanager
def stage_page_directory(directory: Path) -> Iterator[tuple[Path, Path]]:
    """Yield temporary paths for the segment directory and the page, and commit them on success.

    The replaced page's segments are deleted. Raises `SegueError` on an I/O error.
    """
    page, parent = directory / PAGE_NAME, directory if directory.is_dir() else directory.parent
    previous = _find_segment_directory(page)
    try:
        with create_temporary_directory(parent) as staging:
            segments = staging / f"pieces-{secrets.token_hex(4)}"
            segments.mkdir()
            yield segments, staging / PAGE_NAME
            if page.exists() and (previous is None or _find_segment_directory(page) != previous):
                raise SegueError(f"Another process has created {page}. Choose another directory.")
            if directory.is_dir():
                commit_output(segments, directory / segments.name)
                commit_output(staging / PAGE_NAME, page)
            else:
                commit_output(staging, directory)
    except OSError as error:
        advice = "Free some space or choose another directory."
        raise SegueError(f"{directory} could not be written: {error.strerror}. {advice}") from error
    if previous and not previous.is_symlink():
        with suppress(OSError):  # The directory stays if it contains other files.
            for path in previous.iterdir():
                if _SEGMENT_NAME_PATTERN.fullmatch(path.name):
                    path.unlink()
            previous.rmdir()


def _find_segment_directory(page: Path) -> Path | None:
    """Return the directory that `page` references, or None if `slots` did not write it."""
    with suppress(OSError), page.open("rb") as file:
        if match := _META_TAG_PATTERN.search(file.read(_MAX_HEAD_BYTES)):
            return page.with_name(match[1].decode())
    return None
