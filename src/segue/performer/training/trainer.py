"""The three stages of training a performer: motion network, generator, and both end to end."""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Adam

from segue.core.arrays import Array
from segue.core.progress import report_progress
from segue.imaging.regions import crop_frame
from segue.performer.model import ComponentWeights, Performer
from segue.performer.motion import WINDOW_FRAMES
from segue.performer.training.config import PRESETS
from segue.performer.training.dataset import PerformerDataset
from segue.performer.training.motion_network import MotionNetwork, sample_motion_batch
from segue.performer.training.pix2pixhd import CHECKPOINT_NAMES, Generator
from segue.training.checkpoint import Checkpoint, LossCurves
from segue.training.discriminator import Adversary, ImageBatch, MultiScaleDiscriminator
from segue.training.export import export_onnx, serialize_model
from segue.training.loop import BatchSampler, Losses, TrainingBudget, fit_network, select_device

# The stages' keys are stored: they are part of the checkpoints' file names.
_STAGE_LABELS = {"pose": "the motion network", "picture": "the generator", "joint": "end to end"}
# Each stage's fraction of the remaining time, and its steps per minute of the whole job on two
# cores. The step count ends a run, which makes it reproducible; time only cuts a slow run short.
_TIME_FRACTIONS = {"pose": 0.5, "picture": 0.85, "joint": 1.0}
_STEPS_PER_MINUTE = {"pose": 350, "picture": 180, "joint": 15}
_MAX_MOTION_STEPS_PER_FRAME = 0.5
_MAX_UNVALIDATED_MINUTES = 0.1
_GPU_SPEEDUP = 8
_FINALIZATION_S, _MIN_STAGE_S = 18, 2

_MOTION_BATCH_SIZE, _IMAGE_BATCH_SIZE, _MAX_IMAGES = 32, 2, 1500
_DISCRIMINATOR_LEARNING_RATE = 2e-4
_JOINT_WINDOW_COUNT, _JOINT_LEARNING_RATE, _JOINT_POSE_WEIGHT = 16, 5e-5, 50
_ONNX_INPUT_NAME, _ONNX_OUTPUT_NAME = "row", "picture"  # Stored in performer files.


