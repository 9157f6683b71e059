"""The waveform and the thumbnail strips that the page's timeline draws."""

from pathlib import Path

import numpy as np

from segue.core.arrays import Array
from segue.media.audio import AudioFormat, list_audio_streams
from segue.media.video import Video, downscale_video
from segue.rendering.proxy import read_audio_blocks

# These two must equal the constants in static/timeline.js.
_PEAKS_PER_SECOND = 200
_THUMBNAILS_PER_STRIP = 8

_SAMPLES_PER_PEAK = 80
_THUMBNAIL_SIDE_PX = 192


def compute_waveform(path: Path) -> bytes:
    """Return 200 peak amplitudes a second, over all audio streams and channels, one byte each.

    255 is the 99.9th percentile, so that a few transients do not flatten the rest.
    """
    peaks = np.zeros(1)
    for stream in list_audio_streams(path):
        format = AudioFormat(_PEAKS_PER_SECOND * _SAMPLES_PER_PEAK, stream.format.layout)
        blocks = read_audio_blocks(stream, format, stream.end)
        envelopes = (np.abs(block).max(axis=0) for block in blocks)
        maxima = [np.maximum.reduceat(x, range(0, len(x), _SAMPLES_PER_PEAK)) for x in envelopes]
        stream_peaks = np.concatenate([*maxima, [0]])
        peaks = np.pad(peaks, (0, max(len(stream_peaks) - len(peaks), 0)))
        peaks[: len(stream_peaks)] = np.maximum(peaks[: len(stream_peaks)], stream_peaks)
    scaled = 255 * peaks / max(np.percentile(peaks, 99.9), 0.01)
    return np.minimum(scaled, 255).astype(np.uint8).tobytes()


def render_thumbnail_strip(video: Video, start_s: float, interval_s: float) -> Array:
    """Return 8 thumbnails, `interval_s` apart, side by side as uint8 RGB [H, 8 W, 3].

    A keyframe within half an interval replaces the exact frame, since it is faster to decode.
    """
    times_s = start_s + interval_s * np.arange(_THUMBNAILS_PER_STRIP)
    keyframes = video.index.keyframes[video.index.keyframes < len(video)]
    distances_s = np.abs(video.frame_times[keyframes] - times_s[:, None])
    has_keyframe = distances_s.min(axis=1) <= interval_s / 2
    exact_indices = np.searchsorted(video.frame_times, times_s, "right") - 1
    indices = np.where(has_keyframe, keyframes[distances_s.argmin(axis=1)], exact_indices)
    frames = downscale_video(video, _THUMBNAIL_SIDE_PX).iter_frames(indices.tolist())
    return np.hstack([frame.to_rgb() for frame in frames])
