"""Input and output path validation, and atomic file writes."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.limits import MAX_TEXT_BYTES
from segue.core.temporary import create_temporary_directory

PathLike = str | os.PathLike[str]

type CommitObserver = Callable[[Path, Path], None]
"""Called with the source and target of `commit_output`, before the rename. It may raise."""

_commit_observers: ContextVar[tuple[CommitObserver, ...]] = ContextVar("observers", default=())
_URL_PATTERN = re.compile(r"(?:https?|s?ftp|rt[ms]p|udp|tcp):/", re.I)
_MAX_NAME_BYTES = 255


def check_input(path: PathLike) -> Path:
    """Return `path` as a `Path`. Raise `SegueError` unless it is a readable, non-empty file."""
    file = Path(path)
    if file.is_dir():
        raise SegueError(f"{file} is a directory. Specify a file in it.")
    if not file.is_file():
        if _URL_PATTERN.match(file.as_posix()):
            raise SegueError(f"{path} is a URL. Download it first: Segue reads only local files.")
        raise SegueError(f"There is no file {file}. Check its name and directory.")
    if not os.access(file, os.R_OK):
        raise SegueError(f"{file} is not readable. Check its permissions.")
    if file.stat().st_size == 0:
        raise SegueError(f"{file} is empty. Copy or export it again.")
    return file


def check_outputs(
    outputs: Iterable[PathLike | None], *, inputs: Iterable[PathLike], overwrite: bool
) -> None:
    """Raise `SegueError` if an output is unwritable, repeated, or one of `inputs`.

    An existing file is accepted only with `overwrite`. None entries are skipped.
    """
    input_paths = [Path(path) for path in inputs]
    real_paths: set[str] = set()
    for file in (Path(path) for path in outputs if path is not None):
        if any(len(os.fsencode(part)) > _MAX_NAME_BYTES for part in file.parts):
            raise SegueError(f"The name {file} is too long. Use at most {_MAX_NAME_BYTES} bytes.")
        if (real_path := os.path.realpath(file)) in real_paths:
            raise SegueError(f"{file} is the path of two outputs. Give each a different name.")
        real_paths.add(real_path)
        if os.path.lexists(file):
            if not file.is_file():
                raise SegueError(f"{file} is a directory, device or broken link. Specify a file.")
            if any(path.exists() and file.samefile(path) for path in input_paths):
                raise SegueError(f"{file} is also an input. Choose another name for the output.")
            if not overwrite:
                raise SegueError(f"{file} exists. Choose another name, or add --overwrite.")
        if not file.parent.is_dir():
            raise SegueError(f"There is no directory {file.parent}. Create it, or choose another.")
        if not os.access(file.parent, os.W_OK):
            raise SegueError(f"The directory {file.parent} is not writable. Choose another.")


def create_directory(directory: Path) -> None:
    """Create `directory` and its parents if they are missing. Raise `SegueError` on failure."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"The directory {directory} could not be created: {error.strerror}."
        raise SegueError(f"{message} Choose another.") from error


@contextmanager
def observe_commits(observer: CommitObserver) -> Iterator[None]:
    """Call `observer` for each `commit_output` in this context, before any outer observer."""
    with _commit_observers.set((observer, *_commit_observers.get())):
        yield


def commit_output(source: Path, target: PathLike) -> None:
    """Rename the complete file or directory `source` to `target`. Every output must use this."""
    for observer in _commit_observers.get():
        observer(source, Path(target))
    source.replace(target)


@contextmanager
def write_atomically(target: PathLike) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `target` if the block succeeds.

    Raises `SegueError` on an I/O error, or if another process creates `target` during the block.
    """
    is_new_file = not os.path.lexists(target)
    try:
        with create_temporary_directory(Path(target).parent) as directory:
            temporary_path = directory / "output.part"
            yield temporary_path
            # fsync reports deferred ENOSPC errors, and prevents an empty file after power loss.
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
            if is_new_file and os.path.lexists(target):
                raise SegueError(f"Another process has created {target}. Choose another name.")
            commit_output(temporary_path, target)
    except OSError as error:
        advice = "Free some disk space or choose another directory."
        raise SegueError(f"{target} could not be written: {error.strerror}. {advice}") from error


def write_text(target: PathLike, text: str) -> None:
    """Write `text` to `target` atomically, as UTF-8."""
    with write_atomically(target) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", errors="replace")


def read_text(path: PathLike, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Read a UTF-8 file. Invalid bytes, which can only be in labels, become U+FFFD.

    Raises `SegueError` if the file is unreadable, binary or larger than `max_bytes`.
    """
    file = check_input(path)
    if file.stat().st_size > max_bytes:
        raise SegueError(f"{file} is larger than {max_bytes // 10**6} MB. Is it the right file?")
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise SegueError(f"{file} is not UTF-8 text. Save it as UTF-8 text or CSV.")
    return text
