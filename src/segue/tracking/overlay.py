"""Skeleton overlays, drawn on the YUV planes to preserve the color space and bit depth."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from segue.body.skeleton import BODY, FACE, get_limb_indices
from segue.body.track import Track
from segue.core.arrays import Array
from segue.media.frame import Frame

_MIN_DRAWN_CONFIDENCE = 0.3

_Rgb = tuple[int, int, int]
_PERSON_RGB = [(255, 214, 10), (255, 90, 200), (90, 240, 110), (190, 140, 255), (240, 240, 240)]
_SIDE_RGB = {"left": (255, 120, 30), "right": (40, 200, 255)}
_SUBPIXEL_BITS = 4


def draw_tracks(frame: Frame, tracks: Sequence[Track], frame_index: int) -> Frame:
    """Return `frame` with each person's number and skeleton: left limbs orange, right ones blue."""
    canvas = _Canvas(frame)
    stroke_px = max(2, round(min(frame.format.size) / 240))
    for track in tracks:
        if track.confidence[frame_index].any():
            _draw_person(canvas, track, frame_index, stroke_px)
    return replace(frame, planes=canvas.planes)


def _draw_person(canvas: _Canvas, track: Track, frame_index: int, stroke_px: int) -> None:
    points = track.keypoints[frame_index]
    is_visible = track.confidence[frame_index] >= _MIN_DRAWN_CONFIDENCE
    person_rgb = _PERSON_RGB[(track.person - 1) % len(_PERSON_RGB)]
    for start, end in get_limb_indices(track.joints):
        if is_visible[start] and is_visible[end]:
            start_side, end_side = (track.joints[joint].split("_")[0] for joint in (start, end))
            rgb = _SIDE_RGB[start_side] if start_side == end_side else person_rgb
            width_px = stroke_px // 2 if "_hand_" in track.joints[start] else stroke_px
            canvas.draw_lines(points[[[start, end]]], rgb, width_px)
    if FACE[0] in track.joints and is_visible[face_start := track.joints.index(FACE[0])]:
        dots = points[face_start : face_start + len(FACE), None].repeat(2, axis=1)
        canvas.draw_lines(dots, person_rgb, stroke_px // 2)
    radius = 4 * stroke_px + 2
    above_head = points[0] - (0, 0.15 * np.ptp(points[: len(BODY)], axis=0).max() + 1.5 * radius)
    canvas.draw_label(above_head, str(track.person), person_rgb, radius)


class _Canvas:
    """A mutable copy of a frame's planes."""

    def __init__(self, frame: Frame) -> None:
        self.planes = tuple(plane.copy() for plane in frame.planes)
        self._format = frame.format

    def draw_lines(self, endpoints: Array, rgb: _Rgb, width_px: int) -> None:
        """Draw the segments `endpoints` [N, 2, 2]. A zero-length segment is a dot."""
        limit = 4 * max(self._format.size)
        lines = list(np.rint(endpoints.clip(-limit, limit) * 2**_SUBPIXEL_BITS).astype(np.int32))
        yuv = self._format.yuv_from_rgb @ (*rgb, 1)
        for index, (plane, value) in enumerate(zip(self.planes, yuv.tolist(), strict=True)):
            shift = int(index > 0 and self._format.is_subsampled)
            width = max(1, width_px >> shift)
            cv2.polylines(plane, lines, False, (value,), width, cv2.LINE_AA, _SUBPIXEL_BITS + shift)

    def draw_label(self, center: Array, text: str, rgb: _Rgb, radius: int) -> None:
        """Draw dark `text` on a disk, with `center` clamped to keep it inside the image."""
        if 2 * radius > min(self._format.size):
            return
        x, y = center.clip(radius, np.subtract(self._format.size, radius)).astype(int).tolist()
        self.draw_lines(np.array([[(x, y), (x, y)]]), rgb, 2 * radius)
        font, scale, thickness = cv2.FONT_HERSHEY_SIMPLEX, radius / 20, 1 + radius // 10
        (width, height), _ = cv2.getTextSize(text, font, scale, thickness)
        alpha = np.zeros((2 * radius, 2 * radius), np.uint8)
        origin = radius - width // 2, radius + height // 2
        cv2.putText(alpha, text, origin, font, scale, (255,), thickness, cv2.LINE_AA)
        luma = self.planes[0][y - radius : y + radius, x - radius : x + radius]
        luma[:] = luma + alpha / 255 * (self._format.black_yuv[0] - luma.astype(float))
