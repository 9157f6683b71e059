"""The network that predicts mouth parameters from speech, and its training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from segue.core.arrays import Array
from segue.portrait.face import MOUTH_PARAMETER_COUNT
from segue.portrait.speech_features import MEL_COUNT, STEPS_PER_FRAME
from segue.portrait.training.augmentation import augment_speech
from segue.portrait.training.config import FaceModelConfig
from segue.portrait.training.utterances import Utterance, compute_sampling_probabilities
from segue.training.checkpoint import Checkpoint
from segue.training.loop import Losses, TrainingBudget, fit_network

_WIDTH = 128
_BATCH_SIZE, _EXAMPLE_FRAMES = 16, 64
# Each mouth parameter's approximate standard deviation, and its weight in the loss.
_PARAMETER_STDS = torch.tensor([0.055, 0.025, 0.008, 0.04])[:, None]
_LOSS_WEIGHTS = torch.tensor([1.0, 0.3, 0.1, 0.3])[:, None]
_POSITION_LOSS, _VELOCITY_LOSS = "place", "speed"  # checkpoints store these names


class SpeechNetwork(nn.Module):
    """Maps features [N, FEATURE_COUNT, steps] to mouth parameters [N, 4, frames].

    The receptive field is 0.4 s on each side.
    """

    def __init__(self, *, use_prosody: bool = True) -> None:
        super().__init__()
        self.use_prosody = use_prosody
        self.mel_encoder = nn.Sequential()
        for in_width, out_width, stride in ((1, 16, (2, 1)), (16, 32, (2, 2)), (32, 32, (2, 2))):
            convolution = nn.Conv2d(in_width, out_width, 3, stride, 1)
            self.mel_encoder.extend([convolution, nn.BatchNorm2d(out_width), nn.ReLU()])
        kernel_size = 2 * STEPS_PER_FRAME + 1
        self.prosody_encoder = nn.Conv1d(3, _WIDTH, kernel_size, STEPS_PER_FRAME, STEPS_PER_FRAME)
        self.merge = nn.Conv1d(32 * MEL_COUNT // 8, _WIDTH, 1)
        self.blocks = nn.ModuleList(
            _prepend_activation(nn.Conv1d(_WIDTH, _WIDTH, 3, padding=dilation, dilation=dilation))
            for dilation in (1, 2, 4, 1, 1)
        )
        self.head = _prepend_activation(nn.Conv1d(_WIDTH, MOUTH_PARAMETER_COUNT, 1))

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.merge(self.mel_encoder(features[:, None, :MEL_COUNT]).flatten(1, 2))
        if self.use_prosody:
            hidden = hidden + self.prosody_encoder(features[:, MEL_COUNT:])
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.head(hidden) * _PARAMETER_STDS.to(features.device)


def _prepend_activation(layer: nn.Module) -> nn.Module:
    return nn.Sequential(nn.BatchNorm1d(_WIDTH), nn.ReLU(), layer)


def train_speech_network(
    utterances: Sequence[Utterance], config: FaceModelConfig, checkpoint: Checkpoint | None = None
) -> SpeechNetwork:
    """Return a network trained for `config.steps` batches, on the CPU in eval mode."""
    torch.manual_seed(config.seed)
    network = SpeechNetwork(use_prosody=config.use_prosody)
    probabilities = compute_sampling_probabilities(utterances)

    def sample_batch(rng: np.random.Generator) -> list[Array]:
        indices = rng.choice(len(utterances), _BATCH_SIZE, p=probabilities).tolist()
        batch = [augment_speech(utterances[index], _EXAMPLE_FRAMES, rng) for index in indices]
        return [np.stack(column) for column in zip(*batch, strict=True)]

    def compute_losses(features: Tensor, target: Tensor) -> Losses:
        scales = (_LOSS_WEIGHTS.sqrt() / _PARAMETER_STDS).to(target.device)
        error = (network(features) - target) * scales
        # The mean mouth shape depends on the speaker and not on the audio, so it has less weight.
        position_loss = (error - 0.7 * error.mean(dim=2, keepdim=True)).square().mean()
        return Losses({_POSITION_LOSS: position_loss, _VELOCITY_LOSS: error.diff().square().mean()})

    fit_network(
        network,
        torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=0.1),
        sample_batch=sample_batch,
        compute_losses=compute_losses,
        budget=TrainingBudget(steps=config.steps),
        stage="Training the speech network",
        seed=config.seed,
        checkpoint=checkpoint,
    )
    return network
