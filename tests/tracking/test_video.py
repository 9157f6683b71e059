import numpy as np
import pytest

from segue import SegueError
from segue.body.skeleton import FACE
from segue.media.video import open_video
from segue.tracking.face import estimate_face_landmarks
from segue.tracking.models import TrackingModels
from segue.tracking.shots import compute_cut_scores
from segue.tracking.video import analyze_video, track_video
from tests.tracking.scenes import (
    LIMB_JOINTS,
    MAX_ERROR,
    SPRITE_SIZE,
    Dancer,
    render_images,
    write_scene_video,
)


def test_track_video_preserves_person_numbers_through_an_occlusion(tmp_path):
    behind = Dancer(left=0, px_per_s=70, tempo=0.5)
    in_front = Dancer(left=320, px_per_s=-70, seed=3, is_green=True, tempo=0.5)
    images = render_images([behind, in_front], 45, size=(520, 240), frame_rate=10)
    video = open_video(write_scene_video(tmp_path / "crossing.mp4", images, frame_rate=10))
    first, second = track_video(video)
    assert first.presence[:5].all() and first.presence[-3:].all() and not first.presence[23]
    assert second.presence.all()
    assert behind.compute_errors(first)[first.presence].max() < 0.15
    assert in_front.compute_errors(second).max() < 2 * MAX_ERROR


def test_track_video_interpolates_over_black_frames_and_caches_the_result(tmp_path, monkeypatch):
    dancer = Dancer()
    images = list(render_images([dancer], 24, size=SPRITE_SIZE))
    for image in images[8:14]:
        image[:] = 0
    video = open_video(write_scene_video(tmp_path / "blackout.mp4", images))
    (track,) = track_video(video)
    assert np.flatnonzero(~track.presence).tolist() == list(range(8, 14))
    assert dancer.compute_errors(track)[track.presence].max() < MAX_ERROR
    assert dancer.compute_errors(track).max() < 0.2
    monkeypatch.setattr("segue.tracking.video.StreamTracker", None)
    assert np.array_equal(track_video(video)[0].keypoints, track.keypoints)


def test_main_performer_changes_at_a_shot_change(tmp_path):
    first, second = Dancer(left=10), Dancer(left=215, seed=3, is_green=True)
    images = [*render_images([first], 10), *list(render_images([second], 20))[10:]]
    video = open_video(write_scene_video(tmp_path / "shots.mp4", images))
    (main_track,) = track_video(video, every_person=False)
    assert main_track.cuts == pytest.approx([10 / 30])
    assert first.compute_errors(main_track)[:10].max() < MAX_ERROR
    assert second.compute_errors(main_track)[10:].max() < MAX_ERROR
    (selected,) = track_video(video, person=2)
    assert selected.presence.tolist() == [False] * 10 + [True] * 10
    with pytest.raises(SegueError, match=r"no person 3 .* found 2"):
        track_video(video, person=3)


@pytest.mark.parametrize("frame_rate", [30, 120])
def test_track_video_adds_no_lag(tmp_path, frame_rate):
    dancer = Dancer()
    images = render_images([dancer], frame_rate, size=SPRITE_SIZE, frame_rate=frame_rate)
    video = open_video(write_scene_video(tmp_path / "dance.mp4", images, frame_rate=frame_rate))
    (track,) = track_video(video, frame_indices=range(2, frame_rate))
    assert track.presence.all() and track.times == pytest.approx(
        np.arange(2, frame_rate) / frame_rate
    )
    keypoints = track.view(LIMB_JOINTS).keypoints
    lags_s = np.arange(-0.05, 0.051, 0.005)
    residuals = [
        (keypoints - dancer.compute_joints(track.times + lag)).var(axis=0).sum() for lag in lags_s
    ]
    assert abs(lags_s[np.argmin(residuals)]) <= 0.0101


def test_track_video_preserves_the_order_of_three_real_dancers(data):
    video = open_video(data / "dancers" / "trio_handheld.mp4")
    tracks = track_video(video, frame_indices=range(30))
    necks = np.array([track.view(["neck"]).keypoints[:, 0, 0] for track in tracks])
    assert len(tracks) == 3 and (np.diff(necks, axis=0) > 20).all()
    assert min(track.presence.mean() for track in tracks) > 0.8


@pytest.mark.parametrize("frame_rate", [30, 120])
def test_analyze_video_returns_cut_scores_unless_it_subsamples(tmp_path, frame_rate):
    images = render_images([Dancer()], 8, size=SPRITE_SIZE)
    video = open_video(write_scene_video(tmp_path / "dance.mp4", images, frame_rate=frame_rate))
    expected = compute_cut_scores(video.iter_frames()) if frame_rate == 30 else None
    np.testing.assert_equal(analyze_video(video).cut_scores, expected)


def test_track_video_aligns_real_hands_and_face_with_the_body(data):
    video = open_video(data / "speakers" / "latentsync_demo3_man_seated.mp4")
    (track,) = track_video(video, frame_indices=range(50, 52), parts=["face", "hands"])
    hands = track.view(["left_hand_0", "right_hand_0"])
    assert hands.confidence.min() > 0.5
    wrists = track.view(["left_wrist", "right_wrist"]).keypoints
    assert hands.keypoints == pytest.approx(wrists, abs=0.04 * video.format.height)
    (frame,) = video.iter_frames(range(50, 51))
    expected = estimate_face_landmarks(frame, track.keypoints[0], TrackingModels())
    assert track.view(FACE).keypoints[0] == pytest.approx(expected, abs=0.1)
