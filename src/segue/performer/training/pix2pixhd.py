"""pix2pixHD's generator (Wang et al. 2018), conditioned on a feature vector's stick figure."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from segue.performer.model import MotionDatabase
from segue.performer.training.config import PerformerConfig
from segue.performer.training.stick_figure import StickFigure
from segue.training.layers import create_conv, create_instance_norm

CHECKPOINT_NAMES = {
    "global_generator": "whole",
    "median_image": "usual",
    "residual": "change",
    "limb_colors": "colours",
}
"""The names under which checkpoints store these attributes of the generator and its modules."""


def _create_upsampler(in_width: int, out_width: int) -> nn.Module:
    convolution = nn.ConvTranspose2d(in_width, out_width, 4, 2, 1)
    return nn.Sequential(convolution, create_instance_norm(out_width), nn.ReLU())


class _ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        output_layers = nn.Conv2d(width, width, 3, 1, 1), create_instance_norm(width)
        self.residual = nn.Sequential(create_conv(width, width), *output_layers)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.residual(features)


class Generator(nn.Module):
    """A global generator at half resolution, inside a local enhancer.

    The camera is static, so it also receives `median_image` (RGB [3, side, side], 0-1), and
    predicts only a color and an alpha to composite over that.
    """

    median_image: Tensor

    def __init__(self, database: MotionDatabase, median_image: Tensor, config: PerformerConfig):
        super().__init__()
        self.figure = StickFigure(database, config.image_side_px)
        self.register_buffer("median_image", median_image[None])
        base, half = config.generator_width, config.generator_width // 2
        widths = [base * 2**level for level in range(config.downsampling_count + 1)]
        self.global_generator = nn.Sequential(
            create_conv(6, base, 7),
            *(create_conv(width, 2 * width, stride=2) for width in widths[:-1]),
            *(_ResidualBlock(widths[-1]) for _ in range(config.block_counts[0])),
            *(_create_upsampler(2 * width, width) for width in widths[-2::-1]),
        )
        self.local_in = nn.Sequential(create_conv(6, half), create_conv(half, base, stride=2))
        self.local_out = nn.Sequential(
            *(_ResidualBlock(base) for _ in range(config.block_counts[1])),
            _create_upsampler(base, half),
            nn.Conv2d(half, 4, 3, 1, 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        """Generate RGB [N, 3, side, side] in 0-1 from `features` [N, columns]."""
        return self.translate_figures(self.figure(features))

    def translate_figures(self, figures: Tensor) -> Tensor:
        """Generate RGB in 0-1 from stick figures; both are [N, 3, side, side]."""
        inputs = torch.cat([figures, self.median_image.expand_as(figures)], dim=1)
        hidden = self.local_in(inputs) + self.global_generator(functional.avg_pool2d(inputs, 2))
        color, alpha = self.local_out(hidden).sigmoid().split([3, 1], dim=1)
        return self.median_image + alpha * (color - self.median_image)
