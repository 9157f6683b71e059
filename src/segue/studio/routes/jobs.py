"""Routes that describe, run and cancel jobs. Jobs run one at a time, in order of submission."""

import traceback
from functools import partial
from typing import Any

from fastapi import APIRouter

from segue.core.errors import SegueError
from segue.core.extras import require_extra
from segue.jobs.call import JobCall
from segue.studio.assets import Asset, JobRun
from segue.studio.job_requests import JobRequest, build_call, build_schema
from segue.studio.media_info import probe_media
from segue.studio.state import AppState, StateDependency
from segue.studio.tasks import Task

router = APIRouter(prefix="/api")
router.add_api_route("/schema", build_schema)


@router.post("/command")
def format_command(state: StateDependency, request: JobRequest) -> str:
    """Return the equivalent command line, which writes to the current directory."""
    # The page calls this when a request is complete, so a job is likely to follow.
    state.job_pool.start()
    return build_call(request, state.assets).format_command()


@router.post("/jobs")
def submit_job(state: StateDependency, request: JobRequest) -> dict[str, Any]:
    """Queue a job, and return the asset that it will write."""
    if request.timeline:
        require_extra("timeline", "A timeline")
    call = build_call(request, state.assets)
    timeline_name = call.arguments["otio"].name if request.timeline else None
    run = JobRun(job=request.job, command=call.format_command(), timeline=timeline_name)
    asset = state.assets.create_asset(call.arguments["output"].name, run)
    state.tasks.start_task((asset.id, "job"), partial(_run_job, state, call, asset), queue="jobs")
    return asset.model_dump()


@router.post("/jobs/{asset_id}/cancel")
def cancel_job(state: StateDependency, asset_id: str) -> dict[str, Any]:
    """Stop the job that writes the asset, and delete its partial output."""
    asset = state.assets.get_asset(asset_id)
    state.tasks.cancel_asset_tasks(asset_id)
    if asset.run and asset.run.state == "running":
        state.assets.abort_run(asset, "cancelled", "Cancelled. Nothing was written.")
    return asset.model_dump()


def _run_job(state: AppState, call: JobCall, asset: Asset, task: Task) -> None:
    assert asset.run is not None
    assets, output = state.assets, state.assets.get_path(asset)
    call = call.with_arguments(output=output)
    if asset.run.timeline:
        call = call.with_arguments(otio=output.with_name(asset.run.timeline))
    try:
        report = task.run_in_pool(state.job_pool, call.run)
        asset.media_info = probe_media(output)
    except Exception as error:
        task.raise_if_cancelled()
        message = str(error)
        if not isinstance(error, SegueError | OSError):
            traceback.print_exception(error)
            message = f"The job raised {error!r}. The studio's terminal shows the traceback."
        assets.abort_run(asset, "failed", message)
        return
    asset.run.message = assets.strip_directories(report.format_summary())
    asset.run.warnings = list(map(assets.strip_directories, report.warnings))
    asset.run.state = "done"
    assets.save_asset(asset)
