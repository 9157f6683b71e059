import numpy as np
import pytest
from scipy.signal import find_peaks

from segue.synthetic import Dance


@pytest.mark.parametrize("timing", [{}, {"late_s": 0.15}, {"drift_s": 0.12, "bpm": 126}])
def test_joint_speed_has_minima_only_at_the_accents(timing):
    dance = Dance(seed=2, duration_s=5, **timing)
    times = np.arange(0, 5, 0.005)
    joints = np.array([list(dance.joints(time).values()) for time in times])
    speed = np.linalg.norm(np.gradient(joints, axis=0), axis=2).mean(1)
    minima, _ = find_peaks(-speed, prominence=0.1 * speed.max())
    assert times[minima] == pytest.approx(dance.accents, abs=0.005)


def test_accents_follow_the_beats_with_the_given_delay_and_drift():
    assert Dance().accents == pytest.approx(Dance().beats)
    assert Dance(late_s=0.1).accents == pytest.approx(Dance().beats + 0.1)
    drifting = Dance(duration_s=30, drift_s=0.1)
    offsets_s = drifting.accents - drifting.beats
    assert -0.1 <= offsets_s.min() < -0.05 and 0.05 < offsets_s.max() <= 0.1


def test_audio_has_an_onset_at_every_beat():
    dance = Dance(bpm=120, duration_s=4)
    samples = dance.sound(16_000)
    assert dance.beats == pytest.approx(0.25 + np.arange(8) / 2)
    assert np.abs(samples).max() < 1
    for beat in np.rint(dance.beats * 16_000).astype(int):
        assert samples[beat : beat + 80].std() > 3 * samples[beat - 80 : beat].std()


@pytest.mark.parametrize("size", [(320, 180), (181, 321), (400, 100)])
def test_image_matches_the_joints_at_any_aspect_ratio(size):
    dance = Dance(size=size)
    for time in np.arange(0, 6, 0.7):
        image, joints = dance.picture(time), dance.joints(time)
        assert image.shape == (size[1], size[0], 3)
        assert all(0 < x < size[0] and 0 < y < size[1] for x, y in joints.values())
        for name in ("left_knee", "right_knee"):
            x, y = np.rint(joints[name]).astype(int)
            red, _, blue = image[y, x]
            assert red < blue < 130  # The trousers are dark blue.
