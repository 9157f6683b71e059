"""The workspace directory, which holds all of the studio's state. One process uses it at a time.

files/ID/NAME    an asset: an upload or a job's output
records/ID.json  the asset's media info, and the job run that produced it
drafts/KEY.json  the page's editing state
beats/HASH.txt   beats that were edited on the page
previews/ID/     proxies and preview loops, which can be regenerated
token            the access token
studio.lock      locked while a studio runs; also marks the directory as a workspace
"""

import hashlib
import json
import shutil
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import platformdirs

from segue.core.errors import SegueError
from segue.core.files import write_text
from segue.core.locking import try_lock_file
from segue.dance.beat_files import write_beats

FORMAT_VERSION = 1
LOOP_DIRECTORY_NAME = "seams"
"""The subdirectory of previews/ID/ for preview loops. It is deleted at startup."""

_LOCK_FILE_NAME = "studio.lock"
# The page requests the command and the preview at once, and both save the same beats.
_BEAT_FILE_LOCK = threading.Lock()


class WorkspaceInUseError(SegueError):
    """Another process holds the workspace's lock."""


class Workspace:
    """Creates and locks the workspace at `path`. Raises `SegueError` if that is not possible."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if any(self.path.glob("[!.]*")) and not (self.path / _LOCK_FILE_NAME).exists():
                raise SegueError(f"{path} holds other files. Give a new or empty directory.")
            self._acquire_lock()
            self.asset_directory = self._create_subdirectory("files")
            self.record_directory = self._create_subdirectory("records")
            self.preview_directory = self._create_subdirectory("previews")
            self._draft_directory = self._create_subdirectory("drafts")
            self._beat_directory = self._create_subdirectory("beats")
        except OSError as error:
            raise SegueError(
                f"The directory {path} cannot be used: {error.strerror}. Give another --folder."
            ) from error
        for directory in self.preview_directory.glob(f"*/{LOOP_DIRECTORY_NAME}"):
            shutil.rmtree(directory)

    def close(self) -> None:
        """Release the lock."""
        self._lock_file.close()

    def read_drafts(self) -> dict[str, Any]:
        """Return the readable drafts by key."""
        paths = self._draft_directory.glob("*.json")
        return {path.stem: data["draft"] for path in paths if (data := read_versioned_json(path))}

    def save_draft(self, key: str, draft: Any) -> None:
        """Store the JSON value `draft`. The caller ensures that `key` is a plain file name."""
        text = json.dumps({"format": FORMAT_VERSION, "draft": draft})
        write_text(self._draft_directory / f"{key}.json", text)

    def remove_drafts(self, asset_id: str) -> None:
        """Delete the drafts that belong to one asset."""
        for path in self._draft_directory.glob(f"*-{asset_id}.json"):
            path.unlink()

    def save_beats(self, times_s: Iterable[float]) -> Path:
        """Return a beat file of `times_s`, named by content so that copied commands stay valid."""
        times_s = sorted(times_s)
        digest = hashlib.sha256(repr(times_s).encode()).hexdigest()[:10]
        path = self._beat_directory / f"{digest}.txt"
        with _BEAT_FILE_LOCK:
            if not path.exists():
                write_beats(path, times_s)
        return path

    def _acquire_lock(self) -> None:
        self._lock_file = (self.path / _LOCK_FILE_NAME).open("ab")
        if not try_lock_file(self._lock_file):
            self._lock_file.close()
            raise WorkspaceInUseError(
                f"Another studio is using {self.path}. Use that one, or give another --folder."
            )

    def _create_subdirectory(self, name: str) -> Path:
        (self.path / name).mkdir(mode=0o700, exist_ok=True)
        return self.path / name


def open_workspace(path: Path | None) -> Workspace:
    """Open `path`, or the first free `studio`, `studio-2`, ... in the user's data directory."""
    if path is not None:
        return Workspace(path)
    for number in count(1):
        name = "studio" if number == 1 else f"studio-{number}"
        with suppress(WorkspaceInUseError):
            return Workspace(platformdirs.user_data_path("segue") / name)
    raise AssertionError


def read_versioned_json(path: Path) -> dict[str, Any] | None:
    """Return a record or draft, or None if it is corrupt or has another format version."""
    try:
        data = json.loads(path.read_bytes())
    except ValueError:
        return None
    return data if isinstance(data, dict) and data.get("format") == FORMAT_VERSION else None
