import numpy as np
import pytest

from segue.media.frame import Frame, VideoFormat
from segue.synthesis.synthesizer import synthesize_frame
from segue.timeline.frames import FrameId, FrameSpec, SubframePosition
from tests.imaging.scenes import SIZE, compute_mean_error, draw_card


def interpolate_frames(first, second, weight):
    frames = {FrameId(0, 0): first, FrameId(0, 1): second}
    return synthesize_frame(FrameSpec(*map(SubframePosition, frames), weight), frames)


@pytest.mark.parametrize("bit_depth", [8, 10])
@pytest.mark.parametrize("weight", [0.25, 0.5, 0.75])
def test_interpolation_draws_moving_object_at_intermediate_position(weight, bit_depth):
    format = VideoFormat(*SIZE, bit_depth=bit_depth)
    first, second, expected = (
        Frame.from_rgb(draw_card(x), format) for x in (100, 112, 100 + int(12 * weight))
    )
    actual, card = interpolate_frames(first, second, weight), np.s_[64:116, 114:158]
    error, baseline_error = (
        compute_mean_error(frame.to_rgb()[card], expected.to_rgb()[card])
        for frame in (actual, first)
    )
    assert actual.format == format
    assert error < 0.15 * baseline_error


def test_interpolation_copies_static_background_exactly():
    first, second = Frame.from_rgb(draw_card(40)), Frame.from_rgb(draw_card(48))
    actual = interpolate_frames(first, second, 0.4)
    assert np.array_equal(actual.planes[0][:, 180:], first.planes[0][:, 180:])


def test_interpolation_does_not_double_expose_untrackable_object():
    images = np.full((2, 180, 320, 3), 128, np.uint8)
    images[0, 45:135, 60:66] = images[1, 45:135, 220:226] = 255
    row = interpolate_frames(*map(Frame.from_rgb, images), 0.4).to_rgb()[90, :, 1]
    assert row.max() > 245
    assert 4 <= np.sum(row > 140) <= 9
