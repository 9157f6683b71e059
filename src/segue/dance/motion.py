"""One person's keypoints, normalized so that frame rate and framing do not matter.

motion = Motion.from_keypoints(times, points, is_visible)
speed = motion.compute_speed(smoothing_s=0.035)
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from segue.core.arrays import Array

MOTION_RATE_HZ = 60
JOINT_COUNT = 17
SHOULDERS, HIPS = [5, 6], [11, 12]
TORSO = SHOULDERS + HIPS
MIRRORED_JOINTS = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]
# The approximate speed that tracker noise gives a stationary person.
_NOISE_FLOOR_TORSOS_PER_S = 0.3
_TORSO_PER_SHOULDER_WIDTH = 1.4


@dataclass(frozen=True)
class Motion:
    """COCO-17 joints within one shot, sampled at `MOTION_RATE_HZ` from `start_s`."""

    points: Array
    """[T, 17, 2] in torso lengths, y down."""
    visibility: Array
    """[T, 17]: 1 where a joint was detected, 0 where its position is interpolated."""
    start_s: float = 0.0
    torso_length: float = 1.0
    """In the unit of the source keypoints."""

    @classmethod
    def from_keypoints(cls, times: Array, points: Array, is_visible: Array) -> Motion:
        """Resample `points` ([T, 17, 2], any unit) at increasing `times` ([T], seconds).

        `is_visible` is bool [T, 17]. Non-finite points count as not visible.
        """
        start_s = np.ceil(times[0] * MOTION_RATE_HZ - 1e-6) / MOTION_RATE_HZ
        count = int((times[-1] - start_s) * MOTION_RATE_HZ + 1e-6) + 1
        # Oversample 4x and average, so that high-frame-rate video is not aliased.
        oversampled_s = start_s + (np.arange(4 * count) - 1.5) / (4 * MOTION_RATE_HZ)
        is_visible = is_visible & np.isfinite(points).all(axis=2)
        resampled = np.zeros((4 * count, JOINT_COUNT, 2))
        for joint in np.flatnonzero(is_visible.any(axis=0)):
            mask = is_visible[:, joint]
            for axis in range(2):
                coordinates = points[mask, joint, axis]
                resampled[:, joint, axis] = np.interp(oversampled_s, times[mask], coordinates)
        resampled = resampled.reshape(count, 4, JOINT_COUNT, 2).mean(axis=1)
        sample_times = start_s + np.arange(count) / MOTION_RATE_HZ
        visibility = interpolate_samples(is_visible.astype(float), times, sample_times)
        torso_length = _estimate_torso_length(resampled, visibility)
        return cls(resampled / torso_length, visibility, float(start_s), torso_length)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def times(self) -> Array:
        """[T] seconds."""
        return self.start_s + np.arange(len(self)) / MOTION_RATE_HZ

    def compute_velocity(self, *, smoothing_s: float) -> Array:
        """Return [T, 17, 2] in torso lengths per second (M2Beats, Eq. 1)."""
        return np.gradient(smooth_signal(self.points, smoothing_s), axis=0) * MOTION_RATE_HZ

    def average_joints(self, values: Array, joints: list[int] | slice = slice(None)) -> Array:
        """Reduce `values` from [T, 17] to [T]: the mean over `joints`, weighted by visibility."""
        # Smoothed, so that a joint whose detection flickers does not make the mean jump.
        weights = smooth_signal(self.visibility[:, joints], 0.1)
        return (values[:, joints] * weights).sum(axis=1) / (weights.sum(axis=1) + 1e-3)

    def compute_speed(self, *, smoothing_s: float) -> Array:
        """Return [T]: the mean speed of the visible joints, in torso lengths per second."""
        velocity = self.compute_velocity(smoothing_s=smoothing_s)
        return self.average_joints(np.linalg.norm(velocity, axis=2))

    def resample_at(self, source_s: Array, *, start_s: float = 0.0) -> Motion:
        """Return the motion whose i-th sample is this motion at `source_s[i]` seconds."""
        points = interpolate_samples(self.points, self.times, source_s)
        visibility = interpolate_samples(self.visibility, self.times, source_s)
        return Motion(points, visibility, start_s, self.torso_length)

    def flip_horizontally(self) -> Motion:
        """Return the mirror image, with left and right joints swapped."""
        points = self.points[:, MIRRORED_JOINTS] * [-1, 1]
        return replace(self, points=points, visibility=self.visibility[:, MIRRORED_JOINTS])


def smooth_signal(values: Array, sigma_s: float) -> Array:
    """Apply a Gaussian filter along axis 0 of `values`, which is sampled at `MOTION_RATE_HZ`."""
    return gaussian_filter1d(values, sigma_s * MOTION_RATE_HZ, axis=0, mode="nearest", truncate=3.0)


def compute_speed_scale(speed: Array) -> Array:
    """Return the local mean of `speed` ([T]) plus a noise floor.

    Dividing by it makes a small gesture count like a large one, and keeps tracker noise small.
    """
    return smooth_signal(speed, 0.5) + _NOISE_FLOOR_TORSOS_PER_S


def interpolate_samples(values: Array, times: Array, query_times: Array) -> Array:
    """Interpolate `values` ([T, ...] at `times`) linearly, clamping beyond either end."""
    position = np.interp(query_times, times, np.arange(len(times)))
    lower = position.astype(int)
    upper = np.minimum(lower + 1, len(times) - 1)
    weight = (position - lower).reshape(-1, *[1] * (values.ndim - 1))
    return values[lower] * (1 - weight) + values[upper] * weight


def _estimate_torso_length(points: Array, visibility: Array) -> float:
    """Return the median shoulder-to-hip distance; in a close-up, derive it from the shoulders."""
    shoulders = points[:, SHOULDERS]
    torsos = np.linalg.norm(shoulders.mean(axis=1) - points[:, HIPS].mean(axis=1), axis=1)
    widths = np.linalg.norm(shoulders[:, 0] - shoulders[:, 1], axis=1) * _TORSO_PER_SHOULDER_WIDTH
    for lengths, joints in ((torsos, TORSO), (widths, SHOULDERS)):
        is_visible = visibility[:, joints].min(axis=1) > 0.5
        if is_visible.mean() > 0.1 and np.median(lengths[is_visible]) > 0:
            return float(np.median(lengths[is_visible]))
    return float(np.ptp(points, axis=0).max()) or 1.0
