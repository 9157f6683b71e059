"""Multimodal adaptive normalization, and the encoders of its image and audio conditions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from segue.portrait.speech_features import WINDOW_STEPS
from segue.portrait.training.config import AudioEncoding, ImageEncoding


class PartialConvolution(nn.Conv2d):
    """A convolution over nonzero pixels, divided by their fraction of each 3x3 window."""

    def forward(self, input: Tensor) -> Tensor:
        mask = (input.detach().abs().amax(dim=1, keepdim=True) > 0.02).to(input.dtype)
        coverage = functional.avg_pool2d(mask, 3, self.stride, 1)
        return super().forward(input * mask) / coverage.clamp(min=1 / 9) * (coverage > 0)


class SelfAttention(nn.Module):
    """Residual single-head attention over the pixels of [N, width, H, W]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(width, 3 * width, 1)

    def forward(self, features: Tensor) -> Tensor:
        queries, keys, values = self.project(features).flatten(2).mT[:, None].chunk(3, dim=3)
        attended = functional.scaled_dot_product_attention(queries, keys, values)
        return features + attended[:, 0].mT.reshape(features.shape)


def build_image_encoder(kind: ImageEncoding, channels: int, width: int) -> nn.Module:
    """Build an encoder from [N, channels, H, W] to [N, width, H / 2, W / 2]."""
    convolution = PartialConvolution if kind == "partial" else nn.Conv2d
    attention = [SelfAttention(width)] if kind == "attention" else []
    return nn.Sequential(convolution(channels, width, 3, 2, 1), nn.ReLU(), *attention)


class AudioEncoder(nn.Module):
    """An encoder from [N, channels, WINDOW_STEPS] to [N, width, 1, 1]."""

    def __init__(self, kind: AudioEncoding, channels: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, width, batch_first=True) if kind == "lstm" else None
        stem, head = nn.Conv1d(channels, width, 4, 2, 1), nn.Conv1d(width, width, WINDOW_STEPS // 2)
        self.convolutions = nn.Sequential(*(() if self.lstm else (stem, nn.ReLU(), head)))

    def forward(self, audio: Tensor) -> Tensor:
        embedding = self.lstm(audio.mT)[0][:, -1:].mT if self.lstm else self.convolutions(audio)
        return embedding.tanh()[..., None]


class AdaptiveNorm(nn.Module):
    """Instance normalization whose scale and shift are a learned weighted sum over conditions.

    An image condition is [N, condition_width, H, W], and an audio one [N, condition_width, 1, 1].
    """

    def __init__(self, width: int, condition_count: int, condition_width: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(width, width, affine=False)
        self.projections = nn.ModuleList(
            nn.Conv2d(condition_width, 2 * width, 1) for _ in range(condition_count)
        )
        self.condition_logits = nn.Parameter(torch.zeros(condition_count))

    def forward(self, features: Tensor, conditions: Sequence[Tensor]) -> Tensor:
        weights = self.condition_logits.softmax(dim=0)
        layers = enumerate(self.projections)
        terms = [layer(conditions[index] * weights[index]) for index, layer in layers]
        # Audio terms come last and are summed first, before broadcasting enlarges them.
        scale, shift = sum(terms[-2::-1], terms[-1]).chunk(2, dim=1)
        return self.norm(features) * (1 + scale) + shift


class ConcatenatedNorm(nn.Module):
    """The ablation baseline: instance normalization, with the conditions as extra channels."""

    def __init__(self, width: int, condition_count: int, condition_width: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(width, width)
        self.merge = nn.Conv2d(width + condition_count * condition_width, width, 1)

    def forward(self, features: Tensor, conditions: Sequence[Tensor]) -> Tensor:
        expanded = [condition.expand(-1, -1, *features.shape[2:]) for condition in conditions]
        return self.merge(torch.cat([self.norm(features), *expanded], dim=1))
