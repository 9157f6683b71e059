"""End-to-end bridging of synthetic videos whose correct output is known."""

from itertools import pairwise

import cv2
import numpy as np
import pytest

import segue
from segue.bridging.planner import plan_bridges
from segue.core.times import parse_span
from segue.media.video import open_video
from segue.synthesis.mouth import measure_mouth_opening
from segue.synthetic import Dance, MarimbaTake
from segue.timeline.edit import build_edit, build_remaining_clips
from segue.tracking.face import estimate_face_landmarks
from segue.tracking.models import TrackingModels
from segue.tracking.sequence import track_frames
from tests.imaging.scenes import (
    compute_mean_error,
    create_texture,
    draw_card,
    read_rgb_frames,
    shift_image,
    write_lossless_video,
)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.mp4"


def find_card_left_edges(images):
    redness = images[:, 70:110, :, 0].astype(int) - images[:, 70:110, :, 2]
    return np.argmax(redness.mean(axis=1) > 60, axis=1)


def test_join_turns_jump_into_motion_and_keeps_background_static(tmp_path, output):
    takes = [write_lossless_video(tmp_path / f"{x}.mp4", [draw_card(x)] * 20) for x in (60, 84)]
    (bridge,) = segue.join(takes, output=output, crf=0).bridges
    frames = read_rgb_frames(output)
    deltas = np.diff(find_card_left_edges(frames))
    assert bridge.method != "cut"
    assert (deltas.sum(), deltas.min()) == (24, 0)
    assert deltas.max() <= 4
    assert np.abs(frames[:, :, 200:].astype(int) - frames[0, :, 200:]).max() <= 1


def test_join_interpolates_exposure_and_camera_shift(tmp_path, output):
    background = create_texture(0)
    takes = [
        write_lossless_video(tmp_path / "a.mp4", [(background * 0.8).astype("u1")] * 20),
        write_lossless_video(tmp_path / "b.mp4", [shift_image(background, 12, 0)] * 20),
    ]
    segue.join(takes, output=output, crf=0)
    lumas = read_rgb_frames(output)[..., 1].astype(np.float32)
    brightness_deltas = np.diff(lumas.mean(axis=(1, 2)))
    shifts_px = [cv2.phaseCorrelate(a, b)[0][0] for a, b in pairwise(lumas)]
    assert -0.3 < brightness_deltas.min() < brightness_deltas.max() < 0.25 * brightness_deltas.sum()
    assert -0.3 < min(shifts_px) < max(shifts_px) < 3


def test_fill_continues_velocity_of_both_endpoints(tmp_path, output):
    positions = 20 + 3 * np.arange(60)
    source = write_lossless_video(tmp_path / "in.mp4", map(draw_card, positions))
    segue.fill(source, output, span=(25 / 30, 34 / 30), crf=0)
    assert np.abs(find_card_left_edges(read_rgb_frames(output)) - positions).max() <= 2


def test_fill_retrieves_missing_stroke_of_periodic_motion(tmp_path, output):
    # Both endpoints have the same position, so no direct morph could show the stroke.
    positions = np.rint(120 + 50 * np.sin(np.arange(90) * np.pi / 9)).astype(int)
    source = write_lossless_video(tmp_path / "in.mp4", map(draw_card, positions))
    (bridge,) = segue.fill(source, output, span=(37 / 30, 54 / 30), crf=0).bridges
    assert bridge.method == "stones"
    assert np.abs(find_card_left_edges(read_rgb_frames(output)) - positions)[41:50].max() <= 3


