"""Animation curves: expressions from the predicted mouth parameters, blinks, and head motion."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from segue.core.arrays import Array
from segue.portrait.face import Expression
from segue.portrait.speech_features import FRAME_RATE_HZ
from segue.portrait.warping import HeadPose

# The network regresses to the mean, so this curve (inputs, outputs) expands the lip gap's range.
_LIP_GAP_CURVE = (-0.03, 0.035, 0.09, 0.14, 0.24), (-0.04, 0.0, 0.105, 0.16, 0.25)
_BLINK_CURVE = np.array([0.55, 1.0, 0.85, 0.45, 0.15])
_BLINK_INTERVAL_S = (2.0, 5.5)
_SWAY_STD = HeadPose(roll=0.013, x=0.012, y=0.008, yaw=0.016, pitch=0.01)
_SWAY_SIGMA_FRAMES, _FADE_IN_FRAMES = 0.55 * FRAME_RATE_HZ, 0.6 * FRAME_RATE_HZ
_NOD_AMPLITUDE = 0.012


def build_expressions(mouth: Array, activity: Array, *, has_blinks: bool) -> list[Expression]:
    """Return each frame's expression, from `mouth` [frames, 4] gated by speech `activity` (0-1)."""
    lip_gap = gaussian_filter1d(mouth[:, 0], 0.5)
    if len(active_gaps := lip_gap[activity == 1]) >= FRAME_RATE_HZ:
        # Every speaker closes their lips at times, so stretch the low percentile down to closed.
        low, high = np.percentile(active_gaps, [6, 90])
        bias = np.clip(low - _LIP_GAP_CURVE[0][1], 0, 0.05)
        lip_gap = high + (lip_gap - high) * min(1 + bias / (high - low + 1e-6), 2)
    lip_gap = np.interp(lip_gap, *_LIP_GAP_CURVE)
    jaw_drop = np.clip((mouth[:, 1] + 0.45 * np.maximum(lip_gap, 0)) / 1.7, 0, 0.13)
    lip_raise = np.clip(mouth[:, 2], -0.005, 0.02)
    lip_spread = np.clip(1.2 * mouth[:, 3], -0.16, 0.1)
    parameters = np.column_stack([lip_gap, jaw_drop, lip_raise, lip_spread]) * activity[:, None]
    blinks = _generate_blinks(len(mouth)) * has_blinks
    return [Expression(*row.tolist()) for row in np.column_stack([parameters, blinks])]


def generate_head_poses(energy: Array, activity: Array) -> list[HeadPose]:
    """Return each frame's pose: smooth noise that fades in from 0, plus nods at `energy` peaks."""
    frame_count, margin = len(energy), round(4 * _SWAY_SIGMA_FRAMES)
    noise = np.random.default_rng(0).normal(size=(frame_count + 2 * margin, len(_SWAY_STD)))
    poses = gaussian_filter1d(noise, _SWAY_SIGMA_FRAMES, axis=0)[margin:-margin]
    poses = 2 * np.tanh(poses * np.sqrt(2 * np.sqrt(np.pi) * _SWAY_SIGMA_FRAMES) / 2) * _SWAY_STD
    poses *= 0.5 + 0.5 * gaussian_filter1d(activity, _SWAY_SIGMA_FRAMES)[:, None]
    stress = gaussian_filter1d(energy * activity, 3.5) - gaussian_filter1d(energy * activity, 14)
    poses += np.outer(np.tanh(3 * stress), HeadPose(y=0.6 * _NOD_AMPLITUDE, pitch=_NOD_AMPLITUDE))
    poses *= -np.expm1(-((np.arange(frame_count) / _FADE_IN_FRAMES) ** 2))[:, None]
    return [HeadPose(*row.tolist()) for row in poses]


def _generate_blinks(frame_count: int) -> Array:
    count = frame_count // FRAME_RATE_HZ + 1
    intervals_s = np.random.default_rng(0).uniform(*_BLINK_INTERVAL_S, count)
    starts = np.rint((np.cumsum(intervals_s) - intervals_s[0] + 1.2) * FRAME_RATE_HZ).astype(int)
    impulses = np.zeros(frame_count)
    impulses[starts[starts <= frame_count - len(_BLINK_CURVE)]] = 1
    return np.convolve(impulses, _BLINK_CURVE)[:frame_count]
