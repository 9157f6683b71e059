"""The planner's contract with strategies, the scorer and the gate."""

from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

from segue.bridging import planner
from segue.bridging.candidates import UNSCORED, BridgeCandidate, QualityScores, Strategy
from segue.bridging.context import BridgeContext
from segue.bridging.edit_points import build_edit_points
from segue.bridging.frame_pool import label_shots, load_frames
from segue.bridging.morph_strategy import propose_morphs
from segue.bridging.scoring import select_best_candidate
from segue.media.video import Video, open_video
from segue.timeline.edit import Clip, build_edit
from segue.tracking.models import TrackingModels
from tests.imaging.scenes import create_texture, draw_card, shift_image, write_lossless_video

GAP = range(25, 30)


@pytest.fixture(scope="module")
def edit(tmp_path_factory):
    path = tmp_path_factory.mktemp("planner") / "card.mp4"
    video = open_video(write_lossless_video(path, map(draw_card, range(20, 140, 2))))
    return build_edit([video.exclude_frames([GAP])], [Clip(0, Fraction(0), video.duration)])


def create_candidate(ghosting, duration_cost=0.0):
    path = SimpleNamespace(duration_cost=duration_cost)
    return BridgeCandidate(path, [], QualityScores(ghosting, np.ones(3), 1))


def test_select_best_candidate_ranks_by_cost_plus_duration_and_unscored_last():
    unscored = replace(create_candidate(1), scores=UNSCORED)
    worse, longer, best = create_candidate(2), create_candidate(1.4, 0.2), create_candidate(1.5)
    assert select_best_candidate([unscored, worse, longer, best]) is best
    assert select_best_candidate([unscored]) is unscored
    assert select_best_candidate([]) is None


def test_select_best_candidate_stops_at_first_good_candidate():
    good, better = create_candidate(1.2), create_candidate(1)
    candidates = iter([create_candidate(2), good, better])
    assert select_best_candidate(candidates) is good
    assert next(candidates) is better


def test_plan_bridges_holds_endpoints_if_no_strategy_proposes(edit, monkeypatch):
    monkeypatch.setattr(planner, "MORPH_STRATEGY", Strategy(lambda _: []))
    (bridge,) = planner.plan_bridges(edit, [GAP]).bridges
    assert (bridge.method, bridge.confidence) == ("cut", 0)
    assert "no bridge was found" in bridge.reason
    assert [spec.first.frame_id.frame_index for spec in bridge.frame_specs] == [24, 24, 24, 30, 30]


def test_plan_bridges_reports_confidence_of_refined_candidate(edit, monkeypatch):
    scores = create_candidate(1.35 * 2).scores
    strategy = Strategy(propose_morphs, [lambda _, candidate: replace(candidate, scores=scores)])
    monkeypatch.setattr(planner, "MORPH_STRATEGY", strategy)
    (bridge,) = planner.plan_bridges(edit, [GAP]).bridges
    assert (bridge.method, bridge.confidence) == ("flow", pytest.approx(1 / 17))
    assert "may show" in bridge.reason


def test_wider_context_decodes_only_uncached_frames(edit, monkeypatch):
    decoded, iter_frames = [], Video.iter_frames

    def record_indices(video, indices):
        decoded.extend(indices)
        return iter_frames(video, indices)

    monkeypatch.setattr(Video, "iter_frames", record_indices)
    (point,) = build_edit_points(edit, [GAP])
    with TrackingModels() as models:
        narrow = BridgeContext(edit, point, None, models, max_radius=5)
        wide = BridgeContext(edit, point, None, models, cached=narrow.frames)
    expected = [index for index in range(60) if index not in GAP]
    assert len(narrow.frames) == 12
    assert len(wide.frames) > 40
    assert sorted(decoded) == expected


def test_label_shots_splits_at_shot_changes_and_missing_frames(tmp_path):
    images = [shift_image(create_texture(index // 10), index, 0) for index in range(20)]
    video = open_video(write_lossless_video(tmp_path / "shots.mp4", images))
    frames = load_frames([video], [(0, range(15)), (0, range(17, 20))], {})
    assert label_shots(frames).tolist() == [0] * 10 + [1] * 5 + [2] * 3
