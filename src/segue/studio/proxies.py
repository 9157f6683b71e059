"""Proxies of an asset: one for playback in a browser, and a smaller one for bridge previews."""

from pathlib import Path

from segue.jobs.bridge_preview import PREVIEW_SIDE_PX
from segue.media.video import Video
from segue.rendering.proxy import write_audio_proxy, write_proxy
from segue.studio.assets import Asset, AssetStore, open_video_cached
from segue.studio.state import AppState
from segue.studio.tasks import Task

_PLAYBACK_SIDE_PX = 960
# Existing workspaces hold proxies with these names.
_PLAYBACK_VIDEO_NAME, _PLAYBACK_AUDIO_NAME = "played.mp4", "played.wav"
_PREVIEW_VIDEO_NAME = "small.mp4"


def get_playback_path(assets: AssetStore, asset: Asset) -> Path:
    """Return the file that a browser plays. It exists after `create_playback_proxy`."""
    assert asset.media_info is not None
    if asset.media_info.is_browser_playable:
        return assets.get_path(asset)
    name = _PLAYBACK_VIDEO_NAME if asset.media_info.kind == "video" else _PLAYBACK_AUDIO_NAME
    return assets.get_preview_directory(asset) / name


def create_playback_proxy(state: AppState, asset: Asset, task: Task) -> None:
    """Transcode the asset for browsers, unless it is playable or the proxy exists."""
    source, proxy = state.assets.get_path(asset), get_playback_path(state.assets, asset)
    if proxy.exists():
        return
    if proxy.name == _PLAYBACK_AUDIO_NAME:
        write_audio_proxy(source, proxy)
    else:
        task.run_in_pool(state.media_pool, write_proxy, source, proxy, _PLAYBACK_SIDE_PX)


def create_preview_proxy(state: AppState, asset: Asset, task: Task) -> None:
    """Transcode a large video to the size of bridge previews. This only makes them faster."""
    video = open_smallest_video(state.assets, asset)
    if max(video.format.size) > 1.5 * PREVIEW_SIDE_PX:
        proxy = state.assets.get_preview_directory(asset) / _PREVIEW_VIDEO_NAME
        task.run_in_pool(state.media_pool, write_proxy, video.path, proxy, PREVIEW_SIDE_PX)


def open_smallest_video(assets: AssetStore, asset: Asset) -> Video:
    """Open the asset's smallest existing proxy, or else the asset. All have the same frames."""
    directory = assets.get_preview_directory(asset)
    proxies = (directory / name for name in (_PREVIEW_VIDEO_NAME, _PLAYBACK_VIDEO_NAME))
    return open_video_cached(next(filter(Path.exists, proxies), assets.get_path(asset)))
