"""Layers that the image generators and the discriminator share."""

from torch import nn


def create_instance_norm(channels: int) -> nn.Module:
    """Create affine instance normalization as a `GroupNorm`, which is fast with channels last."""
    return nn.GroupNorm(channels, channels)


def create_conv(in_width: int, out_width: int, kernel_size: int = 3, stride: int = 1) -> nn.Module:
    """Create a padded convolution, followed by instance normalization and ReLU."""
    convolution = nn.Conv2d(in_width, out_width, kernel_size, stride, kernel_size // 2)
    return nn.Sequential(convolution, create_instance_norm(out_width), nn.ReLU())
