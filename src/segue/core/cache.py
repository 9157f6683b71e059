"""An on-disk LRU cache of analysis results, keyed by the content of the analyzed file.

    arrays = load_or_compute(path, "onsets-v1", lambda: {"times": find_onsets(path)})

An entry is a SHA-256 checksum followed by the `.npz` archive that it covers.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import write_atomically
from segue.core.limits import MAX_CACHE_BYTES
from segue.core.temporary import remove_stale_directories

_ENTRY_SUFFIX = ".segue-cache-1"
_NAME_DIGITS = 40
_CHECKSUM_BYTES = 32


def get_cache_directory() -> Path:
    """Return `SEGUE_CACHE_DIR`, or by default the user's cache directory."""
    return Path(os.environ.get("SEGUE_CACHE_DIR") or platformdirs.user_cache_dir("segue"))


def load_or_compute(
    source: Path, cache_key: str, compute: Callable[[], dict[str, Array]]
) -> dict[str, Array]:
    """Return the cached arrays for the file `source`, calling `compute` on a cache miss.

    `cache_key` must identify every input of `compute` other than the file's content. A corrupt
    entry counts as a miss, and a failure to write the cache is ignored.
    """
    with source.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(cache_key.encode(errors="backslashreplace"))
    entry = get_cache_directory() / f"{digest.hexdigest()[:_NAME_DIGITS]}{_ENTRY_SUFFIX}"
    with suppress(OSError, ValueError):
        return _read_entry(entry)
    arrays = compute()
    with suppress(OSError, SegueError):
        _write_entry(entry, arrays)
        _evict_entries(MAX_CACHE_BYTES)
    return arrays


def list_cache_entries() -> dict[Path, int]:
    """Return each cache entry's size in bytes, the most recently used first."""
    stats = {}
    for entry in get_cache_directory().glob("[0-9a-f]" * _NAME_DIGITS + _ENTRY_SUFFIX):
        with suppress(FileNotFoundError):  # Another process evicted it.
            stats[entry] = entry.stat()
    newest_first = sorted(stats, key=lambda entry: -stats[entry].st_mtime_ns)
    return {entry: stats[entry].st_size for entry in newest_first}


def clear_cache() -> None:
    """Remove all cache entries. Unrelated files in the cache directory are preserved."""
    _evict_entries(-1)
    remove_stale_directories(get_cache_directory())


def _read_entry(entry: Path) -> dict[str, Array]:
    with entry.open("rb") as file:
        if file.read(_CHECKSUM_BYTES) != hashlib.file_digest(file, "sha256").digest():
            raise ValueError(f"checksum mismatch in {entry}")
        file.seek(_CHECKSUM_BYTES)
        with np.load(file) as archive:
            arrays = dict(archive)
    with suppress(OSError):
        os.utime(entry)
    return arrays


def _write_entry(entry: Path, arrays: dict[str, Array]) -> None:
    if sum(np.asarray(array).nbytes for array in arrays.values()) > MAX_CACHE_BYTES / 2:
        return  # It would evict too many other entries.
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with write_atomically(entry) as temporary_path, temporary_path.open("w+b") as file:
        file.seek(_CHECKSUM_BYTES)
        np.savez(file, allow_pickle=False, **arrays)
        file.seek(_CHECKSUM_BYTES)
        checksum = hashlib.file_digest(file, "sha256").digest()
        file.seek(0)
        file.write(checksum)


def _evict_entries(budget_bytes: int) -> None:
    """Remove the least recently used entries until the rest fit in `budget_bytes`."""
    for entry, size in list_cache_entries().items():
        budget_bytes -= size
        if budget_bytes < 0:
            entry.unlink(missing_ok=True)
