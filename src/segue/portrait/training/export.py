"""ONNX export of the face networks, to the two files that `FaceModel` loads."""

from pathlib import Path

import torch
from torch import Tensor, nn

from segue.core.files import write_atomically
from segue.portrait.crop import CROP_PX, HISTORY_FRAMES, MOUTH_ROI
from segue.portrait.model import FORMAT_VERSION, MODEL_FILES
from segue.portrait.speech_features import FEATURE_COUNT, STEPS_PER_FRAME, WINDOW_STEPS
from segue.portrait.training.generator import MouthGenerator
from segue.portrait.training.speech_network import SpeechNetwork
from segue.training.export import export_onnx, serialize_model


class _InferenceGenerator(nn.Module):
    """A `MouthGenerator` without the outputs that only its losses use."""

    def __init__(self, generator: MouthGenerator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, portrait: Tensor, shape: Tensor, history: Tensor, audio: Tensor) -> Tensor:
        return self.generator(portrait, shape, history, audio)[0]


def export_face_model(directory: Path, network: SpeechNetwork, generator: MouthGenerator) -> None:
    """Write `MODEL_FILES` to `directory`. The file format fixes all the names in them."""
    roi_shape = torch.empty(1, 3, CROP_PX, CROP_PX)[MOUTH_ROI].shape
    inputs = {
        "portrait": torch.zeros(roi_shape),
        "shape": torch.zeros(roi_shape),
        "history": torch.zeros(1, HISTORY_FRAMES, CROP_PX, CROP_PX),
        "sound": torch.zeros(1, FEATURE_COUNT, WINDOW_STEPS),
    }
    speech_inputs = {"features": torch.zeros(1, FEATURE_COUNT, 64 * STEPS_PER_FRAME)}
    shapes = ({2: STEPS_PER_FRAME * torch.export.Dim("frames", min=8)},)
    speech_model = export_onnx(network, speech_inputs, ["mouth"], dynamic_shapes=shapes)
    generator_model = export_onnx(_InferenceGenerator(generator).eval(), inputs, ["window"])
    for name, model in zip(MODEL_FILES, (speech_model, generator_model), strict=True):
        content = serialize_model(model, {"network": name, "format": FORMAT_VERSION})
        with write_atomically(directory / name) as temporary_path:
            temporary_path.write_bytes(content)
