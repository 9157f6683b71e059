"""Training of the mouth generator by L1 and adversarial losses, and of its predictor by MSE."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from segue.core.arrays import Array
from segue.portrait.training.config import FaceModelConfig
from segue.portrait.training.generator import MouthGenerator
from segue.portrait.training.generator_dataset import MouthExamples
from segue.portrait.training.utterances import compute_sampling_probabilities
from segue.training.checkpoint import Checkpoint
from segue.training.discriminator import Adversary, ImageBatch, MultiScaleDiscriminator
from segue.training.loop import Losses, TrainingBudget, fit_network

_BATCH_SIZE = 8
_PIXEL_WEIGHT, _CLASS_WEIGHT = 10, 0.1
_GUIDE_WEIGHTS = {"heatmaps": 100, "flow": 2}
# Chroma is normalized by the skin's low saturation, which amplifies its noise.
_CHANNEL_WEIGHTS = torch.tensor([1.0, 0.3, 0.3])[:, None, None]
_MIN_OPEN_AREA_PX = 40


def train_generator(
    dataset: Sequence[MouthExamples], config: FaceModelConfig, checkpoint: Checkpoint | None = None
) -> MouthGenerator:
    """Return a generator trained for `config.steps` batches, on the CPU in eval mode."""
    torch.manual_seed(config.seed)
    generator = MouthGenerator(config)
    discriminator = MultiScaleDiscriminator(4, width=12, layer_count=2, scale_count=2)
    probabilities = compute_sampling_probabilities([examples.utterance for examples in dataset])

    def sample_batch(rng: np.random.Generator) -> list[Array]:
        batch = []
        for index in rng.choice(len(dataset), _BATCH_SIZE, p=probabilities).tolist():
            # A closed mouth has no interior pixels, so frames are weighted by lip gap.
            weights = np.maximum(dataset[index].utterance.expressions[:, 0], 0) + 0.01
            frame_index = rng.choice(len(weights), p=weights / weights.sum())
            batch.append(dataset[index].sample_example(frame_index, config.guide, rng))
        return [np.stack(column) for column in zip(*batch, strict=True)]

    def compute_losses(*tensors: Tensor) -> Losses:
        portrait, mouth_shape, history, audio, target, target_guide = tensors
        patch, guide, logit = generator(portrait, mouth_shape, history, audio)
        weights, mask = _CHANNEL_WEIGHTS.to(target.device), mouth_shape[:, :1]
        error = ((patch - target) * weights).abs() * mask
        is_open = (mask.sum(dim=(1, 2, 3)) > _MIN_OPEN_AREA_PX).float()
        terms = {"pixels": _PIXEL_WEIGHT * error.sum() / (mask.sum() + 1)}
        terms["open"] = _CLASS_WEIGHT * functional.binary_cross_entropy_with_logits(logit, is_open)
        if config.guide != "none":
            terms["guide"] = _GUIDE_WEIGHTS[config.guide] * functional.mse_loss(guide, target_guide)
        return Losses(terms, ImageBatch(target * weights * mask, patch * weights * mask, mask))

    discriminator_optimizer = torch.optim.Adam(discriminator.parameters(), 4e-4, (0.5, 0.999))
    fit_network(
        generator,
        torch.optim.Adam(generator.parameters(), 2e-3, (0.8, 0.99)),
        sample_batch=sample_batch,
        compute_losses=compute_losses,
        budget=TrainingBudget(steps=config.steps),
        stage="Training the mouth generator",
        seed=config.seed,
        adversary=Adversary(discriminator, discriminator_optimizer, gan_weight=0.5),
        checkpoint=checkpoint,
    )
    return generator
