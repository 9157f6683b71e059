"""Inter-process file locks."""

from typing import BinaryIO


def try_lock_file(file: BinaryIO) -> bool:
    """Lock the open `file` exclusively without blocking. Return False if it is already locked.

    The operating system releases the lock when `file` is closed or the process exits, even on
    SIGKILL. Raises `OSError` if the file system does not support locks.
    """
    from filelock import lock_descriptor  # Deferred, to keep the CLI's startup time low.

    return lock_descriptor(file.fileno(), blocking=False)
