"""The variants of the face networks. This module does not import torch."""

from dataclasses import dataclass
from typing import Literal

GuideKind = Literal["heatmaps", "flow", "none"]
ImageEncoding = Literal["convolution", "partial", "attention"]
AudioEncoding = Literal["convolution", "lstm"]


@dataclass(frozen=True)
class FaceModelConfig:
    """The training options. Each of the paper's ablations changes one architecture field."""

    guide: GuideKind = "heatmaps"
    image_encoder: ImageEncoding = "convolution"
    audio_encoder: AudioEncoding = "convolution"
    use_prosody: bool = True
    """Whether pitch and energy are inputs."""
    use_adaptive_norm: bool = True
    """If false, the conditioning features are concatenated instead."""
    steps: int = 7000
    seed: int = 0
