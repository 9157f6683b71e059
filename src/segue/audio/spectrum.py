"""Short-time band power, computed in blocks to bound memory."""

from functools import lru_cache

import numpy as np

from segue.core.arrays import Array


def split_frames(samples: Array, length: int, hop: int, block_frames: int = 1000) -> list[Array]:
    """Return views [up to `block_frames`, `length`], with frame n centered on sample n * `hop`."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, length // 2), length)[::hop]
    return np.split(frames, range(block_frames, len(frames), block_frames))


def compute_band_power(
    samples: Array, edges_hz: Array, sample_rate_hz: int, window_length: int, hop_length: int
) -> Array:
    """Return [frames, bands]: the mean square of mono `samples` between consecutive `edges_hz`.

    Lengths are in samples. Frame n is a Hann window centered on sample n * `hop_length`.
    """
    window, weights = _build_filterbank(tuple(edges_hz.tolist()), sample_rate_hz, window_length)
    blocks = split_frames(samples, window_length, hop_length)
    return np.concatenate([np.abs(np.fft.rfft(block * window)) ** 2 @ weights for block in blocks])


@lru_cache(maxsize=16)
def _build_filterbank(
    edges_hz: tuple[float, ...], sample_rate_hz: int, length: int
) -> tuple[Array, Array]:
    """Return the window [length], and weights [bins, bands] from a power spectrum to band power."""
    window = np.hanning(length).astype(np.float32)
    # A bin is divided among the bands that it overlaps, so narrow bands are never empty.
    bins, edges = np.arange(length // 2 + 1)[:, None], np.array(edges_hz) * length / sample_rate_hz
    overlap = np.clip(np.minimum(bins + 0.5, edges[1:]) - np.maximum(bins - 0.5, edges[:-1]), 0, 1)
    return window, (2 * overlap / (length * (window @ window))).astype(np.float32)


def convert_power_to_db(power: Array) -> Array:
    """Return `power` in dB, with a floor of -120 dB for digital silence."""
    return 10 * np.log10(np.maximum(power, 1e-12))
