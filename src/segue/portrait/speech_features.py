"""The networks' audio features: mel bands, pitch and energy, at 100 steps per second.

Each is normalized per recording, which removes most differences between microphones and speakers.
"""

from contextlib import closing

import numpy as np
from scipy import fft, ndimage

from segue.audio.spectrum import compute_band_power, convert_power_to_db, split_frames
from segue.core.arrays import Array
from segue.media.audio import AudioFormat, AudioReader, AudioStream

SAMPLE_RATE_HZ = 16_000
FRAME_RATE_HZ = 25
STEPS_PER_FRAME = 4
MEL_COUNT = 64
PROSODY_ROWS = slice(MEL_COUNT, MEL_COUNT + 2), slice(MEL_COUNT + 2, MEL_COUNT + 3)
"""The feature rows of pitch and voicing, and of energy."""
FEATURE_COUNT = MEL_COUNT + 3
WINDOW_STEPS = 20
"""The length of the generator's audio input, centered on its video frame."""
MEL_EDGES_HZ = 700 * (np.geomspace(1 + 70 / 700, 1 + 7600 / 700, MEL_COUNT + 1) - 1)

_HOP_LENGTH = SAMPLE_RATE_HZ // (FRAME_RATE_HZ * STEPS_PER_FRAME)
_PITCH_WINDOW_LENGTH, _PITCH_RANGE_HZ = 640, (65, 500)
_BLOCK_STEPS = 400
_SILENCE_DB = -66
_MAX_BELOW_VOICE_DB, _MIN_ABOVE_NOISE_DB = 30, 7
# Lips open before a word and close after it, and stay open between words.
_LEAD_STEPS, _LAG_STEPS, _FADE_STEPS = 30, 24, 16


def compute_spectra(samples: Array) -> Array:
    """Return float32 [steps, MEL_COUNT + 2]: mel power, log2 pitch in Hz, and periodicity (0-1)."""
    power = compute_band_power(samples, MEL_EDGES_HZ, SAMPLE_RATE_HZ, 400, _HOP_LENGTH)
    return np.column_stack([power, *_estimate_pitch(samples)]).astype(np.float32)


def read_spectra(stream: AudioStream, frame_count: int) -> Array:
    """Return `compute_spectra` for the first `frame_count` video frames, computed in blocks."""
    blocks, step_count = [], frame_count * STEPS_PER_FRAME
    with closing(AudioReader(stream, AudioFormat(SAMPLE_RATE_HZ, "mono"))) as reader:
        for start in range(0, step_count, _BLOCK_STEPS):
            block = reader.read_samples((start - 2) * _HOP_LENGTH, (_BLOCK_STEPS + 4) * _HOP_LENGTH)
            blocks.append(compute_spectra(block[0])[2:][: min(_BLOCK_STEPS, step_count - start)])
    return np.concatenate(blocks)


def compute_features(spectra: Array) -> Array:
    """Return float32 [FEATURE_COUNT, steps], about -2 to 2: mel bands, pitch, voicing, energy."""
    power, (log_pitch, periodicity) = spectra[:, :MEL_COUNT], spectra[:, MEL_COUNT:].T
    level_db = convert_power_to_db(power.sum(axis=1))
    voice_db = _measure_voice_db(level_db)
    is_loud = level_db >= voice_db - 20
    bands_db = convert_power_to_db(power + 10 ** ((voice_db - 62) / 10))
    mel = (bands_db - bands_db[is_loud].mean(axis=0)) / 12
    voicing = periodicity * is_loud * (periodicity > 0.5)
    pitch = (log_pitch - np.average(log_pitch, weights=voicing + 1e-6)).clip(-1, 1) * voicing
    energy = np.maximum(level_db - voice_db, -45) / 15 + 1
    return np.vstack([mel.T, 2 * pitch, voicing, energy]).astype(np.float32)


def slice_windows(features: Array) -> Array:
    """Return a view [frames, FEATURE_COUNT, WINDOW_STEPS] of the features around each frame."""
    padded = np.pad(features, [(0, 0), (WINDOW_STEPS // 2,) * 2], mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, WINDOW_STEPS, axis=1)
    return windows[:, ::STEPS_PER_FRAME].swapaxes(0, 1)


def detect_speech(spectra: Array) -> Array:
    """Return [frames]: 1 in and near speech or song, fading to 0 in silence or stationary noise."""
    power, (log_pitch, periodicity) = spectra[:, :MEL_COUNT], spectra[:, MEL_COUNT:].T
    level_db = convert_power_to_db(ndimage.uniform_filter1d(power.sum(axis=1), 3))
    voice_db = _measure_voice_db(level_db)
    is_audible = level_db > max(voice_db - _MAX_BELOW_VOICE_DB, _SILENCE_DB)
    noise_db = np.percentile(level_db, 3) if level_db.min() > -100 else -120
    # A sustained note is stationary like a fan, but has a pitch above that of mains hum.
    is_sung = (periodicity > 0.8) & (log_pitch > np.log2(125)) & (level_db > voice_db - 12)
    is_active = is_audible & ((level_db > noise_db + _MIN_ABOVE_NOISE_DB) | is_sung)
    size, origin = _LEAD_STEPS + _LAG_STEPS + 1, (_LAG_STEPS - _LEAD_STEPS) // 2
    mask = ndimage.maximum_filter1d(ndimage.median_filter(is_active, 9), size, origin=origin)
    return np.round(ndimage.uniform_filter1d(mask.astype(float), _FADE_STEPS), 4)[::STEPS_PER_FRAME]


def _measure_voice_db(level_db: Array) -> float:
    """Return the level of the loud syllables, independent of the amount of silence."""
    sustained_peak_db = np.sort(level_db)[-min(15, len(level_db))]
    return float(np.percentile(level_db[level_db >= sustained_peak_db - 25], 85))


def _estimate_pitch(samples: Array) -> tuple[Array, Array]:
    """Return log2 of each step's pitch in Hz, and the height of its autocorrelation peak."""
    frames = np.concatenate(split_frames(samples, _PITCH_WINDOW_LENGTH, _HOP_LENGTH))
    window = np.hanning(_PITCH_WINDOW_LENGTH).astype(np.float32)
    max_lag, min_lag = (SAMPLE_RATE_HZ // hz for hz in _PITCH_RANGE_HZ)

    def compute_autocorrelation(signals: Array) -> Array:
        values = fft.irfft(np.abs(fft.rfft(signals, 1024)) ** 2)
        return values[..., min_lag:max_lag] / (values[..., :1] + 1e-9)

    centered = frames - frames.mean(axis=1, keepdims=True)
    correlation = compute_autocorrelation(centered * window) / compute_autocorrelation(window)
    # Twice the period correlates as well as the period, so long lags are penalized.
    indices = (correlation - np.linspace(0, 0.15, max_lag - min_lag)).argmax(axis=1)
    periodicity = correlation[np.arange(len(indices)), indices].clip(0, 1)
    return np.log2(SAMPLE_RATE_HZ / (indices + min_lag)), periodicity
