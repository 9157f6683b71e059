"""The residual of a known drift after `segue sync`, and its shift of a dance that has no drift.

    python -m benchmarks.dance.drift [SEED]

Each dance is warped by two sines of 90 ms amplitude with periods of 5-14 s, and synced to its own
beats with no other option.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import segue
from benchmarks.common import DATA_DIRECTORY
from benchmarks.dance.baselines import find_keypoint_valleys, print_table
from segue.body.files import read_keypoints, write_keypoints
from segue.dance.beat_files import write_beats
from segue.dance.motion import interpolate_samples

WARP_COUNT = 5


def compute_time_map(track, beats_s, directory, **options):
    write_keypoints(directory / "dance.npz", [track], name="dance")
    write_beats(directory / "beats.txt", beats_s)
    if options:
        write_beats(directory / "valleys.txt", find_keypoint_valleys(track.keypoints, track.times))
    report = segue.sync(directory / "dance.npz", beats=directory / "beats.txt", **options)
    return np.array(report.time_map).T


def measure_dance(path, rng, directory):
    """Return the residuals [warps, 2] of Segue and the greedy rule, and the RMS shift in ms."""
    (track,), beats_s = read_keypoints(path), np.load(path)["beats"]
    times, residuals = track.times, []
    for _ in range(WARP_COUNT):
        periods_s, phases = rng.uniform(5, 14, (2, 1)), rng.random((2, 1))
        warp_s = 0.09 * np.sin(2 * np.pi * (times / periods_s + phases)).sum(axis=0)
        warped = replace(
            track, keypoints=interpolate_samples(track.keypoints, times, times + warp_s)
        )
        for options in ({}, {"match": "greedy", "motion_beats": directory / "valleys.txt"}):
            output_s, source_s = compute_time_map(warped, beats_s, directory, **options)
            residual_s = source_s + np.interp(source_s, times, warp_s) - output_s
            residuals.append(residual_s.std() / warp_s.std())
    output_s, source_s = compute_time_map(track, beats_s, directory)
    return np.reshape(residuals, (WARP_COUNT, 2)), 1000 * np.sqrt(
        np.mean((source_s - output_s) ** 2)
    )


def main(seed=1000):
    rng, paths = np.random.default_rng(seed), sorted(DATA_DIRECTORY.glob("aist/motion/*.npz"))
    with tempfile.TemporaryDirectory() as directory:
        residuals, shifts_ms = zip(
            *(measure_dance(path, rng, Path(directory)) for path in paths), strict=True
        )
    rows = [
        [path.stem, *dance_residuals.mean(axis=0), round(shift_ms)]
        for path, dance_residuals, shift_ms in zip(paths, residuals, shifts_ms, strict=True)
    ]
    medians = np.median(residuals, axis=0)
    rows.append(["Median over dances", *medians.mean(axis=0), round(np.median(shifts_ms))])
    print_table(["Dance", "Residual drift", "Greedy rule", "Shift without drift, ms"], rows)
    print("The median in each round of warps:", *(f"{median:.2f}" for median in medians[:, 0]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
