from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from segue.performer.model import ComponentWeights, Performer
from segue.performer.training.validation import validate_performer


def create_performer(dataset, *, uses_audio=True, blur_px=0):
    """Return a performer whose motion model decodes the audio, and whose generator is exact."""
    database, library = dataset.database, dataset.source.library
    body = database.groups.body
    mfccs = database.projections["audio"](dataset.source.mfccs)[:, 1:3]
    decoder = np.linalg.lstsq(mfccs, dataset.finite_features)[0] * uses_audio

    class OraclePerformer(Performer):
        def generate_image(self, vector):
            index = np.abs(database.features[:, body] - vector[body]).sum(axis=1).argmin()
            (frame,) = library.iter_frames([int(index)])
            return cv2.GaussianBlur(frame.to_rgb(), (0, 0), blur_px) if blur_px else frame.to_rgb()

    database = replace(database, motion_model=lambda inputs: inputs[..., 1:3] @ decoder)
    return OraclePerformer(Path(), database, ComponentWeights(), library, b"")


def test_validation_enables_an_exact_motion_model_and_an_exact_generator(dataset):
    weights, scores = validate_performer(dataset, create_performer(dataset))
    assert weights.body == 1 and weights.use_retrieval and weights.generation_threshold > 0
    assert scores["body"].error_ratio == pytest.approx(0, abs=0.01)
    assert scores["body"].shuffled_error_ratio > 1
    assert scores["generator"].weight == 1 and scores["generator"].error_ratio < 0.2
    assert "mouth" not in scores and weights.mouth == 0


def test_validation_rejects_a_generator_that_is_accurate_but_blurred(dataset):
    weights, scores = validate_performer(dataset, create_performer(dataset, blur_px=1))
    assert scores["generator"].error_ratio < 0.8
    assert scores["generator"].weight == 0 and weights.generation_threshold is None
    assert weights.use_retrieval


def test_validation_rejects_a_motion_model_that_ignores_the_audio(dataset):
    weights, scores = validate_performer(dataset, create_performer(dataset, uses_audio=False))
    assert list(scores) == ["body"]
    assert scores["body"].error_ratio == scores["body"].shuffled_error_ratio
    assert weights.body == 0 and not weights.use_retrieval
