"""Inference with the face networks: speech to mouth parameters, and the mouth generator."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.core.files import PathLike, check_input
from segue.inference.onnx import OnnxModel
from segue.portrait.crop import HISTORY_FRAMES, MOUTH_ROI, FaceCrop, composite_mouth
from segue.portrait.face import Expression
from segue.portrait.speech_features import STEPS_PER_FRAME, slice_windows

# Model directories store these values, as file names and as ONNX metadata.
FORMAT_VERSION = "1"
MODEL_FILES = "speech.onnx", "painter.onnx"

_CHUNK_FRAMES, _CONTEXT_FRAMES = 1000, 16


class FaceModel:
    """The networks in a `directory` from `segue train face`; by default, the bundled ones."""

    def __init__(self, directory: PathLike | None = None) -> None:
        path = Path(__file__).parent if directory is None else Path(directory)
        self._speech_network, self._generator = (_load_model(path / name) for name in MODEL_FILES)

    def predict_mouth(self, features: Array) -> Array:
        """Return mouth parameters [frames, 4] for `features` from `compute_features`."""
        length, context = _CHUNK_FRAMES * STEPS_PER_FRAME, _CONTEXT_FRAMES * STEPS_PER_FRAME
        padded = np.pad(features, [(0, 0), (context, context)], mode="edge")
        chunks = (
            self._speech_network(padded[None, :, start : start + length + 2 * context])[0].T
            for start in range(0, features.shape[1], length)
        )
        return np.concatenate([chunk[_CONTEXT_FRAMES:-_CONTEXT_FRAMES] for chunk in chunks])

    def generate_patches(
        self, crop: FaceCrop, expressions: Iterable[Expression], features: Array
    ) -> Iterator[Array | None]:
        """Yield each frame's normalized `MOUTH_ROI` patch [3, h, w]; None if the mouth is closed.

        Each frame that is fed back is warped from the portrait, so errors do not accumulate.
        """
        history = deque([crop.apply_expression(Expression())[0]] * HISTORY_FRAMES, HISTORY_FRAMES)
        for expression, audio in zip(expressions, slice_windows(features), strict=False):
            (luma, mouth_shape), patch = crop.apply_expression(expression), None
            if expression.lip_gap > 0:
                inputs = crop.image[MOUTH_ROI], mouth_shape, np.array(history), audio
                patch = self._generator(*(array[None].astype(np.float32) for array in inputs))[0]
                luma = composite_mouth(luma, mouth_shape, patch)
            history.append(luma)
            yield patch


def _load_model(path: Path) -> OnnxModel:
    if not path.is_file():
        raise SegueError(f"{path.parent} has no {path.name}. Give a model from `segue train face`.")
    model = OnnxModel(check_input(path))
    if (model.metadata.get("network"), model.metadata.get("format")) != (path.name, FORMAT_VERSION):
        raise SegueError(f"{path} is not from this version's `segue train face`. Train it again.")
    return model
