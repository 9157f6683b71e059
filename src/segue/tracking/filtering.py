"""Temporal filtering of keypoints: left-right swap repair and jitter smoothing."""

import numpy as np

from segue.body.skeleton import BODY, HANDS, SIDES
from segue.core.arrays import Array

_SMOOTHING_WINDOW_S = 0.1
_MAX_JITTER_FRACTION = 0.01
"""The maximum correction of a joint with confidence 1, as a fraction of the person's size."""

_SWAP_GROUPS = [
    ("eye_inner", "eye", "eye_outer", "ear", "mouth"),
    ("shoulder",),
    ("elbow", "wrist", "pinky", "index", "thumb"),
    ("hip",),
    ("knee", "ankle", "heel", "big_toe"),
]
# Costs are in the unit of joint displacement: fractions of the person's size.
_SWAPPED_COST_PER_S = 0.25
_SWITCH_COST = 0.01


def repair_swaps(values: Array, times: Array, joints: tuple[str, ...], size_px: float) -> Array:
    """Undo short left-right swaps in `values` [T, J, 3] (x, y, confidence) at `times` [T].

    In a swap both sides jump to each other's position and soon back. Limbs that really cross
    move gradually, and are unchanged.
    """
    values = values.copy()
    for group in _SWAP_GROUPS:
        left, right = ([BODY.index(f"{side}_{name}") for name in group] for side in SIDES)
        previous = values[:-1, left + right]
        direct = _compute_displacement(previous, values[1:, left + right]) / size_px
        crossed = _compute_displacement(previous, values[1:, right + left]) / size_px
        # Limbs that really cross have a similar speed in the adjacent frames.
        speed: Array = np.pad(np.minimum(direct, crossed), 1)
        switch_costs = crossed + np.maximum(speed[:-2], speed[2:]) + _SWITCH_COST
        swapped = np.flatnonzero(_decode_swap_states(direct, switch_costs, np.diff(times)))
        if "wrist" in group and HANDS["left"][0] in joints:
            left += [joints.index(name) for name in HANDS["left"]]
            right += [joints.index(name) for name in HANDS["right"]]
        values[swapped[:, None], left + right] = values[swapped[:, None], right + left]
    return values


def _compute_displacement(before: Array, after: Array) -> Array:
    """Return the confidence-weighted mean joint displacement [T]."""
    distances = np.linalg.norm(after[..., :2] - before[..., :2], axis=2)
    weights = (before[..., 2] + after[..., 2]) / 2
    # Average each left-right pair's weights, so that they are invariant to a swap.
    mirrored_weights = np.roll(weights, weights.shape[1] // 2, axis=1)
    return (distances * (weights + mirrored_weights) / 2).mean(axis=1)


def _decode_swap_states(stay_costs: Array, switch_costs: Array, gaps_s: Array) -> list[bool]:
    """Return whether each frame is swapped, by two-state Viterbi decoding of transition costs."""
    # Starting or ending in the swapped state costs one switch.
    direct, swapped = 0.0, _SWITCH_COST
    backpointers: list[tuple[bool, bool]] = []
    for stay, switch, gap_s in np.column_stack([stay_costs, switch_costs, gaps_s]).tolist():
        backpointers.append((swapped + switch < direct + stay, direct + switch < swapped + stay))
        direct, swapped = min(direct + stay, swapped + switch), min(swapped + stay, direct + switch)
        swapped += _SWAPPED_COST_PER_S * gap_s
    states = [swapped + _SWITCH_COST < direct]
    for has_switched in reversed(backpointers):
        states.append(states[-1] != has_switched[states[-1]])
    return states[::-1]


def compute_weighted_average(keypoints: Array, confidence: Array, radius: int) -> Array:
    """Eq. 12: average `keypoints` [T, J, 2] over +/- `radius` frames, weighted by `confidence`.

    The window shrinks symmetrically at the ends, where a one-sided mean would lag the motion.
    """
    total, weight = keypoints * confidence[..., None], confidence.copy()
    for offset in range(1, min(radius, (len(keypoints) - 1) // 2) + 1):
        for neighbors in (slice(None, -2 * offset), slice(2 * offset, None)):
            total[offset:-offset] += keypoints[neighbors] * confidence[neighbors, :, None]
            weight[offset:-offset] += confidence[neighbors]
    return np.divide(total, weight[..., None], out=keypoints.copy(), where=weight[..., None] > 0)


def smooth_keypoints(keypoints: Array, confidence: Array, times: Array, size_px: float) -> Array:
    """Apply Eq. 12 to `keypoints` [T, J, 2], limiting corrections so that fast strokes survive."""
    if len(times) < 3:
        return keypoints
    radius = round((_SMOOTHING_WINDOW_S / float(np.median(np.diff(times))) - 1) / 2 + 0.01)
    correction = compute_weighted_average(keypoints, confidence, radius) - keypoints
    limit_px = _MAX_JITTER_FRACTION * size_px / (confidence**2 + 1e-6)
    scale = (limit_px / (np.linalg.norm(correction, axis=2) + 1e-6)).clip(max=1)
    return keypoints + correction * scale[..., None]
