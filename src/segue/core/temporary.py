"""Hidden temporary directories. Those that a killed process leaves are removed by a later one.

with create_temporary_directory(output.parent) as directory: ...
"""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from segue.core.locking import try_lock_file

_DIRECTORY_GLOB = f".segue-{'[0-9a-f]' * 12}.part"
_LOCK_NAME = "lock"


@contextmanager
def create_temporary_directory(parent: Path) -> Iterator[Path]:
    """Yield an empty directory on the file system of `parent`, and remove it on exit."""
    remove_stale_directories(parent)
    directory = parent.absolute() / f".segue-{secrets.token_hex(6)}.part"
    try:
        directory.mkdir()
        with (directory / _LOCK_NAME).open("wb", buffering=0) as lock_file:
            # Without lock support the file stays empty, so the directory is never stale.
            with suppress(OSError):
                if try_lock_file(lock_file):
                    lock_file.write(b"held")
            (directory / "files").mkdir()
            yield directory / "files"
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def remove_stale_directories(parent: Path) -> None:
    """Remove the temporary directories in `parent` whose process has exited."""
    for directory in parent.glob(_DIRECTORY_GLOB):
        with suppress(OSError):
            with (directory / _LOCK_NAME).open("r+b") as lock_file:
                # An empty lock file means that its owner has not acquired the lock yet.
                is_stale = bool(lock_file.read(1)) and try_lock_file(lock_file)
            if is_stale:
                shutil.rmtree(directory)
