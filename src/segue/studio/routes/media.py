"""Routes that serve one asset's media to the page's player and timeline."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse

from segue.core.arrays import Array
from segue.core.files import check_input
from segue.jobs.bridge_preview import preload_tracker
from segue.media.video import downscale_video
from segue.portrait.face_selection import read_portrait
from segue.reports.bridge_previews import encode_jpeg
from segue.studio import proxies
from segue.studio.assets import open_video_cached
from segue.studio.state import StateDependency
from segue.studio.timeline_graphics import compute_waveform, render_thumbnail_strip

router = APIRouter(prefix="/api/assets/{asset_id}")


@router.post("/playback")
def prepare_playback(state: StateDependency, asset_id: str) -> Any:
    """Poll the task that transcodes the asset for browsers."""
    asset, key = state.assets.get_ready_asset(asset_id), (asset_id, "playback")
    return state.poll_task(key, partial(proxies.create_playback_proxy, state, asset))


@router.get("/playback")
def get_playback_file(state: StateDependency, asset_id: str) -> FileResponse:
    """Return the asset or its playback proxy."""
    asset = state.assets.get_ready_asset(asset_id)
    path = check_input(proxies.get_playback_path(state.assets, asset))
    is_video = asset.media_info and asset.media_info.kind == "video"
    return FileResponse(path, media_type="video/mp4" if is_video else "audio/wav")


@router.post("/preview-proxy")
def prepare_previews(state: StateDependency, asset_id: str) -> Any:
    """Load the tracking models, and poll the task that transcodes the asset for bridge previews."""
    asset, key = state.assets.get_ready_asset(asset_id), (asset_id, "preview-proxy")
    state.tasks.start_task(("tracker",), lambda _: preload_tracker(state.tracking_models))
    create_proxy = partial(proxies.create_preview_proxy, state, asset)
    return state.poll_task(key, create_proxy, queue="proxies")


@router.get("/poster")
def get_poster(
    state: StateDependency, asset_id: str, max_side_px: Annotated[int, Query(ge=2, le=1280)]
) -> Response:
    """Return an image, or the first frame of a video, as a JPEG."""
    asset = state.assets.get_ready_asset(asset_id)
    if asset.media_info and asset.media_info.kind == "picture":
        frame, _ = read_portrait(state.assets.get_path(asset), max_side_px)
    else:
        video = proxies.open_smallest_video(state.assets, asset)
        (frame,) = downscale_video(video, max_side_px).iter_frames([0])
    return _create_jpeg_response(frame.to_rgb())


@router.get("/frame-times")
def get_frame_times(state: StateDependency, asset_id: str) -> Response:
    """Return each frame's start and then the last frame's end, in seconds, as float64."""
    video = open_video_cached(state.assets.resolve_path(asset_id))
    return _create_cached_response(np.append(video.frame_times, float(video.duration)).tobytes())


@router.get("/thumbnails")
def get_thumbnails(
    state: StateDependency,
    asset_id: str,
    start_s: Annotated[float, Query(ge=0, le=1e6)],
    interval_s: Annotated[float, Query(gt=0, le=1e6)],
) -> Response:
    """Return a strip of thumbnails as a JPEG."""
    video = proxies.open_smallest_video(state.assets, state.assets.get_ready_asset(asset_id))
    return _create_jpeg_response(render_thumbnail_strip(video, start_s, interval_s))


@router.get("/waveform")
def get_waveform(state: StateDependency, asset_id: str) -> Response:
    """Return the audio's peak amplitudes as uint8."""
    return _create_cached_response(compute_waveform(state.assets.resolve_path(asset_id)))


def _create_jpeg_response(rgb: Array) -> Response:
    return _create_cached_response(encode_jpeg(rgb, quality=85), "image/jpeg")


def _create_cached_response(body: bytes, media_type: str = "application/octet-stream") -> Response:
    headers = {"Cache-Control": "private, max-age=604800, immutable"}
    return Response(body, media_type=media_type, headers=headers)
