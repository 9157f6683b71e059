import gc

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import segue
from segue.core.progress import listening
from segue.inference.litert import ImageModel
from segue.media.video import open_video
from segue.tracking.models import TrackingModels
from segue.tracking.sequence import track_frames
from segue.tracking.video import track_video
from tests.tracking.scenes import (
    SPRITE_SIZE,
    Dancer,
    convert_to_frames,
    render_images,
    write_scene_video,
)


@pytest.fixture
def count_loaded_models():
    """Count new interpreters, with the cycle collector off so that it cannot hide a leak."""

    def count_interpreters():
        return sum(type(item) is Interpreter for item in gc.get_objects())

    gc.collect()
    gc.disable()
    initial_count = count_interpreters()
    yield lambda: count_interpreters() - initial_count
    gc.enable()


def test_pruning_preserves_the_remaining_outputs():
    image = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    expected = ImageModel("pose_landmark_full", output_indices=(0, 1, 2, 3, 4))(image)
    heatmaps, landmarks = ImageModel("pose_landmark_full", output_indices=(3, 0))(image)
    assert np.array_equal(heatmaps, expected[3]) and np.array_equal(landmarks, expected[0])


def test_tracking_models_are_reused_until_closed(count_loaded_models):
    frames = convert_to_frames(render_images([Dancer()], 1))
    with TrackingModels() as models:
        assert count_loaded_models() == 0
        for _ in range(2):
            track_frames(frames, models=models)
            assert count_loaded_models() == 2
    assert count_loaded_models() == 0


def test_tracking_functions_free_the_models_that_they_load(count_loaded_models, tmp_path):
    images = list(render_images([Dancer(left=33)], 4))
    assert track_frames(convert_to_frames(images))
    assert track_video(open_video(write_scene_video(tmp_path / "a.mp4", images)), parts=["face"])
    assert count_loaded_models() == 0


def test_join_frees_the_models_between_planning_and_rendering(count_loaded_models, tmp_path):
    take = write_scene_video(tmp_path / "a.mp4", render_images([Dancer()], 20, size=SPRITE_SIZE))
    counts = {}

    def record_count(stage, completed_count, _):
        if completed_count == 1:
            counts[stage] = count_loaded_models()

    with listening(record_count):
        segue.join(take, take, output=tmp_path / "b.mp4", frames=3)
    assert counts["Planning bridges"] > 0 and counts["Rendering"] == 0
