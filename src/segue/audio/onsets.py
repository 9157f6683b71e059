"""Onset detection by spectral flux, and refinement of each onset to its attack time."""

from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from segue.audio.spectrum import split_frames
from segue.core.arrays import Array

SAMPLE_RATE_HZ = 24000
FRAMES_PER_S = 100
BAND_CENTERS_HZ = 200 * (np.geomspace(1.2, 56, 48) - 1)
_HOP_LENGTH = SAMPLE_RATE_HZ // FRAMES_PER_S
_WINDOW_LENGTH = 1024
_FLOOR_TO_RMS_RATIO = 0.05
_ATTACK_WINDOW_LENGTH, _ATTACK_HOP_LENGTH = 192, 24
_ATTACK_RADIUS_S = 0.04


def compute_spectrogram(samples: Array) -> Array:
    """Return band magnitudes [frames, bands] of mono `samples` at `SAMPLE_RATE_HZ`.

    Frame n is centered on n / `FRAMES_PER_S` seconds.
    """
    blocks = split_frames(samples, _WINDOW_LENGTH, _HOP_LENGTH, block_frames=2000)
    return np.concatenate([_compute_magnitudes(block) @ _build_filterbank() for block in blocks])


def compute_spectral_flux(spectrogram: Array) -> Array:
    """Return [frames, bands]: the increase in log magnitude, independent of the recording's gain.

    Each band is compared with the maximum of its neighbors 20 ms earlier, which suppresses vibrato
    (Boeck and Widmer, 2013).
    """
    floor = _FLOOR_TO_RMS_RATIO * np.sqrt(np.mean(spectrogram**2)) + 1e-4
    level = np.log(np.pad(spectrogram, ((2, 0), (0, 0))) + floor)
    return np.maximum(level[2:] - maximum_filter1d(level, 3, axis=1)[:-2], 0)


def find_onsets(samples: Array) -> Array:
    """Return the increasing onset times, in seconds, of mono `samples` at `SAMPLE_RATE_HZ`."""
    strength = compute_spectral_flux(compute_spectrogram(samples)).mean(axis=1)
    threshold = uniform_filter1d(strength, 21) + 0.07 * np.percentile(strength, 99.5)
    is_onset = (strength == maximum_filter1d(strength, 7)) & (strength > threshold)
    attacks_s, _ = locate_attacks(samples, np.flatnonzero(is_onset) / FRAMES_PER_S)
    return np.unique(attacks_s.round(3))


def locate_attacks(samples: Array, times_s: Array) -> tuple[Array, Array]:
    """Return the time (to about 2 ms) and sharpness of the flux peak within 40 ms of each time.

    Sharpness is the ratio of the peak to the local median. Below 2 there is no real attack.
    """
    lag = _ATTACK_WINDOW_LENGTH // _ATTACK_HOP_LENGTH
    radius = round(_ATTACK_RADIUS_S * SAMPLE_RATE_HZ / _ATTACK_HOP_LENGTH)
    # A frame is timed at its center, and compared with the frame that ends at its start.
    starts = np.arange(-radius - lag, radius + 1) * _ATTACK_HOP_LENGTH - _ATTACK_WINDOW_LENGTH // 2
    margin = SAMPLE_RATE_HZ // 4
    padded = np.pad(samples, margin)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _ATTACK_WINDOW_LENGTH)
    attacks_s, sharpness = np.zeros((2, len(times_s)))
    for index, time_s in enumerate(times_s):
        magnitudes = _compute_magnitudes(frames[margin + round(time_s * SAMPLE_RATE_HZ) + starts])
        level = np.log(magnitudes + magnitudes.mean() + 1e-6)
        flux = np.maximum(level[lag:] - level[:-lag], 0).mean(axis=1)
        attacks_s[index] = time_s + (flux.argmax() - radius) * _ATTACK_HOP_LENGTH / SAMPLE_RATE_HZ
        sharpness[index] = flux.max() / (np.median(flux) + 1e-3)
    return np.maximum(attacks_s, 0), sharpness


def _compute_magnitudes(frames: Array) -> Array:
    return np.abs(np.fft.rfft(frames * np.hanning(frames.shape[1]).astype(np.float32)))


@cache
def _build_filterbank() -> Array:
    """Return [bins, bands]: triangular filters that each sum to 1."""
    bins_hz = np.fft.rfftfreq(_WINDOW_LENGTH, 1 / SAMPLE_RATE_HZ)
    indices = np.arange(-1, len(BAND_CENTERS_HZ) + 1)
    positions = np.interp(bins_hz, [0, *BAND_CENTERS_HZ, SAMPLE_RATE_HZ / 2], indices)
    filters = np.maximum(1 - np.abs(positions[:, None] - indices[1:-1]), 0)
    return (filters / filters.sum(axis=0)).astype(np.float32)
