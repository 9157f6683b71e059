"""Inference with MediaPipe's image models on LiteRT.

boxes, scores = ImageModel("pose_detection", output_indices=(0, 1), input_min=-1.0)(rgb)
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, ClassVar

import numpy as np

from segue.core.arrays import Array
from segue.core.errors import SegueError
from segue.inference.pruning import prune_model_outputs

MODEL_DIRECTORY = Path(__file__).with_name("mediapipe")


class ImageModel:
    """A thread-safe model whose input is one square RGB image. It loads on first use.

    Each concurrent call gets its own single-threaded interpreter: two of those have a much higher
    throughput than one with two threads. The interpreters are freed with this object.
    """

    _load_lock: ClassVar[threading.Lock] = threading.Lock()
    _has_loaded_once: ClassVar[bool] = False

    def __init__(self, name: str, *, output_indices: tuple[int, ...], input_min: float = 0.0):
        """Only `output_indices` are computed. Pixels are scaled to the range `input_min` to 1."""
        self._path = MODEL_DIRECTORY / f"{name}.tflite"
        self._output_indices, self._input_min = output_indices, input_min
        self._idle_sessions: SimpleQueue[_Session] = SimpleQueue()

    def __call__(self, rgb: Array) -> list[Array]:
        """Return the selected outputs, without their batch axis, for uint8 `rgb` [S, S, 3].

        Raises `SegueError` if the model file is missing.
        """
        try:
            session = self._idle_sessions.get_nowait()
        except Empty:
            session = self._load_session()
        outputs = session.run_inference(rgb, self._input_min)
        self._idle_sessions.put(session)
        return outputs

    def _load_session(self) -> _Session:
        from ai_edge_litert.interpreter import Interpreter

        if not self._path.is_file():
            raise SegueError(f"The model {self._path} is missing. Reinstall Segue.")
        content = prune_model_outputs(self._path.read_bytes(), self._output_indices)
        with self._load_lock, nullcontext() if ImageModel._has_loaded_once else _suppress_stderr():
            interpreter = Interpreter(model_content=content, num_threads=1)
            interpreter.allocate_tensors()
            ImageModel._has_loaded_once = True
        return _Session(interpreter)


class _Session:
    """A loaded interpreter, for one thread at a time."""

    def __init__(self, interpreter: Any) -> None:
        self._interpreter = interpreter
        self._get_input = interpreter.tensor(interpreter.get_input_details()[0]["index"])
        self._output_tensors = [details["index"] for details in interpreter.get_output_details()]

    def run_inference(self, rgb: Array, input_min: float) -> list[Array]:
        np.multiply(rgb, np.float32((1 - input_min) / 255), out=self._get_input()[0])
        if input_min:
            self._get_input()[0] += np.float32(input_min)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._output_tensors]


@contextmanager
def _suppress_stderr() -> Iterator[None]:
    """LiteRT logs its CPU delegate once per process, from C++, and has no setting to disable it."""
    saved_descriptor = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), 2)
        yield
    finally:
        os.dup2(saved_descriptor, 2)
        os.close(saved_descriptor)
