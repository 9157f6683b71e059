"""M2BNet's structure, training and export, on dances whose beats are known by construction."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from segue.core.errors import SegueError
from segue.core.progress import listening
from segue.dance.detector import BeatDetector, pick_peaks
from segue.dance.features import compute_features
from segue.dance.metrics import compute_detection_scores
from segue.dance.training import trainer
from segue.dance.training.augmentation import recompose_key_poses
from segue.dance.training.config import PRESETS, ModelConfig
from segue.dance.training.export import evaluate_detector, export_network
from segue.dance.training.labels import LabeledMotion
from segue.dance.training.m2bnet import M2BNet, build_adjacency
from segue.inference.onnx import OnnxModel
from segue.synthetic import Dance
from tests.dance.synthetic_tracks import build_motion

TINY = ModelConfig(widths=(4, 4, 8), rate_hz=30, dropout=0.1)
NARROW = ModelConfig(widths=(8, 8, 8), rate_hz=30, dropout=0.0)


def label_accents(dance):
    return LabeledMotion(build_motion(dance), dance.accents)


@pytest.fixture(scope="module")
def training_set():
    return [label_accents(Dance(duration_s=8, bpm=100, seed=0))]


@pytest.fixture(scope="module")
def held_out():
    """Another dancer who stops at irregular times, which no fixed period can predict."""
    return recompose_key_poses(label_accents(Dance(seed=1)), 16, np.random.default_rng(0))


@pytest.fixture(scope="module")
def trained_network(training_set):
    return trainer.train_network(training_set, NARROW, steps=60)


def infer_logits(network, motion):
    features = torch.from_numpy(compute_features(motion, rate_hz=30))
    with torch.no_grad():
        return network.eval()(features[None])[0].numpy()


def compute_best_f_measure(logits, dance):
    """Return the F-measure of the peaks of `logits` (30 Hz) at the most favorable threshold."""
    signal = np.interp(dance.motion.times, np.arange(len(logits)) / 30, logits)
    times_s, heights = pick_peaks(signal, min_height=-np.inf)
    estimates = [times_s[heights >= threshold] for threshold in [np.inf, *heights]]
    return max(compute_detection_scores([dance.beats_s], [e]).f_measure for e in estimates)


def test_training_learns_beats_that_untrained_and_constant_networks_miss(trained_network, held_out):
    torch.manual_seed(0)  # The initial weights of `trained_network`.
    network = M2BNet(NARROW)
    untrained = compute_best_f_measure(infer_logits(network, held_out.motion), held_out)
    torch.nn.init.zeros_(network.head.weight)
    constant = compute_best_f_measure(infer_logits(network, held_out.motion), held_out)
    trained = compute_best_f_measure(infer_logits(trained_network, held_out.motion), held_out)
    assert trained > 0.9
    assert max(untrained, constant) < 0.6


def test_exported_model_matches_network_and_detects_beats(
    trained_network, training_set, held_out, tmp_path
):
    path = tmp_path / "model.onnx"
    threshold, _ = export_network(trained_network, training_set, path, rate_hz=30)
    logits = OnnxModel(path)(compute_features(held_out.motion, rate_hz=30)[None])[0]
    assert logits == pytest.approx(infer_logits(trained_network, held_out.motion), abs=1e-3)
    detector = BeatDetector(path)
    assert detector.threshold == threshold
    assert evaluate_detector(detector, [held_out]).f_measure > 0.8


def test_bundled_model_detects_irregular_beats(held_out):
    assert evaluate_detector(BeatDetector(), [held_out]).f_measure > 0.9


def test_paper_preset_matches_published_architecture():
    network = M2BNet(PRESETS["paper"])
    convolutions = [block.temporal[2] for block in network.blocks]
    assert [layer.out_channels for layer in convolutions] == [64] * 4 + [128] * 3 + [256] * 3
    assert {layer.kernel_size for layer in convolutions} == {(9, 1)}
    assert [i for i, layer in enumerate(convolutions, 1) if layer.stride == (2, 1)] == [5, 8]
    assert [block.skip is not None for block in network.blocks] == [False] + [True] * 9
    assert count_parameters(network) == pytest.approx(3e6, rel=0.05)


def count_parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def test_adjacency_partitions_elbow_into_itself_shoulder_and_wrist():
    assert [np.flatnonzero(row).tolist() for row in build_adjacency()[7]] == [[7], [5], [9]]


@pytest.mark.parametrize("component", ["graph", "temporal", "residual", "dense_head"])
def test_ablation_has_fewer_parameters_and_one_logit_per_frame(component):
    ablated = M2BNet(replace(TINY, **{component: False}))
    assert count_parameters(ablated) < count_parameters(M2BNet(TINY))
    assert ablated(torch.zeros(2, 24, 17, 7)).shape == (2, 24)


@pytest.mark.parametrize("is_enabled", [True, False])
@pytest.mark.parametrize(("component", "axis"), [("graph", 2), ("temporal", 1)])
def test_only_convolution_makes_output_depend_on_neighbors(component, axis, is_enabled):
    """Reversing all joints but the first, or all frames but the first, changes only neighbors."""
    torch.manual_seed(0)
    network = M2BNet(replace(NARROW, **{component: is_enabled})).double().eval()
    features = torch.randn(1, 24, 17, 7, dtype=torch.float64)
    order = torch.tensor([0, *range(features.shape[axis] - 1, 0, -1)])
    change = network(features.index_select(axis, order))[0, 0] - network(features)[0, 0]
    assert (change.abs().item() > 1e-9) == is_enabled


def test_resumed_training_matches_uninterrupted_training(training_set, tmp_path, monkeypatch):
    checkpoint = tmp_path / "run.npz"
    monkeypatch.setattr(trainer, "_SAVE_INTERVAL_S", 0)

    def interrupt_after_three_steps(_stage, percent, _total):
        if percent == 60:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(interrupt_after_three_steps):
        trainer.train_network(training_set, TINY, steps=5, checkpoint=checkpoint)
    with pytest.raises(SegueError, match="other data or options"):
        trainer.train_network(training_set, TINY, steps=6, checkpoint=checkpoint)
    resumed = trainer.train_network(training_set, TINY, steps=5, checkpoint=checkpoint)
    expected = trainer.train_network(training_set, TINY, steps=5)
    torch.testing.assert_close(resumed.state_dict(), expected.state_dict())


def test_checkpoint_key_keeps_released_format():
    assert PRESETS["small"].checkpoint_key == (
        "Design(widths=(16, 24, 32), rate_hz=30, dropout=0.0, graph=True, temporal=True, "
        "residual=True, dense_head=True)"
    )
