"""A formant synthesizer: the harmonics of a pitch contour, filtered by three formants."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segue.core.arrays import Array
from segue.core.files import PathLike
from segue.media.wav import write_mono_wav

SAMPLE_RATE_HZ = 22_050

# Each phoneme's three formants in Hz, its amplitude and its duration in seconds. "." is a pause.
_PHONEMES = {
    "a": (850, 1250, 2750, 1.0, 0.17),
    "e": (620, 1950, 2750, 0.9, 0.12),
    "i": (350, 2500, 3100, 0.6, 0.09),
    "o": (560, 950, 2700, 0.9, 0.14),
    "u": (380, 850, 2600, 0.6, 0.1),
    "w": (310, 680, 2400, 0.35, 0.08),
    "l": (380, 1150, 3000, 0.45, 0.07),
    "m": (300, 1100, 2400, 0.3, 0.1),
    "n": (260, 1750, 2700, 0.2, 0.07),
    "h": (620, 1950, 2750, 0.08, 0.06),
    ".": (500, 1500, 2600, 0.0, 0.8),
}
_BANDWIDTHS_HZ = np.array([90, 120, 170])[:, None]
_CONTROL_HOP = 64


@dataclass(frozen=True)
class Voice:
    """Speech of sonorants, one per character of `sounds`: "Hello, mama. Now I am on a wall."."""

    sounds: str = ".helou.mama.nauaiamonawol."

    def samples(self) -> Array:
        """Synthesize mono float32 [samples] at `SAMPLE_RATE_HZ`, with a peak of 0.7."""
        table = np.array([_PHONEMES[phoneme] for phoneme in self.sounds])
        ends_s = np.cumsum(table[:, 4])
        times_s = np.arange(round(ends_s[-1] * SAMPLE_RATE_HZ)) / SAMPLE_RATE_HZ
        glide_s = np.minimum(0.3 * table[:, 4], 0.04)
        knots_s = np.column_stack([ends_s - table[:, 4] + glide_s, ends_s - glide_s]).ravel()
        *formants, level = (
            np.interp(times_s[::_CONTROL_HOP], knots_s, column.repeat(2)) for column in table.T[:4]
        )
        # The pitch falls through each phrase.
        pauses_s = np.r_[0, ends_s[table[:, 3] == 0] - 0.1]
        phrase_time_s = times_s - pauses_s[np.searchsorted(pauses_s, times_s, "right") - 1]
        pitch_hz = 175 + 65 * np.exp(-phrase_time_s / 0.6) + 4 * np.sin(2 * np.pi * 5 * times_s)
        cycles, samples = np.cumsum(pitch_hz) / SAMPLE_RATE_HZ, np.zeros(len(times_s))
        for harmonic in range(1, 26):
            ratios = harmonic * pitch_hz[::_CONTROL_HOP] / np.array(formants)
            attenuations = np.hypot(1 - ratios**2, ratios * _BANDWIDTHS_HZ / formants)
            gain = np.prod(attenuations, axis=0) ** -1
            amplitude = np.interp(times_s, times_s[::_CONTROL_HOP], level * gain / harmonic)
            samples += amplitude * np.sin(2 * np.pi * harmonic * cycles)
        return (0.7 * samples / max(np.abs(samples).max(), 1e-9)).astype(np.float32)

    def write(self, path: PathLike) -> Path:
        """Write the speech as a 16-bit WAV file."""
        write_mono_wav(path, [self.samples()], SAMPLE_RATE_HZ)
        return Path(path)
