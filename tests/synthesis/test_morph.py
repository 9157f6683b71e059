import cv2
import numpy as np
import pytest

from segue.body.skeleton import BODY
from segue.imaging.registration import Registration, estimate_registration, rescale_affine
from segue.media.frame import Frame
from segue.synthesis.morph.spec import (
    GENERATED_SOURCE,
    GeneratedRegion,
    MorphSpec,
    Patch,
    crop_spec,
    find_origin,
)
from segue.synthesis.synthesizer import synthesize_frame
from segue.timeline.frames import FrameId, SubframePosition
from tests.imaging.scenes import (
    BACKGROUND,
    SIZE,
    compute_mean_error,
    create_texture,
    draw_card,
    shift_image,
)

FIRST, SECOND = FrameId(0, 0), FrameId(1, 0)


def build_spec(first=FIRST, second=SECOND, **parameters):
    return MorphSpec(SubframePosition(first), SubframePosition(second), 0.5, 0.0, **parameters)


def morph_images(first, second, **parameters):
    frames = {FIRST: Frame.from_rgb(first), SECOND: Frame.from_rgb(second)}
    return synthesize_frame(build_spec(**parameters), frames).to_rgb()


def test_morph_interpolates_camera_and_exposure_up_to_frame_edges():
    scene = create_texture(0, (400, 260))
    first, second, expected = (
        (scene[40:220, 40 + x : 360 + x] * gain).astype(np.uint8)
        for x, gain in ((0, 0.8), (16, 1.0), (8, 0.9))
    )
    registration = estimate_registration(*(Frame.from_rgb(rgb).to_yuv() for rgb in (first, second)))
    actual = morph_images(first, second, registration=registration)
    for columns in (np.s_[:, :6], np.s_[:, 6:-6], np.s_[:, -6:]):
        error = compute_mean_error(actual[columns], Frame.from_rgb(expected).to_rgb()[columns])
        assert error < 0.2 * compute_mean_error(first, expected)


def test_morph_keeps_caption_static_over_moving_background():
    images = [shift_image(create_texture(2, grain_px=5), x, 0) for x in (0, 10)]
    caption = np.zeros(SIZE[::-1], np.uint8)
    cv2.putText(caption, "Live at the Roxy", (40, 150), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2)
    for image in images:
        image[caption > 127] = 255
    assert np.mean(morph_images(*images)[caption > 127].min(axis=1) > 215) > 0.97


def test_morph_shows_single_input_where_inputs_mismatch():
    first, card = draw_card(130), np.s_[66:114, 136:184]
    assert compute_mean_error(morph_images(first, BACKGROUND)[card], first[card]) < 12


def draw_drummer(wrist, stick_vector):
    """Return a figure with a stick in its right hand, and its normalized pose."""
    joints = {"right_shoulder": (150, 50), "left_shoulder": (210, 50), "right_wrist": wrist}
    joints["right_elbow"] = np.add((150, 50), wrist) / 2 + (0, 8)
    joints["right_index"] = joints["right_pinky"] = np.add(wrist, (-6, 0))
    image = create_texture(3, grain_px=12) // 4 + np.uint8(170)
    cv2.rectangle(image, (150, 42), (210, 170), (20, 60, 140), -1)
    arm = np.array([joints[f"right_{name}"] for name in ("shoulder", "elbow", "wrist")], np.int32)
    grip = np.add(wrist, (-5, 0))
    cv2.line(image, grip, grip + stick_vector, (30, 20, 10), 3, cv2.LINE_AA)
    cv2.polylines(image, [arm], False, (200, 90, 60), 13, cv2.LINE_AA)
    cv2.circle(image, grip, 10, (200, 90, 60), -1, cv2.LINE_AA)
    pose = np.zeros((1, len(BODY), 3))
    for name, point in joints.items():
        pose[0, BODY.index(name)] = (*(np.add(point, 0.5) / SIZE), 1)
    return image, pose


def test_morph_draws_rigid_hand_and_stick_opaque_at_midpoint_only():
    first, first_pose = draw_drummer((100, 30), (-70, -12))
    second, second_pose = draw_drummer((100, 110), (-70, 12))
    expected, _ = draw_drummer((100, 70), (-71, 0))
    poses, parts = {FIRST: first_pose, SECOND: second_pose}, ((0, "right_arm"), (0, "right_hand"))
    actual = morph_images(first, second, poses=poses, rigid_parts=parts)
    assert compute_mean_error(actual[65:75, 90:100], expected[65:75, 90:100]) < 8
    assert actual[66:75, 35:75, 1].min(axis=0).max() < 90
    for vacated in (np.s_[10:38, 25:105], np.s_[102:130, 25:105]):
        assert np.abs(actual[vacated].astype(int) - expected[vacated]).max() < 45


def test_morph_draws_generated_patch_from_its_source_frame_ids():
    box, generated_id, image = (0.25, 0.0, 0.75, 1.0), FrameId(GENERATED_SOURCE, 0), draw_card(130)
    generated = {generated_id: GeneratedRegion(SECOND, box, image[:, 80:240])}
    patch = Patch(box, build_spec(generated_id, generated_id), generated=generated)
    spec = build_spec(FIRST, FIRST, patches=(patch,))
    assert spec.source_frame_ids == {FIRST, SECOND}
    assert find_origin(spec, library_source=None) == "generated"
    frames = dict.fromkeys(spec.source_frame_ids, Frame.from_rgb(BACKGROUND))
    error = compute_mean_error(synthesize_frame(spec, frames).to_rgb(), image)
    assert error < 0.4 * compute_mean_error(BACKGROUND, image)


def test_crop_spec_converts_camera_transform_and_poses_to_box():
    camera = rescale_affine(np.array([[1.1, 0, 4], [0, 1.1, -7]]), SIZE, (1, 1))
    spec = build_spec(registration=Registration(camera), poses={FIRST: np.array([[[0.5, 0.6, 1]]])})
    cropped = crop_spec(spec, (0.25, 0.5, 0.75, 1))
    camera_px = rescale_affine(cropped.registration.camera_transform, (1, 1), (160, 90))
    assert camera_px @ [10, 20, 1] + (80, 90) == pytest.approx([1.1 * 90 + 4, 1.1 * 110 - 7])
    assert cropped.poses[FIRST][0, 0] == pytest.approx([0.5, 0.2, 1])
