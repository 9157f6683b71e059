"""Training M2BNet with weighted binary cross-entropy (M2Beats, 3.2).

network = train_network(labeled_dances, PRESETS["small"], steps=3000)
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from segue.dance.features import compute_features
from segue.dance.motion import MOTION_RATE_HZ
from segue.dance.training.augmentation import sample_example
from segue.dance.training.config import ModelConfig
from segue.dance.training.labels import LabeledMotion
from segue.dance.training.m2bnet import M2BNet
from segue.training.checkpoint import Checkpoint
from segue.training.loop import Losses, TrainingBudget, fit_network

_BATCH_SIZE = 8
_EXAMPLE_DURATION_S = 3.2
_SAVE_INTERVAL_S = 15


def train_network(
    dances: Sequence[LabeledMotion],
    config: ModelConfig,
    *,
    steps: int,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> M2BNet:
    """Return a trained network. An interrupted run resumes from `checkpoint`, with the same result.

    Raises `SegueError` if `checkpoint` is from a run with other data or options.
    """
    torch.manual_seed(seed)
    network = M2BNet(config)
    learning_rate = 0.1 / config.widths[0]
    optimizer = torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=0.05)
    frame_count = sum(len(dance.motion) for dance in dances) * config.rate_hz / MOTION_RATE_HZ
    beat_count = sum(len(dance.beats_s) for dance in dances)
    # The paper's w: the ratio of negative to positive frames.
    positive_weight = torch.tensor(frame_count / beat_count - 1)
    run_key = f"{config.checkpoint_key} {steps} {seed} {frame_count} {beat_count}"

    def compute_losses(features: Tensor, targets: Tensor) -> Losses:
        weight = positive_weight.to(targets)
        loss = binary_cross_entropy_with_logits(network(features), targets, pos_weight=weight)
        return Losses({"beats": loss})

    fit_network(
        network,
        optimizer,
        sample_batch=lambda rng: _sample_batch(dances, config.rate_hz, rng),
        compute_losses=compute_losses,
        budget=TrainingBudget(steps=steps),
        seed=seed,
        checkpoint=Checkpoint(checkpoint, run_key, _SAVE_INTERVAL_S) if checkpoint else None,
    )
    return network


def _sample_batch(
    dances: Sequence[LabeledMotion], rate_hz: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Return features [N, T, 17, 7] and targets [N, T], with each beat split between two frames."""
    # The square root keeps a short dance in a distinct style from being underrepresented.
    weights = np.sqrt([len(dance.motion) for dance in dances])
    features, targets = [], []
    for index in rng.choice(len(dances), _BATCH_SIZE, p=weights / weights.sum()).tolist():
        example = sample_example(dances[index], _EXAMPLE_DURATION_S, rng)
        features.append(compute_features(example.motion, rate_hz=rate_hz))
        distances = np.abs(np.arange(len(features[-1]))[:, None] - example.beats_s * rate_hz)
        targets.append(np.max(1 - distances, axis=1, initial=0))
    return torch.from_numpy(np.stack(features)), torch.from_numpy(np.stack(targets)).float()
