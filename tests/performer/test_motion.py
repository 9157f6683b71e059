import numpy as np
import pytest
import torch

from segue.performer.features import FeatureGroups
from segue.performer.motion import build_boundary_corrections, build_network_inputs
from segue.performer.training.config import PerformerConfig
from segue.performer.training.motion_network import MotionNetwork


def test_numpy_model_matches_the_torch_network():
    torch.manual_seed(0)
    groups = FeatureGroups(slice(0, 2), slice(2, 3), slice(3, 3), slice(3, 4))
    network = MotionNetwork(groups, PerformerConfig(gru_size=8, dense_sizes=(12, 10))).eval()
    inputs = torch.randn(2, 50, 24)
    expected = network(inputs).detach().numpy()
    assert network.export_model()(inputs.numpy()) == pytest.approx(expected, abs=1e-5)


def test_network_inputs_do_not_depend_on_the_features_in_the_gap():
    rng = np.random.default_rng(0)
    mfccs, features, gap = rng.normal(size=(50, 20)), rng.normal(size=(50, 4)), range(20, 33)
    expected = build_network_inputs(mfccs, features, gap)
    features[gap] = 99
    assert np.array_equal(build_network_inputs(mfccs, features, gap), expected)


def test_boundary_corrections_are_nearly_linear_for_the_body_and_decay_fastest_for_the_mouth():
    body, appearance, mouth = build_boundary_corrections(6, range(1, 4)) @ [8, 0, 0, 0, 4, 0]
    assert body == pytest.approx([0, 7, 6, 5, 0, 0], rel=0.01)
    assert 0 < mouth[2] < appearance[2] < body[2]
