"""`segue train beats`, end to end."""

import numpy as np
import pytest

import segue
from segue.synthetic import Dance
from tests.dance.synthetic_tracks import build_track, compute_nearest_distances, exclude_edge_times

pytest.importorskip("torch")


@pytest.fixture(scope="module")
def dance_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dances")
    for seed, (dancer, bpm) in enumerate([("ana", 100), ("ben", 120)]):
        dance = Dance(duration_s=8, bpm=bpm, seed=seed)
        keypoints = build_track(dance).keypoints
        arrays = {"keypoints": keypoints, "fps": 30, "beats": dance.beats, "dancer_id": dancer}
        np.savez(directory / f"{dancer}.npz", **arrays)
    return directory


def test_train_beats_generalizes_to_held_out_dancer(dance_directory, tmp_path):
    model = tmp_path / "model.onnx"
    report = segue.train("beats", dance_directory, model, steps=40, hold_out="ben")
    assert report.dances == 1
    assert report.held_out.f_measure > 0.8
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
    assert b".py" not in model.read_bytes(), "the model contains no source paths"

    beats_report = segue.beats(dance_directory / "ben.npz", tmp_path / "beats.txt", model=model)
    assert (
        compute_nearest_distances(
            Dance(duration_s=8, bpm=120).accents, exclude_edge_times(beats_report.motion_beats, 8)
        ).max()
        < 0.07
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hold_out": "cy"}, "Choose from: ana, ben"),
        ({"hold_out": ["ana", "ben"]}, "is left to train on"),
        ({"labels": "onsets"}, "is left to train on"),
        ({"preset": "huge"}, "Choose from: small, paper"),
        ({"steps": 0}, "--steps 0 is out of range"),
    ],
)
def test_train_beats_rejects_invalid_options(dance_directory, tmp_path, options, message):
    with pytest.raises(segue.SegueError, match=message):
        segue.train("beats", dance_directory, tmp_path / "model.onnx", **options)
