"""The aligned, color-normalized face crop that the networks take as input."""

from dataclasses import dataclass

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.imaging.regions import FULL_FRAME_BOX, crop_frame
from segue.imaging.warping import remap_image, warp_backward
from segue.media.frame import Frame, VideoFormat
from segue.portrait.contours import find_contours
from segue.portrait.face import CHEEKS, Expression, Face
from segue.portrait.rig import FaceRig

CROP_PX = 96
PX_PER_UNIT = 54
MOUTH_ROI = np.s_[..., 52:84, 24:72]
"""The region of a crop that the generator synthesizes."""
HISTORY_FRAMES = 5
"""The number of previous frames that the generator is conditioned on."""
YUV_FROM_RGB = VideoFormat(CROP_PX, CROP_PX).yuv_from_rgb

_MOUTH_CENTER_PX = (47.5, 60)  # the position of `FaceRig.mouth_center` in a crop
_EYES = [33, 133, 159, 145, 362, 263, 386, 374]
_MIN_CHROMA = 5
_MAX_UNIT_PX = 200


@dataclass(frozen=True)
class ColorReference:
    """A face's luma level and skin chroma (U + iV), by which its colors are normalized."""

    luma: float
    skin_chroma: complex

    def normalize_yuv(self, yuv: Array) -> Array:
        """Convert 8-bit YUV [H, W, 3] to float32 [3, H, W], about 0 to 1 in each channel."""
        inverse = self.skin_chroma.conjugate() / max(abs(self.skin_chroma), _MIN_CHROMA) ** 2
        u, v = inverse.real, inverse.imag
        linear = np.array([[1 / self.luma, 0, 0], [0, u, -v], [0, v, u]])
        matrix = np.column_stack([linear, -linear @ [16, 128, 128]])
        return cv2.transform(yuv.astype(np.float32), matrix).transpose(2, 0, 1)

    def denormalize_image(self, image: Array) -> Array:
        """Invert `normalize_yuv`, to float32. The result is gray for a grayscale portrait."""
        u, v = self.skin_chroma.real, self.skin_chroma.imag
        matrix = np.array([[self.luma, 0, 0, 16], [0, u, -v, 128], [0, v, u, 128]])
        return cv2.transform(np.ascontiguousarray(image.transpose(1, 2, 0)), matrix)


class FaceCrop:
    """The crop, rig and color reference of a face of any size."""

    def __init__(self, frame: Frame, face: Face) -> None:
        # Downscaling first prevents aliasing when the crop and the contours are sampled.
        long_side_px = round(max(frame.format.size) * _MAX_UNIT_PX / face.unit_px)
        width, frame = frame.format.width, crop_frame(frame, FULL_FRAME_BOX, long_side_px)
        face = Face((face.mesh + 0.5) * frame.format.width / width - 0.5)
        self.rig = FaceRig(find_contours(frame, face))
        origin = np.subtract(self.rig.mouth_center, np.divide(_MOUTH_CENTER_PX, PX_PER_UNIT))
        self._xs, self._ys = origin[:, None] + np.arange(CROP_PX) / PX_PER_UNIT
        self.face_from_crop = np.column_stack([np.eye(2), origin * PX_PER_UNIT]) / PX_PER_UNIT
        yuv = self.extract_yuv(frame, face)
        self.colors = _estimate_color_reference(yuv, self.map_to_pixels(face.landmarks))
        self.image = self.colors.normalize_yuv(yuv)
        """Normalized float32 [3, CROP_PX, CROP_PX]."""

    def map_to_pixels(self, points: Array) -> Array:
        """Map `points` [N, 2] from face coordinates to crop pixels."""
        return (points - self.face_from_crop[:, 2]) * PX_PER_UNIT

    def extract_yuv(self, frame: Frame, face: Face, offset: Array | float = 0) -> Array:
        """Return this crop's region of any `face` as 8-bit YUV, moved by `offset` face units."""
        face_from_crop = np.vstack([self.face_from_crop, [0, 0, 1]])
        face_from_crop[:2, 2] += offset
        scale = max(1, min(4, round(face.unit_px / PX_PER_UNIT)))  # the supersampling factor
        shift = (1 - scale) / 2
        crop_from_grid = np.array([[1, 0, shift], [0, 1, shift], [0, 0, scale]]) / scale
        image_from_grid = face.image_from_face @ face_from_crop @ crop_from_grid
        rgb = frame.crop_rgb(image_from_grid, (scale * CROP_PX,) * 2, repeat_edge=True)
        rgb = cv2.resize(rgb, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
        return cv2.transform(rgb, YUV_FROM_RGB)

    def apply_expression(self, expression: Expression) -> tuple[Array, Array]:
        """Return the warped luma [H, W], and the mouth shape [3, h, w] in `MOUTH_ROI`.

        The shape's channels are the interior mask and the distances to the upper and lower lip.
        """
        field = self.rig.compute_deformation(expression, self._xs, self._ys)
        flow = PX_PER_UNIT * cv2.merge([field.dx, field.dy])
        mouth_shape = [
            np.clip(0.5 + field.lip_distance[MOUTH_ROI] * PX_PER_UNIT, 0, 1),
            np.clip(field.upper_lip_distance[MOUTH_ROI] * 8, -1, 2),
            np.clip(field.lower_lip_distance[MOUTH_ROI] * 8, -1, 2),
        ]
        return warp_backward(np.ascontiguousarray(self.image[0]), flow), np.array(mouth_shape)


def composite_mouth(luma: Array, mouth_shape: Array, patch: Array) -> Array:
    """Return a copy of a warped `luma` with the luma of `patch` [3, h, w] between its lips."""
    composite = luma.copy()
    composite[MOUTH_ROI] += (patch[0] - luma[MOUTH_ROI]) * mouth_shape[0]
    return composite


def _estimate_color_reference(yuv: Array, points: Array) -> ColorReference:
    y, u, v = np.median(remap_image(yuv, points[None, CHEEKS].astype(np.float32))[0], axis=0)
    eye_box = np.clip([points[_EYES].min(axis=0), points[_EYES].max(axis=0)], 0, CROP_PX - 1)
    (left, top), (right, bottom) = eye_box.astype(int)
    # Teeth are about as bright as the sclera, for any skin tone.
    sclera_y = np.percentile(yuv[top : bottom + 1, left : right + 1, 0], 97)
    return ColorReference(max((y + max(y, sclera_y)) / 2 - 16, 10.0), complex(u - 128, v - 128))
