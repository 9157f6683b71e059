"""The preview of motion beats: the video with a click and a border flash on each beat."""

from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from fractions import Fraction

import numpy as np

from segue.core.arrays import Array
from segue.core.files import PathLike
from segue.core.parallel import prefetch_items
from segue.core.progress import report_progress
from segue.media.audio import AudioFormat, AudioReader, select_audio_stream
from segue.media.frame import Frame
from segue.media.video import Video
from segue.media.writer import RawAudio, write_video

_AUDIO_FORMAT = AudioFormat(48_000, "mono")
_CLICK_HZ, _CLICK_DECAY_S = 1500, 0.008
_SOURCE_AUDIO_GAIN = 0.35
_FLASH_S = 0.08
_FLASH_RGB = (255, 176, 46)


def write_click_preview(
    path: PathLike, video: Video, frame_indices: range, beat_times_s: Sequence[float], *, crf: int
) -> None:
    """Write these frames with their audio attenuated. Beat times are seconds into `video`."""
    beats_s = np.array(beat_times_s)
    start, end = map(video.get_frame_time, (frame_indices.start, frame_indices.stop))
    # A flash starts on the frame nearest to its beat.
    flashes_s = beats_s - 0.5 / float(video.frame_rate)

    def render_frame(frame: Frame) -> Frame:
        elapsed_s = float(frame.time) - flashes_s
        is_flashing = np.any((elapsed_s >= 0) & (elapsed_s < _FLASH_S))
        return replace(_draw_border(frame) if is_flashing else frame, time=frame.time - start)

    frames = prefetch_items(map(render_frame, video.iter_frames(frame_indices)))
    write_video(
        path,
        report_progress(frames, "Writing the preview", total=len(frame_indices)),
        frame_rate=video.frame_rate,
        time_base=video.index.time_base,
        end=end - start,
        audio_streams=[RawAudio(_AUDIO_FORMAT, _mix_clicks(video, start, end, beats_s))],
        crf=crf,
    )


def _draw_border(frame: Frame) -> Frame:
    planes, color = [], frame.format.yuv_from_rgb @ (*_FLASH_RGB, 1)
    for plane, value in zip(frame.planes, color, strict=True):
        width = max(1, min(plane.shape) // 40)
        planes.append(np.pad(plane[width:-width, width:-width], width, constant_values=int(value)))
    return replace(frame, planes=tuple(planes))


def _mix_clicks(video: Video, start: Fraction, end: Fraction, beats_s: Array) -> Iterator[Array]:
    """Yield float32 [1, samples] blocks of up to one second."""
    sample_rate, stream = _AUDIO_FORMAT.sample_rate, select_audio_stream(video)
    stop = round(end * sample_rate)
    with closing(AudioReader(stream, _AUDIO_FORMAT)) if stream else nullcontext() as reader:
        for offset in range(round(start * sample_rate), stop, sample_rate):
            times_s = np.arange(offset, min(offset + sample_rate, stop)) / sample_rate
            elapsed_s = times_s - np.r_[-1, beats_s][np.searchsorted(beats_s, times_s, "right")]
            tone = 0.6 * np.sin(2 * np.pi * _CLICK_HZ * elapsed_s)
            clicks = tone * np.exp(-elapsed_s / _CLICK_DECAY_S)
            source = _SOURCE_AUDIO_GAIN * reader.read_samples(offset, len(times_s)) if reader else 0
            yield (clicks[None] + source).astype(np.float32)
