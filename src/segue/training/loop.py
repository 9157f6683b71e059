"""The training loop: seeded, resumable, and bounded by steps or by time.

    curves = fit_network(
        network,
        torch.optim.Adam(network.parameters(), 1e-3),
        sample_batch=lambda rng: sample_examples(rng),
        compute_losses=lambda inputs, targets: Losses({"l1": l1_loss(network(inputs), targets)}),
        budget=TrainingBudget(seconds=60),
    )

With a budget in steps, an interrupted and resumed run ends with the same weights.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from segue.core.arrays import Array
from segue.core.progress import report_progress
from segue.training.checkpoint import Checkpoint, LossCurves, TrainingState
from segue.training.discriminator import Adversary, ImageBatch

_WARMUP_STEPS = 20
_DISCRIMINATOR_CURVE_KEY = "critic"  # Stored in checkpoints.

BatchSampler = Callable[[np.random.Generator], Sequence[Array | Tensor]]


@dataclass(frozen=True)
class TrainingBudget:
    """Limits on a run, which ends at whichever it reaches first."""

    steps: float = math.inf
    seconds: float = math.inf

    def compute_progress(self, state: TrainingState) -> float:
        """Return the fraction of the budget that `state` has used; training ends at 1."""
        if min(self.steps, self.seconds) <= 0:
            return 1.0
        time_fraction = state.seconds / self.seconds
        # With a step limit, only the second half of the time counts, so that a run which ends by
        # its steps is reproducible.
        time_fraction = 2 * time_fraction - 1 if self.steps < math.inf else time_fraction
        return max(state.steps / self.steps, time_fraction)


class Losses(NamedTuple):
    """Weighted scalar terms whose sum is minimized, and the images for an adversary to score."""

    terms: Mapping[str, Tensor]
    images: ImageBatch | None = None


def _compute_cosine_factor(step: int, progress: float) -> float:
    """Return the learning rate's factor: a linear warmup, then a cosine decay to 0."""
    return min(1, (step + 1) / _WARMUP_STEPS) * math.cos(progress * math.pi / 2)


def select_device() -> torch.device:
    """Return the CUDA or Apple GPU if there is one, else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def fit_network(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    *,
    sample_batch: BatchSampler,
    compute_losses: Callable[..., Losses],
    budget: TrainingBudget,
    stage: str = "Training",
    seed: int = 0,
    use_cosine_decay: bool = True,
    adversary: Adversary | None = None,
    max_gradient_norm: float | None = None,
    checkpoint: Checkpoint | None = None,
) -> LossCurves:
    """Train `network` in place, leave it on the CPU in eval mode, and return its loss curves.

    `compute_losses` receives the arrays from `sample_batch` as tensors on the device. Progress is
    reported under the name `stage`. The final `checkpoint` is kept, so that a resumed job skips
    its completed stages. Raises `SegueError` if `checkpoint` is corrupt or from another run.

    The optimizers serve one run: with `use_cosine_decay`, their learning rates end near 0.
    """
    device, trainables = select_device(), [(network, optimizer)]
    if adversary:
        trainables.append((adversary.discriminator, adversary.optimizer))
    for module, _ in trainables:
        _prepare_for_training(module, device)
    state = checkpoint.load(trainables) if checkpoint else TrainingState()
    peak_rates = [(group, group["lr"]) for pair in trainables for group in pair[1].param_groups]

    def run_step() -> dict[str, float]:
        torch.manual_seed(seed + state.steps)
        batch = sample_batch(np.random.default_rng([seed, state.steps]))
        losses = compute_losses(*(torch.as_tensor(array).to(device) for array in batch))
        terms = _compute_gradients(losses, optimizer, adversary)
        if max_gradient_norm:
            nn.utils.clip_grad_norm_(network.parameters(), max_gradient_norm)
        optimizer.step()
        return terms

    percents, reported_percent = report_progress(count(), stage, total=100), -1
    saved_at_s = state.seconds
    while True:
        progress = budget.compute_progress(state)
        while reported_percent < min(progress, 1) * 100 // 1:
            reported_percent = next(percents)
        if progress >= 1:
            break
        start_s = time.perf_counter()
        for group, peak_rate in peak_rates if use_cosine_decay else ():
            group["lr"] = peak_rate * _compute_cosine_factor(state.steps, progress)
        for name, value in run_step().items():
            state.curves.setdefault(name, []).append(value)
        state.steps += 1
        state.seconds += time.perf_counter() - start_s
        if checkpoint and state.seconds - saved_at_s >= checkpoint.save_interval_s:
            checkpoint.save(trainables, state)
            saved_at_s = state.seconds
    if checkpoint:
        checkpoint.save(trainables, state)
    for module, _ in trainables:
        module.cpu().eval()
    return state.curves


def _prepare_for_training(module: nn.Module, device: torch.device) -> None:
    module.to(device).train()
    # Convolutions are fastest with channels last, and their outputs take their weights' layout.
    for parameter in module.parameters():
        if parameter.ndim == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)


def _compute_gradients(
    losses: Losses, optimizer: torch.optim.Optimizer, adversary: Adversary | None
) -> dict[str, float]:
    """Set the gradients for `optimizer`, update the discriminator, and return each loss term."""
    terms, discriminator_loss = dict(losses.terms), None
    if adversary and losses.images:
        adversarial_terms, discriminator_loss = adversary.compute_losses(losses.images)
        terms |= adversarial_terms
    _backpropagate_loss(optimizer, torch.stack([term.float() for term in terms.values()]).sum())
    if adversary and discriminator_loss is not None:
        _backpropagate_loss(adversary.optimizer, discriminator_loss)
        adversary.optimizer.step()
        terms[_DISCRIMINATOR_CURVE_KEY] = discriminator_loss
    return {name: term.item() for name, term in terms.items()}


def _backpropagate_loss(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    """Set gradients of `optimizer`'s parameters only: generator and discriminator share a graph."""
    optimizer.zero_grad()
    inputs = [p for group in optimizer.param_groups for p in group["params"] if p.requires_grad]
    torch.autograd.backward(loss, inputs=inputs, retain_graph=True)
