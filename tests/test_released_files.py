"""Files that release 7c3da20 wrote still open and take effect.

They come from its demo, so the synthetic performances below are their ground truth.
"""

import json

import numpy as np
import pytest

import segue
from segue.body.files import read_keypoints
from segue.body.skeleton import COCO_17
from segue.reports.models import BridgeReport
from segue.synthetic import Dance, MarimbaTake
from tests.conftest import DATA_DIRECTORY
from tests.media.fixtures import read_luma_planes

DIRECTORY = DATA_DIRECTORY.parent / "released" / "7c3da20"
TAKE = MarimbaTake(seed=3, duration_s=3.6)
DANCE = Dance(seed=1, duration_s=6.6, late_s=0.11, drift_s=0.05)

pytestmark = pytest.mark.skipif(
    not DIRECTORY.is_dir(), reason=f"The released files are not in {DIRECTORY}."
)


@pytest.fixture(scope="module")
def recorded_report():
    return json.loads((DIRECTORY / "fill.json").read_bytes())


def test_released_performer_fills_the_gap_as_recorded(recorded_report, tmp_path):
    (expected,) = recorded_report["bridges"]
    video, span = DIRECTORY / "blocked.mp4", [(expected["start"], expected["end"])]
    performer = DIRECTORY / "player.performer"
    guided = segue.fill(video, tmp_path / "guided.mp4", span=span, performer=performer)
    unguided = segue.fill(video, tmp_path / "unguided.mp4", span=span)
    (bridge,) = guided.model_dump(mode="json")["bridges"]
    for key in ("start", "end", "cut_time", "method", "reason", "made_frames"):
        assert bridge[key] == expected[key], key
    for key in ("similarity", "confidence"):
        assert bridge[key] == pytest.approx(expected[key], abs=0.01), key
    # The order of origins differs: an end of this gap also matches a library frame, whose
    # neighbors are now excluded from retrieval.
    assert set(bridge["origins"]) == set(expected["origins"]) == {"padded", "retrieved"}
    assert bridge["origins"].count("retrieved") >= expected["origins"].count("retrieved")
    assert not guided.warnings and unguided.bridges[0].method != "performer"
    changed = np.abs(read_luma_planes(guided.output) - read_luma_planes(unguided.output)) > 30
    assert np.flatnonzero(changed.sum(axis=(1, 2)) > 100).tolist() == expected["made_frames"]
    shoulder_y = TAKE.joints(expected["cut_time"])["left_shoulder"][1]
    assert np.percentile(np.argwhere(changed)[:, 1], 1) > shoulder_y  # Only the arms change.


def test_released_keypoint_file_opens_as_the_released_manual_shows():
    (track,) = read_keypoints(DIRECTORY / "dance.npz")
    expected = [[DANCE.joints(time_s)[name] for name in COCO_17] for time_s in track.times]
    assert np.median(np.linalg.norm(track.view(COCO_17).keypoints - expected, axis=2)) < 5


def test_released_keypoint_file_gives_the_dancers_accents_as_beats(tmp_path):
    report = segue.beats(DIRECTORY / "dance.npz", tmp_path / "beats.txt")
    beats_s = np.loadtxt(tmp_path / "beats.txt", ndmin=2)[:, 0]
    assert len(report.motion_beats) == len(beats_s) == 11
    nearest_accents_s = DANCE.accents[np.abs(DANCE.accents - beats_s[:, None]).argmin(axis=1)]
    assert beats_s == pytest.approx(nearest_accents_s, abs=0.05)
    assert len(set(nearest_accents_s)) == 11


def test_released_report_validates_and_keeps_every_field(recorded_report):
    report = BridgeReport.model_validate(recorded_report)
    assert report.model_dump(mode="json", exclude_unset=True) == recorded_report
