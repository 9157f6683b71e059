"""Detection of faces at any scale and rotation, and tracking of one face through a video."""

import math
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from segue.core.arrays import Array
from segue.media.frame import Frame
from segue.tracking.face import MIN_FACE_CONFIDENCE, fit_detected_mesh, refine_mesh
from segue.tracking.models import TrackingModels
from segue.tracking.roi import RotatedRoi, get_display_size

# The detector needs nearly upright faces of at least a sixth of its input. Each search is (tiles
# per long side, rotation in radians). A later stage runs only if no face has been found.
_SEARCH_STAGES = (
    [(1, 0.0), (2, 0.0), (4, 0.0), *product((1, 2), (-0.8, 0.8))],
    [(8, 0.0), (0.5, 0.0), *product((4,), (-0.8, 0.8))],
    list(product((1, 2), (-math.pi / 2, math.pi / 2, math.pi))),
)
_MIN_DETECTION_SCORE = 0.6
# The mesh model's input is 192 pixels, so a much larger face aliases.
_MAX_FACE_PX = 200
# A failed search costs as much as many seconds of tracking.
_RETRY_INTERVAL_FRAMES = 25


def find_faces(frame: Frame, models: TrackingModels | None = None) -> list[Array]:
    """Return the mesh [468, 3] of each face in square pixels, from left to right."""
    models = models or TrackingModels()
    detector = models.face_detector
    meshes: list[Array] = []
    for stage in _SEARCH_STAGES:
        for tile_count, angle in stage:
            resized, scale = _downscale_frame(frame, 2 * tile_count * detector.input_size)
            for roi in _build_tiles(resized, tile_count, angle):
                crop = roi.crop_frame(resized, detector.input_size)
                for detection in detector(crop, roi, min_score=_MIN_DETECTION_SCORE):
                    if _is_duplicate(detection.center / scale, meshes):
                        continue
                    coarse_mesh = fit_detected_mesh(resized, detection, models)[0] / scale
                    mesh = _refit_mesh(frame, coarse_mesh, models)
                    if mesh is not None and not _is_duplicate(mesh[:, :2].mean(axis=0), meshes):
                        meshes.append(mesh)
        if meshes:
            break
    return sorted(meshes, key=lambda mesh: mesh[:, 0].mean())


def measure_face_px(mesh: Array) -> float:
    """Return the long side of the bounding box of `mesh`."""
    return float(np.ptp(mesh[:, :2], axis=0).max())


def track_face(frames: Iterable[Frame]) -> Iterator[Array]:
    """Yield the largest face's mesh [468, 3] for each frame; NaN where there is none."""
    mesh, next_search_index, models = None, 0, TrackingModels()
    for index, frame in enumerate(frames):
        if mesh is not None:
            mesh, confidence = refine_mesh(frame, mesh, models)
            mesh = mesh if confidence >= MIN_FACE_CONFIDENCE else None
        if mesh is None and index >= next_search_index:
            mesh = max(find_faces(frame, models), key=measure_face_px, default=None)
            next_search_index = index + 1 + (_RETRY_INTERVAL_FRAMES if mesh is None else 0)
        yield np.full((468, 3), np.nan) if mesh is None else mesh


def _downscale_frame(frame: Frame, max_side_px: float) -> tuple[Frame, float]:
    """Return `frame` with square pixels and sides of at most `max_side_px`, and its scale."""
    display_size = get_display_size(frame)
    scale = min(1.0, max_side_px / display_size.max())
    width, height = (max(1, round(side * scale)) for side in display_size)
    return Frame.from_rgb(frame.to_rgb((width, height))), scale


def _build_tiles(frame: Frame, tile_count: float, angle: float) -> list[RotatedRoi]:
    """Return square tiles that cover `frame` with 50% overlap."""
    side = max(frame.format.size) / tile_count
    centers = (
        np.linspace(side / 2, length - side / 2, math.ceil(2 * length / side - 1))
        if length > side
        else [length / 2]
        for length in frame.format.size
    )
    return [RotatedRoi(x, y, side, angle) for x, y in product(*centers)]


def _is_duplicate(center: Array, meshes: list[Array]) -> bool:
    return any(
        math.dist(mesh[:, :2].mean(axis=0), center) < measure_face_px(mesh) / 2 for mesh in meshes
    )


def _refit_mesh(frame: Frame, mesh: Array, models: TrackingModels) -> Array | None:
    """Return `mesh` refined at the model's resolution, or None if its confidence is low."""
    max_side_px = get_display_size(frame).max() * _MAX_FACE_PX / measure_face_px(mesh)
    resized, scale = _downscale_frame(frame, max_side_px)
    mesh, confidence = refine_mesh(resized, refine_mesh(resized, mesh * scale, models)[0], models)
    return (mesh + 0.5) / scale - 0.5 if confidence >= MIN_FACE_CONFIDENCE else None
