"""Personalization from a performer: their mouth motion, and mouth textures from their frames."""

from collections.abc import Iterable, Iterator
from itertools import batched

import cv2
import numpy as np

from segue.core.arrays import Array, interpolate_rows
from segue.core.errors import SegueError
from segue.media.audio import AudioStream
from segue.media.frame import Frame
from segue.performer.features import MOUTH_MEASUREMENT_COUNT
from segue.performer.mfcc import compute_stream_mfccs
from segue.performer.model import Performer
from segue.performer.retrieval import compute_squared_distances, find_min_cost_path
from segue.portrait.contours import GRID_XS
from segue.portrait.crop import YUV_FROM_RGB, FaceCrop
from segue.portrait.face import Expression, Face
from segue.portrait.mouth_texture import MouthTexture
from segue.portrait.rig import FaceRig
from segue.portrait.speech_features import FRAME_RATE_HZ
from segue.tracking.face import estimate_face_landmarks
from segue.tracking.models import TrackingModels

_CHUNK_FRAMES = 150
# The bundled network has more training speech, and the performer's is specific to the person.
_PERFORMER_WEIGHT = 0.6
# The mesh measures only about half of the true gap between the inner lips.
_LIP_GAP_GAIN = 1.7
_PARAMETER_INDICES = [0, 1, 3]  # lip_gap, jaw_drop and lip_spread in `Expression`
_PARAMETER_SCALES = np.array([0.03, 0.06, 0.1])
_JUMP_COST = 1.0
_TEXTURE_SIZE = (128, 48)
_MIN_LIP_GAP = 0.03


class MouthRetriever:
    """A performer's mouth data. Raises `SegueError` if it was learned without a usable face."""

    def __init__(self, performer: Performer) -> None:
        self._performer, self._database = performer, performer.database
        if not self._database.projections["mouth"].basis.size:
            raise SegueError(
                f"The face is too small or hidden in the takes of {performer.path}. Learn from a "
                "closer view of the person speaking, or leave out --performer."
            )
        measurements = self._decode_measurements(self._database.features)
        is_closed = measurements[:, 0] <= np.nanpercentile(measurements[:, 0], 10)
        self._neutral = np.median(measurements[is_closed], axis=0)
        self._models = TrackingModels()

    def blend_mouth(self, mouth: Array, speech: AudioStream) -> Array:
        """Return `mouth` [frames, 4] blended with the performer's prediction, if that is used."""
        rate_hz, mouth = self._database.frame_rate_hz, mouth.copy()
        for start in range(0, len(mouth) if self._performer.weights.mouth else 0, _CHUNK_FRAMES):
            chunk = mouth[start : start + _CHUNK_FRAMES]
            # The prediction has one second of context on each side of the chunk.
            positions = (np.arange(len(chunk)) + FRAME_RATE_HZ) * rate_hz / FRAME_RATE_HZ
            times_s = start / FRAME_RATE_HZ - 1 + np.arange(int(positions[-1] + rate_hz)) / rate_hz
            features = self._database.predict_from_audio(compute_stream_mfccs(speech, times_s))
            target = interpolate_rows(self._decode_parameters(features), positions)
            residual = target - chunk[:, _PARAMETER_INDICES]
            chunk[:, _PARAMETER_INDICES] += _PERFORMER_WEIGHT * residual
        return mouth

    def retrieve_textures(
        self, expressions: Iterable[Expression], crop: FaceCrop
    ) -> Iterator[MouthTexture | None]:
        """Yield the performer's best-matching mouth interior for each of `expressions`.

        It is None if the expression's mouth is closed, or the match has no visible open mouth.
        """
        keys = self._decode_parameters(self._database.features) / _PARAMETER_SCALES
        for chunk in batched(expressions, _CHUNK_FRAMES, strict=False):
            queries = np.take(chunk, _PARAMETER_INDICES, axis=1)
            queries[:, 0] = queries[:, 0].clip(min=0)
            costs = compute_squared_distances(queries / _PARAMETER_SCALES, keys)
            indices = find_min_cost_path(costs, self._database.segment_ids, _JUMP_COST).tolist()
            frames = self._performer.library.iter_frames(indices)
            for expression, index, frame in zip(chunk, indices, frames, strict=True):
                is_open = expression.lip_gap > 0
                yield self._extract_texture(frame, index, expression, crop) if is_open else None

    def _decode_measurements(self, features: Array) -> Array:
        projection, count = self._database.projections["mouth"], MOUTH_MEASUREMENT_COUNT
        codes = features[:, self._database.groups.mouth][:, :count]
        return codes / projection.basis[0, 0] + projection.mean[:count]

    def _decode_parameters(self, features: Array) -> Array:
        """Return [frames, 3]: the `_PARAMETER_INDICES` fields of `Expression`."""
        deltas = self._decode_measurements(features) - self._neutral
        return deltas * [_LIP_GAP_GAIN, 1, 1 / self._neutral[2]]

    def _extract_texture(
        self, frame: Frame, index: int, expression: Expression, crop: FaceCrop
    ) -> MouthTexture | None:
        """Return the mouth interior in `frame`, fitted to the opening and colors of `crop`."""
        keypoints = self._database.poses[index][:, :2] * frame.format.size
        landmarks = estimate_face_landmarks(frame, keypoints, self._models)
        if landmarks is None:
            return None
        face = Face(np.pad(landmarks, [(0, 0), (0, 1)]))
        source = FaceCrop(frame, face)
        if source.rig.source_lip_gap < _MIN_LIP_GAP:
            return None
        center_x, top = source.rig.mouth_center
        bottom = float(np.interp(center_x, GRID_XS, source.rig.contours.lower_lip))
        matrix = _map_to_opening(source.rig, 0.01, max(bottom - top - 0.022, 0.01))
        rgb = frame.crop_rgb(face.image_from_face @ matrix, _TEXTURE_SIZE, repeat_edge=True)
        image = source.colors.normalize_yuv(cv2.transform(rgb, YUV_FROM_RGB))
        matrix = _map_to_opening(crop.rig, -expression.lip_raise, expression.lip_gap)
        return MouthTexture(crop.colors.denormalize_image(image), matrix[:2])


def _map_to_opening(rig: FaceRig, y_offset: float, height: float) -> Array:
    """Return the transform [3, 3] from texture pixels to a mouth opening in face coordinates."""
    (left, right), top = rig.contours.mouth_x_range, rig.mouth_center[1] + y_offset
    scale_x, scale_y = (right - left) / _TEXTURE_SIZE[0], height / _TEXTURE_SIZE[1]
    return np.array([[scale_x, 0, left], [0, scale_y, top], [0, 0, 1]])
