"""Compositing a source frame's mouth and chin onto the same face in a synthesized frame."""

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.compositing import blend_planes
from segue.imaging.filters import apply_ramp, blur_image
from segue.imaging.registration import rescale_affine
from segue.media.frame import Frame
from segue.tracking.face import estimate_face_landmarks
from segue.tracking.models import TrackingModels

# Face mesh indices. The rigid ones do not move with the jaw: nose, eye corners and cheeks.
_RIGID = [1, 2, 4, 5, 6, 195, 98, 327, 33, 133, 263, 362, 50, 280, 101, 330, 205, 425, 123, 352]
_MOUTH_OUTLINE = [164, 165, 391, 212, 432, 210, 430, 211, 431, 199, 208, 428]
_INNER_LIPS, _OUTER_EYE_CORNERS = [13, 14], [33, 263]
# The overlay fades out over this affine fit residual, in eye distances: the head is too rotated.
_FADE_RESIDUALS = (0.05, 0.09)


def measure_mouth_opening(face: Array) -> float:
    """Return the inner lip gap of a face mesh [landmarks, 2], in outer eye corner distances."""
    return _measure_distance(face, _INNER_LIPS) / _measure_distance(face, _OUTER_EYE_CORNERS)


def _measure_distance(face: Array, pair: list[int]) -> float:
    return float(np.linalg.norm(face[pair[0]] - face[pair[1]])) + 1e-6


def overlay_mouth(
    frame: Frame, source: Frame, poses: tuple[Array, Array], opacity: float, models: TrackingModels
) -> Frame:
    """Return `frame` with the mouth of `source` at `opacity` (0-1); unchanged if no face is found.

    `poses` (each [joints, 2], pixels) locate the person in `frame` and in `source`.
    """
    face = estimate_face_landmarks(frame, poses[0], models)
    source_face = estimate_face_landmarks(source, poses[1], models)
    if face is None or source_face is None:
        return frame
    eyes_px = _measure_distance(face, _OUTER_EYE_CORNERS)
    rigid = np.column_stack([face[_RIGID], np.ones(len(_RIGID))])
    to_source = np.linalg.lstsq(rigid, source_face[_RIGID], rcond=None)[0].T
    residual = np.linalg.norm(rigid @ to_source.T - source_face[_RIGID], axis=1).mean() / eyes_px
    opacity *= 1 - float(apply_ramp(residual, *_FADE_RESIDUALS))
    # The nose has more parallax than the lips, so the fit is anchored below it.
    to_source[:, 2] += source_face[164] - to_source @ [*face[164], 1]
    inverse = cv2.invertAffineTransform(to_source)
    source_outline = source_face[_MOUTH_OUTLINE] @ inverse[:, :2].T + inverse[:, 2]
    outline = np.vstack([face[_MOUTH_OUTLINE], source_outline])
    planes = []
    for plane, overlay in zip(frame.planes, source.planes, strict=True):
        size = plane.shape[1], plane.shape[0]
        scale = size[0] / frame.format.width
        affine = rescale_affine(to_source, frame.format.size, size)
        feather_px = 0.06 * eyes_px * scale
        planes.append(_overlay_hull(plane, overlay, affine, outline * scale, feather_px, opacity))
    return Frame(tuple(planes), frame.format, frame.time)


def _overlay_hull(
    plane: Array, source: Array, affine: Array, outline: Array, feather_px: float, opacity: float
) -> Array:
    """Blend `source`, warped backward by `affine`, into `plane` within the hull of `outline`."""
    size = plane.shape[::-1]
    left, top = np.clip(outline.min(axis=0) - 3 * feather_px, 0, size).astype(int)
    right, bottom = np.clip(outline.max(axis=0) + 3 * feather_px + 1, 0, size).astype(int)
    background = plane[top:bottom, left:right]
    if not background.size:
        return plane
    crop_affine = affine @ [[1, 0, left], [0, 1, top], [0, 0, 1]]
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    foreground = cv2.warpAffine(
        source, crop_affine, background.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    mask = np.zeros(background.shape, np.float32)
    cv2.fillConvexPoly(mask, cv2.convexHull(np.rint(outline - (left, top)).astype(np.int32)), (1,))
    mask = blur_image(mask, max(feather_px, 0.5))
    # The skin along the mask's border gives the illumination offset.
    border = mask * (1 - mask) + 1e-6
    offset = float(np.average(background.astype(np.float32) - foreground, weights=border))
    foreground = cv2.addWeighted(foreground, 1, foreground, 0, offset)
    result = plane.copy()
    result[top:bottom, left:right] = blend_planes(background, foreground, mask * opacity)
    return result
