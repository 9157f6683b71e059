"""Rendering of a portrait with a new expression and head pose, in one full-resolution warp."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.compositing import blend_planes
from segue.imaging.filters import apply_ramp, blur_image
from segue.imaging.flow import scale_flow
from segue.imaging.warping import get_pixel_grid, remap_image
from segue.media.frame import Frame, Size
from segue.portrait.crop import FaceCrop
from segue.portrait.face import Expression, Face
from segue.portrait.mouth_texture import MouthTexture
from segue.portrait.rig import Deformation

# In face coordinates. A box is (left, top, right, bottom).
_FACE_BOX, _HEAD_BOX = np.array([-1.15, -0.25, 1.15, 2.1]), np.array([-2.3, -2.9, 2.3, 2.6])
_NECK_PIVOT = np.array([0, 1.5])
_MAX_GRID_PX_PER_UNIT = 128
_HEAD_GRID_SIZE = (64, 64)
_SUBSAMPLING = (1, 2, 2)


class HeadPose(NamedTuple):
    """A small head motion: `roll` in radians, and the other fields in face units."""

    roll: float = 0.0
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    pitch: float = 0.0
    """`yaw` and `pitch` are the nose's x and y parallax, relative to the head's outline."""


class FaceWarper:
    """A renderer for one face of an 8-bit 4:2:0 frame with even dimensions."""

    def __init__(self, frame: Frame, face: Face) -> None:
        self.frame, self.face, self.crop = frame, face, FaceCrop(frame, face)
        resolution = min(face.unit_px, _MAX_GRID_PX_PER_UNIT)
        ranges = _FACE_BOX.reshape(2, 2).T
        self._xs, self._ys = (np.arange(start, stop, 1 / resolution) for start, stop in ranges)
        self._face_from_grid = _build_affine(np.eye(2) / resolution, _FACE_BOX[:2])
        # The nose is nearest to the camera, so it has the most parallax.
        squared_radius = (self._xs / 0.85) ** 2 + ((self._ys[:, None] - 0.55) / 0.78) ** 2
        self._parallax = (np.clip(1 - squared_radius, 0, 1) ** 2).astype(np.float32)

    def render_frame(
        self, expression: Expression, texture: MouthTexture | None, head: HeadPose | None
    ) -> Frame:
        """Return the warped frame. Without `head`, only pixels within the face's box change."""
        pose = head or HeadPose()
        image_from_face = np.vstack([self.face.image_from_face, [0, 0, 1]]) @ _build_motion(pose)
        field = self.crop.rig.compute_deformation(expression, self._xs, self._ys)
        face_box = self._project_box(image_from_face, _FACE_BOX)
        box_from_grid = (_translate_to_box(image_from_face, face_box) @ self._face_from_grid)[:2]
        dx, dy = field.dx - pose.yaw * self._parallax, field.dy - pose.pitch * self._parallax
        flow: Array = cv2.transform(cv2.merge([dx, dy]), self.face.image_from_face[:, :2])
        box, flow = face_box, cv2.warpAffine(flow, box_from_grid, _get_size(face_box))
        if head:
            box, face_flow = self._project_box(image_from_face, _HEAD_BOX), flow
            flow = self._compute_head_flow(image_from_face, box)
            flow[_slice_box(face_box - np.tile(box[:2], 2))] += face_flow
        planes = self._warp_planes(flow, box)
        if expression.blink or self.crop.rig.source_lip_gap:
            self._draw_creases(planes, field, face_box, box_from_grid)
        if texture and expression.lip_gap > 0:
            self._draw_mouth(planes, field, texture, image_from_face)
        return replace(self.frame, planes=tuple(planes))

    def _compute_head_flow(self, image_from_face: Array, box: Array) -> Array:
        """Return backward flow in `box`: rigid on the head, and falling off to 0 around it."""
        step = np.array(_get_size(box)) / _HEAD_GRID_SIZE
        image_from_grid = _build_affine(np.diag(step), box[:2] + (step - 1) / 2)
        pixels = cv2.transform(get_pixel_grid(_HEAD_GRID_SIZE), image_from_grid[:2])
        points = cv2.transform(pixels, np.linalg.inv(image_from_face)[:2])
        center, radii = (_HEAD_BOX[2:] + _HEAD_BOX[:2]) / 2, (_HEAD_BOX[2:] - _HEAD_BOX[:2]) / 2
        falloff = apply_ramp(np.linalg.norm((points - center) / radii, axis=2), 0.55, 0.97)
        flow = cv2.transform(points, self.face.image_from_face) - pixels
        weights = (0.5 + 0.5 * np.cos(np.pi * falloff)).astype(np.float32)
        return cv2.resize(scale_flow(flow, weights), _get_size(box))

    def _warp_planes(self, luma_flow: Array, box: Array) -> list[Array]:
        planes, chroma_flow = [], cv2.resize(luma_flow, _get_size(box // 2)) / 2
        for source, step in zip(self.frame.planes, _SUBSAMPLING, strict=True):
            region, plane = _slice_box(box // step), source.copy()
            flow = luma_flow if step == 1 else chroma_flow
            pixels = cv2.add(flow, get_pixel_grid(source.shape[::-1])[region])
            interpolation = cv2.INTER_CUBIC if step == 1 else cv2.INTER_LINEAR
            plane[region] = remap_image(source, pixels, interpolation)
            planes.append(plane)
        return planes

    def _draw_creases(
        self, planes: list[Array], field: Deformation, box: Array, box_from_grid: Array
    ) -> None:
        """Draw skin color on stretched eyelids, and a dark line where lids or lips have closed."""
        strain = np.gradient(field.dy, self._ys[1] - self._ys[0], axis=0).astype(np.float32)
        eye_mask = (self._ys[:, None] < 0.2).astype(np.float32)
        lid = blur_image(apply_ramp(-strain, 0.3, 0.6) * eye_mask, 1.2)
        crease = np.minimum(1.6 * blur_image(apply_ramp(strain, 0.8, 2), 0.7), 1)
        crease = crease * (field.lip_distance < 0.01)
        for alpha, color in ((0.45 * lid, (0.72, 1, 0)), (0.85 * crease, (0.25, 0.6, -0.1))):
            if alpha.any():
                yuv = self.crop.colors.denormalize_image(np.array(color, np.float32)[:, None, None])
                _blend_yuv(planes, box, yuv, cv2.warpAffine(alpha, box_from_grid, _get_size(box)))

    def _draw_mouth(
        self, planes: list[Array], field: Deformation, texture: MouthTexture, image_from_face: Array
    ) -> None:
        x, y = self.crop.rig.mouth_center
        box = self._project_box(image_from_face, np.array([x - 0.5, y - 0.2, x + 0.5, y + 0.45]))
        if not all(size := _get_size(box)):
            return
        box_from_face = _translate_to_box(image_from_face, box)
        distances = cv2.merge([field.upper_lip_distance, field.lower_lip_distance])
        distances = cv2.warpAffine(distances, (box_from_face @ self._face_from_grid)[:2], size)
        upper_distance, lower_distance = cv2.split(distances)
        feather = max(0.006, 0.7 / self.face.unit_px)
        alpha = apply_ramp(np.minimum(upper_distance, lower_distance), -feather / 2, 1.5 * feather)
        if source_gap := self.crop.rig.source_lip_gap:
            alpha *= apply_ramp(upper_distance, 0.55 * source_gap, 0.85 * source_gap)
        matrix = (box_from_face @ np.vstack([texture.face_from_texture, [0, 0, 1]]))[:2]
        yuv = cv2.warpAffine(texture.yuv, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        _blend_yuv(planes, box, yuv, alpha)

    def _project_box(self, image_from_face: Array, box: Array) -> Array:
        """Return the even-aligned pixel bounds of a `box` in face coordinates."""
        corners = image_from_face[:2] @ [box[[0, 2, 0, 2]], box[[1, 1, 3, 3]], np.ones(4)]
        edges = np.concatenate([corners.min(axis=1), corners.max(axis=1) + 2]) // 2 * 2
        return np.clip(edges, 0, np.tile(self.frame.format.size, 2)).astype(int)


def _blend_yuv(planes: list[Array], box: Array, yuv: Array, alpha: Array) -> None:
    """Alpha-blend float `yuv`, resized to `box`, into `planes` in place."""
    overlays = cv2.split(cv2.convertScaleAbs(np.maximum(yuv, 0)))
    for plane, overlay, step in zip(planes, overlays, _SUBSAMPLING, strict=True):
        roi, size = _slice_box(box // step), _get_size(box // step)
        plane[roi] = blend_planes(plane[roi], cv2.resize(overlay, size), cv2.resize(alpha, size))


def _build_affine(linear: Array, translation: Array) -> Array:
    return np.vstack([np.column_stack([linear, translation]), [0, 0, 1]])


def _translate_to_box(image_from_face: Array, box: Array) -> Array:
    return _build_affine(np.eye(2), -box[:2]) @ image_from_face


def _build_motion(pose: HeadPose) -> Array:
    cos, sin = math.cos(pose.roll), math.sin(pose.roll)
    rotation = np.array([[cos, -sin], [sin, cos]])
    return _build_affine(rotation, _NECK_PIVOT - rotation @ _NECK_PIVOT + (pose.x, pose.y))


def _get_size(box: Array) -> Size:
    return int(box[2] - box[0]), int(box[3] - box[1])


def _slice_box(box: Array) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])
