import numpy as np
import pytest

from segue.imaging.registration import Registration, estimate_registration, rescale_affine
from segue.media.frame import Frame
from tests.imaging.scenes import SIZE, create_texture, draw_card, shift_image


def register_images(first, second):
    return estimate_registration(*(Frame.from_rgb(rgb).to_yuv() for rgb in (first, second)))


def test_estimate_registration_recovers_shift_and_gain_despite_foreground_motion():
    brighter = (draw_card(150, create_texture(0)) * 1.2).clip(0, 255).astype(np.uint8)
    registration = register_images(draw_card(60, create_texture(0)), shift_image(brighter, 9, -5))
    camera = rescale_affine(registration.camera_transform, (1, 1), SIZE)
    assert camera == pytest.approx(np.array([[1, 0, 9], [0, 1, -5]]), abs=0.5)
    assert registration.color_transform[0, 0] == pytest.approx(1.2, abs=0.03)


def test_estimate_registration_returns_identity_for_static_camera():
    assert register_images(draw_card(60), draw_card(70)) == Registration(None, None)
