"""Data augmentation: random tempo, viewpoint, camera motion, framing and tracker noise."""

import numpy as np
from numpy.random import Generator

from segue.core.arrays import Array
from segue.dance.motion import (
    HIPS,
    JOINT_COUNT,
    MOTION_RATE_HZ,
    Motion,
    interpolate_samples,
    smooth_signal,
)
from segue.dance.training.labels import LabeledMotion

# Extremities are localized less accurately than the head and torso.
_NOISE_BY_JOINT = np.array([0.6] * 5 + [0.7, 0.7, 1.2, 1.2, 1.7, 1.7, 0.8, 0.8, 1.2, 1.2, 1.5, 1.5])
FIRST_HIP, FIRST_KNEE, FIRST_ANKLE = 11, 13, 15


def sample_excerpt(dance: LabeledMotion, duration_s: float, rng: Generator) -> LabeledMotion:
    """Return a random excerpt at a random tempo that also oscillates, as a retimed dance's does."""
    times_s = np.arange(round(duration_s * MOTION_RATE_HZ)) / MOTION_RATE_HZ
    amplitude, period_s, phase = rng.uniform(0, 0.25), rng.uniform(0.8, 3), rng.random()
    modulation = amplitude * np.sin(2 * np.pi * (times_s / period_s + phase))
    source_s = np.cumsum(np.exp(rng.uniform(-0.3, 0.3) + modulation)) / MOTION_RATE_HZ
    max_offset_s = max(len(dance.motion) / MOTION_RATE_HZ - source_s[-1], 0)
    source_s += dance.motion.start_s + rng.uniform(0, max_offset_s)
    in_range = (dance.beats_s > source_s[0]) & (dance.beats_s < source_s[-1])
    beats_s = np.interp(dance.beats_s[in_range], source_s, times_s)
    return LabeledMotion(dance.motion.resample_at(source_s), beats_s)


def recompose_key_poses(dance: LabeledMotion, duration_s: float, rng: Generator) -> LabeledMotion:
    """Synthesize a dance that stops on the labeled poses of `dance`, at exactly known times."""
    gaps_s = rng.uniform(0.36, 0.75) * rng.choice([1, 1, 1, 1.5, 2], int(duration_s / 0.36) + 3)
    stops_s = np.cumsum(gaps_s) - gaps_s[0] - rng.uniform(0, 0.5)
    indices = rng.integers(len(dance.beats_s)) + np.cumsum(rng.integers(1, 4, len(stops_s)))
    poses = dance.motion.resample_at(dance.beats_s[indices % len(dance.beats_s)]).points
    poses[..., 0] -= poses[:, HIPS, 0].mean(axis=1, keepdims=True)
    times_s = np.arange(round(duration_s * MOTION_RATE_HZ)) / MOTION_RATE_HZ
    positions = np.interp(times_s, stops_s, np.arange(len(stops_s)))
    pose_indices = positions.astype(int)
    # An exponent above 1 starts the move gradually and stops it abruptly, like an accent.
    eased = (1 - np.cos(np.pi * (positions - pose_indices) ** rng.uniform(0.9, 2))) / 2
    points = interpolate_samples(poses, np.arange(len(poses)), pose_indices + eased)
    points += np.sin(np.pi * eased)[:, None, None] * rng.normal(0, 0.05, poses.shape)[pose_indices]
    beats_s = stops_s[(stops_s > 0) & (stops_s < duration_s)]
    return LabeledMotion(Motion(points, np.ones(points.shape[:2])), beats_s)


def _randomize_viewpoint(motion: Motion, rng: Generator) -> Motion:
    """Apply a random flip, anisotropic scale (as from a turn), roll and camera shake."""
    motion = motion.flip_horizontally() if rng.random() < 0.5 else motion
    angle = rng.normal(0, 0.08)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    scale = np.exp(rng.uniform([-0.35, -0.15], [0.2, 0.15]))
    shake = smooth_signal(rng.normal(0, rng.choice([0, 0, 0.4]), (len(motion), 1, 2)), 0.5)
    return Motion((motion.points * scale) @ rotation + shake, motion.visibility, motion.start_s)


def simulate_tracking(
    motion: Motion,
    rng: Generator,
    *,
    frame_rate: float,
    noise_torsos: float,
    visible_joint_count: int = JOINT_COUNT,
) -> Motion:
    """Sample `motion` at `frame_rate`, with jitter of scale `noise_torsos`, outliers and dropouts.

    Joints from index `visible_joint_count` on are out of frame.
    """
    times = np.arange(motion.start_s, motion.times[-1] + 1 / frame_rate, 1 / frame_rate)
    sampled = motion.resample_at(times)
    noise = rng.standard_t(4, sampled.points.shape) * _NOISE_BY_JOINT[:, None]
    noise += rng.normal(0, 0.5, (len(times), 1, 2))
    is_visible: Array = sampled.visibility > 0.5
    is_visible[:, visible_joint_count:] = False
    for _ in range(rng.poisson(len(motion) / MOTION_RATE_HZ * noise_torsos * 40)):
        start, length = rng.integers(len(times)), round(rng.uniform(0.05, 0.5) * frame_rate)
        is_visible[start : start + length, rng.integers(7, 17)] = 0
    tracked = Motion.from_keypoints(times, sampled.points + noise_torsos * noise, is_visible)
    return tracked.resample_at(motion.times, start_s=motion.start_s)


def sample_example(dance: LabeledMotion, duration_s: float, rng: Generator) -> LabeledMotion:
    """Return one fully augmented training example of `duration_s` seconds."""
    sample_motion = recompose_key_poses if rng.random() < 0.12 else sample_excerpt
    example = sample_motion(dance, duration_s, rng)
    joint_counts = [JOINT_COUNT, FIRST_ANKLE, FIRST_KNEE, FIRST_HIP]
    motion = simulate_tracking(
        _randomize_viewpoint(example.motion, rng),
        rng,
        frame_rate=int(rng.choice([24, 25, 30, 30, 60, 60])),
        noise_torsos=rng.choice([0.002, 0.008, 0.015, 0.025]),
        visible_joint_count=int(rng.choice(joint_counts, p=[0.7, 0.1, 0.12, 0.08])),
    )
    return LabeledMotion(motion, example.beats_s)
