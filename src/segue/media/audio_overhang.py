"""Measurement of audio that starts before a video's first frame, or continues after its last."""

from contextlib import closing
from fractions import Fraction
from math import ceil

import numpy as np

from segue.media.audio import AudioReader, AudioStream, list_audio_streams
from segue.media.video import Video

# Encoder padding and packet interleaving account for this much, and a word is longer.
_MIN_OVERHANG_S = Fraction(3, 20)
_REFERENCE_S = 5
_MIN_RELATIVE_PEAK, _MIN_PEAK = 0.05, 0.001


def measure_audio_lead(video: Video) -> Fraction:
    """Return the seconds of audible audio before the first frame, rounded up to whole frames."""
    streams, zero = list_audio_streams(video), Fraction(0)
    leads = [-stream.start for stream in streams if _is_audible(stream, stream.start, zero, zero)]
    return ceil(max(leads, default=0) * video.frame_rate) / video.frame_rate


def measure_audio_tail(video: Video) -> Fraction:
    """Return the seconds of audible audio after the last frame, rounded up to whole frames."""
    streams, end = list_audio_streams(video), video.duration
    start = end - _REFERENCE_S
    tails = [stream.end - end for stream in streams if _is_audible(stream, end, stream.end, start)]
    return ceil(max(tails, default=0) * video.frame_rate) / video.frame_rate


def _is_audible(stream: AudioStream, start: Fraction, end: Fraction, reference: Fraction) -> bool:
    """Compare the peak from `start` to `end` with that of `_REFERENCE_S` from `reference`."""
    if end - start < _MIN_OVERHANG_S:
        return False
    threshold = _MIN_RELATIVE_PEAK * _measure_peak(stream, reference, reference + _REFERENCE_S)
    return _measure_peak(stream, start, end) > max(threshold, _MIN_PEAK)


def _measure_peak(stream: AudioStream, start: Fraction, end: Fraction) -> float:
    with closing(AudioReader(stream, stream.format)) as reader:
        return max(float(np.abs(block).max()) for block in reader.read_blocks(start, end))
