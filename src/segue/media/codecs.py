"""Encoder selection, from an output's suffix and the source's bit depth and channel layout."""

import os
from dataclasses import dataclass
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.files import PathLike

DEFAULT_CRF = 18


@dataclass(frozen=True)
class ContainerProfile:
    """The muxer and codecs for one output suffix."""

    muxer: str
    audio_codec: str
    subtitle_codecs: tuple[str, ...]
    """Subtitles in any other codec are converted to the first."""
    copyable_audio_codecs: tuple[str, ...] = ()
    """Unedited audio in one of these codecs is stream-copied."""


_MP4 = ContainerProfile("mp4", "aac", ("mov_text",), ("aac", "ac3", "eac3", "mp3", "alac"))
_OPEN_AUDIO_CODECS = ("opus", "vorbis", "flac", "pcm_s16le", "pcm_s24le", "pcm_f32le")
_STANDARD_LAYOUTS = ("mono", "stereo", "5.1", "7.1")
_PROFILES = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": ContainerProfile("mov", "pcm_s24le", ("mov_text",)),
    ".mkv": ContainerProfile(
        "matroska", "aac", ("subrip", "ass"), (*_MP4.copyable_audio_codecs, *_OPEN_AUDIO_CODECS)
    ),
    ".webm": ContainerProfile("webm", "libopus", ("webvtt",), ("opus", "vorbis")),
}


def get_container_profile(path: PathLike) -> ContainerProfile:
    """Return the profile for the suffix of `path`. Raises `SegueError` if it is unsupported."""
    suffix = Path(path).suffix.lower()
    if suffix not in _PROFILES:
        raise SegueError(f"Segue cannot write {path}. Use a suffix from: {', '.join(_PROFILES)}.")
    return _PROFILES[suffix]


def select_audio_encoder(profile: ContainerProfile, layout: str) -> tuple[str, dict[str, str]]:
    """Return the name and options of an encoder that neither mixes nor reorders `layout`."""
    if profile.audio_codec == "libopus":
        return "libopus", {} if layout in _STANDARD_LAYOUTS else {"mapping_family": "255"}
    if profile.audio_codec == "aac" and layout in (*_STANDARD_LAYOUTS, "3.0", "4.0", "5.0"):
        # At Segue's bit rates the fast coder is as good as the default, and several times faster.
        return "aac", {"aac_coder": "fast"}
    return "pcm_s24le", {}


def select_video_encoder(
    profile: ContainerProfile, bit_depth: int, crf: int, *, is_constant_frame_rate: bool
) -> tuple[str, dict[str, str]]:
    """Return the name and options of the encoder for `profile` and `bit_depth`."""
    if profile.muxer == "webm" and bit_depth > 8:
        # PyAV's VP9 encoder is 8-bit only. Only this variable silences the AV1 encoder's log.
        os.environ.setdefault("SVT_LOG", "0")
        return "libsvtav1", {"crf": str(max(1, crf)), "preset": "10"}
    if profile.muxer == "webm":
        return "libvpx-vp9", {"crf": str(crf), "b": "0", "cpu-used": "5", "row-mt": "1"}
    # MP4 cannot store the duration of a variable-frame-rate track that has B-frames.
    b_frame_options = {} if is_constant_frame_rate else {"bf": "0"}
    options = {"preset": "veryfast", "crf": str(crf)} | b_frame_options
    if bit_depth > 8:
        return "libx265", options | {"x265-params": "log-level=none"}
    return "libx264", options
