"""Assets: uploaded files and job outputs, either of which can be the input of a job."""

import os
import re
import secrets
import shutil
import time
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from segue.core.errors import SegueError
from segue.core.files import write_text
from segue.media.video import Video, open_video
from segue.studio.media_info import MediaInfo
from segue.studio.workspace import FORMAT_VERSION, Workspace, read_versioned_json

_MAX_STEM_BYTES = 200


class JobRun(BaseModel):
    """The run of the job that produces an asset."""

    job: str
    command: str
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    message: str = ""
    """The report's summary, or the error."""
    warnings: list[str] = []
    timeline: str | None = None
    """The file name of the timeline, which is in the asset's directory."""

    def is_reading(self, asset_id: str) -> bool:
        """Return whether the job is queued or running, with that asset as an input."""
        return self.state == "running" and f"{os.sep}{asset_id}{os.sep}" in self.command


class Asset(BaseModel):
    """The record of an asset. It is stored by alias, and sent to the page by field name."""

    format: int = FORMAT_VERSION
    id: str = Field(default_factory=lambda: secrets.token_hex(4), pattern="^[0-9a-f]{8}$")
    name: str
    created_at: float = Field(default_factory=time.time, alias="added")
    media_info: MediaInfo | None = Field(default=None, alias="facts")
    """None until the file is completely written."""
    run: JobRun | None = None
    is_demo: bool = False


class AssetStore:
    """The assets of a workspace. Loading cleans up interrupted runs and uploads."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        records = filter(None, map(read_versioned_json, workspace.record_directory.glob("*.json")))
        self._assets = {asset.id: asset for asset in map(Asset.model_validate, records)}
        for asset in self.list_assets():
            if asset.run and asset.run.state == "running":
                self.abort_run(asset, "failed", "The studio was closed before this job finished.")
            elif not asset.run and not (asset.media_info and self.get_path(asset).exists()):
                self.remove_asset(asset)

    def list_assets(self) -> list[Asset]:
        """Return all assets, oldest first."""
        return sorted(self._assets.values(), key=lambda asset: asset.created_at)

    def create_asset(self, name: str, run: JobRun | None = None) -> Asset:
        """Create a record and a directory. The asset is ready once it is saved with media info."""
        asset = Asset(name=sanitize_file_name(name), run=run)
        self.save_asset(asset)
        self.get_path(asset).parent.mkdir()
        return asset

    def save_asset(self, asset: Asset) -> None:
        """Write the asset's record."""
        text = asset.model_dump_json(indent=2, by_alias=True)
        write_text(self.workspace.record_directory / f"{asset.id}.json", text)
        self._assets[asset.id] = asset

    def abort_run(self, asset: Asset, state: Literal["failed", "cancelled"], message: str) -> None:
        """Record that the asset's job produced no output, and delete whatever it wrote."""
        assert asset.run is not None
        asset.run.state, asset.run.message = state, self.strip_directories(message)
        shutil.rmtree(self.get_path(asset).parent, ignore_errors=True)
        self.save_asset(asset)

    def remove_asset(self, asset: Asset) -> None:
        """Delete the asset's files, previews, drafts and record."""
        self._assets.pop(asset.id, None)
        for directory in (self.workspace.asset_directory, self.workspace.preview_directory):
            shutil.rmtree(directory / asset.id, ignore_errors=True)
        self.workspace.remove_drafts(asset.id)
        (self.workspace.record_directory / f"{asset.id}.json").unlink(missing_ok=True)

    def get_asset(self, asset_id: str) -> Asset:
        """Return an asset in any state. Raises `SegueError` if there is none with that id."""
        if asset_id not in self._assets:
            raise SegueError("That file is no longer in the studio. Choose another.")
        return self._assets[asset_id]

    def get_ready_asset(self, asset_id: str) -> Asset:
        """Return an asset. Raises `SegueError` unless its file is completely written."""
        asset = self.get_asset(asset_id)
        if asset.media_info is None:
            raise SegueError(f"{asset.name} is not ready. Choose another file.")
        return asset

    def get_path(self, asset: Asset) -> Path:
        """Return the path of the asset's file, which may not exist yet."""
        return self.workspace.asset_directory / asset.id / asset.name

    def resolve_path(self, asset_id: str) -> Path:
        """Return the path of a ready asset. Raises `SegueError` for any other `asset_id`."""
        return self.get_path(self.get_ready_asset(asset_id))

    def get_preview_directory(self, asset: Asset) -> Path:
        """Return the directory of the asset's proxies and previews, creating it if necessary."""
        directory = self.workspace.preview_directory / asset.id
        directory.mkdir(exist_ok=True)
        return directory

    def strip_directories(self, message: str) -> str:
        """Replace each asset's path in `message` by its file name, which the page displays."""
        pattern = re.escape(str(self.workspace.asset_directory)) + r"[/\\][0-9a-f]{8}[/\\]"
        return re.sub(pattern, "", message)


@lru_cache(maxsize=64)
def open_video_cached(path: Path) -> Video:
    """Open an asset or a proxy. These never change, so each is indexed once."""
    return open_video(path)


def sanitize_file_name(name: str) -> str:
    """Return `name` as one path component: without separators or controls, and not too long."""
    name = re.sub(r"[/\\\x00-\x1f\x7f]", "_", name.encode(errors="replace").decode())
    has_suffix = 0 < name.rfind(".") >= len(name) - 12
    stem, dot, suffix = name.rpartition(".") if has_suffix else (name, "", "")
    stem = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    return stem + dot + suffix if name.strip(". ") else "file"
