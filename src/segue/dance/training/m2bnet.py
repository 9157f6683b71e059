"""M2BNet (Jiang et al., M2Beats, 3.2): skeleton graph convolutions and temporal convolutions.

logits = M2BNet(PRESETS["small"])(features)  # [N, T, 17, 7] to [N, T], T a multiple of 4

The names of submodules and buffers are checkpoint keys.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from segue.core.arrays import Array
from segue.dance.detector import NETWORK_STRIDE
from segue.dance.features import CHANNEL_COUNT
from segue.dance.motion import JOINT_COUNT
from segue.dance.training.config import ModelConfig

# fmt: off
_BONES = [
    (0, 1), (0, 2), (1, 3), (2, 4), (0, 5), (0, 6), (5, 6), (5, 7), (7, 9), (6, 8), (8, 10),
    (5, 11), (6, 12), (11, 12), (11, 13), (13, 15), (12, 14), (14, 16),
]
# fmt: on
_HOPS_FROM_TORSO = [1, 2, 2, 3, 3, 0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2]
_STRIDED_BLOCKS = (4, 7)


def build_adjacency() -> Array:
    """Return normalized [17, 3, 17]: each joint's same-depth, centripetal and centrifugal edges."""
    edges = np.eye(JOINT_COUNT)
    for first, second in _BONES:
        edges[first, second] = edges[second, first] = 1
    depth = np.array(_HOPS_FROM_TORSO)
    direction = np.sign(depth[None, :] - depth[:, None])
    partitions = np.stack([edges * (direction == sign) for sign in (0, -1, 1)], axis=1)
    # The paper's alpha avoids division by zero for empty rows. Two partitions are asymmetric, so
    # rows and columns are normalized by their respective degrees.
    rows, columns = (partitions.sum(axis=axis, keepdims=True) + 0.001 for axis in (2, 0))
    return partitions / np.sqrt(rows * columns)


class MotionBlock(nn.Module):
    """One MFE block on [N, C, T, 17]: graph convolution, 9x1 temporal convolution, residual."""

    adjacency: Tensor

    def __init__(
        self, in_width: int, width: int, *, stride: int, residual: bool, config: ModelConfig
    ) -> None:
        super().__init__()
        adjacency = build_adjacency() if config.graph else np.eye(JOINT_COUNT)[:, None]
        self.register_buffer("adjacency", torch.tensor(adjacency).float().flatten(0, 1))
        partition_count = adjacency.shape[1]
        self.mix = nn.Linear(in_width * partition_count, width, bias=False)
        kernel = 9 if config.temporal else 1
        self.temporal = nn.Sequential(
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, (kernel, 1), (stride, 1), (kernel // 2, 0), bias=False),
            nn.BatchNorm2d(width),
            nn.Dropout(config.dropout),
        )
        self.stride = stride
        self.skip: nn.Module | None = None
        if residual:
            is_same_shape = in_width == width and stride == 1
            self.skip = nn.Identity() if is_same_shape else nn.Conv2d(in_width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        """Map [N, in_width, T, 17] to [N, width, T / stride, 17]."""
        aggregated = self.adjacency @ features.permute(0, 2, 3, 1)
        spatial = self.mix(torch.unflatten(aggregated, 2, (JOINT_COUNT, -1)).flatten(3))
        output = self.temporal(spatial.permute(0, 3, 1, 2))
        if self.skip is None:
            return torch.relu(output)
        # Sliced here, since PyTorch's strided 1x1 convolution can crash in its backward pass.
        return torch.relu(output + self.skip(features[:, :, :: self.stride]))


class M2BNet(nn.Module):
    """Ten MFE blocks, mean pooling over joints, and a head that upsamples each step to 4 frames."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        narrow, middle, wide = config.widths
        widths = [CHANNEL_COUNT, *[narrow] * 4, *[middle] * 3, *[wide] * 3]
        self.blocks = nn.Sequential()
        for index, channels in enumerate(pairwise(widths)):
            stride, residual = 2 if index in _STRIDED_BLOCKS else 1, config.residual and index > 0
            block = MotionBlock(*channels, stride=stride, residual=residual, config=config)
            self.blocks.append(block)
        self.head = nn.Linear(wide, NETWORK_STRIDE) if config.dense_head else None

    def forward(self, features: Tensor) -> Tensor:
        """Map features [N, T, 17, 7] to beat logits [N, T]. T is a multiple of 4."""
        pooled = self.blocks(features.permute(0, 3, 1, 2)).mean(dim=3).transpose(1, 2)
        if self.head is None:
            # Each frame is the mean of a quarter of the channels, offset since ReLU is nonnegative.
            return (4 * pooled.unflatten(2, (NETWORK_STRIDE, -1)).mean(dim=3) - 4).flatten(1)
        return self.head(pooled).flatten(1)
