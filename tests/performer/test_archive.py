"""The performer file. The stored names below are format 1's: released files depend on them."""

import io
import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from segue import SegueError
from segue.performer.archive import open_performer, write_performer
from segue.performer.model import ComponentWeights, Performer
from segue.performer.training.config import PRESETS
from segue.performer.training.motion_network import MotionNetwork


@pytest.fixture(scope="module")
def performer(dataset, tmp_path_factory):
    """Return a performer that is written at its `path`, with a distinct value in each weight."""
    network = MotionNetwork(dataset.database.groups, PRESETS["small"])
    database = replace(dataset.database, motion_model=network.export_model())
    weights = ComponentWeights(
        body=0.1,
        appearance=0.2,
        mouth=0.3,
        use_context=False,
        use_retrieval=True,
        generation_threshold=0.4,
        max_novelty_score=0.5,
    )
    path = tmp_path_factory.mktemp("archive") / "disc.performer"
    performer = Performer(path, database, weights, dataset.source.library, b"generator")
    write_performer(path, performer)
    return performer


def test_archive_keeps_its_stored_member_names_and_manifest_keys(performer):
    with zipfile.ZipFile(performer.path) as archive:
        names, manifest = set(archive.namelist()), json.loads(archive.read("performer.json"))
    assert names == {"performer.json", "arrays.npz", "library.mp4", "generator.onnx"}
    assert manifest == {
        "format": 1,
        "rate_hz": 30,
        "box": [0, 0, 1, 1],
        "joints": ["left_elbow", "left_wrist"],
        "trust": {
            "body": 0.1,
            "look": 0.2,
            "mouth": 0.3,
            "sees_ends": False,
            "stones": True,
            "generate_beyond": 0.4,
            "strangeness": 0.5,
        },
    }


def test_archive_keeps_its_stored_array_keys(performer):
    with zipfile.ZipFile(performer.path) as archive:
        arrays = dict(np.load(io.BytesIO(archive.read("arrays.npz"))))
    database = performer.database
    expected = {"rows": database.features, "runs": database.segment_ids, "bodies": database.poses}
    for key in ("sound", "body", "look", "mouth", "detail"):
        projection = database.projections[{"sound": "audio", "look": "appearance"}.get(key, key)]
        expected |= {f"{key}/mean": projection.mean, f"{key}/basis": projection.basis}
    gru_layers = ("ih_l0", "hh_l0", "ih_l1", "hh_l1", "ih_l2", "hh_l2")
    for kind in ("weight", "bias"):
        keys = [f"gru.{kind}_{layer}{end}" for layer in gru_layers for end in ("", "_reverse")]
        keys += [f"dense.{index}.{kind}" for index in range(3)]
        expected |= {f"motion/{key}": database.motion_model.weights[key] for key in keys}
    np.testing.assert_equal(arrays, expected)


def test_open_performer_restores_what_was_written(performer):
    opened = open_performer(performer.path)
    assert (opened.weights, opened.generator) == (performer.weights, performer.generator)
    assert opened.library.path.read_bytes() == performer.library.path.read_bytes()
    actual, expected = opened.database, performer.database
    for name in ("frame_rate_hz", "box", "joints", "groups", "features", "segment_ids", "poses"):
        np.testing.assert_equal(getattr(actual, name), getattr(expected, name))
    for name, projection in expected.projections.items():
        np.testing.assert_equal(actual.projections[name].basis, projection.basis)
    np.testing.assert_equal(actual.motion_model.weights, expected.motion_model.weights)


def test_open_performer_rejects_corrupt_foreign_and_later_files(performer, tmp_path):
    content = bytearray(performer.path.read_bytes())
    (tmp_path / "truncated").write_bytes(content[: len(content) // 2])
    content[-5_000] ^= 1
    (tmp_path / "bit_flipped").write_bytes(content)
    shutil.copy(performer.library.path, tmp_path / "video")
    database = replace(performer.database, poses=performer.database.poses[1:])
    write_performer(tmp_path / "inconsistent", replace(performer, database=database))
    with zipfile.ZipFile(tmp_path / "later", "w") as archive:
        archive.writestr("performer.json", '{"format": 2}')
    messages = dict.fromkeys(["truncated", "bit_flipped", "inconsistent"], "is damaged")
    for name, message in (messages | {"video": "not a performer", "later": "Upgrade"}).items():
        with pytest.raises(SegueError, match=f"{name} .*{message}"):
            open_performer(tmp_path / name)
