"""Music beat tracking against annotations, compared with librosa's.

    uv run --no-project --isolated --with . --with librosa python -m benchmarks.dance.music

librosa needs an environment of its own, because Numba does not support the latest NumPy.
"""

import librosa
import numpy as np

from benchmarks.common import DATA_DIRECTORY
from benchmarks.dance.baselines import print_table
from segue.audio.beats import SAMPLE_RATE_HZ, find_beats
from segue.dance.metrics import compute_detection_scores, find_nearest_indices, insert_half_beats
from segue.media.audio import read_mono


def score_beats(reference_s, estimate_s):
    """Return F at 70 ms, the best F over 0.5x, 1x and 2x tempo, and the median latency in ms."""
    grid_s = insert_half_beats(reference_s)
    scores = [
        compute_detection_scores([variant_s], [estimate_s]).f_measure
        for variant_s in (reference_s, grid_s, reference_s[::2], reference_s[1::2])
    ]
    errors_s = estimate_s - grid_s[find_nearest_indices(grid_s, estimate_s)]
    matched_errors_s = errors_s[np.abs(errors_s) < 0.07]
    return (
        scores[0],
        max(scores),
        round(1000 * np.median(matched_errors_s)) if len(matched_errors_s) else 0,
    )


def score_excerpts(reference_s, samples):
    """Return Segue's mean F at any tempo octave over independent 15 s excerpts."""
    scores = []
    for start in range(0, len(samples) // SAMPLE_RATE_HZ - 14, 15):
        estimate_s = find_beats(samples[start * SAMPLE_RATE_HZ : (start + 15) * SAMPLE_RATE_HZ])
        excerpt_reference_s = (
            reference_s[(reference_s >= start) & (reference_s < start + 15)] - start
        )
        scores.append(score_beats(excerpt_reference_s, estimate_s)[1])
    return np.mean(scores)


def main():
    rows = []
    for annotation in sorted(DATA_DIRECTORY.glob("music/*.beats.txt")):
        name = annotation.name.removesuffix(".beats.txt")
        path, reference_s = annotation.with_name(f"{name}.ogg"), np.loadtxt(annotation)
        samples = read_mono(path, sample_rate=SAMPLE_RATE_HZ)
        _, librosa_beats_s = librosa.beat.beat_track(
            y=read_mono(path, sample_rate=22050), units="time"
        )
        segue_scores = score_beats(reference_s, find_beats(samples))
        rows.append(
            [
                name,
                *segue_scores,
                *score_beats(reference_s, librosa_beats_s),
                score_excerpts(reference_s, samples),
            ]
        )
    means = np.mean([row[1:] for row in rows], axis=0).tolist()
    rows.append(["Mean", *means[:2], "", *means[3:5], "", means[6]])
    columns = ["F as annotated", "F at any octave", "ms late"]
    header = [f"{tracker}: {column}" for tracker in ("Segue", "librosa") for column in columns]
    print_table(["Track", *header, "Segue on 15 s excerpts"], rows)


if __name__ == "__main__":
    main()
