"""Per-frame feature vectors, which the motion model predicts and retrieval compares.

A vector has four groups of columns: body joints; the appearance of the performer's box, which
captures sticks and bows; the mouth; and hand and face landmarks. Each has a variance of about 1.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.regions import Box, crop_frame
from segue.media.frame import Frame, resize_image

MOUTH_MEASUREMENT_COUNT = 3
"""Mouth features start with lip opening, jaw drop and mouth width, in outer eye distances."""

_THUMBNAIL_SIDE_PX = 40
_MOUTH_SIZE_PX = (24, 16)
_MIN_EYE_DISTANCE_PX = 14
_MEASURED_LANDMARK_PAIRS = [[13, 14], [2, 152], [61, 291]]


class FeatureGroups(NamedTuple):
    """The columns of each group in a feature vector. A group that was never visible has none."""

    body: slice
    appearance: slice
    mouth: slice
    detail: slice

    @property
    def retrieval_columns(self) -> slice:
        """Body and appearance, by which frames are retrieved."""
        return slice(self.body.start, self.appearance.stop)

    @property
    def context_columns(self) -> slice:
        """Body, appearance and mouth, which are measured on both sides of a gap."""
        return slice(self.body.start, self.mouth.stop)


@dataclass(frozen=True, eq=False)
class LinearProjection:
    """Maps measurements to a group's features. The columns of `basis` are orthogonal."""

    mean: Array
    basis: Array

    def __call__(self, values: Array) -> Array:
        """Project `values` [..., D] to float32 features [..., columns]."""
        return ((values - self.mean) @ self.basis).astype(np.float32)

    def reconstruct_values(self, features: Array) -> Array:
        """Invert the projection of `features` [..., columns], by least squares."""
        pseudoinverse = (self.basis / np.sum(self.basis**2, axis=0)).T
        return features @ pseudoinverse + self.mean

    @classmethod
    def from_variance(cls, values: Array) -> LinearProjection:
        """Center `values` [N, D], and scale them uniformly to a total variance of 1."""
        scale = float(np.sqrt(values.var(axis=0).sum())) + 1e-6
        return cls(values.mean(axis=0), np.eye(values.shape[1], dtype=np.float32) / scale)

    @classmethod
    def from_pca(cls, values: Array, count: int) -> LinearProjection:
        """Keep `count` principal components of `values` [N, D], with a total variance of 1.

        They are found by randomized SVD with three power iterations.
        """
        centered = values - values.mean(axis=0)
        basis = np.random.default_rng(0).normal(size=(values.shape[1], count + 8)).astype("f4")
        for _ in range(3):
            basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
        _, singular_values, rotation = np.linalg.svd(centered @ basis, full_matrices=False)
        scale = float(np.linalg.norm(singular_values[:count])) / np.sqrt(len(values)) + 1e-6
        return cls(values.mean(axis=0), (basis @ rotation[:count].T / scale).astype(np.float32))


def compute_thumbnail(frame: Frame, box: Box) -> Array:
    """Return `box` as a flat, exposure-normalized 40 px YUV 4:2:0 image: float32 [2400]."""
    yuv = crop_frame(frame, box).to_yuv((2 * _THUMBNAIL_SIDE_PX,) * 2).astype(np.float32)
    luma, *chroma = cv2.split(cv2.pyrDown(yuv))
    planes = [luma - luma.mean(), *(4 * (cv2.pyrDown(plane) - plane.mean()) for plane in chroma)]
    return np.concatenate([plane.ravel() for plane in planes]) / (luma.std() + 4)


def compute_mouth_features(frame: Frame, face: Array | None) -> Array:
    """Return the mouth's measurements, then its flat, normalized 24x16 gray image: float32 [387].

    `face` is the face mesh [landmarks, 2] in pixels. If it is None or too small, all are NaN.
    """
    width, height = _MOUTH_SIZE_PX
    eye_distance_px = 0 if face is None else float(np.linalg.norm(face[263] - face[33]))
    if face is None or eye_distance_px < _MIN_EYE_DISTANCE_PX:
        return np.full(MOUTH_MEASUREMENT_COUNT + width * height, np.nan, np.float32)
    cos, sin = (face[263] - face[33]) / (2 * width / 0.85)
    rotation = np.array([[cos, -sin], [sin, cos]])
    origin = face[[0, 37, 267]].mean(axis=0) - rotation @ [width, 0.4 * height]
    crop_to_frame = np.column_stack([rotation, origin])
    rgb = frame.crop_rgb(crop_to_frame, (2 * width, 2 * height), repeat_edge=True)
    gray = resize_image(rgb[..., 1], _MOUTH_SIZE_PX).astype(np.float32).ravel()
    offsets_px = np.diff(face[_MEASURED_LANDMARK_PAIRS], axis=1)[:, 0]
    measurements = np.linalg.norm(offsets_px, axis=1) / eye_distance_px
    return np.concatenate([measurements, gray / (np.percentile(gray, 75) + 1)], dtype=np.float32)
