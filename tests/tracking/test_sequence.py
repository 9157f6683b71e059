from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial

import cv2
import numpy as np
import pytest

from segue.media.frame import BT2020, HLG, VideoFormat
from segue.synthetic import MarimbaTake
from segue.tracking.face import estimate_face_landmarks
from segue.tracking.models import TrackingModels
from segue.tracking.sequence import track_frames
from tests.tracking.scenes import MAX_ERROR, SPRITE_SIZE, Dancer, convert_to_frames, render_images


def test_track_frames_returns_people_from_left_to_right_with_separate_masks():
    dancers = [Dancer(left=10), Dancer(left=215, seed=3, is_green=True)]
    tracks = track_frames(convert_to_frames(render_images(dancers, 4)), masks=True)
    assert [track.person for track in tracks] == [1, 2]
    for track, dancer, neighbor in zip(tracks, dancers, dancers[::-1], strict=True):
        assert dancer.compute_errors(track).max() < MAX_ERROR
        mask = track.render_mask(0, (210, 120))
        inside, outside = (
            person.compute_joints([0])[0, [0, 1, 6, 7]].mean(0) / 2 for person in (dancer, neighbor)
        )
        assert mask[round(inside[1]) - 10, round(inside[0])] > 0.9
        assert mask[round(outside[1]) - 10, round(outside[0])] < 0.1
        assert 0.03 < mask.mean() < 0.15


def test_track_frames_finds_a_person_at_one_eighth_of_the_image_height():
    dancer = Dancer(left=2500, top=1200)
    images = [
        cv2.resize(rgb, None, fx=0.4, fy=0.4)
        for rgb in render_images([dancer], 1, size=(3000, 1690))
    ]
    (track,) = track_frames(convert_to_frames(images))
    assert dancer.compute_errors(track, scale=0.4).max() < 2 * MAX_ERROR


def test_face_landmarks_are_estimated_in_an_extreme_close_up():
    take = MarimbaTake(size=(2400, 1350))
    joints = take.joints(0.5)
    radius = round(1.1 * np.linalg.norm(joints["left_ear"] - joints["right_ear"]))
    x, y = corner = joints["nose"].astype(int) - radius
    (frame,) = convert_to_frames([take.picture(0.5)[y : y + 2 * radius, x : x + 2 * radius].copy()])
    (track,) = track_frames([frame])
    mesh = estimate_face_landmarks(frame, track.keypoints[0], TrackingModels())
    for name, corners in (("left_eye", [263, 362]), ("right_eye", [33, 133])):
        assert mesh[corners].mean(0) == pytest.approx(joints[name] - corner, abs=0.08 * radius)


@pytest.mark.parametrize("kind", ["black", "noise", "checkerboard", "slide"])
def test_track_frames_returns_no_tracks_for_empty_scene(kind):
    image = np.zeros((240, 420, 3), np.uint8)
    if kind == "noise":
        image = cv2.resize(np.random.default_rng(0).integers(0, 256, (24, 42, 3), "u1"), (420, 240))
    elif kind == "checkerboard":
        image[(np.indices((240, 420)) // 20).sum(0) % 2 == 0] = (250, 200, 160)
    elif kind == "slide":
        cv2.putText(image, "Act 10", (30, 140), cv2.FONT_HERSHEY_SIMPLEX, 3, (255, 255, 255), 6)
    assert track_frames(convert_to_frames([image] * 3)) == []


def test_track_frames_returns_stored_pixel_coordinates_for_anamorphic_hdr():
    dancer = Dancer(left=100)
    squeezed = [cv2.resize(rgb, (210, 240)) for rgb in render_images([dancer], 2)]
    format = VideoFormat(210, 240, 10, matrix=BT2020, transfer=HLG, pixel_aspect=Fraction(2))
    (track,) = track_frames(convert_to_frames(squeezed, format=format))
    assert dancer.compute_errors(track, scale=(0.5, 1)).max() < MAX_ERROR


def test_track_frames_tracks_an_entering_person_from_their_first_frame():
    dancers = [Dancer(left=215), Dancer(left=10, is_green=True, visible_span_s=(0.09, 9))]
    entering, _ = track_frames(convert_to_frames(render_images(dancers, 7)))
    assert entering.presence.tolist() == [False] * 3 + [True] * 4
    assert np.isfinite(entering.keypoints).all()


def test_track_frames_is_thread_safe_and_accepts_reversed_frames():
    dancer = Dancer()
    frames = convert_to_frames(render_images([dancer], 4, size=SPRITE_SIZE))
    with TrackingModels() as models, ThreadPoolExecutor(3) as pool:
        (first,), (repeated,), (backward,) = pool.map(
            partial(track_frames, models=models), [frames, frames, frames[::-1]]
        )
    assert np.array_equal(first.keypoints, repeated.keypoints)
    assert backward.times.tolist() == first.times.tolist()[::-1]
    assert dancer.compute_errors(backward).max() < MAX_ERROR
