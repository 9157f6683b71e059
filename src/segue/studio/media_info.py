"""Probe a file for its kind, and for the properties that the page needs to display it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from segue.core.errors import SegueError
from segue.core.files import check_input
from segue.media.audio import list_audio_streams, require_audio_stream
from segue.media.image import read_image
from segue.media.video import open_video
from segue.performer.archive import open_performer
from segue.rendering.proxy import is_browser_playable

_HEIF_SUFFIXES = (".heic", ".heif", ".hif", ".avif")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", *_HEIF_SUFFIXES)


class MediaInfo(BaseModel, validate_by_name=True):
    """The aliases and the values of `kind` are the stored format."""

    kind: Literal["video", "sound", "picture", "performer", "page"]
    duration: float = 0
    frame_rate: Annotated[float, Field(alias="rate")] = 0
    width: int = 0
    height: int = 0
    """`width` and `height` are the display size: upright, and with square pixels."""
    has_audio: Annotated[bool, Field(alias="has_sound")] = False
    is_browser_playable: Annotated[bool, Field(alias="plays")] = False


def probe_media(path: Path) -> MediaInfo:
    """Return the media info of a file or page directory. Raises `SegueError` if no job reads it."""
    if path.is_dir():
        return MediaInfo(kind="page")
    check_input(path)
    if path.suffix.lower() == ".performer":
        open_performer(path)
        return MediaInfo(kind="performer")
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        height, width, _ = read_image(path).shape
        return MediaInfo(kind="picture", width=width, height=height)
    try:
        video = open_video(path)
    except SegueError:
        # For a file with a corrupt video stream, this raises the same error again.
        duration = float(require_audio_stream(path).end)
        return MediaInfo(kind="sound", duration=duration, has_audio=True)
    return MediaInfo(
        kind="video",
        duration=float(video.duration),
        frame_rate=float(video.frame_rate),
        width=round(video.format.width * video.format.pixel_aspect),
        height=video.format.height,
        has_audio=bool(list_audio_streams(video)),
        is_browser_playable=is_browser_playable(video),
    )
