"""Mouth parameters from timed phonemes, as a smoothed weighted least-squares fit to visemes.

The weights model coarticulation: `b` requires closed lips, and `k` barely constrains them.
"""

import numpy as np
from scipy.linalg import solveh_banded

STEPS_PER_S, STEPS_PER_FRAME = 100, 4
LEAD_S = 0.025
SMOOTHNESS = 12
# The first four fields of `Expression`, then the viseme's weight.
VISEMES = {
    "pbm": (-0.03, 0.0, -0.005, 0.0, 12),
    "fv": (0.015, 0.0, 0.008, 0.02, 6),
    "wuʊ": (0.04, 0.02, 0.0, -0.12, 2.5),
    "oɔ": (0.11, 0.05, 0.005, -0.1, 1.5),
    "ɹrɚɜ": (0.08, 0.025, 0.008, -0.05, 1),
    "aæɑɒʌɐ": (0.21, 0.095, 0.015, 0.02, 1.5),  # noqa: RUF001
    "eɛ": (0.18, 0.07, 0.015, 0.05, 1.5),
    "iɪᵻj": (0.13, 0.035, 0.012, 0.06, 1),  # noqa: RUF001
    "ə": (0.13, 0.045, 0.008, 0.0, 0.6),
    "szθð": (0.095, 0.01, 0.008, 0.03, 0.8),
    "ʃʒ": (0.11, 0.01, 0.02, -0.06, 1.5),
    "tdnlɾ": (0.115, 0.025, 0.008, 0.01, 0.3),
    "kɡŋhxʔ": (0.13, 0.04, 0.008, 0.0, 0.1),  # noqa: RUF001
    "^$,.?!": (0.06, 0.02, 0.0, 0.0, 0.15),
}
VISEME_BY_PHONEME = {
    phoneme: viseme for phonemes, viseme in VISEMES.items() for phoneme in phonemes
}
STRESS_MARKS = "ˈˌ"


def compute_mouth_parameters(phonemes, durations_s):
    """Return mouth parameters [frames, 4] at 25 frames per second."""
    visemes = []
    for index, phoneme in enumerate(phonemes):
        if phoneme in STRESS_MARKS:  # Its duration belongs to the next vowel.
            phoneme = phonemes[index + 1]
        visemes.append(VISEME_BY_PHONEME.get(phoneme) or (*visemes[-1][:4], visemes[-1][4] / 3))
    ends_s = np.cumsum(durations_s)
    times_s = np.arange(0, ends_s[-1], 1 / STEPS_PER_S) + LEAD_S
    steps = np.array(visemes)[np.searchsorted(ends_s[:-1], times_s)]
    targets, weights = steps[:, :4], steps[:, 4]
    neighbor_counts = np.r_[1, np.full(len(targets) - 2, 2), 1]
    diagonals = [np.full(len(targets), -SMOOTHNESS), weights + SMOOTHNESS * neighbor_counts]
    return solveh_banded(np.array(diagonals), targets * weights[:, None])[::STEPS_PER_FRAME]
