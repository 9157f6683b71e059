"""Downmixing that preserves the level of every channel, regardless of its polarity."""

import av
import numpy as np

from segue.core.arrays import Array

# ITU-R BS.775's mono downmix. It omits LFE, but a recorder's fourth microphone is labeled LFE.
_MONO_GAINS = {"FC": 1.0, "FL": 0.5**0.5, "FR": 0.5**0.5}
_DEFAULT_GAIN = 0.5
_CORRELATION_TIME_CONSTANT_S = 0.5
_INVERSION_THRESHOLD = -0.3
_LIMITER_THRESHOLD = 0.9
_MAX_BLOCK_SAMPLES = 2048


class MonoDownmix:
    """Mixes consecutive blocks of one stream, and inverts a channel that would cancel another."""

    def __init__(self, layout: av.AudioLayout, sample_rate: int) -> None:
        names = [channel.name for channel in layout.channels]
        # Identical left and right channels keep their amplitude.
        gains = [_MONO_GAINS.get(name, _DEFAULT_GAIN) if len(names) > 2 else 0.5 for name in names]
        self._gains, self._sample_rate = np.array(gains, np.float32), sample_rate
        self._covariance = np.zeros((len(names), len(names)))
        self._signs = np.ones(len(names), np.float32)

    def mix_block(self, block: Array) -> Array:
        """Return float32 [1, samples] for `block`, float32 [channels, samples]."""
        if len(block) == 1:
            return block
        if block.shape[1] > _MAX_BLOCK_SAMPLES:
            return np.hstack(list(map(self.mix_block, np.array_split(block, 2, axis=1))))
        was_silent, previous_signs = not self._covariance.any(), self._signs
        self._update_signs(block)
        mono = (self._gains * self._signs) @ block
        if not was_silent and (self._signs != previous_signs).any():
            previous_mono = (self._gains * previous_signs) @ block
            mono += (previous_mono - mono) * np.linspace(1, 0, len(mono), dtype=np.float32)
        return (limit_peaks(mono) if len(block) > 2 else mono)[None]

    def _update_signs(self, block: Array) -> None:
        decay = np.exp(-block.shape[1] / self._sample_rate / _CORRELATION_TIME_CONSTANT_S)
        self._covariance = decay * self._covariance + block @ block.T
        power = np.diagonal(self._covariance)
        loudest = power.argmax()
        covariance = self._covariance[loudest] * self._signs * self._signs[loudest]
        is_inverted = covariance < _INVERSION_THRESHOLD * np.sqrt(power * power[loudest])
        signs = np.where(is_inverted, -self._signs, self._signs)
        self._signs = signs * signs[0]


def limit_peaks(samples: Array) -> Array:
    """Soft-limit float `samples` to the range -1 to 1, which a sum of channels can exceed."""
    headroom = 1 - _LIMITER_THRESHOLD
    excess = samples - np.clip(samples, -_LIMITER_THRESHOLD, _LIMITER_THRESHOLD)
    return samples - excess + headroom * np.tanh(excess / headroom)
