"""The audio-to-pose network, its examples and its loss. `MotionModel` runs it without torch."""

import numpy as np
import torch
from torch import Tensor, nn

from segue.core.arrays import Array, interpolate_rows
from segue.performer import motion
from segue.performer.features import FeatureGroups
from segue.performer.mfcc import MFCC_COUNT
from segue.performer.training.config import PerformerConfig
from segue.performer.training.dataset import PerformerDataset, sample_gap

_AUDIO_ONLY_PROBABILITY = 0.3
_OUTSIDE_GAP_WEIGHT = 0.05
_GROUP_WEIGHTS = np.array([1, 0.2, 2, 0.3], np.float32)  # Body, appearance, mouth and detail.
# A different microphone or mix shifts the lowest coefficients most.
_MFCC_OFFSET_STD = 0.6 / np.arange(1, MFCC_COUNT + 1) ** 0.7


class MotionNetwork(nn.Module):
    """A bidirectional GRU and an MLP. `gru` and `dense` are stored keys in performer files."""

    def __init__(self, groups: FeatureGroups, config: PerformerConfig) -> None:
        super().__init__()
        self._groups = groups
        input_size = MFCC_COUNT + 1 + groups.context_columns.stop
        sizes = input_size, config.gru_size, motion.GRU_LAYER_COUNT
        self.gru = nn.GRU(*sizes, batch_first=True, bidirectional=True, dropout=config.dropout)
        widths = 2 * config.gru_size, *config.dense_sizes, groups.detail.stop
        self.dense = nn.ModuleList(map(nn.Linear, widths, widths[1:], strict=False))

    def forward(self, inputs: Tensor) -> Tensor:
        """Predict features [N, frames, columns] from `inputs` [N, frames, inputs]."""
        hidden = self.gru(inputs)[0]
        for index, layer in enumerate(self.dense):
            hidden = layer(hidden.relu() if index else hidden)
        return hidden

    def compute_loss(
        self, outputs: Tensor, targets: Tensor, weights: Tensor, matrices: Tensor
    ) -> Tensor:
        """Return the paper's Eq. 2 for `outputs`, after the boundary corrections `matrices`."""
        residuals = outputs - targets
        *parts, detail = (residuals[..., columns] for columns in self._groups)
        corrected = [part - matrices[:, index] @ part for index, part in enumerate(parts)]
        errors = torch.cat([*corrected, detail], dim=2).square()
        return (errors * weights).sum() / weights.amax(dim=2).sum()

    def export_model(self) -> motion.MotionModel:
        """Copy the weights to a NumPy model."""
        weights = {key: value.numpy().copy() for key, value in self.state_dict().items()}
        return motion.MotionModel(weights)


def sample_motion_batch(
    dataset: PerformerDataset, window_count: int, rng: np.random.Generator
) -> list[Array]:
    """Sample augmented training windows, stacked on the first axis of five arrays.

    They are: network inputs; target features and loss weights, each [N, frames, columns]; boundary
    corrections [N, 3, frames, frames]; and each window's first frame index.
    """
    starts = rng.choice(dataset.find_window_starts(validation=False), window_count)
    examples = [_sample_example(dataset, start, rng) for start in starts]
    return [*map(np.stack, zip(*examples, strict=True)), starts]


def _sample_example(dataset: PerformerDataset, start: int, rng: np.random.Generator) -> list[Array]:
    groups, window = dataset.database.groups, dataset.sample_stretched_window(start, rng)
    gap = sample_gap(rng, 7, motion.MAX_GAP_FRAMES)
    mfccs = dataset.database.projections["audio"](interpolate_rows(dataset.source.mfccs, window))
    mfccs += rng.normal(0, _MFCC_OFFSET_STD) + rng.normal(0, 0.22, mfccs.shape)
    targets = interpolate_rows(dataset.finite_features, window)
    is_audio_only = rng.random() < _AUDIO_ONLY_PROBABILITY
    # Noise keeps the network from identifying the window by its context and memorizing it.
    context = targets[:, groups.context_columns]
    context = context + rng.normal(0, 0.15, context.shape) + rng.normal(0, 0.15, context.shape[1])
    inputs = motion.build_network_inputs(mfccs, context, None if is_audio_only else gap)
    frame_weights = np.full((motion.WINDOW_FRAMES, 1), _OUTSIDE_GAP_WEIGHT, np.float32)
    frame_weights[gap] = _OUTSIDE_GAP_WEIGHT if is_audio_only else 1
    column_weights = np.repeat(_GROUP_WEIGHTS, [group.stop - group.start for group in groups])
    is_observed = interpolate_rows(dataset.is_observed, window) > 0.99
    corrections = motion.build_boundary_corrections(motion.WINDOW_FRAMES, gap) * (not is_audio_only)
    return [inputs, targets, frame_weights * is_observed * column_weights, corrections]
