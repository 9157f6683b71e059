"""The paper's 20 MFCCs (44.1 kHz, Hann window of 2048, hop of 512), resampled to frame times."""

from contextlib import closing

import numpy as np

from segue.audio.spectrum import compute_band_power, convert_power_to_db
from segue.core.arrays import Array
from segue.media.audio import AudioFormat, AudioReader, AudioStream

MFCC_COUNT = 20
SAMPLE_RATE_HZ = 44_100
MARGIN_S = 0.05
"""The audio that is needed before the first frame and after the last."""

_WINDOW_LENGTH, _HOP_LENGTH, _BAND_COUNT = 2048, 512, 96
_BAND_EDGES_HZ = 700 * (np.geomspace(1 + 40 / 700, 1 + 7800 / 700, _BAND_COUNT + 1) - 1)
# Below this power there is only codec noise, which differs between files.
_POWER_FLOOR = 1e-8
_DCT_BASIS = np.cos(np.pi / _BAND_COUNT * np.outer(np.arange(_BAND_COUNT) + 0.5, range(MFCC_COUNT)))


def compute_mfccs(samples: Array, times_s: Array) -> Array:
    """Return float32 [times, MFCC_COUNT] at `times_s` from the start of mono `samples`.

    The mel bands span 40 Hz to 7.8 kHz.
    """
    power = compute_band_power(samples, _BAND_EDGES_HZ, SAMPLE_RATE_HZ, _WINDOW_LENGTH, _HOP_LENGTH)
    mfccs = convert_power_to_db(power + _POWER_FLOOR) @ _DCT_BASIS / _BAND_COUNT
    hop_times_s = np.arange(len(mfccs)) * _HOP_LENGTH / SAMPLE_RATE_HZ
    columns = [np.interp(times_s, hop_times_s, column) for column in mfccs.T]
    return np.column_stack(columns).astype(np.float32)


def read_mono_samples(stream: AudioStream | None, start_s: float, end_s: float) -> Array:
    """Read float32 [samples] at `SAMPLE_RATE_HZ`, with zeros wherever `stream` has no audio."""
    start, stop = round(start_s * SAMPLE_RATE_HZ), round(end_s * SAMPLE_RATE_HZ)
    if stream is None:
        return np.zeros(stop - start, np.float32)
    with closing(AudioReader(stream, AudioFormat(SAMPLE_RATE_HZ, "mono"))) as reader:
        return reader.read_samples(start, stop - start)[0]


def compute_stream_mfccs(stream: AudioStream | None, times_s: Array) -> Array:
    """Return float32 [times, MFCC_COUNT] of `stream` at ascending `times_s`. None is silence."""
    start_s, end_s = times_s[0] - MARGIN_S, times_s[-1] + MARGIN_S
    return compute_mfccs(read_mono_samples(stream, start_s, end_s), times_s - start_s)