def draw_lecture_frame(frame_index, lines):
    """Return a slide with `lines` of text, and a moving inset in its corner."""
    image = np.full((360, 640, 3), 250, np.uint8)
    for row, line in enumerate(lines):
        cv2.putText(image, line, (30, 60 + 45 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (20,) * 3, 2)
    image[250:350, 490:630] = shift_image(
        create_texture(5, (140, 100)), 9 * np.sin(frame_index / 7), 0
    )
    return image


def test_gate_falls_back_to_cut_at_slide_change_beside_inset(tmp_path, output):
    slides = [["Rhythm", "- pulse"]] * 40 + [["Rhythm", "- pulse", "- accent and metre"]] * 40
    source = write_lossless_video(
        tmp_path / "in.mp4", map(draw_lecture_frame, range(80), slides, strict=True)
    )
    report = segue.cut(source, output, remove="1-1.7", crf=0)
    (bridge,) = report.bridges
    assert (bridge.method, bridge.confidence, bridge.made_frames) == ("cut", 0, [])
    assert "slide" in bridge.reason
    assert bridge.reason in report.warnings[0]


@pytest.mark.parametrize("changed_range", [range(32, 50), range(26), range(55, 90)])
def test_bridge_never_shows_different_slide_from_near_cut(tmp_path, output, changed_range):
    slides = [
        ["Rhythm", *(["password: opus"] if index in changed_range else [])] for index in range(90)
    ]
    source = write_lossless_video(
        tmp_path / "in.mp4", map(draw_lecture_frame, range(90), slides, strict=True)
    )
    (bridge,) = segue.cut(source, output, remove="1-1.7", crf=0).bridges
    hard_cut = np.delete(read_rgb_frames(source), range(30, 51), axis=0)
    assert bridge.made_frames
    assert np.abs(read_rgb_frames(output).astype(int) - hard_cut)[:, :200].max() <= 3


def test_gate_falls_back_to_cut_at_scene_change(tmp_path, output):
    takes = [
        write_lossless_video(
            tmp_path / f"{seed}.mp4",
            [shift_image(create_texture(seed), index, 0) for index in range(15)],
        )
        for seed in (1, 2)
    ]
    (bridge,) = segue.join(takes, output=output).bridges
    assert bridge.method == "cut"
    assert "another scene" in bridge.reason


def test_plan_bridges_patches_players_of_duo_separately(tmp_path):
    players = [Dance(seed=seed, bpm=bpm, size=(400, 300)) for seed, bpm in ((1, 75), (2, 118))]
    images = (np.hstack([player.picture(index / 30) for player in players]) for index in range(170))
    video = open_video(write_lossless_video(tmp_path / "duo.mp4", images))
    edit = build_edit([video], build_remaining_clips(video, [parse_span("2.1-3.4")]))
    (bridge,) = plan_bridges(edit, edit.cuts).bridges
    noses = np.array(bridge.pose_path)[:, :, 0, 0]
    assert all(spec.patches for spec in bridge.frame_specs)
    assert sorted(np.unique(noses[person] // 400).item() for person in (0, 1)) == [0, 1]


def test_similar_poses_give_shorter_bridge_with_higher_confidence(tmp_path, output):
    first, second = (
        MarimbaTake(seed=seed, duration_s=2).write(tmp_path / f"{seed}.mp4") for seed in (4, 5)
    )
    (similar,) = segue.cut(first, output, remove="1-1.03").bridges
    (dissimilar,) = segue.join(first, second, output=output, overwrite=True).bridges
    assert similar.similarity > 0.9 > 0.7 > dissimilar.similarity
    assert len(similar.made_frames) < len(dissimilar.made_frames) == 17
    assert similar.confidence > dissimilar.confidence


def test_cut_keeps_speaker_mouth_in_sync_with_audio(data, tmp_path, output):
    source = data / "speakers" / "opendubbing_webcam.mp4"
    spans = ["0-1.5", "3-5.2", "6.5-9.9"]
    bridge = segue.cut(source, output, remove=spans).bridges[0]
    segue.cut(source, tmp_path / "hard.mp4", remove=spans, frames=0)

    def measure_openings(path):
        frames = list(open_video(path).iter_frames(bridge.made_frames))
        with TrackingModels() as models:
            pairs = zip(frames, track_frames(frames, models=models)[0].keypoints, strict=True)
            faces = [estimate_face_landmarks(frame, pose, models) for frame, pose in pairs]
        return np.array([measure_mouth_opening(face) for face in faces])

    expected = measure_openings(tmp_path / "hard.mp4")
    assert np.ptp(expected) > 0.05
    # The two frames at the cut cross-fade between the two mouths.
    cut_index = bridge.cut_time * open_video(output).frame_rate
    is_compared = np.abs(np.array(bridge.made_frames) + 0.5 - cut_index) > 1
    assert compute_mean_error(measure_openings(output)[is_compared], expected[is_compared]) < 0.02


def test_gate_warns_of_object_that_appears_at_cut(tmp_path, output):
    before = draw_card(130)
    after = before.copy()
    after[90:150, 20:45] = (0, 0, 255)
    report = segue.cut(
        write_lossless_video(tmp_path / "a.mp4", [before] * 30 + [after] * 30),
        output,
        remove="0.7-1.3",
    )
    (bridge,) = report.bridges
    assert bridge.confidence < 0.4 and bridge.reason in report.warnings[0]
