import math

import numpy as np
import onnx
import pytest
import torch

from segue.body.skeleton import BODY
from segue.performer.training import trainer
from segue.performer.training.config import PRESETS, PerformerConfig
from segue.performer.training.pix2pixhd import Generator

SIDE_PX = 32


@pytest.fixture(scope="module")
def performer(dataset, tmp_path_factory):
    """Return a performer whose generator has had 100 steps. Its checkpoints are not deleted."""
    # The paper's losses. With the small preset's L1 weight, a short run omits so small an object.
    config = PerformerConfig(
        image_side_px=SIDE_PX, block_counts=(1, 1), discriminator_width=4, pixel_loss_weight=0
    )
    output = tmp_path_factory.mktemp("generator") / "disc.performer"
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(PRESETS, "small", config)
        patch.setattr(trainer, "_STEPS_PER_MINUTE", {"pose": 0, "picture": 100, "joint": 0})
        stages = trainer.PerformerTrainer(dataset, output, preset="small", minutes=1, seed=0)
        return stages.train_networks(deadline_s=math.inf)[0]


def test_trained_generator_draws_the_disc_at_the_wrist_in_held_out_poses(dataset, performer):
    indices = np.flatnonzero(dataset.is_validation)[::6]
    images = map(performer.generate_image, dataset.finite_features[indices])
    masks = [image[..., 0] > 150 for image in images]
    centers_px = [np.argwhere(mask).mean(axis=0)[::-1] + 0.5 for mask in masks]
    expected_px = dataset.database.poses[indices, BODY.index("left_wrist"), :2] * SIDE_PX
    assert np.linalg.norm(centers_px - expected_px, axis=1).mean() < 1.5
    assert np.mean(masks) == pytest.approx(np.pi * 0.12**2, rel=0.3)


def test_generator_keeps_its_stored_onnx_and_checkpoint_names(performer):
    graph = onnx.load_from_string(performer.generator).graph
    assert [value.name for value in (*graph.input, *graph.output)] == ["row", "picture"]
    (checkpoint_path,) = performer.path.parent.glob("learning-*-picture.npz")
    with np.load(checkpoint_path) as arrays:
        keys = [key.removeprefix("network0/") for key in arrays if key.startswith("network0/")]
    assert {name for key in keys for name in key.split(".") if not name.isdigit()} == {
        *("usual", "figure", "to_pixels", "offsets", "colours"),
        *("whole", "local_in", "local_out", "change", "weight", "bias"),
    }


def test_paper_preset_has_the_papers_parameter_count(dataset):
    with torch.device("meta"):
        generator = Generator(dataset.database, torch.zeros(3, 480, 480), PRESETS["paper"])
    assert 175e6 < sum(parameter.numel() for parameter in generator.parameters()) < 195e6


def test_generator_backpropagates_to_the_pose(dataset):
    features = torch.tensor(dataset.finite_features[:1], requires_grad=True)
    generator = Generator(dataset.database, torch.rand(3, 128, 128), PRESETS["small"])
    generator(features).sum().backward()
    assert features.grad.isfinite().all() and features.grad[0, dataset.database.groups.body].any()
