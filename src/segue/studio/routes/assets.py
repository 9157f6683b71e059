"""Routes that upload, list, download and delete assets, and that store the page's drafts."""

import shutil
from pathlib import Path
from typing import Annotated, Any
from zipfile import ZipFile

import anyio
from fastapi import APIRouter, Body, HTTPException, Request
from fastapi import Path as PathParameter
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from segue.core.choices import check_choice
from segue.core.errors import SegueError
from segue.core.files import check_input, write_atomically
from segue.core.parallel import map_in_order
from segue.core.progress import listening, report_progress
from segue.demos.scenes import SAMPLE_INPUTS
from segue.studio.media_info import probe_media
from segue.studio.request_filter import MAX_UPLOAD_BYTES, UPLOAD_LIMIT_MESSAGE, UPLOAD_PATH
from segue.studio.state import StateDependency
from segue.studio.tasks import Task

router = APIRouter()

_MIN_FREE_BYTES = 200 * 10**6
# The page that `slots` writes has inline scripts and styles.
_PAGE_POLICY = "default-src 'self' 'unsafe-inline' blob: data:; frame-ancestors 'none'"


@router.get("/api/drafts")
def read_drafts(state: StateDependency) -> dict[str, Any]:
    """Return all drafts by key."""
    return state.workspace.read_drafts()


@router.put("/api/drafts/{key}")
def save_draft(
    state: StateDependency,
    key: Annotated[str, PathParameter(pattern="^[a-z0-9-]{1,40}$")],
    draft: Annotated[dict[str, Any], Body()],
) -> None:
    """Store a draft. Only the page interprets its content."""
    state.workspace.save_draft(key, draft)


@router.get("/api/assets")
def list_assets(state: StateDependency) -> list[dict[str, Any]]:
    """Return every asset but unfinished uploads, with the progress of the job that writes it."""
    assets = [asset for asset in state.assets.list_assets() if asset.media_info or asset.run]
    tasks = {asset.id: state.tasks.get_task((asset.id, "job")) for asset in assets}
    progress = {asset_id: task.progress for asset_id, task in tasks.items() if task}
    return [asset.model_dump() | {"progress": progress.get(asset.id)} for asset in assets]


@router.get("/api/upload-check")
def check_upload(state: StateDependency, name: str, size: int) -> None:
    """Reject an upload of `size` bytes in advance: a browser hides a response during an upload."""
    directory = state.workspace.path
    if size > MAX_UPLOAD_BYTES:
        raise SegueError(f"{name} {UPLOAD_LIMIT_MESSAGE}")
    if size + _MIN_FREE_BYTES > shutil.disk_usage(directory).free:
        raise SegueError(f"There is not enough disk space for {name} in {directory}. Free some.")


@router.post(UPLOAD_PATH)
async def upload_asset(state: StateDependency, request: Request, name: str) -> dict[str, Any]:
    """Store the request's body as a new asset."""
    check_upload(state, name, int(request.headers.get("content-length", 0)))
    asset = state.assets.create_asset(name)
    path = state.assets.get_path(asset)
    try:
        with write_atomically(path) as temporary_path:
            async with await anyio.open_file(temporary_path, "wb") as file:
                async for chunk in request.stream():
                    await file.write(chunk)
        asset.media_info = await run_in_threadpool(probe_media, path)
        state.assets.save_asset(asset)
    except BaseException:
        state.assets.remove_asset(asset)
        raise
    return asset.model_dump()


@router.post("/api/demo")
def get_demo_assets(state: StateDependency, names: list[str]) -> Any:
    """Return the asset ids of the demo's files `names`, rendering those that are missing."""
    assets, key = state.assets, ("demo", *names)
    for name in names:
        check_choice("The demo's file", name, SAMPLE_INPUTS)

    def get_ids() -> dict[str, str]:
        return {asset.name: asset.id for asset in assets.list_assets() if asset.is_demo}

    def create_missing_assets(task: Task) -> None:
        new_assets = [assets.create_asset(name) for name in names if name not in get_ids()]
        paths = list(map(assets.get_path, new_assets))
        task.run_in_pool(state.media_pool, _write_demo_files, paths)
        for asset, path in zip(new_assets, paths, strict=True):
            asset.media_info, asset.is_demo = probe_media(path), True
            assets.save_asset(asset)

    # A cached task may have ended before the user removed one of its assets.
    while set(names) - get_ids().keys():
        if progress_response := state.poll_task(key, create_missing_assets):
            return progress_response
        state.tasks.discard_task(key)
    return [get_ids()[name] for name in names]


def _write_demo_files(paths: list[Path]) -> None:
    def write_file(path: Path) -> None:
        with listening(None):
            SAMPLE_INPUTS[path.name].write(path)

    list(report_progress(map_in_order(write_file, paths), "Rendering the demo", total=len(paths)))


@router.delete("/api/assets/{asset_id}")
def delete_asset(state: StateDependency, asset_id: str) -> None:
    """Cancel the asset's tasks and delete it, unless it is the input of an unfinished job."""
    asset = state.assets.get_asset(asset_id)
    for output in state.assets.list_assets():
        if output.run and output.run.is_reading(asset_id):
            raise SegueError(f"The job for {output.name} is reading {asset.name}. Cancel it first.")
    state.tasks.cancel_asset_tasks(asset_id)
    state.assets.remove_asset(asset)


@router.get("/api/assets/{asset_id}/download")
def download_asset(state: StateDependency, asset_id: str) -> FileResponse:
    """Return the asset's file, or a ZIP archive if it is a directory."""
    asset = state.assets.get_ready_asset(asset_id)
    path = state.assets.get_path(asset)
    if not path.is_dir():
        return _create_attachment(path, asset.name)
    archive_path = state.assets.get_preview_directory(asset) / "page.zip"
    if not archive_path.exists():
        with (
            write_atomically(archive_path) as temporary_path,
            ZipFile(temporary_path, "w", strict_timestamps=False) as archive,
        ):
            for file in sorted(path.rglob("*")):
                archive.write(file, file.relative_to(path.parent))
    return _create_attachment(archive_path, f"{asset.name}.zip")


@router.get("/api/assets/{asset_id}/timeline")
def download_timeline(state: StateDependency, asset_id: str) -> FileResponse:
    """Return the OpenTimelineIO file that the asset's job wrote."""
    run = state.assets.get_ready_asset(asset_id).run
    if not (run and run.timeline):
        raise HTTPException(404)
    path = state.assets.resolve_path(asset_id).with_name(run.timeline)
    return _create_attachment(path, run.timeline)


@router.get("/pages/{asset_id}/{name:path}")
def get_page_file(state: StateDependency, asset_id: str, name: str) -> FileResponse:
    """Return a file from a directory that `slots` wrote."""
    root = state.assets.resolve_path(asset_id)
    files = {file.relative_to(root).as_posix(): file for file in root.rglob("*") if file.is_file()}
    if name not in files:
        raise HTTPException(404)
    return FileResponse(files[name], headers={"Content-Security-Policy": _PAGE_POLICY})


def _create_attachment(path: Path, name: str) -> FileResponse:
    return FileResponse(check_input(path), media_type="application/octet-stream", filename=name)
