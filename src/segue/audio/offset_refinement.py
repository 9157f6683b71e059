"""Refinement of a coarse alignment of two takes, by cross-correlation of waveforms or attacks.

An offset is the seconds to add to a time in the first take to get the matching time in the second.
Audio is mono, at `SAMPLE_RATE_HZ`.
"""

import numpy as np
from scipy import fft, ndimage

from segue.audio.onsets import SAMPLE_RATE_HZ
from segue.audio.spectrum import compute_band_power, convert_power_to_db
from segue.core.arrays import Array

_SEARCH_RADIUS_S = 0.04  # the maximum error of the coarse alignment
_ATTACK_EDGES_HZ = np.geomspace(150, 10_000, 13)
_MIN_WAVEFORM_CORRELATION = 0.85


def find_waveform_offset(
    first: Array, second: Array, times_s: Array, coarse_offset_s: float
) -> float | None:
    """Return the sample-exact offset if the waveforms match throughout `times_s`, else None."""
    count = round((times_s[-1] - times_s[0]) * SAMPLE_RATE_HZ)
    radius = round(_SEARCH_RADIUS_S * SAMPLE_RATE_HZ)
    start = round((times_s[0] + coarse_offset_s - _SEARCH_RADIUS_S) * SAMPLE_RATE_HZ)
    template = _slice_samples(first, times_s[0], count)
    target = _slice_samples(second, start / SAMPLE_RATE_HZ, count + 2 * radius)
    size = fft.next_fast_len(len(target), real=True)
    correlation = fft.irfft(fft.rfft(target, size) * fft.rfft(template, size).conj(), size)
    # One microphone's polarity may be inverted.
    lag = int(np.abs(correlation[: 2 * radius]).argmax())
    template_norm, target_norm = np.linalg.norm(template), np.linalg.norm(target[lag:][:count])
    if abs(correlation[lag]) < _MIN_WAVEFORM_CORRELATION * template_norm * target_norm:
        return None
    return start / SAMPLE_RATE_HZ + lag / SAMPLE_RATE_HZ - times_s[0]


def refine_offsets_at_onsets(
    first: Array, second: Array, onsets_s: Array, times_s: Array, coarse_offsets_s: Array
) -> Array:
    """Return the offset at each of `times_s`, refined near the `onsets_s` that both takes have."""
    offsets_s = np.interp(onsets_s, times_s, coarse_offsets_s)
    for index, onset_s in enumerate(onsets_s):
        offsets_s[index] += _find_attack_lag_s(first, second, onset_s, onset_s + offsets_s[index])
    is_matched = np.isfinite(offsets_s)
    if not is_matched.any():
        return coarse_offsets_s
    # An attack's offset also applies just before it, where a splice is least audible.
    knots_s = (onsets_s[is_matched, None] + (-0.03, 0)).ravel()
    refined_s = np.interp(times_s, knots_s, np.repeat(offsets_s[is_matched], 2))
    weights = np.interp(np.abs(times_s[:, None] - knots_s).min(axis=1), [0.2, 0.5], [1, 0])
    return coarse_offsets_s + weights * (refined_s - coarse_offsets_s)


def _find_attack_lag_s(first: Array, second: Array, onset_s: float, expected_s: float) -> float:
    """Return the time of this attack in `second` less `expected_s`, or NaN if it has none."""
    radius_ms = round(1000 * _SEARCH_RADIUS_S)
    template = _compute_attack_flux(first, onset_s, 30)
    target = _compute_attack_flux(second, expected_s, 30 + radius_ms)
    windows = np.lib.stride_tricks.sliding_window_view(target, template.shape)[:, 0]
    correlation = np.einsum("lmb,mb->l", windows, template)
    lag_ms = int(correlation.argmax())
    threshold = 0.6 * np.linalg.norm(template) * np.linalg.norm(windows[lag_ms])
    is_match = correlation[lag_ms] > threshold and 0 < lag_ms < 2 * radius_ms
    return (lag_ms - radius_ms) / 1000 if is_match else np.nan


def _compute_attack_flux(samples: Array, center_s: float, radius_ms: int) -> Array:
    """Return [milliseconds, bands]: the rectified derivative of each band's level in dB."""
    hop_length, margin_ms = SAMPLE_RATE_HZ // 1000, 12
    padded_radius_ms = radius_ms + margin_ms
    start_s = center_s - padded_radius_ms / 1000
    excerpt = _slice_samples(samples, start_s, 2 * padded_radius_ms * hop_length)
    power = compute_band_power(excerpt, _ATTACK_EDGES_HZ, SAMPLE_RATE_HZ, 256, hop_length)
    level_db = convert_power_to_db(power + 0.3 * power.mean(axis=0) + 1e-3 * power.mean())
    slope_db = ndimage.gaussian_filter1d(level_db, 2, axis=0, order=1)
    return np.maximum(slope_db, 0)[margin_ms:-margin_ms]


def _slice_samples(samples: Array, start_s: float, count: int) -> Array:
    """Return `count` samples from `start_s`, zero-padded outside the audio."""
    start = round(start_s * SAMPLE_RATE_HZ)
    excerpt = np.pad(samples[max(start, 0) : max(start + count, 0)], (max(-start, 0), 0))[:count]
    return np.pad(excerpt, (0, count - len(excerpt)))
