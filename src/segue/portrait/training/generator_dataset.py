"""The generator's examples: an utterance's most neutral frame, warped to each of its frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import cv2
import numpy as np

from segue.core.arrays import Array
from segue.core.parallel import map_in_order
from segue.core.progress import report_progress
from segue.media.convert import resample_to_square_pixels
from segue.media.video import open_video
from segue.portrait.crop import CROP_PX, HISTORY_FRAMES, MOUTH_ROI, FaceCrop, composite_mouth
from segue.portrait.face import HEATMAP_CONTOURS, UPPER_LIP, Expression, Face
from segue.portrait.speech_features import compute_features, slice_windows
from segue.portrait.training.config import GuideKind
from segue.portrait.training.utterances import Utterance, group_by_speaker

_MAX_FRAME_COUNT = 9000  # bounds memory
_SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class MouthExamples:
    """One utterance in its neutral frame's crop and colors. Per-frame images are float16."""

    utterance: Utterance
    portrait: Array
    """[3, h, w]: the neutral frame's `MOUTH_ROI`."""
    audio_windows: Array
    mouth_shapes: Array
    target_patches: Array
    """[frames, 3, h, w]: each source frame's `MOUTH_ROI`."""
    composites: Array
    """[frames, H, W]: the warped luma with the target mouth, in place of generated history."""
    source_lumas: Array
    """[frames, H, W]."""
    landmarks: Array
    """[frames, 468, 2], in crop pixels."""

    def sample_example(self, index: int, guide: GuideKind, rng: np.random.Generator) -> list[Array]:
        """Return frame `index` as float32: the four generator inputs, target patch and guide."""
        history_indices = np.maximum(np.arange(index - HISTORY_FRAMES, index), 0)
        history = self.composites[history_indices].astype(np.float32)
        # Generated history is less accurate than this, so noise keeps the network from copying it.
        bias, size = rng.normal(0, 0.1, (HISTORY_FRAMES, 1, 1)), history[MOUTH_ROI].shape[:0:-1]
        noise = cv2.resize(rng.normal(0, 0.15, (4, 6, HISTORY_FRAMES)), size)
        history[MOUTH_ROI] += bias + noise.transpose(2, 0, 1)
        inputs = self.portrait, self.mouth_shapes[index], history, self.audio_windows[index]
        targets = self.target_patches[index], self._compute_guide(index, guide)
        return [array.astype(np.float32) for array in (*inputs, *targets)]

    def _compute_guide(self, index: int, guide: GuideKind) -> Array:
        if guide == "heatmaps":
            return render_heatmaps(self.landmarks[index])
        if guide == "none":
            return np.zeros(1)
        lumas = self.source_lumas[[index, max(index - 1, 0)]].astype(np.float32)
        current, previous = (cv2.convertScaleAbs(luma, alpha=140) for luma in lumas)
        flow = cv2.calcOpticalFlowFarneback(current, previous, None, 0.5, 1, 9, 2, 5, 1.1, 0)
        return flow.transpose(2, 0, 1)


def render_heatmaps(landmarks: Array) -> Array:
    """Return float32 [15, CROP_PX, CROP_PX]: each contour as a blurred line that peaks near 1."""
    heatmaps = np.zeros((len(HEATMAP_CONTOURS), CROP_PX, CROP_PX), np.uint8)
    points = np.rint(landmarks.astype(np.float32) * 2**_SUBPIXEL_BITS).astype(np.int32)
    for heatmap, indices in zip(heatmaps, HEATMAP_CONTOURS, strict=True):
        cv2.polylines(heatmap, [points[indices]], False, (255,), 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    blurred = cv2.GaussianBlur(heatmaps.reshape(-1, CROP_PX), (7, 7), 1.3)
    return blurred.reshape(heatmaps.shape) * np.float32(1 / 105)


def build_mouth_dataset(utterances: Sequence[Utterance]) -> list[MouthExamples]:
    """Crop video `utterances`, round-robin by speaker, until `_MAX_FRAME_COUNT` is reached."""
    interleaved = list(filter(None, chain(*zip_longest(*group_by_speaker(utterances)))))
    frame_counts = np.cumsum([len(utterance.expressions) for utterance in interleaved])
    selected = interleaved[: int(np.searchsorted(frame_counts, _MAX_FRAME_COUNT)) + 1]
    examples = map_in_order(_extract_examples, selected)
    return list(report_progress(examples, "Cropping faces", total=len(selected)))


def _extract_examples(utterance: Utterance) -> MouthExamples:
    assert utterance.video is not None and utterance.meshes is not None
    video, faces = open_video(utterance.video), list(map(Face, utterance.meshes))
    neutral = int(np.argmin(np.abs(utterance.expressions[:, 0]) + utterance.expressions[:, 4]))
    (portrait,) = video.iter_frames([utterance.frame_indices[neutral]])
    crop = FaceCrop(resample_to_square_pixels(portrait), faces[neutral])
    lip_centers = [face.landmarks[UPPER_LIP[3:8]].mean(axis=0) for face in faces]
    rows = []
    for index, frame in enumerate(video.iter_frames(utterance.frame_indices)):
        face, expression = faces[index], Expression(*utterance.expressions[index].tolist())
        # Teeth move with the upper lip, so the source frame is aligned on it.
        offset = lip_centers[index] - lip_centers[neutral] + (0, expression.lip_raise - 0.01)
        yuv = crop.extract_yuv(resample_to_square_pixels(frame), face, offset)
        image = crop.colors.normalize_yuv(yuv)
        landmarks = crop.map_to_pixels(face.landmarks - offset)
        luma, mouth_shape = crop.apply_expression(expression)
        composite = composite_mouth(luma, mouth_shape, image[MOUTH_ROI])
        rows.append((mouth_shape, image[MOUTH_ROI], composite, image[0], landmarks))
    columns = (np.array(column, np.float16) for column in zip(*rows, strict=True))
    audio_windows = slice_windows(compute_features(utterance.spectra))
    return MouthExamples(utterance, crop.image[MOUTH_ROI], audio_windows, *columns)
