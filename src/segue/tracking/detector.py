"""Decoding and non-maximum suppression for MediaPipe's single-shot detectors."""

from dataclasses import dataclass

import numpy as np

from segue.core.arrays import Array
from segue.inference.litert import ImageModel
from segue.tracking.roi import RotatedRoi

_MERGE_IOU = 0.3


@dataclass(frozen=True)
class Detection:
    """A head's box (`center` [2] and `width`) and the detector's `points` [N, 2], in pixels."""

    score: float
    center: Array
    width: float
    points: Array


def sigmoid(logits: Array) -> Array:
    """Return the logistic function of `logits`, without overflow."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


class Detector:
    """An anchor-based detector. `anchor_counts` maps each grid stride to its anchors per cell."""

    def __init__(self, name: str, input_size: int, anchor_counts: dict[int, int]) -> None:
        self._model = ImageModel(name, output_indices=(0, 1), input_min=-1.0)
        self.input_size = input_size
        anchors = []
        for stride, count in anchor_counts.items():
            cells = np.indices((input_size // stride,) * 2)[::-1].reshape(2, -1).T
            anchors.append((cells.repeat(count, 0) + 0.5) * stride)
        self._anchors = np.concatenate(anchors)

    def __call__(self, crop: Array, roi: RotatedRoi, *, min_score: float) -> list[Detection]:
        """Detect objects in the RGB `crop` of `roi`, best first. Overlapping boxes are averaged."""
        boxes, logits = self._model(crop)
        scores = sigmoid(logits[:, 0])
        remaining = np.flatnonzero(scores >= min_score)
        remaining = remaining[np.argsort(-scores[remaining])]
        detections = []
        while len(remaining):
            pairs = boxes[remaining].reshape(len(remaining), -1, 2)
            points = np.delete(pairs, 1, axis=1) + self._anchors[remaining, None]
            widths = np.maximum(pairs[:, 1, 0], 1.0)
            is_merged = _compute_iou_with_first(points[:, 0], widths) > _MERGE_IOU
            weights = scores[remaining[is_merged]]
            mean = roi.map_to_image(np.average(points[is_merged], 0, weights), self.input_size)
            width = float(np.average(widths[is_merged], 0, weights)) * roi.side / self.input_size
            detections.append(Detection(float(weights[0]), mean[0], width, mean[1:]))
            remaining = remaining[~is_merged]
        return detections


def _compute_iou_with_first(centers: Array, widths: Array) -> Array:
    """Return each square's intersection over union with the first."""
    low, high = centers - widths[:, None] / 2, centers + widths[:, None] / 2
    intersection = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(axis=1)
    return intersection / (widths**2 + widths[0] ** 2 - intersection)
