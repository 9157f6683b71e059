"""Motion-beat detection with a trained M2BNet.

detector = BeatDetector()
beats_s, _ = pick_peaks(detector.predict_confidence(motion), min_height=detector.threshold)
"""

from pathlib import Path

import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.dance.features import compute_features
from segue.dance.motion import MOTION_RATE_HZ, Motion, smooth_signal
from segue.inference.onnx import OnnxModel

DEFAULT_MODEL_PATH = Path(__file__).with_name("m2bnet.onnx")
MODEL_FORMAT = "segue-m2bnet-1"
NETWORK_STRIDE = 4
"""Input frames per time step of the network's last block."""
_CHUNK_FRAMES, _CONTEXT_FRAMES = 1024, 96


class BeatDetector:
    """Runs the bundled network, or one written by `segue train beats`.

    Raises `SegueError` if `model_path` is not such a model.
    """

    def __init__(self, model_path: Path | None = None) -> None:
        self._model = OnnxModel(model_path or DEFAULT_MODEL_PATH)
        if self._model.metadata.get("format") != MODEL_FORMAT:
            raise SegueError(
                f"{model_path} is not a beat model of this version. Train one with "
                "`segue train beats`."
            )
        self._rate_hz = int(self._model.metadata["rate_hz"])
        self.threshold = float(self._model.metadata["threshold"])

    def predict_confidence(self, motion: Motion) -> Array:
        """Return [T] in 0-1: the beat confidence at each sample of `motion`.

        Striding makes the output depend slightly on the input's offset, so the logits of all four
        offsets are averaged, two of them on the mirrored motion.
        """
        views = motion, motion.flip_horizontally()
        features = [compute_features(view, rate_hz=self._rate_hz) for view in views]
        offsets = range(NETWORK_STRIDE)
        logits = np.mean([self._infer_logits(features[i % 2], i) for i in offsets], axis=0)
        positions = np.arange(len(motion)) * self._rate_hz / MOTION_RATE_HZ
        logits = smooth_signal(np.interp(positions, np.arange(len(logits)), logits), 0.012)
        return (1 + np.tanh(logits / 2)) / 2 * (motion.visibility.sum(axis=1) >= 3)

    def _infer_logits(self, features: Array, offset: int) -> Array:
        """Run the network on overlapping chunks, which bounds memory."""
        end_padding = -(len(features) + offset) % NETWORK_STRIDE
        padded = np.pad(features, ((offset, end_padding), (0, 0), (0, 0)), mode="edge")
        chunks = []
        for start in range(0, len(padded), _CHUNK_FRAMES):
            window_start = max(start - _CONTEXT_FRAMES, 0)
            window = padded[None, window_start : start + _CHUNK_FRAMES + _CONTEXT_FRAMES]
            chunks.append(self._model(window)[0, start - window_start :][:_CHUNK_FRAMES])
        return np.concatenate(chunks)[offset : offset + len(features)]


def pick_peaks(
    signal: Array, *, min_height: float, min_distance_s: float = 0.3
) -> tuple[Array, Array]:
    """Return the times (seconds) and heights of the peaks in `signal` ([T] at `MOTION_RATE_HZ`).

    Of peaks closer than `min_distance_s`, the highest is kept. Times are refined by parabolic
    interpolation; a plateau is timed by its leading edge.
    """
    # `scipy.signal.find_peaks` does this, but its import adds 0.5 s to every `beats` and `sync`.
    inner, radius = signal[1:-1], round(min_distance_s * MOTION_RATE_HZ) - 1
    is_maximum = (inner > signal[:-2]) & (inner >= signal[2:]) & (inner >= min_height)
    maxima = 1 + np.flatnonzero(is_maximum)
    is_free, is_peak = np.ones(len(signal), bool), np.zeros(len(signal), bool)
    for index in maxima[np.argsort(-signal[maxima], kind="stable")]:
        if is_free[index]:
            is_peak[index] = True
            is_free[max(index - radius, 0) : index + radius + 1] = False
    indices = np.flatnonzero(is_peak)
    before, peak, after = signal[indices - 1], signal[indices], signal[indices + 1]
    return (indices + (after - before) / (4 * peak - 2 * before - 2 * after)) / MOTION_RATE_HZ, peak
