"""The state of a running studio, which its routes share."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.responses import JSONResponse

from segue.batching.worker_pool import WorkerPool
from segue.studio.assets import AssetStore
from segue.studio.tasks import Task, TaskKey, TaskManager
from segue.studio.workspace import Workspace
from segue.tracking.models import TrackingModels

_POLL_TIMEOUT_S = 0.25
# Workers run at a lower priority than the interactive previews in the server's process.
_WORKER_NICENESS = 10
_PRELOADED_MODULES = ("segue.jobs.bridge_preview", "segue.jobs.sync_preview")


class AppState:
    """Owns the workspace, the background tasks, the worker processes and the previews' models."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.assets = AssetStore(workspace)
        self.tasks = TaskManager()
        self.tracking_models = TrackingModels()
        self.job_pool = WorkerPool(
            1, reuse_workers=False, niceness=_WORKER_NICENESS, preloaded_modules=_PRELOADED_MODULES
        )
        # Proxies and demo files have their own pool, so that they do not queue behind a long job.
        self.media_pool = WorkerPool(3, reuse_workers=False, niceness=_WORKER_NICENESS)

    def poll_task(self, key: TaskKey, function: Callable[[Task], Any], **options: Any) -> Any:
        """Start a task if necessary, and return its result or raise its exception.

        If it does not end within 0.25 s, return a 202 response with its progress instead.
        `options` are passed to `TaskManager.start_task`.
        """
        task = self.tasks.start_task(key, function, **options)
        if not task.wait_until_done(_POLL_TIMEOUT_S) or task.is_cancelled:
            return JSONResponse(task.progress.model_dump(), 202)
        if task.future.exception():
            self.tasks.discard_task(key)
        return task.future.result()

    def close(self) -> None:
        """Cancel all tasks, stop the workers and release the workspace."""
        for resource in (self.tasks, self.job_pool, self.media_pool, self.workspace):
            resource.close()


def _get_app_state(request: Request) -> AppState:
    return request.app.state.studio


StateDependency = Annotated[AppState, Depends(_get_app_state)]
