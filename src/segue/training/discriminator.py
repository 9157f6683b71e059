"""pix2pixHD's multi-scale PatchGAN discriminator (Wang et al. 2018) and its losses.

discriminator = MultiScaleDiscriminator(channels=6)  # an RGB image and its RGB condition
adversary = Adversary(discriminator, torch.optim.Adam(discriminator.parameters(), 2e-4))
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from segue.training.layers import create_instance_norm

_MAX_WIDTH = 512
_MATCHING_WEIGHT = 10.0

FeatureMaps = list[list[Tensor]]
"""For each scale, every layer's output. The last layer's is the score of each patch."""


class PatchDiscriminator(nn.Module):
    """`layer_count` stride-2 convolutions, one of stride 1, and one that scores each patch."""

    def __init__(self, channels: int, width: int, layer_count: int) -> None:
        super().__init__()
        indices = range(layer_count + 1)
        widths = [channels, *(min(width * 2**index, _MAX_WIDTH) for index in indices)]
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(widths[index], widths[index + 1], 4, 2 if index < layer_count else 1, 2),
                create_instance_norm(widths[index + 1]) if index else nn.Identity(),
                nn.LeakyReLU(0.2),
            )
            for index in indices
        )
        self.layers.append(nn.Conv2d(widths[-1], 1, 4, padding=2))

    def forward(self, images: Tensor) -> list[Tensor]:
        """Return every layer's output for `images` [N, channels, H, W]."""
        features = [images]
        for layer in self.layers:
            features.append(layer(features[-1]))
        return features[1:]


class MultiScaleDiscriminator(nn.Module):
    """Patch discriminators at full resolution, half and so on. The defaults are pix2pixHD's."""

    def __init__(
        self, channels: int, *, width: int = 64, layer_count: int = 3, scale_count: int = 3
    ) -> None:
        super().__init__()
        self.scales = nn.ModuleList(
            PatchDiscriminator(channels, width, layer_count) for _ in range(scale_count)
        )

    def forward(self, images: Tensor) -> FeatureMaps:
        """Return the feature maps of `images` [N, channels, H, W], finest scale first."""
        features = []
        for discriminator in self.scales:
            features.append(discriminator(images))
            images = functional.avg_pool2d(images, 3, 2, 1, count_include_pad=False)
        return features


def compute_feature_matching_loss(real: FeatureMaps, synthesized: FeatureMaps) -> Tensor:
    """Return the mean L1 distance over hidden layers and scales; it is also the perceptual loss."""
    distances = [
        functional.l1_loss(features, target.detach())
        for real_scale, synthesized_scale in zip(real, synthesized, strict=True)
        for target, features in zip(real_scale[:-1], synthesized_scale[:-1], strict=True)
    ]
    return torch.stack(distances).mean()


class ImageBatch(NamedTuple):
    """Discriminator inputs, each [N, C, H, W]. `condition` is concatenated to both images."""

    real: Tensor
    synthesized: Tensor
    condition: Tensor


@dataclass(frozen=True)
class Adversary:
    """A discriminator and its optimizer, trained with a generator as a least-squares GAN."""

    discriminator: MultiScaleDiscriminator
    optimizer: torch.optim.Optimizer
    gan_weight: float = 1.0

    def compute_losses(self, batch: ImageBatch) -> tuple[dict[str, Tensor], Tensor]:
        """Return the generator's weighted terms by name, and the discriminator's loss.

        Both come from one pass. No gradient reaches `batch.condition`.
        """
        inputs = (torch.cat([images, batch.condition.detach()], dim=1) for images in batch[:2])
        real, synthesized = map(self.discriminator, inputs)
        terms = {
            "gan": self.gan_weight * _compute_mse(synthesized, 1),
            "matching": _MATCHING_WEIGHT * compute_feature_matching_loss(real, synthesized),
        }
        return terms, (_compute_mse(real, 1) + _compute_mse(synthesized, 0)) / 2


def _compute_mse(features: FeatureMaps, target: float) -> Tensor:
    return torch.stack([(scale[-1] - target).square().mean() for scale in features]).mean()
