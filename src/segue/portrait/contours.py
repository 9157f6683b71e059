"""Lip, jaw and eyelid contours, refined from the face mesh against the image.

A contour is an array of y values, one for each x in `GRID_XS`, in face coordinates.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from segue.core.arrays import Array
from segue.media.frame import Frame
from segue.portrait import face as topology
from segue.portrait.face import Face

_PX_PER_UNIT = 200
GRID_XS = np.arange(-1.2 * _PX_PER_UNIT, 1.2 * _PX_PER_UNIT + 1) / _PX_PER_UNIT
_GRID_YS = np.arange(-0.3 * _PX_PER_UNIT, 1.5 * _PX_PER_UNIT + 1) / _PX_PER_UNIT
# In this range of mesh lip gaps the mouth may be open or closed, so pixel colors decide.
_MIN_OPEN_GAP, _MAX_CLOSED_GAP = 0.03, 0.11

type Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class FaceContours:
    """The contours between which a face is stretched, from top to bottom."""

    lip_top: Array
    upper_lip: Array
    """The inner edge, as is `lower_lip`."""
    lower_lip: Array
    lip_bottom: Array
    jaw: Array
    mouth_x_range: Interval
    face_x_range: Interval
    eyelids: tuple[tuple[Array, Array], ...]
    """Each eye's upper and lower edge, which coincide outside its corners."""


def find_contours(frame: Frame, face: Face) -> FaceContours:
    """Return the contours of `face`. Sampling aliases above about 400 pixels per face unit."""
    points = face.landmarks

    def fit_contour(indices: list[int], sigma: float = 0.02) -> Array:
        x, y = points[indices].T
        contour = np.interp(GRID_XS, np.maximum.accumulate(x), y)
        return gaussian_filter1d(contour, sigma * _PX_PER_UNIT)

    mouth_x_range = float(points[[61, 78], 0].mean()), float(points[[291, 308], 0].mean())
    face_x_range = float(points[topology.JAW, 0].min()), float(points[topology.JAW, 0].max())
    upper, lower = fit_contour(topology.UPPER_LIP), fit_contour(topology.LOWER_LIP)
    upper, lower = _refine_inner_lips(_sample_face(frame, face), upper, lower, mouth_x_range)
    top = np.minimum(fit_contour(topology.UPPER_LIP_TOP, 0.05), gaussian_filter1d(upper, 10) - 0.06)
    bottom = fit_contour(topology.LOWER_LIP_BOTTOM, 0.05)
    bottom = np.maximum(bottom, gaussian_filter1d(lower, 10) + 0.08)
    jaw = np.maximum(fit_contour(topology.JAW, 0.06), bottom + 0.12)
    lids = []
    for upper_indices, lower_indices in zip(topology.UPPER_LIDS, topology.LOWER_LIDS, strict=True):
        upper_lid, lower_lid = fit_contour(upper_indices, 0.012), fit_contour(lower_indices, 0.012)
        # The mesh underestimates eye height, and a closed lid must cover the entire sclera.
        dilation = np.sqrt(np.maximum(lower_lid - upper_lid, 0) / 0.08)
        lids.append((upper_lid - 0.018 * dilation, lower_lid + 0.026 * dilation))
    return FaceContours(top, upper, lower, bottom, jaw, mouth_x_range, face_x_range, tuple(lids))


def normalize_xs(xs: Array, x_range: Interval) -> Array:
    """Map `xs` linearly, so that `x_range` becomes (-1, 1)."""
    return (2 * xs - x_range[0] - x_range[1]) / (x_range[1] - x_range[0])


def _sample_face(frame: Frame, face: Face) -> Array:
    """Return float32 RGB at `_GRID_YS` and `GRID_XS`."""
    step, size = 1 / _PX_PER_UNIT, (len(GRID_XS), len(_GRID_YS))
    face_from_grid = np.array([[step, 0, GRID_XS[0]], [0, step, _GRID_YS[0]], [0, 0, 1]])
    rgb = frame.crop_rgb(face.image_from_face @ face_from_grid, size, repeat_edge=True)
    return rgb.astype(np.float32)


def _refine_inner_lips(
    rgb: Array, upper: Array, lower: Array, x_range: Interval
) -> tuple[Array, Array]:
    weights = np.clip(1 - normalize_xs(GRID_XS, x_range) ** 2, 0, 1)
    # Lips are redder than teeth and the mouth cavity. In grayscale, those are lighter and darker.
    lip_score = rgb[..., 0] - rgb[..., 1]
    if np.abs(lip_score).mean() < 2:
        lip_score = -np.abs(rgb[..., 0] - np.median(rgb[..., 0]))
    gap, midline = np.max(lower - upper), (upper + lower) / 2
    pale_width = _measure_valley_width(lip_score, 0.6, midline, weights)
    dark_width = _measure_valley_width(rgb[..., 0], 0.7, midline, weights)
    if gap < _MIN_OPEN_GAP or (gap < _MAX_CLOSED_GAP and pale_width < 0.028 and dark_width < 0.038):
        darkness = -gaussian_filter1d(rgb.sum(axis=2), 1.5, axis=0)
        lip_line = _snap_to_ridge(midline, darkness, weights, (-0.04, 0.04))
        return lip_line, lip_line
    gradient = gaussian_filter1d(lip_score, 2, axis=0, order=1)
    # The margins include some lip, so that no tooth pixels remain visible when the mouth closes.
    upper = _snap_to_ridge(upper, -gradient, weights, (-0.04, 0.015)) - 0.008
    lower = _snap_to_ridge(lower, gradient, weights, (-0.015, 0.05)) + 0.014
    midline = (upper + lower) / 2
    half_gap = np.maximum(lower - upper, 0) / 2 * np.minimum(8 * weights, 1)
    return midline - half_gap, midline + half_gap


def _measure_valley_width(image: Array, fraction: float, contour: Array, weights: Array) -> float:
    """Return the height of the band along `contour` that is below `fraction` of the lip level."""
    offsets = np.arange(-0.08, 0.08, 1 / _PX_PER_UNIT)[:, None]
    profile = _sample_along_contour(image, contour, offsets)[:, weights > 0.7].mean(axis=1)
    low, high = min(profile.min(), 0), np.percentile(profile, 80)
    return float(np.sum(profile < low + fraction * (high - low)) / _PX_PER_UNIT)


def _sample_along_contour(image: Array, contour: Array, offsets: Array) -> Array:
    """Return [offsets, columns]: the values of `image` on `contour` moved by each y offset."""
    rows = np.rint((contour + offsets - _GRID_YS[0]) * _PX_PER_UNIT)
    return image[np.clip(rows, 0, len(_GRID_YS) - 1).astype(int), np.arange(len(GRID_XS))]


def _snap_to_ridge(contour: Array, score_map: Array, weights: Array, limits: Interval) -> Array:
    """Move `contour` vertically, within `limits`, to the maxima of `score_map`."""
    offsets = np.arange(*limits, 1 / _PX_PER_UNIT)[:, None]
    scores = _sample_along_contour(score_map, contour, offsets)
    scores = gaussian_filter1d((scores - scores.mean(axis=0)) * (weights > 0), 0.035 * _PX_PER_UNIT)
    scores -= scores[:, weights > 0].std() * (offsets / 0.04) ** 2
    return contour + gaussian_filter1d(offsets[scores.argmax(axis=0), 0], 0.025 * _PX_PER_UNIT)
