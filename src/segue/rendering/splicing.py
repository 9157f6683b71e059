"""Crossfading and extrapolating audio. Samples are float [channels, samples]."""

import numpy as np

from segue.core.arrays import Array


def apply_crossfade(outgoing: Array, incoming: Array) -> Array:
    """Crossfade two arrays of one shape at constant power, allowing for their correlation."""
    count = outgoing.shape[1]
    gain = np.sin(np.pi / 2 * (np.arange(count) + 0.5) / max(count, 1)) ** 2
    energy = np.sqrt(np.sum(outgoing**2) * np.sum(incoming**2))
    correlation = np.clip(np.sum(outgoing * incoming) / energy, 0, 1) if energy else 1.0
    level = np.sqrt(gain**2 + (1 - gain) ** 2 + 2 * correlation * gain * (1 - gain))
    return ((outgoing * (1 - gain) + incoming * gain) / level).astype(np.float32)


def extrapolate_samples(samples: Array) -> Array:
    """Predict as many samples again by repeating the last period, with a fade-out at the end."""
    count = samples.shape[1]
    window = count // 12
    mono = samples[np.square(samples).sum(axis=1).argmax()]  # A mean of channels could cancel.
    candidates = np.lib.stride_tricks.sliding_window_view(mono[:-window], window)
    best_index = int(np.argmin(((candidates - mono[-window:]) ** 2).sum(axis=1)))
    period = samples[:, best_index + window :]
    # A linear correction removes the discontinuity at each repetition.
    discontinuity = samples[:, -1:] - samples[:, best_index + window - 1, None]
    period = period + discontinuity * np.linspace(1, 0, period.shape[1] + 1)[1:]
    repeated = np.tile(period, count // period.shape[1] + 1)[:, :count]
    return repeated * np.minimum(1, np.arange(count)[::-1] / (2 * window))
