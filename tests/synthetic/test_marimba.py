from fractions import Fraction

import cv2
import numpy as np
import pytest

from segue.media.audio import read_mono
from segue.media.video import open_video
from segue.synthetic import MarimbaTake
from segue.synthetic.marimba_sprites import compute_bar_outline

SIZE = (320, 180)


@pytest.mark.parametrize("seed", range(4))
def test_mallet_is_on_the_bar_at_each_note_time(seed):
    take = MarimbaTake(seed=seed, duration_s=5, size=SIZE)
    assert len(take.notes) > 12
    for note in take.notes:
        x, y = take.mallet_head(note.hand, note.time_s)
        bar = take.to_pixels(compute_bar_outline(note.bar)).astype(np.float32)
        assert cv2.pointPolygonTest(bar, (x, y), measureDist=False) > 0
        red, green, blue = take.picture(note.time_s)[round(y), round(x)]
        assert red > 180 and green > 130 and blue < 90
        for time_s in (note.time_s - 0.02, note.time_s + 0.02):
            assert take.mallet_head(note.hand, time_s)[1] < y


def test_audio_has_each_pitch_from_its_note_time():
    take, sample_rate = MarimbaTake(seed=1, duration_s=5), 16_000
    samples, window = take.sound(sample_rate), np.arange(sample_rate // 10)
    for note in (note for note in take.notes if 0.1 < note.time_s < 4.9):
        frequency_hz = 440 * 2 ** ((note.pitch - 69) / 12)
        tone = np.hanning(len(window)) * np.exp(2j * np.pi * frequency_hz * window / sample_rate)
        after = window + round(note.time_s * sample_rate)
        assert abs(samples[after] @ tone) > 1.5 * abs(samples[after - len(window)] @ tone)


def test_retake_has_the_same_notes_and_a_different_pose():
    first = MarimbaTake(seed=1, duration_s=9.5)
    retake = MarimbaTake(seed=2, melody=1, first_beat=8, bpm=120, duration_s=3.95)
    expected = [(round(n.time_s / 0.6 - 8, 6), n.pitch) for n in first.notes if n.time_s > 4.7]
    assert [(round(n.time_s / 0.5, 6), n.pitch) for n in retake.notes] == expected
    assert np.linalg.norm(first.joints(4.8)["nose"] - retake.joints(0)["nose"]) > 3


def test_longer_take_starts_with_the_shorter_take():
    short, long = (MarimbaTake(seed=3, duration_s=length, size=SIZE) for length in (2, 30))
    assert np.array_equal(short.picture(1.9), long.picture(1.9))
    assert np.allclose(short.sound(8000), long.sound(8000)[:16_000], atol=1e-6)


def test_written_video_has_the_images_and_the_audio(tmp_path):
    take, frame_rate = MarimbaTake(duration_s=1, size=SIZE), Fraction(24000, 1001)
    video = open_video(take.write(tmp_path / "take.mov", fps=frame_rate, crf=10))
    assert (len(video), video.frame_rate, video.format.size) == (24, frame_rate, SIZE)
    (frame,) = video.iter_frames([11])
    images = [take.picture(float(index / frame_rate)) for index in (10, 11, 12)]
    errors = [cv2.absdiff(frame.to_rgb(), image).mean() for image in images]
    assert errors[1] == min(errors) < 5
    assert np.allclose(read_mono(video, sample_rate=48_000), take.sound(), atol=1e-4)
