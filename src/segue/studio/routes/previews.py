"""Routes that preview a job without rendering it: bridges, pauses, and the retiming of a dance.

A request with a `client_id` cancels the unfinished preview that the same client last requested.
"""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi import Path as PathParameter
from fastapi.responses import FileResponse

from segue.audio import pauses
from segue.core.choices import check_choice
from segue.core.errors import SegueError
from segue.core.files import check_input
from segue.dance.source import DanceSource
from segue.jobs import bridge_preview
from segue.jobs.call import JobCall
from segue.jobs.sync_preview import preview_sync, summarize_dance
from segue.media.video import Video
from segue.performer.archive import open_performer
from segue.studio.assets import open_video_cached
from segue.studio.job_requests import JobRequest, build_call
from segue.studio.proxies import open_smallest_video
from segue.studio.state import AppState, StateDependency
from segue.studio.workspace import LOOP_DIRECTORY_NAME

router = APIRouter(prefix="/api")
_open_performer_cached = lru_cache(maxsize=2)(open_performer)

ClientId = Annotated[str | None, Query(max_length=64)]


@router.post("/edit-points")
def list_edit_points(state: StateDependency, request: JobRequest) -> list[dict[str, Any]]:
    """Return each edit point's index, its preview's cache key, and its out and in times."""
    return [
        {"index": index, "key": _compute_key(excerpt, request), "times": excerpt.edge_times_s}
        for index, excerpt in _build_excerpts(state, request.model_dump_json()).items()
    ]


@router.post("/edit-points/{index}")
def preview_edit_point(
    state: StateDependency, request: JobRequest, index: int, client_id: ClientId = None
) -> Any:
    """Poll the task that plans one bridge and renders its loop."""
    excerpt, assets = _build_excerpts(state, request.model_dump_json()).get(index), state.assets
    if excerpt is None:
        raise SegueError(f"The edit has no edit point {index}. Choose another.")
    inputs = [assets.get_ready_asset(item.file) for item in request.inputs]
    key = _compute_key(excerpt, request)

    def render_preview(_: object) -> dict[str, Any]:
        loop_path = assets.get_preview_directory(inputs[0]) / LOOP_DIRECTORY_NAME / f"{key}.mp4"
        loop_path.parent.mkdir(exist_ok=True)
        proxies = {assets.get_path(asset): open_smallest_video(assets, asset) for asset in inputs}
        performer_path = build_call(request, assets).get_value("performer")
        preview = bridge_preview.preview_bridge(
            excerpt,
            loop_path,
            proxies=[proxies[video.path] for video in excerpt.videos],
            performer=_open_performer_cached(performer_path) if performer_path else None,
            models=state.tracking_models,
        )
        return preview.model_dump() | {"url": f"api/assets/{inputs[0].id}/loops/{key}"}

    return state.poll_task((inputs[0].id, "loop", key), render_preview, client_id=client_id)


@router.get("/assets/{asset_id}/loops/{key}")
def get_loop(
    state: StateDependency, asset_id: str, key: Annotated[str, PathParameter(pattern="^[0-9a-f]+$")]
) -> FileResponse:
    """Return a loop that `preview_edit_point` has rendered."""
    directory = state.assets.get_preview_directory(state.assets.get_ready_asset(asset_id))
    path = check_input(directory / LOOP_DIRECTORY_NAME / f"{key}.mp4")
    return FileResponse(path, media_type="video/mp4")


@router.post("/pauses")
def find_pauses(state: StateDependency, request: JobRequest) -> Any:
    """Poll the task that finds the spans, in seconds, that would shorten the video's pauses."""
    call = _build_preview_call(state, request, "cut")
    min_pause_s = call.get_value("min_pause") or pauses.DEFAULT_MIN_PAUSE_S

    def find_spans(_: object) -> list[tuple[float, float]]:
        video = _open_video(Path(call.get_value("video")), call)
        keep_pause_s = min(pauses.DEFAULT_KEEP_PAUSE_S, min_pause_s)
        spans = pauses.find_pauses(video, min_pause_s=min_pause_s, keep_pause_s=keep_pause_s)
        return [(float(span.start), float(span.end)) for span in spans]

    key = (request.inputs[0].file, "pauses", min_pause_s, call.get_value("audio_track"))
    return state.poll_task(key, find_spans)


@router.post("/dancers")
def find_dancers(state: StateDependency, request: JobRequest) -> Any:
    """Poll the task that tracks the dancers' bounding boxes."""
    call = _build_preview_call(state, request, "sync")
    key = (request.inputs[0].file, "dancers", request.model_dump_json())
    return state.poll_task(key, lambda _: summarize_dance(_open_dance(call)))


@router.post("/retiming")
def get_retiming(state: StateDependency, request: JobRequest, client_id: ClientId = None) -> Any:
    """Poll the task that computes the report that `sync` would return."""
    call = _build_preview_call(state, request, "sync")

    def compute_preview(_: object) -> Any:
        preview = preview_sync(_open_dance(call), call)
        preview.report.warnings = list(map(state.assets.strip_directories, preview.report.warnings))
        return preview

    key = (request.inputs[0].file, "retiming", request.model_dump_json())
    return state.poll_task(key, compute_preview, client_id=client_id)


def _build_preview_call(state: AppState, request: JobRequest, *supported_jobs: str) -> JobCall:
    check_choice("This preview's job", request.job, supported_jobs)
    return build_call(request, state.assets)


def _compute_key(excerpt: bridge_preview.Excerpt, request: JobRequest) -> str:
    return excerpt.compute_cache_key() + (request.options.get("performer") or "")


@lru_cache(maxsize=4)
def _build_excerpts(state: AppState, request_json: str) -> dict[int, bridge_preview.Excerpt]:
    request = JobRequest.model_validate_json(request_json)
    call = _build_preview_call(state, request, "join", "cut", "fill")
    # A file that is used as several takes must be one `Video`.
    paths = {state.assets.resolve_path(item.file) for item in request.inputs}
    return bridge_preview.build_excerpts(call, {path: _open_video(path, call) for path in paths})


def _open_video(path: Path, call: JobCall) -> Video:
    return replace(open_video_cached(path), audio_track=call.get_value("audio_track"))


def _open_dance(call: JobCall) -> DanceSource:
    return _open_dance_cached(*map(call.get_value, ("video", "span", "person")))


@lru_cache(maxsize=4)
def _open_dance_cached(path: str, span: str | None, person: int | None) -> DanceSource:
    return DanceSource(path, span=span, person=person, model=None, fps=None)