class PerformerTrainer:
    """Trains a performer's networks. It resumes from checkpoints beside `output`."""

    def __init__(
        self, dataset: PerformerDataset, output: Path, *, preset: str, minutes: float, seed: int
    ) -> None:
        self._dataset, self._output, self._minutes = dataset, output, minutes
        self._preset, self._seed, self._deadline_s = preset, seed, math.inf
        if not dataset.has_enough_validation_frames:  # Unvalidated components are never used.
            self._minutes = min(minutes, _MAX_UNVALIDATED_MINUTES)
        digest = hashlib.sha256(f"{output.name!a} {preset} {minutes} {seed}".encode())
        digest.update(dataset.source.mfccs.tobytes() + dataset.source.keypoints.tobytes())
        self._run_key = digest.hexdigest()[:12]
        self._config = config = PRESETS[preset]
        self._frame_indices, self._images = _read_crops(dataset, config.image_side_px)
        median_image = np.median(self._images[:: len(self._images) // 100 + 1], axis=0) / 255
        torch.manual_seed(seed)
        self._motion = MotionNetwork(dataset.database.groups, config)
        torch.manual_seed(seed)
        self._generator = Generator(dataset.database, torch.tensor(median_image).float(), config)
        width, scale_count = config.discriminator_width, config.discriminator_scale_count
        self._discriminator = MultiScaleDiscriminator(6, width=width, scale_count=scale_count)

    def train_networks(self, deadline_s: float) -> tuple[Performer, LossCurves]:
        """Run every stage, ending by `deadline_s` (`time.monotonic`).

        Returns the performer, with every component disabled, and each stage's main loss curve.
        """
        self._deadline_s, library = deadline_s, self._dataset.source.library
        image_term = "pixels" if self._config.pixel_loss_weight else "matching"
        curves = {  # The keys are report values.
            "Sound to pose": self._train_motion().get("pose", []),
            "Pose to picture": self._train_generator().get(image_term, []),
            "Sound to picture": self._train_jointly().get("matching", []),
        }
        database = replace(self._dataset.database, motion_model=self._motion.export_model())
        inputs = {_ONNX_INPUT_NAME: torch.zeros(1, database.features.shape[1])}
        generator = serialize_model(export_onnx(self._generator, inputs, [_ONNX_OUTPUT_NAME]), {})
        return Performer(self._output, database, ComponentWeights(), library, generator), curves

    def delete_checkpoints(self) -> None:
        """Delete every stage's checkpoint, once the performer is written."""
        for stage in _STAGE_LABELS:
            self._get_checkpoint(stage).path.unlink(missing_ok=True)

    def _train_motion(self) -> LossCurves:
        def sample_batch(rng: np.random.Generator) -> list[Array]:
            return sample_motion_batch(self._dataset, _MOTION_BATCH_SIZE, rng)[:-1]

        def compute_losses(inputs: Tensor, *targets: Tensor) -> Losses:
            return Losses({"pose": self._motion.compute_loss(self._motion(inputs), *targets)})

        rate = self._config.motion_learning_rate
        return self._run_stage("pose", self._motion, rate, sample_batch, compute_losses)

    def _train_generator(self) -> LossCurves:
        """Train the generator on tracked poses (the paper's Eq. 8-10)."""

        def sample_batch(rng: np.random.Generator) -> list[Array]:
            batch = rng.integers(len(self._images), size=_IMAGE_BATCH_SIZE)
            return [self._dataset.finite_features[self._frame_indices[batch]], self._images[batch]]

        rate, compute_losses = self._config.generator_learning_rate, self._compute_image_losses
        return self._run_stage("picture", self._generator, rate, sample_batch, compute_losses)

    def _train_jointly(self) -> LossCurves:
        """Train both networks on predicted poses. The pose loss keeps the trajectory accurate."""

        def sample_batch(rng: np.random.Generator) -> list[Array]:
            *examples, starts = sample_motion_batch(self._dataset, _JOINT_WINDOW_COUNT, rng)
            centers = starts[:_IMAGE_BATCH_SIZE] + WINDOW_FRAMES // 2
            nearest = abs(self._frame_indices - centers[:, None]).argmin(axis=1)
            offsets = self._frame_indices[nearest] - starts[:_IMAGE_BATCH_SIZE]
            return [*examples, np.clip(offsets, 0, WINDOW_FRAMES - 1), self._images[nearest]]

        def compute_losses(inputs: Tensor, *batch: Tensor) -> Losses:
            (*targets, offsets, images), predicted = batch, self._motion(inputs)
            pose_loss = _JOINT_POSE_WEIGHT * self._motion.compute_loss(predicted, *targets)
            features = predicted[torch.arange(_IMAGE_BATCH_SIZE), offsets]
            terms, image_batch = self._compute_image_losses(features, images)
            return Losses({**terms, "pose": pose_loss}, image_batch)

        network = nn.ModuleList([self._motion, self._generator])
        return self._run_stage("joint", network, _JOINT_LEARNING_RATE, sample_batch, compute_losses)

    def _compute_image_losses(self, features: Tensor, images: Tensor) -> Losses:
        figures, real = self._generator.figure(features), images / 255
        synthesized = self._generator.translate_figures(figures)
        terms = {"pixels": self._config.pixel_loss_weight * functional.l1_loss(synthesized, real)}
        return Losses(terms, ImageBatch(real, synthesized, figures))

    def _run_stage(
        self,
        stage: str,
        network: nn.Module,
        learning_rate: float,
        sample_batch: BatchSampler,
        compute_losses: Callable[..., Losses],
    ) -> LossCurves:
        is_adversarial = stage != "pose"
        optimizer = Adam(self._discriminator.parameters(), _DISCRIMINATOR_LEARNING_RATE)
        return fit_network(
            network,
            Adam(network.parameters(), learning_rate),
            sample_batch=sample_batch,
            compute_losses=compute_losses,
            budget=self._compute_budget(stage),
            stage=f"Training {_STAGE_LABELS[stage]}",
            seed=self._seed,
            use_cosine_decay=self._config.use_cosine_decay,
            adversary=Adversary(self._discriminator, optimizer) if is_adversarial else None,
            max_gradient_norm=None if is_adversarial else 1.0,
            checkpoint=self._get_checkpoint(stage),
        )

    def _get_checkpoint(self, stage: str) -> Checkpoint:
        path = self._output.with_name(f"learning-{self._run_key}-{stage}.npz")
        return Checkpoint(path, self._run_key, stored_names=CHECKPOINT_NAMES)

    def _compute_budget(self, stage: str) -> TrainingBudget:
        seconds = (self._deadline_s - time.monotonic() - _FINALIZATION_S) * _TIME_FRACTIONS[stage]
        steps = _STEPS_PER_MINUTE[stage] * self._minutes
        steps *= 1 if select_device().type == "cpu" else _GPU_SPEEDUP
        if stage == "pose":  # More steps would only overfit.
            steps = min(steps, _MAX_MOTION_STEPS_PER_FRAME * len(self._dataset.is_validation))
        step_limit = math.ceil(steps) if self._preset == "small" else math.inf
        return TrainingBudget(step_limit, max(seconds, _MIN_STAGE_S))


def _read_crops(dataset: PerformerDataset, side_px: int) -> tuple[Array, Array]:
    """Return evenly spaced training frame indices, and their uint8 RGB crops [N, 3, side, side]."""
    indices, box = np.flatnonzero(~dataset.is_validation), dataset.source.box
    indices = indices[:: len(indices) // _MAX_IMAGES + 1]
    decoded = dataset.source.library.iter_frames(indices.tolist())
    frames = report_progress(decoded, "Cropping frames", total=len(indices))
    crops = [crop_frame(frame, box).to_rgb((side_px, side_px)) for frame in frames]
    return indices, np.array([crop.transpose(2, 0, 1) for crop in crops])
