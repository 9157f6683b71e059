"""The combined beats, speed and pulse signals of all dancers in a video.

analysis = DanceAnalysis(tracks, BeatDetector(), end_s=10.0)
beats_s = analysis.beats_s
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from segue.body.skeleton import COCO_17
from segue.body.track import Track
from segue.core.arrays import Array
from segue.dance.detector import BeatDetector, pick_peaks
from segue.dance.motion import MOTION_RATE_HZ, Motion, smooth_signal
from segue.dance.pulse import compute_pulse_signals

_MIN_JOINT_CONFIDENCE = 0.3
_MIN_SHOT_S = 0.5
_MIN_MOVING_TORSOS_PER_S = 0.09
_PEAK_SMOOTHING_S = 0.02
_TEMPO_FACTORS = (0.65, 0.8, 1.0, 1.25, 1.55)
# Averaging over tempos lowers a peak to about this fraction of its height.
_PEAK_ATTENUATION = 0.8
_MIN_BEATS_PER_S = 1.05
_MIN_THRESHOLD_FRACTION = 0.3
_VALLEY_RADIUS_SAMPLES = 20
_CONTEXT_SAMPLES = 10


class DanceAnalysis:
    """Times are seconds from the tracks' first frame. Signals are sampled at `MOTION_RATE_HZ`."""

    def __init__(self, tracks: Sequence[Track], detector: BeatDetector, *, end_s: float) -> None:
        """Combine `tracks`, which start on the same frame. Signals are computed on first use."""
        self.motions = [motion for track in tracks for motion in extract_shot_motions(track)]
        self.detector, self.end_s = detector, end_s

    @cached_property
    def times(self) -> Array:
        """[T] seconds."""
        return np.arange(int(self.end_s * MOTION_RATE_HZ + 1e-6) + 1) / MOTION_RATE_HZ

    @cached_property
    def speed(self) -> Array:
        """[T] in torso lengths per second."""
        return self._average_dancers(lambda motion: motion.compute_speed(smoothing_s=0.035))

    @cached_property
    def is_moving(self) -> Array:
        """Bool [T]: whether anyone moves, after tracker noise is smoothed out."""
        speed = self._average_dancers(lambda motion: motion.compute_speed(smoothing_s=0.1))
        return smooth_signal(speed, 0.4) > _MIN_MOVING_TORSOS_PER_S

    @cached_property
    def confidence(self) -> Array:
        """[T] in 0-1. The RMS over dancers, so that one dancer's clear accent still counts."""
        mean_square = self._average_dancers(lambda motion: self._predict_over_tempos(motion) ** 2)
        gate = np.clip(smooth_signal(self.is_moving * 1.0, 0.1) * 2, 0, 1)
        return smooth_signal(np.sqrt(mean_square), _PEAK_SMOOTHING_S) * gate

    @cached_property
    def pulse_signals(self) -> Array:
        """[T, 7]: see `compute_pulse_signals`."""
        return self._average_dancers(compute_pulse_signals)

    @cached_property
    def threshold(self) -> float:
        """The detector's threshold, lowered until a soft dance has about one beat per second."""
        default = _PEAK_ATTENUATION * self.detector.threshold
        _, heights = pick_peaks(self.confidence, min_height=_MIN_THRESHOLD_FRACTION * default)
        min_beat_count = round(self.is_moving.sum() / MOTION_RATE_HZ * _MIN_BEATS_PER_S)
        return float(np.min(np.sort(heights)[::-1][:min_beat_count], initial=default))

    @cached_property
    def beats_s(self) -> Array:
        """The times of the motion beats, increasing."""
        return pick_peaks(self.confidence, min_height=self.threshold)[0]

    def find_speed_valleys(self) -> Array:
        """Return the times of prominent speed minima, which are worth aligning even if no beat."""
        half = _VALLEY_RADIUS_SAMPLES // 2
        sides = [maximum_filter1d(self.speed, 2 * half + 1, origin=side) for side in (-half, half)]
        minima_s, _ = pick_peaks(-self.speed, min_height=-np.inf, min_distance_s=0.1)
        depth = np.interp(minima_s, self.times, (np.minimum(*sides) - self.speed) * self.is_moving)
        return minima_s[depth > 0.25 * np.median(self.speed)]

    def _predict_over_tempos(self, motion: Motion) -> Array:
        """Average the confidence over several tempos, which makes it less sensitive to retiming."""
        confidences, stop_s = [], motion.times[-1] + 1 / MOTION_RATE_HZ
        for factor in _TEMPO_FACTORS:
            source_s = np.arange(motion.start_s, stop_s, factor / MOTION_RATE_HZ)
            confidence = self.detector.predict_confidence(motion.resample_at(source_s))
            confidences.append(np.interp(motion.times, source_s, confidence))
        # The deceleration into a stop is not observed at a shot boundary or next to an occlusion.
        visibility = motion.visibility.mean(axis=1)
        min_visibility = minimum_filter1d(visibility, 2 * _CONTEXT_SAMPLES + 1, mode="constant")
        gate = np.minimum(min_visibility / (np.median(visibility) + 1e-6), 1)
        return np.mean(confidences, axis=0) * smooth_signal(gate, 0.03)

    def _average_dancers(self, compute_signal: Callable[[Motion], Array]) -> Array:
        """Average a signal, weighting each person by image-space motion to suppress bystanders."""
        sums: Array | None = None
        weights = np.full(len(self.times), 1e-9)
        for motion in self.motions:
            start = round(motion.start_s * MOTION_RATE_HZ)
            samples = slice(start, start + len(motion))
            signal = compute_signal(motion)[: len(weights) - start].T
            activity = smooth_signal(motion.compute_speed(smoothing_s=0.05), 1.0) + 1e-3
            presence = smooth_signal(motion.visibility.mean(axis=1), 0.2)
            weight = ((activity * motion.torso_length * presence) ** 2)[: signal.shape[-1]]
            sums = np.zeros((*signal.shape[:-1], len(weights))) if sums is None else sums
            sums[..., samples] += signal * weight
            weights[samples] += weight
        return np.zeros(len(weights)) if sums is None else (sums / weights).T


def extract_shot_motions(track: Track) -> Iterator[Motion]:
    """Yield the person's motion in each shot that shows them, timed from the track's start."""
    coco = track.view(COCO_17)
    is_visible = coco.confidence > min(_MIN_JOINT_CONFIDENCE, coco.confidence.max() / 2)
    shot_indices = np.searchsorted(track.cuts, track.times, "right")
    times = track.times - track.times[0]
    for shot_index in np.unique(shot_indices):
        frames = np.flatnonzero((shot_indices == shot_index) & is_visible.any(axis=1))
        if len(frames) > 2 and times[frames[-1]] - times[frames[0]] >= _MIN_SHOT_S:
            span = slice(frames[0], frames[-1] + 1)
            yield Motion.from_keypoints(times[span], coco.keypoints[span], is_visible[span])
