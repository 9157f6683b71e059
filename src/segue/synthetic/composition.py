"""Generates the marimba's music: an arpeggio in the left hand and a melody in the right."""

import numpy as np

BEATS_PER_MEASURE = 4

# Chord roots as degrees of the C major scale, which are also the marimba's bar indices.
_PROGRESSIONS = ((7, 5, 3, 4), (5, 3, 7, 4), (3, 4, 5, 7), (7, 4, 5, 3))
_RHYTHMS = (
    (0, 0.5, 1.5, 2, 2.5, 3.5),
    (0.5, 1, 1.5, 2.5, 3, 3.5),
    (0, 1, 1.5, 2.5, 3.5),
    (0.5, 1.5, 2, 2.5, 3.5),
)


def compose_measure(melody: int, measure: int) -> list[tuple[float, int, str, float]]:
    """Return each note's beat, scale degree, hand and velocity (0-1) in one measure, in order."""
    rng = np.random.default_rng([melody, measure % 2**32])
    root = _PROGRESSIONS[melody % len(_PROGRESSIONS)][measure % 4]
    first_beat = BEATS_PER_MEASURE * measure
    notes = [
        (float(first_beat + beat), root + interval, "left", 1.0 if beat == 0 else 0.8)
        for beat, interval in enumerate((0, 4, 2, 4))
    ]
    degrees = root + np.array([7, 8, 9, 11, 12])
    degree_index = int(rng.choice([0, 2, 3]))
    for beat in _RHYTHMS[rng.integers(len(_RHYTHMS))]:
        notes.append((first_beat + beat, int(degrees[degree_index]), "right", 0.9))
        neighbors = [index for index in range(len(degrees)) if 0 < abs(index - degree_index) <= 2]
        degree_index = int(rng.choice(neighbors))
    return sorted(notes)
