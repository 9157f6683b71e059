"""Inference with an ONNX model on ONNX Runtime.

logits = OnnxModel(path)(features)
"""

import os
from pathlib import Path

from segue.core.arrays import Array
from segue.core.errors import SegueError


class OnnxModel:
    """A single-output model that runs on one thread."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """Load `path`, or `content`, a model embedded in it. Raises `SegueError` if invalid."""
        # ONNX Runtime reads this variable on import, before the call below can take effect.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            # A model that is loaded from bytes cannot reference external data files.
            self._session = onnxruntime.InferenceSession(
                content or path.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's exceptions have no narrower base class.
            message = f"{path} is not an ONNX model that Segue can load."
            raise SegueError(f"{message} Use a file that `segue train` wrote.") from error
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, *inputs: Array) -> Array:
        """Return the output for `inputs`, which are in the order that the model declares."""
        names = (node.name for node in self._session.get_inputs())
        return self._session.run(None, dict(zip(names, inputs, strict=True)))[0]
