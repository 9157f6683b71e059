"""Face mesh estimation, initialized from body keypoints, a face detection or a previous mesh."""

import math

import numpy as np

from segue.body.skeleton import get_body_indices
from segue.core.arrays import Array
from segue.media.frame import Frame
from segue.tracking.detector import Detection, sigmoid
from segue.tracking.models import TrackingModels
from segue.tracking.roi import RotatedRoi, get_pixel_scale

MIN_FACE_CONFIDENCE = 0.5

_MIN_FACE_PX = 16
_INPUT_SIZE = 192
_ROI_MARGIN = 1.5
_OUTER_EYE_CORNERS = [33, 263]
_HEAD = get_body_indices("nose", "eye", "ear", "mouth")
_EYES, _MOUTH = get_body_indices("eye"), get_body_indices("mouth")


def estimate_face_landmarks(frame: Frame, body: Array, models: TrackingModels) -> Array | None:
    """Return landmarks [468, 2] for the keypoints `body` [33, 2], or None if no face is visible.

    Both are in the frame's stored pixels.
    """
    scale = get_pixel_scale(frame)
    estimate = estimate_face(frame, body * scale, models)
    return None if estimate is None else estimate[0] / scale


def estimate_face(frame: Frame, body: Array, models: TrackingModels) -> tuple[Array, float] | None:
    """Like `estimate_face_landmarks`, but in square pixels, and with the confidence (0-1)."""
    eyes, mouth = body[_EYES].mean(axis=0), body[_MOUTH].mean(axis=0)
    width = max(float(np.ptp(body[_HEAD], axis=0).max()), 2.5 * math.dist(eyes, mouth))
    if width < _MIN_FACE_PX:
        return None
    center = (eyes + mouth) / 2
    roi = RotatedRoi.from_center(center, 3 * width, RotatedRoi.from_axis(mouth, eyes).angle)
    # The mesh model also fits a face to the back of a head, so the detector must confirm it.
    detector = models.face_detector
    detections = detector(roi.crop_frame(frame, detector.input_size), roi, min_score=0.5)
    nearest = min(detections, key=lambda face: math.dist(face.center, center), default=None)
    if nearest is None or math.dist(nearest.center, center) > 0.7 * width:
        return None
    mesh, confidence = fit_detected_mesh(frame, nearest, models)
    return (mesh[:, :2], confidence) if confidence >= MIN_FACE_CONFIDENCE else None


def fit_detected_mesh(frame: Frame, face: Detection, models: TrackingModels) -> tuple[Array, float]:
    """Return the mesh [468, 3] of `face` in square pixels, and its confidence (0-1)."""
    roi = RotatedRoi.from_center(face.center, _ROI_MARGIN * face.width, _get_roll(face.points[:2]))
    return refine_mesh(frame, _fit_mesh(frame, roi, models)[0], models)


def refine_mesh(frame: Frame, initial_mesh: Array, models: TrackingModels) -> tuple[Array, float]:
    """Like `fit_detected_mesh`, for the face near `initial_mesh` [468, 3]."""
    points = initial_mesh[:, :2]
    angle = _get_roll(points[_OUTER_EYE_CORNERS])
    return _fit_mesh(frame, RotatedRoi.from_points(points, angle, margin=_ROI_MARGIN), models)


def _fit_mesh(frame: Frame, roi: RotatedRoi, models: TrackingModels) -> tuple[Array, float]:
    landmarks, logit = models.face_mesh(roi.crop_frame(frame, _INPUT_SIZE, repeat_edge=True))
    points = landmarks.reshape(-1, 3)
    depth = points[:, 2] * roi.side / _INPUT_SIZE
    mesh = np.column_stack([roi.map_to_image(points[:, :2], _INPUT_SIZE), depth])
    return mesh, float(sigmoid(logit).item())


def _get_roll(eyes: Array) -> float:
    dx, dy = eyes[1] - eyes[0]
    return math.atan2(dy, dx)
