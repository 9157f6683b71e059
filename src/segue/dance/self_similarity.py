"""Relative lags from the self-similarity of a dance.

In any style, a repeated move recurs at the same phase of the half-beat. Each pair of similar
windows therefore measures how much the dancer's lag changed between them.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from segue.core.arrays import Array
from segue.dance.lag_model import BLOCK_SAMPLES
from segue.dance.motion import MOTION_RATE_HZ

_WINDOW_SAMPLES = 49
_QUERY_STRIDE = 6
_NEIGHBOR_COUNT = 8
_MIN_SEPARATION_SAMPLES = round(0.9 * MOTION_RATE_HZ)


def compute_phase_affinity(signals: Array, phase: Array) -> Array:
    """Return Hermitian [blocks, blocks]: magnitude is similarity, angle is the lag difference.

    A half-beat of lag is 2π. `signals` is [T, channels] and `phase` is [T] in beats, with T a
    multiple of `BLOCK_SAMPLES`. Ten windows per second are matched to their 8 nearest neighbors.
    """
    padded = np.pad(signals.astype(np.float32), ((_WINDOW_SAMPLES // 2,) * 2, (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, _WINDOW_SAMPLES, axis=0)[..., ::3]
    taper = np.sqrt(np.hanning(windows.shape[2] + 2)[1:-1], dtype=np.float32)
    descriptors = (windows * taper).reshape(len(signals), -1)
    descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-6
    queries = np.arange(0, len(signals), _QUERY_STRIDE)[:, None]
    similarity = np.maximum(descriptors[::_QUERY_STRIDE] @ descriptors.T, 0)
    similarity *= similarity == maximum_filter1d(similarity, 13, axis=1)
    similarity *= np.abs(queries - np.arange(len(signals))) >= _MIN_SEPARATION_SAMPLES
    neighbors = np.argpartition(-similarity, _NEIGHBOR_COUNT, axis=1)[:, :_NEIGHBOR_COUNT]
    phasors = np.exp(4j * np.pi * (phase[queries] - phase[neighbors]))
    affinity = np.zeros((len(signals) // BLOCK_SAMPLES,) * 2, complex)
    weights = np.take_along_axis(similarity, neighbors, axis=1) ** 3
    np.add.at(affinity, (queries // BLOCK_SAMPLES, neighbors // BLOCK_SAMPLES), weights * phasors)
    return (affinity + affinity.conj().T) / (2 * _NEIGHBOR_COUNT * BLOCK_SAMPLES / _QUERY_STRIDE)


def synchronize_phases(affinity: Array, *, count: int) -> list[Array]:
    """Return the `count` smooth lag trajectories that best fit `affinity`, as phasors [blocks].

    Each has mean angle 0. They are leading eigenvectors (angular synchronization), so no
    initialization is needed.
    """
    degrees = np.abs(affinity).sum(axis=1)
    scale = 1 / np.sqrt(degrees + 0.3 * degrees.mean() + 1e-9)
    smoothing = gaussian_filter1d(np.eye(len(affinity)), 0.8, axis=0)
    _, eigenvectors = np.linalg.eigh(smoothing.T @ (affinity * scale * scale[:, None]) @ smoothing)
    trajectories = []
    for phasors in (smoothing @ eigenvectors[:, -count:]).T:
        power = np.abs(phasors) ** 2
        centered = phasors * np.exp(-1j * np.unwrap(np.angle(phasors)).mean())
        trajectories.append(centered / np.sqrt(power + 0.3 * power.mean()))
    return trajectories
