from itertools import islice

import numpy as np
import pytest

from segue.media.video import open_video
from segue.tracking.shots import ShotDetector, compute_cut_scores, detect_cuts
from tests.tracking.scenes import SPRITE_SIZE, Dancer, convert_to_frames, render_images


def test_shot_detector_reports_a_shot_change_but_not_a_flash():
    (first,), (second,) = (render_images([Dancer(left=left)], 1) for left in (10, 215))
    first //= 2
    detector = ShotDetector()
    frames = convert_to_frames([first, 2 * first, *[first] * 9, second])
    assert np.flatnonzero(list(map(detector.process_frame, frames))).tolist() == [11]
    assert np.flatnonzero(np.isinf(detector.compute_cut_scores())).tolist() == [11]


def test_detect_cuts_finds_a_jump_cut_that_is_not_a_shot_change():
    images = list(render_images([Dancer(tempo=0.25)], 70, size=SPRITE_SIZE))
    frames = convert_to_frames(images[:15] + images[55:])
    assert np.flatnonzero(detect_cuts(frames)).tolist() == [15]
    assert np.isfinite(compute_cut_scores(frames)).all()


@pytest.mark.parametrize("frame_count", range(6))
def test_detect_cuts_finds_none_in_a_short_continuous_sequence(frame_count):
    frames = convert_to_frames(render_images([Dancer()], frame_count, size=SPRITE_SIZE))
    assert detect_cuts(frames).tolist() == [False] * frame_count


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("musicians/bass_3HgbEKrbA9s.mp4", [192]),
        ("dancers/battle_occluded.mp4", []),  # Strobe lighting.
        ("dancers/stage_solo_1.mp4", []),  # Abrupt movements.
    ],
)
def test_detect_cuts_finds_exactly_the_cuts_in_real_video(data, name, expected):
    frames = islice(open_video(data / name).iter_frames(), 240)
    assert np.flatnonzero(detect_cuts(frames)).tolist() == expected
