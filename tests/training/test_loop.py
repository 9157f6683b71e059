import numpy as np
import pytest
import torch

from segue.core.errors import SegueError
from segue.core.progress import listening
from segue.training.checkpoint import Checkpoint
from segue.training.discriminator import (
    Adversary,
    ImageBatch,
    MultiScaleDiscriminator,
    compute_feature_matching_loss,
)
from segue.training.loop import Losses, TrainingBudget, fit_network


def train_negation(budget, checkpoint=None):
    """Train a 1x1 convolution to negate images; return it, its discriminator and the curves."""
    torch.manual_seed(0)
    network = torch.nn.Conv2d(1, 1, 1)
    discriminator = MultiScaleDiscriminator(2, width=2, layer_count=1, scale_count=2)

    def compute_losses(images):
        outputs = network(images)
        terms = {"l1": 10 * (outputs + images).abs().mean()}
        return Losses(terms, ImageBatch(-images, outputs, images))

    curves = fit_network(
        network,
        torch.optim.Adam(network.parameters(), 0.1),
        sample_batch=lambda rng: [rng.standard_normal((2, 1, 8, 8), np.float32)],
        compute_losses=compute_losses,
        budget=budget,
        adversary=Adversary(discriminator, torch.optim.Adam(discriminator.parameters(), 0.01)),
        checkpoint=checkpoint,
    )
    return network, discriminator, curves


def test_adversarial_training_converges_and_records_every_term():
    network, _, curves = train_negation(TrainingBudget(steps=80))
    assert network.weight.item() == pytest.approx(-1, abs=0.05)
    lengths = {name: len(curve) for name, curve in curves.items()}
    assert lengths == dict.fromkeys(["l1", "gan", "matching", "critic"], 80)


def test_resumed_run_equals_an_uninterrupted_one(tmp_path):
    budget = TrainingBudget(steps=6)
    checkpoint = Checkpoint(tmp_path / "run.npz", "negate", 0, stored_names={"bias": "offset"})

    def interrupt_halfway(_stage, done, total):
        if done == total // 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(interrupt_halfway):
        train_negation(budget, checkpoint)
    *resumed, resumed_curves = train_negation(budget, checkpoint)
    *expected, expected_curves = train_negation(budget)
    assert resumed_curves == expected_curves
    for network, expected_network in zip(resumed, expected, strict=True):
        torch.testing.assert_close(network.state_dict(), expected_network.state_dict())


def test_checkpoint_keeps_its_stored_keys(tmp_path):
    checkpoint = Checkpoint(tmp_path / "run.npz", "negate", stored_names={"bias": "offset"})
    train_negation(TrainingBudget(steps=2), checkpoint)
    with np.load(checkpoint.path) as arrays:
        assert (arrays["recipe"], arrays["spent"][0]) == ("2 negate", 2)
        assert {"network0/offset", "network1/scales.0.layers.0.0.weight"} <= set(arrays)
        assert {"optimiser0/0/exp_avg", "optimiser1/0/step", "curve/critic"} <= set(arrays)


def test_checkpoint_of_another_run_or_a_truncated_one_is_rejected(tmp_path):
    path, budget = tmp_path / "run.npz", TrainingBudget(steps=1)
    train_negation(budget, Checkpoint(path, "negate"))
    with pytest.raises(SegueError, match="other data or options"):
        train_negation(budget, Checkpoint(path, "another key"))
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(SegueError, match="is damaged"):
        train_negation(budget, Checkpoint(path, "negate"))


def test_time_budget_ends_the_run():
    assert len(train_negation(TrainingBudget(seconds=1e-9))[2]["l1"]) == 1
    assert train_negation(TrainingBudget(seconds=0))[2] == {}


def test_feature_matching_loss_is_zero_only_for_equal_images():
    discriminator = MultiScaleDiscriminator(3, width=4)
    first, second = map(discriminator, torch.rand(2, 1, 3, 32, 32))
    assert [len(scale) for scale in first] == [5, 5, 5]
    assert compute_feature_matching_loss(first, first) == 0
    assert compute_feature_matching_loss(first, second) > 0
