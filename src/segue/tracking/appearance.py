"""Appearance descriptors for re-identifying people whose paths cross.

A descriptor is [6, 4]: each body part's median color (8-bit Lab) and visibility (0-1).
"""

import cv2
import numpy as np

from segue.body.skeleton import get_body_indices
from segue.core.arrays import Array

# Each part is sampled on both sides, so the descriptor is invariant to left-right swaps.
_PARTS = [
    ("ear", "eye"),
    ("shoulder", "hip"),
    ("shoulder", "elbow"),
    ("elbow", "wrist"),
    ("hip", "knee"),
    ("knee", "ankle"),
]
_ENDPOINT_JOINTS = np.array([list(map(get_body_indices, part)) for part in _PARTS])
_TORSO_INDEX = 1
_PART_WEIGHTS = np.array([0.5, 3.0, 1.0, 0.5, 1.5, 1.0])
_SAMPLE_FRACTIONS = np.linspace(0.15, 0.85, 8)[:, None, None]
# Stage lighting changes lightness more than chroma.
_LAB_SCALE = np.array([0.5, 1.0, 1.0])


def compute_appearance(crop: Array, points: Array, confidence: Array) -> Array:
    """Return the descriptor of the person with `BODY` joints `points` [33, 2] in an RGB `crop`."""
    ends = points[_ENDPOINT_JOINTS]
    # Shrink the torso toward its midline, to avoid sampling the background.
    ends[_TORSO_INDEX] = (ends[_TORSO_INDEX] + ends[_TORSO_INDEX].mean(axis=1, keepdims=True)) / 2
    samples = ends[:, None, 0] * (1 - _SAMPLE_FRACTIONS) + ends[:, None, 1] * _SAMPLE_FRACTIONS
    x, y = np.moveaxis(samples.reshape(len(_PARTS), -1, 2).astype(int).clip(0, len(crop) - 1), 2, 0)
    lab = cv2.cvtColor(crop[y, x], cv2.COLOR_RGB2Lab)
    return np.column_stack([np.median(lab, axis=1), confidence[_ENDPOINT_JOINTS].mean(axis=(1, 2))])


def compute_appearance_distance(first: Array, second: Array) -> float:
    """Return the mean distance in 8-bit Lab levels, over the parts visible in both descriptors."""
    weights = _PART_WEIGHTS * first[:, 3] * second[:, 3] + 1e-6
    distances = np.linalg.norm((first[:, :3] - second[:, :3]) * _LAB_SCALE, axis=1)
    return float(np.average(distances, weights=weights))


def update_appearance(average: Array, observed: Array, weight: float) -> Array:
    """Move the descriptor `average` toward `observed` by `weight` (0-1), scaled by visibility."""
    gain = weight * observed[:, 3:]
    return average + (observed - average) * gain / (gain + (1 - weight) * average[:, 3:] + 1e-6)
