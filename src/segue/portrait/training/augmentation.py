"""Speech augmentation: vocal tract length, tempo, reverberation, equalization and noise.

It operates on mel spectra, which is about 100 times faster than on waveforms.
"""

import numpy as np
from scipy import ndimage, signal

from segue.core.arrays import Array, interpolate_rows
from segue.portrait import speech_features
from segue.portrait.speech_features import MEL_COUNT, MEL_EDGES_HZ, STEPS_PER_FRAME
from segue.portrait.training.utterances import Utterance

_MEL_CENTERS_HZ = (MEL_EDGES_HZ[1:] + MEL_EDGES_HZ[:-1]) / 2


def augment_speech(
    utterance: Utterance, frame_count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return features [FEATURE_COUNT, steps] and mouth parameters [4, frames] of a random crop."""
    speed, first, last = np.exp(rng.normal(0.08, 0.15)), 0, len(utterance.expressions) - 1
    speech_frames = np.flatnonzero(speech_features.detect_speech(utterance.spectra) > 0.99).tolist()
    # Most real speech is continuous, whereas a corpus has silence around each sentence.
    if len(speech_frames) > 20 and rng.random() < 0.6:
        first, last = speech_frames[0], speech_frames[-1]
    offsets = np.arange(frame_count * STEPS_PER_FRAME) / STEPS_PER_FRAME * speed
    positions = first + (rng.uniform(0, last - first) + offsets) % (last - first)
    spectra = utterance.spectra[np.rint(positions * STEPS_PER_FRAME).astype(int)]
    spectra[:, :MEL_COUNT] = _simulate_channel(_warp_frequencies(spectra[:, :MEL_COUNT], rng), rng)
    spectra[:, MEL_COUNT + 1] *= rng.uniform(0.8, 1)
    features = speech_features.compute_features(spectra)
    for _ in range(2):  # frequency masking
        band_index = rng.integers(MEL_COUNT)
        features[band_index : min(band_index + rng.integers(9), MEL_COUNT)] = 0
    return features, interpolate_rows(utterance.mouth, positions[::STEPS_PER_FRAME]).T


def _warp_frequencies(power: Array, rng: np.random.Generator) -> Array:
    factors = np.exp(rng.normal(0, 0.09) + _sample_curve(rng, 0.03))
    positions = np.interp(_MEL_CENTERS_HZ * factors, _MEL_CENTERS_HZ, np.arange(MEL_COUNT))
    return interpolate_rows(power.T, positions).T


def _simulate_channel(power: Array, rng: np.random.Generator) -> Array:
    power = power * 10 ** (_sample_curve(rng, 5) / 10)
    if rng.random() < 0.2:
        power[:, rng.uniform(3400, 7000) < _MEL_CENTERS_HZ] *= 1e-5
    if rng.random() < 0.5:
        decay, reverb_gain = 10 ** (-0.06 / rng.uniform(0.15, 0.7)), 10 ** rng.uniform(-1.7, -0.2)
        reverb = signal.lfilter([0, 0, 1 - decay], [1, -decay], power, axis=0)
        power = power + reverb_gain * reverb * rng.exponential(size=power.shape)
    level = power.sum(axis=1, keepdims=True) + 1e-12
    # A slowly varying gain, and dynamic range compression.
    gain_db = ndimage.gaussian_filter1d(rng.normal(size=level.shape), 25, axis=0) * 25
    power *= 10 ** (gain_db / 10) * ndimage.maximum_filter1d(level, 9, 0) ** -rng.uniform(0, 0.25)
    noise = 10 ** ((_sample_curve(rng, 5) - rng.uniform(0, 20) * np.linspace(0, 1, MEL_COUNT)) / 10)
    noise *= power.sum(axis=1).mean() / noise.sum() * 10 ** rng.uniform(-4.5, -1)
    return power + noise * rng.gamma(2, 0.5, power.shape)


def _sample_curve(rng: np.random.Generator, std: float) -> Array:
    """Return [MEL_COUNT]: a piecewise linear curve through 7 normally distributed values."""
    return np.interp(np.linspace(0, 6, MEL_COUNT), np.arange(7), rng.normal(0, std, 7))
