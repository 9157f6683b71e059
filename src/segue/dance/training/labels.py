"""Rule-based motion-beat labels: speed valleys that are near a musical event (M2Beats, 3.1).

labeled = label_dance(recording, "beats")
"""

from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array
from segue.dance.motion import JOINT_COUNT, MOTION_RATE_HZ, Motion

# The published constants are in frames at 60 fps, and 1000 px/s summed over the joints of a dancer
# whose torso is about 130 px long.
_LOCAL_MINIMUM_WINDOW = (2, 2)
_LOCAL_MEAN_WINDOW = (15, 5)
_MIN_GAP_FRAMES = 20
_MAX_DEPTH_TORSOS_PER_S = 1000 / JOINT_COUNT / 130
# A gentle dance never slows by that much, and would have no labels.
_DEPTH_PER_MEDIAN_SPEED = 0.3
_MAX_MUSIC_DISTANCE_S = 0.25


@dataclass(frozen=True)
class DanceRecording:
    """One person in one shot, with the beat and onset times of the music."""

    dancer: str
    motion: Motion
    music_beats_s: Array
    music_onsets_s: Array


@dataclass(frozen=True)
class LabeledMotion:
    """A motion and the times of its motion beats."""

    motion: Motion
    beats_s: Array


def label_dance(recording: DanceRecording, rule: str) -> LabeledMotion:
    """Label the part of `recording` that the music's times cover.

    `rule` is "beats" (valleys near the music's beats), "onsets" (valleys near its onsets) or
    "music" (its beats themselves, a baseline).
    """
    music_s = recording.music_onsets_s if rule == "onsets" else recording.music_beats_s
    motion = recording.motion
    is_covered = motion.times <= np.max(music_s, initial=-np.inf) + 0.5
    trimmed = Motion(motion.points[is_covered], motion.visibility[is_covered], motion.start_s)
    if rule == "music":
        return LabeledMotion(trimmed, music_s)
    return LabeledMotion(trimmed, select_valleys_near_music(find_coarse_valleys(motion), music_s))


def find_coarse_valleys(motion: Motion) -> Array:
    """Return the times in seconds at which the speed satisfies the paper's conditions C1-C3."""
    # The minimum smoothing that hides the steps that video below 60 fps leaves in the speed.
    speed = motion.compute_speed(smoothing_s=0.017)
    depth = np.clip(_DEPTH_PER_MEDIAN_SPEED * np.median(speed), 0.1, _MAX_DEPTH_TORSOS_PER_S)
    return motion.start_s + pick_valleys(speed, depth=depth) / MOTION_RATE_HZ


def pick_valleys(speed: Array, *, depth: float) -> Array:
    """Return the indices that are minima (C1), `depth` below the local mean (C2) and apart (C3).

    Unlike `scipy.signal.find_peaks`, C3 keeps the earlier of two close valleys, not the deeper.
    """
    is_minimum = speed <= np.nanmin(_extract_windows(speed, *_LOCAL_MINIMUM_WINDOW), axis=1)
    is_deep = speed <= np.nanmean(_extract_windows(speed, *_LOCAL_MEAN_WINDOW), axis=1) - depth
    indices: list[int] = []
    for index in np.flatnonzero(is_minimum & is_deep):
        if not indices or index > indices[-1] + _MIN_GAP_FRAMES:
            indices.append(int(index))
    return np.array(indices, dtype=int)


def select_valleys_near_music(valleys_s: Array, music_s: Array) -> Array:
    """Keep the nearest valley to each onset or beat in `music_s`, if it is within 250 ms."""
    if not len(valleys_s):
        return valleys_s
    distances_s = np.abs(music_s[:, None] - valleys_s)
    is_near = distances_s.min(axis=1) <= _MAX_MUSIC_DISTANCE_S
    return valleys_s[np.unique(distances_s.argmin(axis=1)[is_near])]


def _extract_windows(values: Array, before: int, after: int) -> Array:
    """Return rows `values[i - before : i + after]`, padded with NaN."""
    padded = np.pad(values, (before, after - 1), constant_values=np.nan)
    return np.lib.stride_tricks.sliding_window_view(padded, before + after)
