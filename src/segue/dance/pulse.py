"""Motion signals that are periodic with the beat, and their phase relative to the music."""

import numpy as np

from segue.core.arrays import Array
from segue.dance.motion import MOTION_RATE_HZ, TORSO, Motion, compute_speed_scale, smooth_signal

SPEED_CHANNEL, BOUNCE_CHANNEL = 0, 1
_UPPER_BODY, _ARMS, _ANKLES = slice(0, 7), slice(7, 11), slice(15, 17)
_HIGH_PASS_SIGMA_S = 0.2
# A body that bounces on every half-beat reaches its peak downward speed this long before it.
_BOUNCE_LEAD_S = 0.045
_MIN_STOP_AMPLITUDE = 0.15


def compute_pulse_signals(motion: Motion) -> Array:
    """Return [T, 7], high-pass filtered, with mean 0 and variance about 1.

    The channels are body speed, the torso's downward velocity (bounce), the speeds of the upper
    body, arms and ankles, body acceleration, and the arms' downward velocity.
    """
    velocity = motion.compute_velocity(smoothing_s=0.025)
    average, speeds = motion.average_joints, np.linalg.norm(velocity, axis=2)
    scale = compute_speed_scale(average(speeds))
    parts = (slice(None), _UPPER_BODY, _ARMS, _ANKLES)
    speed, *part_speeds = (np.log(average(speeds, part) / scale + 0.2) for part in parts)
    bounce, arm_bounce = (average(velocity[..., 1], part) / scale for part in (TORSO, _ARMS))
    acceleration = average(np.linalg.norm(np.gradient(velocity, axis=0), axis=2)) / scale
    signals = np.column_stack([speed, bounce, *part_speeds, acceleration, arm_bounce])
    signals -= smooth_signal(signals, _HIGH_PASS_SIGMA_S)
    return np.clip(signals / (signals.std(axis=0) + 0.02), -2.5, 2.5)


def compute_beat_phase(beats_s: Array, times_s: Array) -> Array:
    """Convert `times_s` to beats since the first beat, extrapolating at the median tempo."""
    period_s = np.median(np.diff(beats_s))
    excess_s = times_s - np.clip(times_s, beats_s[0], beats_s[-1])
    return np.interp(times_s, beats_s, np.arange(len(beats_s))) + excess_s / period_s


def estimate_constant_lag(signals: Array, beats_s: Array, lags_s: Array) -> float:
    """Return the dance's lag behind the half-beats in seconds, after `lags_s` ([T]) is removed.

    The phases of stops and bounces are combined, weighted by their amplitudes. A strong bounce on
    every beat dominates, since such dancers stop between half-beats. But if distinct stops are
    nearer to the half-beats than the combined phase is, they are taken as intended.
    """
    period_s = float(np.median(np.diff(beats_s)))
    phase = compute_beat_phase(beats_s, np.arange(len(signals)) / MOTION_RATE_HZ - lags_s)
    beat, half_beat = (
        np.exp(2j * np.pi * harmonic * phase) @ signals * 2**0.5 / len(phase) for harmonic in (1, 2)
    )
    lead = np.exp(4j * np.pi * _BOUNCE_LEAD_S / period_s)
    stops, bounce = -half_beat[SPEED_CHANNEL], beat[BOUNCE_CHANNEL]
    combined = stops + half_beat[BOUNCE_CHANNEL] * lead + 4 * (bounce * abs(bounce)) ** 2
    phasors = [combined, stops] if abs(stops) > _MIN_STOP_AMPLITUDE else [combined]
    return float(min(np.angle(phasors), key=abs) / (4 * np.pi) * period_s)
